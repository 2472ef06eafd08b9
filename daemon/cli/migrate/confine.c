#include "cli/migrate/confine.h"

#include <string.h>

#include "model/names.h"

struct confining {
    const char *schema;
    struct buffer out;
    const char *copied;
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
    do {
        if (take_any(&tokens, beginnings)) {
            (void)take_any(&tokens, (const char *[]){"TEMP", "TEMPORARY", NULL});
            (void)take_any(&tokens, (const char *[]){"TABLE", "VIEW", "SEQUENCE", NULL});
            (void)lexer_take(&tokens, "IF NOT EXISTS");
            const char *name = token_value(lexer_next(&tokens), &names->arena);
            if (name && !names_find(names, name, strlen(name))) {
                names_add(names, name, names);
            }
        }
    } while (lexer_next(&tokens).type != TOKEN_END);
}

static void confine_name(struct confining *confining, struct lexer *tokens)
{
    (void)lexer_take(tokens, "ONLY");
    struct token token = lexer_next(tokens);
    if ((token.type != TOKEN_WORD && token.type != TOKEN_NAME) || lexer_take(tokens, ".")) {
        return;
    }
    const char *name = token_value(token, &confining->temporary.arena);
    if (!names_find(&confining->temporary, name, strlen(name))) {
        buffer_add(&confining->out, confining->copied, (size_t)(token.text - confining->copied));
        buffer_add_char(&confining->out, ' ');
        lexer_add_name(&confining->out, confining->schema);
        buffer_add_char(&confining->out, '.');
        confining->copied = token.text;
    }
}

/* Moves past the next comma outside brackets. */
static bool take_rest_of_item(struct lexer *tokens)
{
    int depth = 0;
    for (struct token token; (token = lexer_next(tokens)).type != TOKEN_END;) {
        depth += token_is(token, "(") - token_is(token, ")");
        if (depth == 0 && token_is(token, ",")) {
            return true;
        }
    }
    return false;
}

static void confine_statement(struct confining *confining, struct lexer tokens)
{
    static const char *const kinds[] = {"TABLE",         "VIEW",       "MATERIALIZED VIEW",
                                        "FOREIGN TABLE", "INDEX",      "SEQUENCE",
                                        "TYPE",          "DOMAIN",     "FUNCTION",
                                        "PROCEDURE",     "ROUTINE",    "AGGREGATE",
                                        "COLLATION",     "STATISTICS", NULL};
    bool alters = lexer_take(&tokens, "ALTER");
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

void confine_to_schema(struct source *source, const char *schema)
{
    struct confining confining = {schema, .copied = buffer_text(&source->text)};
    struct splitter splitter = source_script(source).splitter;
    for (struct piece piece; splitter_next(&splitter, &piece);) {
        if (piece.kind == PIECE_STATEMENT) {
            confine_statement(&confining, piece.tokens);
            note_temporary(&confining, piece.tokens);
        }
    }
    buffer_add_string(&confining.out, confining.copied);
    buffer_free(&source->text);
    source->text = confining.out;
    names_free(&confining.temporary);
}
