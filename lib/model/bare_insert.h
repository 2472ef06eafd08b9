/* An INSERT of one row that holds nothing but parameters, NULL and DEFAULT. Its own text calls no
 * function and has no literal, so what it does depends on its table alone. */
#pragma once

#include <stdint.h>

#include "model/lexer.h"

/* It points into the statement's text. */
struct bare_insert {
    struct token schema; /* TOKEN_END if the table's name has none */
    struct token table;
    const char *sql;
    const char *row;      /* its opening bracket */
    uint32_t param_count; /* the highest parameter */
    /* It has neither ON CONFLICT DO NOTHING nor a RETURNING of columns. Nor has it a DEFAULT, which
     * in a statement of several rows is evaluated before the defaults of the other columns. */
    bool can_merge;
};

/* False for any other statement. */
bool bare_insert_read(const char *sql, struct bare_insert *insert);
/* Adds the table's name as a string literal, in which the server reads it as in the statement. */
void bare_insert_add_table(const struct bare_insert *insert, struct buffer *out);
/* Adds the statement with so many rows, each with the next `param_count` parameters. Only for one
 * that can merge. */
void bare_insert_add_rows(const struct bare_insert *insert, uint32_t rows, struct buffer *out);
