#include "model/follow_up.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/word.h"
#include "model/lexer.h"

const char *const follow_up_names[] = {
    [FOLLOW_UP_THEN] = "then", [FOLLOW_UP_CATCH] = "catch", [FOLLOW_UP_FINALLY] = "finally"};

bool follow_up_blame(enum follow_up_kind kind, struct error *error)
{
    static const char path[] = "jobs[0]";
    struct error cause = *error;
    bool has_path = strncmp(cause.message, path, strlen(path)) == 0;
    return error_set(error, cause.code, "%s%s%s", follow_up_names[kind], has_path ? "" : ": ",
                     cause.message + (has_path ? strlen(path) : 0));
}

static long number_of(struct token param)
{
    long number = strtol(param.text + 1, NULL, 10);
    return number > FOLLOW_UP_PARAMS_MAX ? 0 : number;
}

void follow_up_find_params(const char *sql, bool used[FOLLOW_UP_PARAMS_MAX + 1])
{
    struct lexer lexer = {sql};
    memset(used, 0, FOLLOW_UP_PARAMS_MAX + 1);
    for (struct token token; (token = lexer_next(&lexer)).type != TOKEN_END;) {
        if (token.type == TOKEN_PARAM) {
            used[number_of(token)] = true;
        }
    }
}

const char *follow_up_renumber(const char *sql, struct arena *arena)
{
    CLEANUP(buffer_free) struct buffer out = {0};
    bool used[FOLLOW_UP_PARAMS_MAX + 1];
    follow_up_find_params(sql, used);
    struct lexer lexer = {sql};
    for (struct token token; (token = lexer_next(&lexer)).type != TOKEN_END;) {
        if (token.type != TOKEN_PARAM) {
            continue;
        }
        int place = 0;
        for (long n = number_of(token); n > 0; n--) {
            place += used[n];
        }
        buffer_add_format(&out, "%.*s$%d", (int)(token.text - sql), sql, place);
        sql = token.text + token.length;
    }
    return arena_format(arena, "%s%s", buffer_text(&out), sql);
}

/* A mistake here would otherwise show only when the group has done its work. */
static bool check_params(const struct statement *run, struct error *error)
{
    bool used[FOLLOW_UP_PARAMS_MAX + 1];
    uint32_t count = run->param_count > 0 ? run->param_count : FOLLOW_UP_USUAL_PARAMS;
    follow_up_find_params(run->sql, used);
    for (uint32_t n = 0; n <= FOLLOW_UP_PARAMS_MAX; n++) {
        if (used[n] && (n == 0 || n > count)) {
            return error_set(
                error, ERROR_INVALID, "the statement uses a parameter beyond $%u%s", count,
                run->param_count > 0 ? "" : "; it gets the key, the verdict and the counts");
        }
        if (!used[n] && n > 0 && n <= run->param_count) {
            return error_set(error, ERROR_INVALID, "the statement does not use $%u", n);
        }
    }
    return true;
}

bool follow_ups_bind(struct spec *spec, const struct catalog *catalog, struct error *error)
{
    for (enum follow_up_kind kind = 0; kind < FOLLOW_UP_KINDS; kind++) {
        struct spec *own = spec->follow_ups[kind].spec;
        if (own && !(spec_bind(own, catalog, error) && check_params(&own->entries->run, error))) {
            spec->names_unknown = own->names_unknown;
            return follow_up_blame(kind, error);
        }
    }
    for (uint32_t i = 0; i < spec->webhook_count; i++) {
        if (word_find(catalog->webhooks, catalog->webhook_count, spec->webhooks[i]) < 0) {
            spec->names_unknown = true;
            return error_set(error, ERROR_INVALID,
                             "webhooks[%u]: no webhook that takes the event group.settled is named "
                             "\"%s\"; the daemon's operator configures them",
                             i, spec->webhooks[i]);
        }
    }
    return true;
}
