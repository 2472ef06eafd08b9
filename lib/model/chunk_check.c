/* Whether `{chunk}` stands where it keeps other rows out, as far as the statement's words show. */
#include <stdlib.h>

#include "base/memory.h"
#include "model/chunk.h"

enum {
    DEPTH_MAX = 256
};

/* What is being read inside one pair of brackets, or one CASE. */
struct level {
    bool is_case;
    bool lets_all_in;   /* a NOT or an outer join comes before it */
    bool in_outer_join; /* until its condition has ended */
    bool in_condition;  /* the clause chooses rows */
    bool confines;      /* anywhere in the level */
    /* The arms of an OR in the clause. */
    bool this_confines, some_confines, some_does_not;
};

struct reading {
    struct level levels[DEPTH_MAX];
    struct level *level;
    struct token before[2]; /* the nearest first */
    bool has_loose_arm;
};

bool chunk_begins_clause(struct token token, struct token before)
{
    static const char *const words[] = {",",     "WHERE",  "ON",        "HAVING", "WHEN",
                                        "THEN",  "ELSE",   "RETURNING", "SELECT", "SET",
                                        "UNION", "EXCEPT", "INTERSECT", "JOIN",   "ORDER"};
    bool is_keyword = token_is(token, "FROM") && !token_is(before, "DISTINCT");
    for (size_t i = 0; i < COUNT_OF(words); i++) {
        is_keyword |= token_is(token, words[i]);
    }
    return is_keyword && !token_is(before, ".");
}

static void end_arm(struct reading *reading, bool ends_clause)
{
    struct level *level = reading->level;
    level->some_confines |= level->this_confines;
    level->some_does_not |= !level->this_confines;
    level->this_confines = false;
    reading->has_loose_arm |= level->some_confines && level->some_does_not;
    if (ends_clause) {
        level->some_confines = level->some_does_not = false;
    }
}

static void note_chunk(struct level *level)
{
    level->this_confines = level->confines = true;
}

static void enter(struct reading *reading, struct token token)
{
    const struct level *outer = reading->level++;
    const struct token *before = reading->before;
    bool tests = token_is(before[0], "EXISTS") || token_is(before[0], "IN");
    *reading->level =
        (struct level){.is_case = token_is(token, "CASE"),
                       .lets_all_in = outer->in_outer_join || token_is(before[tests], "NOT"),
                       .in_condition = outer->in_condition && token_is(token, "(")};
}

static void leave(struct reading *reading)
{
    end_arm(reading, true);
    const struct level *inner = reading->level--;
    if (inner->confines && !inner->lets_all_in) {
        note_chunk(reading->level);
    }
}

static void begin_clause(struct reading *reading, struct token token)
{
    struct level *level = reading->level;
    struct token before = reading->before[0];
    end_arm(reading, true);
    if (!token_is(token, "ON")) {
        level->in_outer_join =
            token_is(token, "JOIN") && (token_is(before, "LEFT") || token_is(before, "RIGHT") ||
                                        token_is(before, "FULL") || token_is(before, "OUTER"));
    }
    level->in_condition = token_is(token, "WHERE") || token_is(token, "HAVING") ||
                          (token_is(token, "ON") && !level->in_outer_join) ||
                          (token_is(token, "WHEN") && !level->is_case);
}

static void read_token(struct reading *reading, struct token token)
{
    struct level *level = reading->level;
    bool is_column = token_is(reading->before[0], ".");
    if (token.type == TOKEN_CHUNK && level->in_condition && !token_is(reading->before[0], "NOT")) {
        note_chunk(level);
    } else if (!is_column && token_nesting(token) > 0 && level + 1 < reading->levels + DEPTH_MAX) {
        enter(reading, token);
    } else if (!is_column && token_nesting(token) < 0 && level > reading->levels) {
        leave(reading);
    } else if (!is_column && token_is(token, "OR")) {
        end_arm(reading, false);
    } else if (chunk_begins_clause(token, reading->before[0])) {
        begin_clause(reading, token);
    }
    reading->before[1] = reading->before[0];
    reading->before[0] = token;
}

bool chunk_check(const struct entry *entry, const struct statement *statement, struct error *error)
{
    struct reading reading = {.level = reading.levels,
                              .before = {{TOKEN_END, ""}, {TOKEN_END, ""}}};
    bool has_chunk = false;
    struct lexer lexer = chunk_lexer(entry, statement);
    for (struct token token; (token = lexer_next(&lexer)).type != TOKEN_END;) {
        has_chunk |= token.type == TOKEN_CHUNK;
        if (token.type == TOKEN_PARAM &&
            strtoul(token.text + 1, NULL, 10) > statement->param_count) {
            return error_set(error, ERROR_INVALID,
                             "uses %.*s, which has no value; the bounds are in {chunk}",
                             (int)token.length, token.text);
        }
        read_token(&reading, token);
    }
    end_arm(&reading, true);
    if (!has_chunk) {
        return error_set(error, ERROR_INVALID,
                         "has no {chunk} outside its strings and comments, so it would run on the "
                         "whole table for each chunk; add WHERE {chunk}, or {chunk:ALIAS}");
    }
    if (!reading.level->confines) {
        return error_set(error, ERROR_INVALID,
                         "{chunk} keeps no row out where it stands, so each chunk would meet them "
                         "all; put it in a WHERE, and not under a NOT, a CASE or an outer join");
    }
    return !reading.has_loose_arm ||
           error_set(error, ERROR_INVALID,
                     "an OR lets in rows beyond {chunk}, which each chunk would change again; "
                     "write {chunk} AND (... OR ...)");
}
