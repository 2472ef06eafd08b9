/* The records of CSV text, one at a time, each with the line where it begins. A line ends at LF,
 * CRLF or CR. */
#pragma once

#include <stdint.h>

#include "base/arena.h"
#include "cli/base/stream.h"

enum quoting {
    QUOTING_USUAL, /* as CSV, but between tabs only where no other reading is possible */
    QUOTING_CSV,
    QUOTING_NONE, /* a quote is text */
};

struct dialect {
    char delimiter;
    enum quoting quoting;
};

/* A piece of the text. In a quoted cell it is what lies between the quotes, any of its own still
 * doubled; in another it has the spaces around it. */
struct cell {
    const char *text;
    size_t length;
    bool quoted;
};

/* It lasts until the next is read. */
struct record {
    struct cell *cells;
    size_t count; /* 0 once the text has ended */
    size_t used;  /* `count` without the blank cells at the end */
    int64_t line;
    const char *text;
    size_t length;
};

/* Set the first four members, and leave the others zero. */
struct records {
    struct dialect dialect;
    struct buffer *text;   /* the caller's */
    struct stream *stream; /* from which the text is refilled, or NULL if it is whole */
    int64_t line;          /* of the next record */
    size_t at;             /* where that begins in the text */
    size_t width;          /* how many cells a row has, once that is known */
    struct record record;
    size_t capacity;
    int64_t quoted_line;     /* the first with a cell in quotes, or 0 */
    int64_t text_quote_line; /* the first with a quote that is text, or 0 */
};

bool records_next(struct records *records, struct error *error);
void records_free(struct records *records);

/* Without the spaces around it, unless it is quoted. */
struct cell cell_trimmed(struct cell cell);
/* Adds the cell's own text. */
void cell_add(struct buffer *out, struct cell cell);
/* The text of the trimmed cell. */
const char *cell_name(struct arena *arena, struct cell cell);
