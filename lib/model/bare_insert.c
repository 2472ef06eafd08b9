#include "model/bare_insert.h"

#include <stdlib.h>
#include <string.h>

enum {
    PARAM_DIGITS_MAX = 4
};

/* Without a quote or a backslash, a name means the same inside a string under any setting. */
static bool take_name(struct lexer *lexer, struct token *name)
{
    *name = lexer_next(lexer);
    return (name->type == TOKEN_WORD || name->type == TOKEN_NAME) &&
           !memchr(name->text, '\'', name->length) && !memchr(name->text, '\\', name->length);
}

static bool take_names(struct lexer *lexer)
{
    struct token name;
    do {
        if (!take_name(lexer, &name)) {
            return false;
        }
    } while (lexer_take(lexer, ","));
    return true;
}

static bool take_any_columns(struct lexer *lexer)
{
    return !lexer_take(lexer, "(") || (take_names(lexer) && lexer_take(lexer, ")"));
}

static bool take_table(struct lexer *lexer, struct bare_insert *insert)
{
    if (!take_name(lexer, &insert->table)) {
        return false;
    }
    if (!lexer_take(lexer, ".")) {
        return true;
    }
    insert->schema = insert->table;
    return take_name(lexer, &insert->table);
}

static uint32_t number_of(struct token param)
{
    return (uint32_t)strtoul(param.text + 1, NULL, 10);
}

static bool take_row(struct lexer *lexer, struct bare_insert *insert)
{
    struct token opening = lexer_next(lexer);
    insert->row = opening.text;
    if (!token_is(opening, "(")) {
        return false;
    }
    do {
        struct token value = lexer_next(lexer);
        if (value.type == TOKEN_PARAM && value.length <= 1 + PARAM_DIGITS_MAX) {
            uint32_t number = number_of(value);
            insert->param_count = number > insert->param_count ? number : insert->param_count;
        } else if (token_is(value, "default")) {
            insert->can_merge = false;
        } else if (!token_is(value, "null")) {
            return false;
        }
    } while (lexer_take(lexer, ","));
    return lexer_take(lexer, ")");
}

static bool is_at_end(struct lexer lexer)
{
    lexer_take(&lexer, ";");
    return lexer_is_done(lexer);
}

static bool take_rest(struct lexer *lexer)
{
    if (lexer_take(lexer, "ON CONFLICT") &&
        !(take_any_columns(lexer) && lexer_take(lexer, "DO NOTHING"))) {
        return false;
    }
    if (lexer_take(lexer, "RETURNING") && !lexer_take(lexer, "*") && !take_names(lexer)) {
        return false;
    }
    return is_at_end(*lexer);
}

bool bare_insert_read(const char *sql, struct bare_insert *insert)
{
    struct lexer lexer = {sql};
    *insert = (struct bare_insert){.sql = sql, .can_merge = true};
    if (!lexer_take(&lexer, "INSERT INTO") || !take_table(&lexer, insert) ||
        !take_any_columns(&lexer) || !lexer_take(&lexer, "VALUES") || !take_row(&lexer, insert)) {
        return false;
    }
    insert->can_merge &= is_at_end(lexer);
    return take_rest(&lexer);
}

void bare_insert_add_table(const struct bare_insert *insert, struct buffer *out)
{
    buffer_add_char(out, '\'');
    if (insert->schema.type != TOKEN_END) {
        buffer_add(out, insert->schema.text, insert->schema.length);
        buffer_add_char(out, '.');
    }
    buffer_add(out, insert->table.text, insert->table.length);
    buffer_add_char(out, '\'');
}

void bare_insert_add_rows(const struct bare_insert *insert, uint32_t rows, struct buffer *out)
{
    buffer_add(out, insert->sql, (size_t)(insert->row - insert->sql));
    for (uint32_t row = 0; row < rows; row++) {
        struct lexer lexer = {insert->row};
        struct token token;
        buffer_add_string(out, row > 0 ? "," : "");
        do {
            token = lexer_next(&lexer);
            if (token.type == TOKEN_PARAM) {
                buffer_add_char(out, '$');
                buffer_add_integer(out, (int64_t)row * insert->param_count + number_of(token));
            } else {
                buffer_add(out, token.text, token.length);
            }
        } while (!token_is(token, ")"));
    }
}
