/* The mistakes that would have a statement over chunks change a row more than once. */
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/text.h"
#include "model/chunk.h"
#include "model/lexer.h"

enum {
    DEPTH_MAX = 256
};

/* The arms of an OR, in the clause that is being read inside one pair of parentheses. */
struct arms {
    bool this_has_chunk;
    bool some_has_chunk;
    bool some_lacks_chunk;
    bool inner_has_chunk; /* anywhere between the parentheses */
};

static bool is_among(struct token token, const char *const *words, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        if (token_is(token, words[i])) {
            return true;
        }
    }
    return false;
}

static bool begins_clause(struct token token, struct token before)
{
    static const char *const words[] = {",",     "WHERE",  "ON",        "HAVING", "WHEN",
                                        "THEN",  "ELSE",   "RETURNING", "SELECT", "SET",
                                        "UNION", "EXCEPT", "INTERSECT", "JOIN",   "ORDER"};
    return is_among(token, words, COUNT_OF(words)) ||
           (token_is(token, "FROM") && !token_is(before, "DISTINCT"));
}

/* False if the clause so far has an arm with `{chunk}` and one without. */
static bool end_arm(struct arms *arms, bool ends_clause)
{
    arms->some_has_chunk |= arms->this_has_chunk;
    arms->some_lacks_chunk |= !arms->this_has_chunk;
    arms->this_has_chunk = false;
    bool confined = !arms->some_has_chunk || !arms->some_lacks_chunk;
    if (ends_clause) {
        arms->some_has_chunk = arms->some_lacks_chunk = false;
    }
    return confined;
}

/* Whether no OR lets a row in that `{chunk}` keeps out. */
static bool chunk_binds_all_arms(const char *sql)
{
    struct arms stack[DEPTH_MAX] = {0};
    struct arms *arms = stack;
    struct lexer lexer = {sql};
    bool confined = true;
    for (struct token token, before = {TOKEN_END, ""};
         (token = lexer_next(&lexer)).type != TOKEN_END; before = token) {
        if (token.type == TOKEN_CHUNK) {
            arms->this_has_chunk = arms->inner_has_chunk = true;
        } else if ((token_is(token, "(") || token_is(token, "CASE")) &&
                   arms + 1 < stack + DEPTH_MAX) {
            *++arms = (struct arms){0};
        } else if ((token_is(token, ")") || token_is(token, "END")) && arms > stack) {
            confined &= end_arm(arms, true);
            arms--;
            arms->this_has_chunk |= arms[1].inner_has_chunk;
            arms->inner_has_chunk |= arms[1].inner_has_chunk;
        } else if (token_is(token, "OR") || begins_clause(token, before)) {
            confined &= end_arm(arms, !token_is(token, "OR"));
        }
    }
    return end_arm(arms, true) && confined;
}

bool chunk_check(const struct statement *statement, struct error *error)
{
    bool has_chunk = false;
    struct lexer lexer = {statement->sql};
    for (struct token token; (token = lexer_next(&lexer)).type != TOKEN_END;) {
        has_chunk |= token.type == TOKEN_CHUNK;
        if (token.type == TOKEN_PARAM &&
            strtoul(token.text + 1, NULL, 10) > statement->param_count) {
            return error_set(error, ERROR_INVALID,
                             "uses %.*s, which has no value; the bounds are in {chunk}",
                             (int)token.length, token.text);
        }
    }
    if (!has_chunk) {
        return error_set(error, ERROR_INVALID,
                         "has no {chunk} outside its strings and comments, so it would run on the "
                         "whole table for each chunk; add WHERE {chunk}, or {chunk:ALIAS}");
    }
    return chunk_binds_all_arms(statement->sql) ||
           error_set(error, ERROR_INVALID,
                     "an OR lets in rows beyond {chunk}, which each chunk would change again; "
                     "write {chunk} AND (... OR ...)");
}

static bool is_name(struct token token, struct json name, struct arena *arena)
{
    const char *text = json_string(name, arena);
    return (token.type == TOKEN_WORD || token.type == TOKEN_NAME) && text &&
           text_equal(token_value(token, arena),
                      token_value(lexer_next(&(struct lexer){text}), arena));
}

static const char *key_column(struct token token, struct json key, struct arena *arena)
{
    struct json_cursor columns = json_open(json_member(key, "columns"));
    for (struct json column; json_next_item(&columns, &column);) {
        if (is_name(token, json_member(column, "name"), arena)) {
            return json_string(json_member(column, "name"), arena);
        }
    }
    return NULL;
}

/* The lexer is just after a SET. */
static const char *assigned_in_list(struct lexer lexer, struct json key, struct arena *arena)
{
    bool before_equals = true;
    int depth = 0;
    for (struct token token, before = {TOKEN_END, ""};
         depth >= 0 && (token = lexer_next(&lexer)).type != TOKEN_END; before = token) {
        const char *column = before_equals ? key_column(token, key, arena) : NULL;
        if (column) {
            return column;
        }
        depth += token_is(token, "(") || token_is(token, "[") || token_is(token, "CASE");
        depth -= token_is(token, ")") || token_is(token, "]") || token_is(token, "END");
        if (depth == 0 && (token_is(token, "=") || token_is(token, ","))) {
            before_equals = token_is(token, ",");
        } else if (depth == 0 && begins_clause(token, before)) {
            break;
        }
    }
    return NULL;
}

/* The lexer is just after the word that comes before a table's name. */
static bool names_table(struct lexer lexer, struct json key, struct arena *arena)
{
    struct token name;
    lexer_take(&lexer, "ONLY");
    do {
        name = lexer_next(&lexer);
    } while (lexer_take(&lexer, "."));
    return is_name(name, json_member(key, "name"), arena);
}

static const char *assigned_column(const char *sql, struct json key, struct arena *arena)
{
    bool changes_table = false;
    struct lexer lexer = {sql};
    for (struct token token; (token = lexer_next(&lexer)).type != TOKEN_END;) {
        /* In a MERGE or an ON CONFLICT, UPDATE is followed by SET, and INTO has named the table. */
        if (token_is(token, "INTO") ||
            (token_is(token, "UPDATE") && !lexer_take(&(struct lexer){lexer.at}, "SET"))) {
            changes_table = names_table(lexer, key, arena);
        }
        const char *column =
            changes_table && token_is(token, "SET") ? assigned_in_list(lexer, key, arena) : NULL;
        if (column) {
            return column;
        }
    }
    return NULL;
}

bool chunk_check_key(const struct entry *entry, const char *key, struct error *error)
{
    CLEANUP(arena_free) struct arena arena = {0};
    const char *column = assigned_column(entry->run.sql, json_trusted(key), &arena);
    return !column ||
           error_set(
               error, ERROR_INVALID,
               "the statement sets %s, by which the table is walked, so a row could move into "
               "a later chunk and be changed again; walk it by another key (--by)",
               column);
}
