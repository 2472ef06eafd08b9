#include "cli/compose/casts.h"

#include <stdlib.h>

#include "base/memory.h"
#include "model/lexer.h"

/* Functions that return their text as it is, and those that may edit it. */
#define PASSING "nullif coalesce trim btrim ltrim rtrim concat concat_ws lower upper"
#define EDITING "replace regexp_replace translate substr substring left right split_part"
/* After these a parenthesis opens no list of arguments. */
#define KEYWORDS "select when then else and or not where on by between returning distinct"

struct tokens {
    struct token *items; /* with a TOKEN_END before the first, and after the last */
    size_t count, capacity;
    struct arena *arena;
};

static void add_token(struct tokens *tokens, struct token token)
{
    tokens->items = arena_grow(tokens->arena, tokens->items, tokens->count, &tokens->capacity,
                               sizeof *tokens->items);
    tokens->items[tokens->count++] = token;
}

/* Whether the token is one of the `words`, which are separated by spaces. */
static bool is_among(const struct tokens *tokens, size_t at, const char *words)
{
    for (struct lexer list = {words}; at < tokens->count && !lexer_is_done(list);) {
        struct token word = lexer_next(&list);
        if (token_is(tokens->items[at], arena_bytes(tokens->arena, word.text, word.length))) {
            return true;
        }
    }
    return false;
}

/* Leaves `at` on the type's last token. A type that is not built in may be a domain of anything. */
static struct cast read_type(const struct tokens *tokens, size_t *at)
{
    static const char *const names[] = {
        [VALUE_TEXT] = "text varchar char character bpchar name citext bytea xml",
        [VALUE_OTHER] = "json jsonb boolean bool inet cidr interval bit regclass tsquery tsvector",
        [VALUE_PLAIN] = "uuid time timetz",
        [VALUE_DATE] = "date timestamp timestamptz",
        [VALUE_DATES] = "daterange tsrange tstzrange",
        [VALUE_WHOLE] = "smallint integer int bigint int2 int4 int8",
        [VALUE_EXACT] = "numeric decimal",
        [VALUE_FLOAT] = "real double float float4 float8",
        [VALUE_MONEY] = "money",
    };
    *at += is_among(tokens, *at + 1, ".") && *at + 2 < tokens->count ? 2 : 0;
    struct cast cast = {token_value(tokens->items[*at], tokens->arena), VALUE_UNKNOWN};
    for (size_t kind = 0; kind < COUNT_OF(names); kind++) {
        cast.kind = is_among(tokens, *at, names[kind]) ? (enum value_kind)kind : cast.kind;
    }
    if (cast.kind == VALUE_DATE && is_among(tokens, *at + 1, "[")) {
        cast.kind = VALUE_DATES;
    }
    return cast;
}

/* The nearest parenthesis or CASE around the token, or its end if `step` is 1; 0 without one. */
static size_t find_bracket(const struct tokens *tokens, size_t at, int step)
{
    int depth = 0;
    for (at += (size_t)step; at > 0 && at < tokens->count; at += (size_t)step) {
        struct token token = tokens->items[at];
        depth += step * (token_is(token, "(") || token_is(token, "case"));
        depth -= step * (token_is(token, ")") || token_is(token, "end"));
        if (depth < 0) {
            return at;
        }
    }
    return 0;
}

/* A column of a subquery cannot be followed by its tokens alone, so any cast of a name to a date or
 * a number may be that of the column. */
static struct cast find_cast_of_name(const struct tokens *tokens)
{
    for (size_t at = 2; at + 1 < tokens->count; at++) {
        enum token_type before = tokens->items[at - 1].type;
        if (token_is(tokens->items[at], "::") &&
            (before == TOKEN_WORD || before == TOKEN_NAME || is_among(tokens, at - 1, ")")) &&
            !is_among(tokens, at - 2, ":: (")) {
            size_t type = at + 1;
            struct cast cast = read_type(tokens, &type);
            if (cast.kind >= VALUE_DATE && cast.kind != VALUE_UNKNOWN) {
                return (struct cast){cast.type, VALUE_UNKNOWN, .is_guess = true};
            }
        }
    }
    return (struct cast){0};
}

static bool is_in_subquery(const struct tokens *tokens, size_t open)
{
    size_t outer = find_bracket(tokens, open, -1);
    return is_among(tokens, open + 1, "select") ||
           (outer > 0 && is_among(tokens, outer + 1, "values"));
}

/* Widens the expression from the parameter outwards, for as long as its value is the text. */
static struct cast find_cast_around(const struct tokens *tokens, size_t first)
{
    bool as_text = false, edited = false;
    for (size_t last = first;;) {
        struct cast cast = {0};
        size_t open = find_bracket(tokens, first, -1);
        size_t close = find_bracket(tokens, last, 1);
        if (is_among(tokens, last + 1, "::") && last + 2 < tokens->count) {
            last += 2;
            cast = read_type(tokens, &last);
        } else if (open == 0 || close == 0 ||
                   !is_among(tokens, first - 1, "( , | from both then else select") ||
                   !is_among(tokens, last + 1, ") , | as from when else end")) {
            return cast;
        } else if (is_among(tokens, open - 1, "cast date")) {
            size_t type = is_among(tokens, last + 1, "as") ? last + 2 : open - 1;
            cast = read_type(tokens, &type);
            first = open - 1;
            last = close;
        } else {
            bool is_call = is_among(tokens, open - 1, PASSING " " EDITING);
            if (!is_call && !as_text && is_in_subquery(tokens, open)) {
                return find_cast_of_name(tokens);
            }
            if (!is_call && is_among(tokens, open, "(") &&
                tokens->items[open - 1].type != TOKEN_SYMBOL &&
                !is_among(tokens, open - 1, KEYWORDS)) {
                return cast;
            }
            edited |= is_among(tokens, open - 1, EDITING);
            first = open - is_call;
            last = close;
            continue;
        }
        if (cast.kind != VALUE_TEXT) {
            cast.is_deliberate =
                edited || (is_among(tokens, last - 2, "text") && is_among(tokens, last - 3, "::"));
            return cast;
        }
        as_text = true;
    }
}

struct cast cast_find(const char *sql, size_t number, struct arena *arena)
{
    CLEANUP(arena_free) struct arena scratch = {0};
    struct tokens tokens = {.arena = &scratch};
    struct lexer lexer = {sql};
    add_token(&tokens, (struct token){TOKEN_END, ""});
    do {
        add_token(&tokens, lexer_next(&lexer));
    } while (tokens.items[tokens.count - 1].type != TOKEN_END);
    for (size_t at = 1; at < tokens.count; at++) {
        struct token token = tokens.items[at];
        if (token.type == TOKEN_PARAM && strtoul(token.text + 1, NULL, 10) == number) {
            struct cast cast = find_cast_around(&tokens, at);
            if (cast.type && cast.kind > VALUE_OTHER) {
                cast.type = arena_string(arena, cast.type);
                return cast;
            }
        }
    }
    return (struct cast){0};
}
