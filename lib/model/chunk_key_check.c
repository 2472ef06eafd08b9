/* The mistakes in a statement over chunks that show once the table and its key are known. */
#include <string.h>

#include "base/memory.h"
#include "base/text.h"
#include "model/chunk.h"

struct checking {
    struct json key;
    struct lexer statement;
    struct arena arena;
};

static void checking_free(struct checking *checking)
{
    arena_free(&checking->arena);
}

static bool is_name(struct token token)
{
    return token.type == TOKEN_WORD || token.type == TOKEN_NAME;
}

static bool same_name(struct checking *checking, struct token one, struct token other)
{
    return is_name(one) && is_name(other) &&
           text_equal(token_value(one, &checking->arena), token_value(other, &checking->arena));
}

/* The tokens of a member of the key, or of one of its columns. */
static struct lexer tokens_of(struct checking *checking, struct json object, const char *member)
{
    const char *text = json_string(json_member(object, member), &checking->arena);
    return (struct lexer){text ? text : ""};
}

static bool has_name(struct checking *checking, struct lexer tokens, struct token name)
{
    for (struct token token; (token = lexer_next(&tokens)).type != TOKEN_END;) {
        if (same_name(checking, token, name)) {
            return true;
        }
    }
    return false;
}

/* Whether it names a column of the key, or one from which such a column is generated. */
static bool is_of_key(struct checking *checking, struct token token)
{
    struct json_cursor columns = json_open(json_member(checking->key, "columns"));
    for (struct json column; json_next_item(&columns, &column);) {
        if (has_name(checking, tokens_of(checking, column, "name"), token) ||
            has_name(checking, tokens_of(checking, column, "generated"), token)) {
            return true;
        }
    }
    return false;
}

/* Reads a name, with its schema if it has one, and says whether that is the walked table's. */
static bool take_table(struct checking *checking, struct lexer *lexer)
{
    struct lexer own = tokens_of(checking, checking->key, "table");
    struct token own_schema = lexer_next(&own);
    bool in_schema = json_is_true(json_member(checking->key, "visible"));
    lexer_take(&own, ".");
    lexer_take(lexer, "ONLY");
    struct token name = lexer_next(lexer);
    for (; lexer_take(lexer, "."); name = lexer_next(lexer)) {
        in_schema = same_name(checking, name, own_schema);
    }
    return in_schema && same_name(checking, name, lexer_next(&own));
}

/* Whether the name stands for the table somewhere, or for a subquery that may pass its key on. A
 * TOKEN_END asks only whether the table is there. */
static bool stands_for_table(struct checking *checking, struct token name)
{
    struct lexer lexer = checking->statement;
    struct lexer own = tokens_of(checking, checking->key, "name");
    bool is_own = name.type == TOKEN_END || has_name(checking, own, name);
    while (!lexer_is_done(lexer)) {
        struct lexer start = lexer;
        bool is_table = take_table(checking, &lexer);
        struct token first = lexer_next(&start);
        struct lexer after = lexer;
        bool has_as = lexer_take(&after, "AS");
        struct token next = lexer_next(&after);
        if ((is_table && is_own) ||
            ((is_table || token_is(first, ")")) && same_name(checking, next, name)) ||
            (same_name(checking, first, name) && has_as &&
             (token_is(next, "(") || token_is(next, "MATERIALIZED")))) {
            return true;
        }
    }
    return false;
}

static bool check_names(struct checking *checking, struct error *error)
{
    const char *table = json_string(json_member(checking->key, "table"), &checking->arena);
    bool is_named = stands_for_table(checking, (struct token){TOKEN_END, ""});
    struct lexer lexer = checking->statement;
    for (struct token token; is_named && (token = lexer_next(&lexer)).type != TOKEN_END;) {
        const char *colon =
            token.type == TOKEN_CHUNK ? memchr(token.text, ':', token.length) : NULL;
        is_named = !colon || stands_for_table(checking, lexer_next(&(struct lexer){colon + 1}));
    }
    return is_named ||
           error_set(error, ERROR_INVALID,
                     "has {chunk} on another table or view than %s, whose chunks would not fit it; "
                     "name in the statement the very table that is walked",
                     table);
}

/* The lexer is just after a SET. */
static struct token assigned_key(struct checking *checking, struct lexer lexer)
{
    bool before_equals = true;
    int depth = 0;
    for (struct token token, before = {TOKEN_END, ""};
         depth >= 0 && (token = lexer_next(&lexer)).type != TOKEN_END; before = token) {
        if (before_equals && is_of_key(checking, token)) {
            return token;
        }
        depth += token_nesting(token);
        if (depth == 0 && (token_is(token, "=") || token_is(token, ","))) {
            before_equals = token_is(token, ",");
        } else if (depth == 0 && chunk_begins_clause(token, before)) {
            break;
        }
    }
    return (struct token){TOKEN_END};
}

/* The lexer is in an UPDATE or DELETE of the table. That is confined by a `{chunk}` of its own, or
 * by a join on the key with whatever has one. */
static bool is_confined(struct checking *checking, struct lexer lexer)
{
    bool in_condition = false;
    int depth = 0;
    int subquery_depth = 0;
    for (struct token token; depth >= 0 && (token = lexer_next(&lexer)).type != TOKEN_END;) {
        depth += token_nesting(token);
        subquery_depth = depth < subquery_depth ? 0 : subquery_depth;
        if (depth == 0 && (token_is(token, "WHERE") || token_is(token, "RETURNING"))) {
            in_condition = token_is(token, "WHERE");
        } else if (token_is(token, "SELECT") && subquery_depth == 0) {
            subquery_depth = depth;
        } else if (in_condition && (token.type == TOKEN_CHUNK
                                        ? subquery_depth == 0
                                        : token_is(token, "ctid") || is_of_key(checking, token))) {
            return true;
        }
    }
    return false;
}

static bool check_changes(struct checking *checking, struct error *error)
{
    bool changes_table = false;
    for (struct lexer lexer = checking->statement; !lexer_is_done(lexer);) {
        /* In a MERGE or an ON CONFLICT, UPDATE is followed by SET, and INTO has named the table. */
        bool sets = lexer_take(&lexer, "UPDATE SET") || lexer_take(&lexer, "SET");
        struct token column =
            sets && changes_table ? assigned_key(checking, lexer) : (struct token){0};
        if (column.type != TOKEN_END) {
            return error_set(error, ERROR_INVALID,
                             "sets %.*s, by which the table is walked, so a row could move into "
                             "another chunk and be changed again; walk it by another key (--by)",
                             (int)column.length, column.text);
        }
        if (sets || lexer_take(&lexer, "FOR UPDATE") || lexer_take(&lexer, "KEY UPDATE")) {
            continue;
        }
        bool chooses_rows = lexer_take(&lexer, "UPDATE") || lexer_take(&lexer, "DELETE FROM");
        if (!chooses_rows && !token_is(lexer_next(&lexer), "INTO")) {
            continue;
        }
        changes_table = take_table(checking, &lexer);
        if (chooses_rows && changes_table && !is_confined(checking, lexer)) {
            return error_set(error, ERROR_INVALID,
                             "changes rows of the table that {chunk} does not choose, which each "
                             "chunk would change again; add {chunk} to the WHERE of the UPDATE or "
                             "DELETE itself");
        }
    }
    return true;
}

static bool check_statement(struct lexer statement, const char *key, struct error *error)
{
    CLEANUP(checking_free) struct checking checking = {json_trusted(key), statement};
    return check_names(&checking, error) && check_changes(&checking, error);
}

bool chunk_check_key(const struct entry *entry, const char *key, struct error *error)
{
    return (check_statement(chunk_lexer(entry, &entry->run), key, error) ||
            error_prefix(error, "the statement ")) &&
           (!entry->undo || check_statement(chunk_lexer(entry, entry->undo), key, error) ||
            error_prefix(error, "the undo "));
}
