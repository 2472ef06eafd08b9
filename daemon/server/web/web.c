#include "server/web/web.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/log.h"
#include "base/memory.h"
#include "dashboard/files.h"
#include "server/web/cookie.h"
#include "server/web/origin.h"
#include "server/web/visitor.h"

struct web {
    struct clients *all;
    struct scrapes *scrapes;
    struct http_server *server;
    int64_t warned_of_token_at_us;
};

/* NULL if the header is missing or of another kind. */
static const char *bearer_of(const char *authorization)
{
    static const char scheme[] = "Bearer ";

    if (authorization == NULL || strncasecmp(authorization, scheme, strlen(scheme)) != 0) {
        return NULL;
    }
    return authorization + strlen(scheme) + strspn(authorization + strlen(scheme), " ");
}

static const struct known_token *find_token(const struct web *web,
                                            const struct http_connection *connection,
                                            const char *authorization, struct error *error)
{
    const char *cookies = authorization == NULL ? http_header(connection, "Cookie") : NULL;
    const char *secret = bearer_of(authorization);
    char hash[TOKEN_HASH_SIZE];

    if (secret == NULL) {
        error_set(error, ERROR_FORBIDDEN, "send a token, as \"Authorization: Bearer TOKEN\"");
        return cookies != NULL && origin_of(connection) == ORIGIN_OWN
                   ? cookie_token(web->all->policy, cookies)
                   : NULL;
    }
    token_hash(secret, hash);
    error_set(error, ERROR_FORBIDDEN, "the token is not one of this daemon's, or was revoked");
    return policy_token(web->all->policy, hash);
}

/* NULL once the request is refused. */
static struct visitor *let_in(struct web *web, struct http_connection *connection,
                              const char *authorization)
{
    struct error error;
    const struct known_token *token = find_token(web, connection, authorization, &error);

    if (token == NULL) {
        /* The dashboard asks without a token, to learn whether it is signed in. */
        if ((authorization != NULL || origin_of(connection) != ORIGIN_OWN) &&
            limits_is_time_to_warn(&web->warned_of_token_at_us)) {
            log_message(LOG_LEVEL_WARNING, "token_refused", "%s: %s", http_peer(connection),
                        error.message);
        }
        visitor_refuse(web->all, connection, 401, &error);
        return NULL;
    }
    struct visitor *visitor = visitor_of(connection, token, web->all, web->scrapes, &error);
    if (visitor == NULL) {
        if (error.code == ERROR_OVERLOADED) {
            limits_warn_full(web->all);
        }
        visitor_refuse(web->all, connection, 503, &error);
    }
    return visitor;
}

static struct http_answer wrong_method(const char *allowed)
{
    return (struct http_answer){405, "text/plain", "this path does not take that method\n",
                                .allow = allowed};
}

static const struct dashboard_file *file_at(const char *path)
{
    const struct dashboard_file *file = dashboard_files;

    while (file->path != NULL && strcmp(file->path, path) != 0) {
        file++;
    }
    return file->path != NULL ? file : NULL;
}

/* False if the request is not one of those that need no token. */
static bool answer_anybody(const struct web *web, struct http_connection *connection,
                           const struct http_request *request)
{
    const struct dashboard_file *file = file_at(request->path);
    struct http_answer answer;

    if (strcmp(request->path, "/healthz") == 0) {
        answer = scrapes_health(web->scrapes);
    } else if (file != NULL) {
        answer = (struct http_answer){200, file->type, file->text, .is_lasting = true};
    } else if (strcmp(request->path, "/") == 0) {
        answer = (struct http_answer){404, "text/plain", "this build has no dashboard\n"};
    } else {
        return false;
    }
    answer = request->is_get ? answer : wrong_method("GET, HEAD");
    http_answer(connection, &answer);
    return true;
}

/* Only the token itself buys a cookie, so that a cookie cannot prolong itself. */
static void sign_in(struct web *web, struct http_connection *connection, const char *authorization)
{
    const char *origin = http_header(connection, "Origin");
    bool secure = origin != NULL && strncmp(origin, "https:", strlen("https:")) == 0;
    struct error unused;

    if (let_in(web, connection, authorization != NULL ? authorization : "") != NULL) {
        CLEANUP(memory_release)
        char *cookie = cookie_new(find_token(web, connection, authorization, &unused),
                                  bearer_of(authorization), secure);
        http_answer(connection, &(struct http_answer){204, .cookie = cookie});
    }
}

static void answer_visitor(struct visitor *visitor, struct http_connection *connection,
                           const struct http_request *request)
{
    struct http_answer refusal = {404, "text/plain", "there are /rpc, /metrics and /healthz\n"};

    if (strcmp(request->path, "/rpc") == 0) {
        if (request->is_post) {
            visitor_call(visitor, request->body);
            return;
        }
        refusal = wrong_method("POST");
    } else if (strcmp(request->path, "/metrics") == 0) {
        if (request->is_get) {
            visitor_scrape(visitor);
            return;
        }
        refusal = wrong_method("GET, HEAD");
    } else if (strcmp(request->path, "/session") == 0) {
        refusal = wrong_method("POST, DELETE");
    }
    http_answer(connection, &refusal);
}

static void on_request(void *context, struct http_connection *connection,
                       const struct http_request *request)
{
    struct web *web = context;
    bool is_session = strcmp(request->path, "/session") == 0;
    struct visitor *visitor = http_owner(connection);
    struct error error;

    if (visitor != NULL) {
        visitor_end_input(visitor);
    }
    if (answer_anybody(web, connection, request)) {
        return;
    }
    if (origin_of(connection) == ORIGIN_OTHER) {
        error_set(&error, ERROR_FORBIDDEN, "a page of another site may not call the daemon");
        visitor_refuse(web->all, connection, 403, &error);
    } else if (is_session && request->is_post) {
        sign_in(web, connection, request->authorization);
    } else if (is_session && request->is_delete) {
        http_answer(connection, &(struct http_answer){204, .cookie = COOKIE_DELETED});
    } else if ((visitor = let_in(web, connection, request->authorization)) != NULL) {
        answer_visitor(visitor, connection, request);
    }
}

static void on_growth(void *web, struct http_connection *connection, const char *authorization,
                      size_t length)
{
    struct visitor *visitor = let_in(web, connection, authorization);

    if (visitor != NULL) {
        visitor_grows(visitor, length);
    }
}

static void on_sent(void *web, struct http_connection *connection)
{
    (void)web;
    if (http_owner(connection) != NULL) {
        visitor_sent(http_owner(connection));
    }
}

static void on_closed(void *web, struct http_connection *connection)
{
    (void)web;
    if (http_owner(connection) != NULL) {
        visitor_lose_connection(http_owner(connection));
    }
}

struct web *web_new(struct clients *all, struct scrapes *scrapes,
                    const struct http_address *address, struct error *error)
{
    struct web *web = memory_zeroed(1, sizeof *web);
    struct http_handlers handlers = {on_request, on_growth, on_sent, on_closed, web};

    *web = (struct web){all, scrapes, http_server_new(all->base, address, &handlers, error)};
    if (web->server == NULL) {
        free(web);
        return NULL;
    }
    return web;
}

struct http_server *web_server(const struct web *web)
{
    return web->server;
}

void web_free(struct web *web)
{
    if (web != NULL) {
        http_server_free(web->server);
        free(web);
    }
}
