#include "server/web/web.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/log.h"
#include "base/memory.h"
#include "server/web/visitor.h"

#define WARNING_INTERVAL_US (10 * US_PER_SECOND)

struct web {
    struct clients *all;
    struct scrapes *scrapes;
    struct http_server *server;
    int64_t warned_of_token_at_us, warned_of_room_at_us;
};

static const struct known_token *find_token(const struct web *web, const char *authorization,
                                            struct error *error)
{
    static const char scheme[] = "Bearer ";
    char hash[TOKEN_HASH_SIZE];

    if (authorization == NULL || strncasecmp(authorization, scheme, strlen(scheme)) != 0) {
        error_set(error, ERROR_FORBIDDEN, "send a token, as \"Authorization: Bearer TOKEN\"");
        return NULL;
    }
    const char *start = authorization + strlen(scheme);
    token_hash(start + strspn(start, " "), hash);
    error_set(error, ERROR_FORBIDDEN, "the token is not one of this daemon's, or was revoked");
    return policy_token(web->all->policy, hash);
}

static bool is_time_to_warn(int64_t *warned_at_us)
{
    int64_t now_us = timestamp_monotonic_us();
    bool is_time = *warned_at_us == 0 || now_us - *warned_at_us > WARNING_INTERVAL_US;

    *warned_at_us = is_time ? now_us : *warned_at_us;
    return is_time;
}

/* NULL once the request is refused. */
static struct visitor *let_in(struct web *web, struct http_connection *connection,
                              const char *authorization)
{
    struct error error;
    const struct known_token *token = find_token(web, authorization, &error);

    if (token == NULL) {
        if (is_time_to_warn(&web->warned_of_token_at_us)) {
            log_message(LOG_LEVEL_WARNING, "token_refused", "%s: %s", http_peer(connection),
                        error.message);
        }
        visitor_refuse(web->all, connection, 401, &error);
        return NULL;
    }
    struct visitor *visitor = visitor_of(connection, token, web->all, web->scrapes, &error);
    if (visitor == NULL) {
        if (is_time_to_warn(&web->warned_of_room_at_us)) {
            log_message(LOG_LEVEL_WARNING, "clients_refused", "%s", error.message);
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

static void on_request(void *context, struct http_connection *connection,
                       const struct http_request *request)
{
    struct web *web = context;
    bool is_call = strcmp(request->path, "/rpc") == 0;
    bool is_scrape = strcmp(request->path, "/metrics") == 0;

    if (http_owner(connection) != NULL) {
        visitor_end_input(http_owner(connection));
    }
    if (strcmp(request->path, "/healthz") == 0) {
        struct http_answer health =
            request->is_get ? scrapes_health(web->scrapes) : wrong_method("GET, HEAD");
        http_answer(connection, &health);
        return;
    }
    struct visitor *visitor = let_in(web, connection, request->authorization);
    if (visitor == NULL) {
        return;
    }
    if (is_call && request->is_post) {
        visitor_call(visitor, request->body);
    } else if (is_scrape && request->is_get) {
        visitor_scrape(visitor);
    } else {
        struct http_answer refusal = {404, "text/plain", "there are /rpc, /metrics and /healthz\n"};
        refusal = is_call ? wrong_method("POST") : is_scrape ? wrong_method("GET, HEAD") : refusal;
        http_answer(connection, &refusal);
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
