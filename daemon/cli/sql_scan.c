#include "cli/sql_scan.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/memory.h"
#include "cli/input.h"

struct token {
    const char *text;
    size_t length;
};

/* What is known of the statement being read. */
struct statement_state {
    struct token first, previous;
    size_t token_count;
    int parentheses;
    int body_depth; /* inside BEGIN ATOMIC … END, where a semicolon does not end the statement */
};

static bool is_word_start(char c)
{
    return isalpha((unsigned char)c) || c == '_' || (unsigned char)c >= 0x80;
}

static const char *skip_block_comment(const char *at)
{
    int depth = 0;
    do {
        bool opens = strncmp(at, "/*", 2) == 0;
        bool closes = strncmp(at, "*/", 2) == 0;
        depth += opens - closes;
        at += opens || closes ? 2 : 1;
    } while (depth > 0 && *at);
    return at;
}

static const char *skip_blank(const char *at)
{
    for (;;) {
        if (isspace((unsigned char)*at)) {
            at++;
        } else if (strncmp(at, "--", 2) == 0) {
            at += strcspn(at, "\r\n");
        } else if (strncmp(at, "/*", 2) == 0) {
            at = skip_block_comment(at);
        } else {
            return at;
        }
    }
}

static const char *skip_quoted(const char *at, bool backslash_escapes)
{
    char quote = *at++;
    while (*at && (*at != quote || at[1] == quote)) {
        at += *at == quote || (backslash_escapes && *at == '\\' && at[1]) ? 2 : 1;
    }
    return *at ? at + 1 : at;
}

/* A parameter, a dollar-quoted string or a lone dollar. */
static const char *skip_dollar(const char *at)
{
    const char *end = at + 1;
    if (isdigit((unsigned char)*end)) {
        return end + strspn(end, "0123456789");
    }
    while (is_word_start(*end) || isdigit((unsigned char)*end)) {
        end++;
    }
    if (*end != '$') {
        return at + 1;
    }
    CLEANUP(memory_release) char *tag = memory_bytes(at, (size_t)(end + 1 - at));
    const char *close = strstr(end + 1, tag);
    return close ? close + strlen(tag) : end + strlen(end);
}

static const char *skip_token(const char *at)
{
    if (*at == '\'' || *at == '"') {
        return skip_quoted(at, false);
    }
    if ((*at == 'E' || *at == 'e') && at[1] == '\'') {
        return skip_quoted(at + 1, true);
    }
    if (*at == '$') {
        return skip_dollar(at);
    }
    bool word = is_word_start(*at++);
    while (word && (is_word_start(*at) || isdigit((unsigned char)*at) || *at == '$')) {
        at++;
    }
    return at;
}

static bool token_is(struct token token, const char *word)
{
    return token.length == strlen(word) && strncasecmp(token.text, word, token.length) == 0;
}

static bool controls_transaction(const struct statement_state *state, struct token token)
{
    static const char *const words[] = {"BEGIN",    "START", "COMMIT",    "END",
                                        "ROLLBACK", "ABORT", "SAVEPOINT", "RELEASE"};
    for (size_t i = 0; state->token_count == 0 && i < COUNT_OF(words); i++) {
        if (token_is(token, words[i])) {
            return true;
        }
    }
    return state->token_count == 1 && token_is(state->first, "PREPARE") &&
           token_is(token, "TRANSACTION");
}

static void take_token(struct statement_state *state, struct token token, struct sql_shape *shape)
{
    if (state->token_count++ == 0) {
        state->first = token;
        shape->statement_count++;
    }
    bool defines = token_is(state->first, "CREATE") || token_is(state->first, "PREPARE");
    if (token.text[0] == '$' && isdigit((unsigned char)token.text[1]) && !defines) {
        size_t number = strtoul(token.text + 1, NULL, 10);
        shape->param_count = number > shape->param_count ? number : shape->param_count;
    }
    state->parentheses += token_is(token, "(") - token_is(token, ")");
    if (state->body_depth > 0) {
        state->body_depth += token_is(token, "CASE") - token_is(token, "END");
    } else if (defines && token_is(state->previous, "BEGIN") && token_is(token, "ATOMIC")) {
        state->body_depth = 1;
    }
    state->previous = token;
}

bool sql_scan(const char *sql, size_t first_line, struct sql_shape *shape, struct error *error)
{
    struct statement_state state = {0};
    *shape = (struct sql_shape){0};
    for (const char *at = skip_blank(sql); *at; at = skip_blank(at)) {
        struct token token = {at, (size_t)(skip_token(at) - at)};
        if (*at == '\\') {
            return error_set(error, ERROR_INVALID,
                             "line %zu: %.*s is a psql command, which the server does not know; "
                             "remove it",
                             first_line - 1 + input_line_at(sql, (size_t)(at - sql)),
                             (int)strcspn(at, " \t\r\n"), at);
        }
        if (controls_transaction(&state, token)) {
            return error_set(
                error, ERROR_INVALID,
                "line %zu: remove %.*s and any other BEGIN, COMMIT or ROLLBACK. Settle "
                "runs each job in a transaction of its own; --atomic puts all jobs in one",
                first_line - 1 + input_line_at(sql, (size_t)(at - sql)), (int)token.length, at);
        }
        if (*at == ';' && state.parentheses <= 0 && state.body_depth == 0) {
            state = (struct statement_state){0};
        } else {
            take_token(&state, token, shape);
        }
        at += token.length;
    }
    return true;
}
