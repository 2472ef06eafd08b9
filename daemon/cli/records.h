/* The records of CSV text, through libcsv, each with the line where it begins. */
#pragma once

#include <stdint.h>

#include "base/arena.h"
#include "base/error.h"

struct record {
    const char **cells; /* NULL for an empty cell without quotes */
    size_t count;
    size_t used; /* `count` without the empty cells at the end */
    int64_t line;
};

/* The record's array lasts for the call, and its text as long as the arena. False stops the
 * reading. */
typedef bool record_visitor(void *context, const struct record *record);

/* Visits each record that has any text in it. `text` begins on line `first_line`. Fails only for a
 * misplaced quote. */
bool records_read(const char *text, int64_t first_line, char delimiter, struct arena *arena,
                  record_visitor *visit, void *context, struct error *error);
