#include "cli/base/remote.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/text.h"
#include "bridge/words.h"
#include "cli/base/format.h"
#include "cli/base/helper.h"
#include "cli/base/remote_files.h"
#include "json/write.h"

enum {
    OPEN_WITHIN_MS = 30000,
    DROP_WITHIN_MS = 2000,
};

static const char *const flags[] = {"url", "token-file", "ca-file", "plain-http"};
static const char *const variables[] = {"SETTLE_TOKEN", "SETTLE_TOKEN_FILE", "SETTLE_CA_FILE",
                                        "SETTLE_PLAIN_HTTP"};

/* An empty variable counts as unset. */
static const char *variable(const char *name)
{
    const char *value = getenv(name);
    return value && *value ? value : NULL;
}

static bool check_flags(const struct args *args, struct error *error)
{
    for (size_t i = 0; i < COUNT_OF(flags); i++) {
        size_t at = 0;
        for (const char *value; (value = args_next(args, flags[i], &at));) {
            if (!text_equal(value, args_text(args, flags[i]))) {
                return error_set(error, ERROR_INVALID, "--%s takes one value, but is given two",
                                 flags[i]);
            }
        }
    }
    return !args_has(args, "url") || !args_has(args, "socket") ||
           error_set(error, ERROR_INVALID, "give --url or --socket, not both");
}

/* A token without a URL is a sign that the URL is missing, and the socket is another daemon's. */
static bool check_without_url(const struct args *args, bool flag_chooses, struct error *error)
{
    for (size_t i = 0; i < COUNT_OF(flags); i++) {
        if (args_has(args, flags[i])) {
            return error_set(error, ERROR_INVALID, "--%s is only for a URL, %s", flags[i],
                             flag_chooses ? "not for --socket or --database"
                                          : "which --url or SETTLE_URL names");
        }
    }
    for (size_t i = 0; !flag_chooses && i < COUNT_OF(variables); i++) {
        if (variable(variables[i])) {
            return error_set(error, ERROR_INVALID,
                             "%s is set, but there is no URL. Give --url or SETTLE_URL; or, for "
                             "a socket, unset it or give --socket",
                             variables[i]);
        }
    }
    return true;
}

static bool read_token(struct remote *remote, const struct args *args, struct arena *arena,
                       struct error *error)
{
    const char *given = args_text(args, "token-file");
    const char *path = variable("SETTLE_TOKEN_FILE");
    const char *token = variable("SETTLE_TOKEN");
    if (given) {
        return remote_token_from_file(arena, given, &remote->token, error) ||
               error_prefix(error, "--token-file: ");
    }
    if (path && token) {
        return error_set(error, ERROR_INVALID,
                         "SETTLE_TOKEN and SETTLE_TOKEN_FILE are both set; unset one");
    }
    if (path) {
        return remote_token_from_file(arena, path, &remote->token, error) ||
               error_prefix(error, "SETTLE_TOKEN_FILE: ");
    }
    return !token || remote_token_from_text(arena, token, &remote->token, error) ||
           error_prefix(error, "SETTLE_TOKEN: ");
}

static bool read_certificates(struct remote *remote, const struct args *args, struct arena *arena,
                              struct error *error)
{
    const char *given = args_text(args, "ca-file");
    const char *path = given ? given : variable("SETTLE_CA_FILE");
    return !path || remote_certificates_from_file(arena, path, &remote->certificates, error) ||
           error_prefix(error, "%s: ", given ? "--ca-file" : "SETTLE_CA_FILE");
}

static bool read_plain_http(struct remote *remote, const struct args *args, struct error *error)
{
    const char *value = args_has(args, "plain-http") ? "true" : variable("SETTLE_PLAIN_HTTP");
    remote->plain_http = text_equal(value, "true");
    return !value || remote->plain_http || text_equal(value, "false") ||
           error_set(error, ERROR_INVALID, "SETTLE_PLAIN_HTTP must be true or false");
}

bool remote_read(struct remote *remote, const struct args *args, struct arena *arena,
                 struct error *error)
{
    bool flag_chooses =
        args_has(args, "url") || args_has(args, "socket") || args_has(args, "database");
    remote->url = flag_chooses ? args_text(args, "url") : variable("SETTLE_URL");
    if (!check_flags(args, error)) {
        return false;
    }
    if (!remote->url) {
        return check_without_url(args, flag_chooses, error);
    }
    if (!flag_chooses && variable("SETTLE_SOCKET")) {
        return error_set(error, ERROR_INVALID,
                         "SETTLE_URL and SETTLE_SOCKET are both set; unset one, or give --url or "
                         "--socket");
    }
    return read_token(remote, args, arena, error) &&
           read_certificates(remote, args, arena, error) && read_plain_http(remote, args, error);
}

settle_client *remote_start(struct remote *remote, struct error *error)
{
    CLEANUP(buffer_free) struct buffer params = {0};
    settle_client *client =
        helper_start(&remote->pid, (char *[]){BRIDGE_PROGRAM, NULL}, "a URL", error);
    if (!client) {
        return NULL;
    }
    json_begin_object(&params, NULL);
    json_put_string(&params, "url", remote->url);
    json_put_string(&params, "token", remote->token);
    json_put_string(&params, "certificates", remote->certificates);
    json_put_boolean(&params, "plain_http", remote->plain_http);
    json_end_object(&params);
    settle_reply *reply = settle_call(client, BRIDGE_OPEN, params.data, OPEN_WITHIN_MS);
    const char *code = settle_reply_error_code(reply);
    if (code) {
        error_set(error, ERROR_INVALID, "%s",
                  strcmp(code, "invalid") == 0 ? settle_reply_error_message(reply)
                                               : BRIDGE_PROGRAM " did not start");
        settle_close(client);
        client = NULL;
        remote_stop(remote);
    }
    settle_reply_free(reply);
    return client;
}

bool remote_drop_call(settle_client *client)
{
    settle_reply *reply = settle_call(client, BRIDGE_DROP, NULL, DROP_WITHIN_MS);
    bool left = !text_equal(settle_reply_get(reply, "left"), "false");
    settle_reply_free(reply);
    return left;
}

void remote_stop(struct remote *remote)
{
    helper_stop(&remote->pid);
}

const char *remote_flags_text(struct arena *arena, const struct args *args)
{
    const char *text = "";
    for (size_t i = 0; i < COUNT_OF(flags); i++) {
        const char *value = args_text(args, flags[i]);
        if (value) {
            text = arena_format(arena, "%s --%s%s%s", text, flags[i], *value ? " " : "",
                                *value ? shell_word(arena, value) : "");
        }
    }
    return text;
}
