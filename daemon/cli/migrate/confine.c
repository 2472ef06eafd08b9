#include "cli/migrate/confine.h"

#include <string.h>

#include "base/memory.h"
#include "model/names.h"

struct confining {
    const char *schema;
    struct buffer out;
    const char *copied;
    bool in_body;           /* of a DO */
    struct names temporary; /* what the file has made so */
};

static bool take_any(struct lexer *tokens, const char *const *choices)
{
    while (*choices && !lexer_take(tokens, *choices)) {
        choices++;
    }
    return *choices != NULL;
}

static void note_temporary(struct confining *confining, struct lexer tokens)
{
    static const char *const beginnings[] = {"CREATE TEMP",   "CREATE TEMPORARY",  "CREATE LOCAL",
                                             "CREATE GLOBAL", "INTO TEMP",         "INTO TEMPORARY",
                                             "REPLACE TEMP",  "REPLACE TEMPORARY", NULL};
    struct names *names = &confining->temporary;
    if (!take_any(&tokens, beginnings)) {
        return;
    }
    (void)take_any(&tokens, (const char *[]){"TEMP", "TEMPORARY", NULL});
    (void)take_any(&tokens, (const char *[]){"TABLE", "VIEW", "SEQUENCE", NULL});
    (void)lexer_take(&tokens, "IF NOT EXISTS");
    const char *name = token_value(lexer_next(&tokens), &names->arena);
    if (name && !names_find(names, name, strlen(name))) {
        names_add(names, name, names);
    }
}

/* A dollar sign is escaped, since it could end the body of a DO. */
static void add_schema(struct confining *confining)
{
    CLEANUP(buffer_free) struct buffer name = {0};
    bool escapes = confining->in_body && strchr(confining->schema, '$');
    for (const char *at = confining->schema; *at; at++) {
        buffer_add_format(&name, escapes && strchr("$\\", *at) ? "\\%04X" : "%c", *at);
    }
    buffer_add_string(&confining->out, escapes ? "U&" : "");
    lexer_add_name(&confining->out, name.data);
}

static void confine_name(struct confining *confining, struct lexer *tokens)
{
    (void)lexer_take(tokens, "ONLY");
    struct token token = lexer_next(tokens);
    if ((token.type != TOKEN_WORD && token.type != TOKEN_NAME) || lexer_take(tokens, ".")) {
        return;
    }
    const char *name = token_value(token, &confining->temporary.arena);
    if (token.text > confining->copied && !names_find(&confining->temporary, name, strlen(name))) {
        buffer_add(&confining->out, confining->copied, (size_t)(token.text - confining->copied));
        buffer_add_char(&confining->out, ' ');
        add_schema(confining);
        buffer_add_char(&confining->out, '.');
        confining->copied = token.text;
    }
}

/* Moves past the statement's next comma outside brackets. */
static bool take_rest_of_item(struct lexer *tokens)
{
    int depth = 0;
    for (struct token token;
         (token = lexer_next(tokens)).type != TOKEN_END && !token_is(token, ";");) {
        depth += token_nesting(token);
        if (depth == 0 && token_is(token, ",")) {
            return true;
        }
    }
    return false;
}

static void confine_definition(struct confining *confining, struct lexer tokens)
{
    static const char *const kinds[] = {"TABLE",         "VIEW",       "MATERIALIZED VIEW",
                                        "FOREIGN TABLE", "INDEX",      "SEQUENCE",
                                        "TYPE",          "DOMAIN",     "FUNCTION",
                                        "PROCEDURE",     "ROUTINE",    "AGGREGATE",
                                        "COLLATION",     "STATISTICS", NULL};
    bool alters = take_any(&tokens, (const char *[]){"ALTER", "REFRESH", "COMMENT ON", NULL});
    if (lexer_take(&tokens, "TRUNCATE")) {
        (void)lexer_take(&tokens, "TABLE");
    } else if (!(alters || lexer_take(&tokens, "DROP")) || !take_any(&tokens, kinds) ||
               lexer_take(&tokens, "ALL IN")) {
        return;
    }
    (void)lexer_take(&tokens, "CONCURRENTLY");
    (void)lexer_take(&tokens, "IF EXISTS");
    do {
        confine_name(confining, &tokens);
    } while (!alters && take_rest_of_item(&tokens));
}

/* Moves past the statement's next such word. */
static bool take_up_to(struct lexer *tokens, const char *word)
{
    for (struct token token;
         (token = lexer_next(tokens)).type != TOKEN_END && !token_is(token, ";");) {
        if (token_is(token, word)) {
            return true;
        }
    }
    return false;
}

/* An index, a trigger, a policy or a rule belongs to the table that it is on. */
static void confine_attachment(struct confining *confining, struct lexer tokens)
{
    bool creates = take_any(&tokens, (const char *[]){"CREATE OR REPLACE", "CREATE", NULL});
    if (!creates && !take_any(&tokens, (const char *[]){"ALTER", "DROP", "COMMENT ON", NULL})) {
        return;
    }
    bool is_rule = lexer_take(&tokens, "RULE");
    bool is_attached =
        is_rule || take_any(&tokens, (const char *[]){"TRIGGER", "CONSTRAINT", "POLICY", NULL}) ||
        (creates && take_any(&tokens, (const char *[]){"INDEX", "UNIQUE INDEX", NULL}));
    if (is_attached && take_up_to(&tokens, creates && is_rule ? "TO" : "ON")) {
        (void)lexer_take(&tokens, "DOMAIN");
        confine_name(confining, &tokens);
    }
}

static void confine_grant(struct confining *confining, struct lexer tokens)
{
    static const char *const other_kinds[] = {
        "ALL",       "DATABASE",  "DOMAIN",  "FOREIGN", "FUNCTION",   "LANGUAGE", "LARGE OBJECT",
        "PARAMETER", "PROCEDURE", "ROUTINE", "SCHEMA",  "TABLESPACE", "TYPE",     NULL};
    if (take_any(&tokens, (const char *[]){"GRANT", "REVOKE", NULL}) && take_up_to(&tokens, "ON") &&
        !take_any(&tokens, other_kinds)) {
        (void)take_any(&tokens, (const char *[]){"TABLE", "SEQUENCE", NULL});
        do {
            confine_name(confining, &tokens);
        } while (lexer_take(&tokens, ","));
    }
}

/* UPDATE may also be a column's name, or an action of a MERGE. */
static bool take_update(struct lexer *tokens)
{
    if (!lexer_take(tokens, "UPDATE")) {
        return false;
    }
    struct lexer ahead = *tokens;
    (void)lexer_take(&ahead, "ONLY");
    if (token_is(lexer_next(&ahead), "SET")) {
        return false;
    }
    (void)lexer_take(&ahead, "*");
    (void)lexer_take(&ahead, "AS");
    struct token alias_or_set = lexer_next(&ahead);
    return token_is(alias_or_set, "SET") || lexer_take(&ahead, "SET");
}

static void confine_change(struct confining *confining, struct lexer tokens)
{
    if (lexer_take(&tokens, "DELETE FROM") || lexer_take(&tokens, "MERGE INTO") ||
        lexer_take(&tokens, "INSERT INTO") || take_update(&tokens)) {
        confine_name(confining, &tokens);
    }
}

/* Of a statement, or of the body of a DO. A change may also stand in or after a WITH. */
static void confine_tokens(struct confining *confining, struct lexer tokens)
{
    static const char *const before_statement[] = {";", "BEGIN", "THEN", "ELSE", "LOOP", NULL};
    struct lexer first = tokens;
    bool is_do = lexer_take(&first, "DO");
    bool begins = true;
    bool follows_bracket = false;
    for (struct token token = {TOKEN_SYMBOL}; token.type != TOKEN_END;) {
        if (begins) {
            confine_definition(confining, tokens);
            confine_attachment(confining, tokens);
            confine_grant(confining, tokens);
        }
        if (begins || follows_bracket) {
            confine_change(confining, tokens);
        }
        note_temporary(confining, tokens);
        struct lexer ahead = tokens;
        begins = confining->in_body && take_any(&ahead, before_statement);
        token = lexer_next(&tokens);
        follows_bracket = token_is(token, "(") || token_is(token, ")");
        if (is_do && !confining->in_body && token.type == TOKEN_STRING && *token.text == '$') {
            size_t tag = strcspn(token.text + 1, "$") + 2;
            confining->in_body = true;
            confine_tokens(confining,
                           (struct lexer){token.text + tag, token.text + token.length - tag,
                                          tokens.backslash_escapes});
            confining->in_body = false;
        }
    }
}

void confine_to_schema(struct source *source, const char *schema)
{
    struct confining confining = {schema, .copied = buffer_text(&source->text)};
    struct splitter splitter = source_script(source).splitter;
    for (struct piece piece; splitter_next(&splitter, &piece);) {
        if (piece.kind == PIECE_STATEMENT) {
            confine_tokens(&confining, piece.tokens);
        }
    }
    buffer_add_string(&confining.out, confining.copied);
    buffer_free(&source->text);
    source->text = confining.out;
    names_free(&confining.temporary);
}
