/* A look at SQL before it is sent, to catch what was written for psql. It splits nothing: the
 * server reads the text as it is and has the last word. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "base/error.h"

struct sql_shape {
    size_t statement_count;
    size_t param_count; /* the highest $N outside function definitions */
};

/* Refuses transaction control and psql's backslash commands, naming the line; the text begins on
 * line `first_line`. */
bool sql_scan(const char *sql, size_t first_line, struct sql_shape *shape, struct error *error);
