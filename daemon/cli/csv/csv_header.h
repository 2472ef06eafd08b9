/* Finds a CSV file's header and delimiter. Results point into the arena that was given. */
#pragma once

#include "cli/base/args.h"
#include "cli/csv/records.h"

/* The columns that --rejects adds. A file that has them is read without them. */
#define CSV_LINE_COLUMN "settle_line"
#define CSV_REASON_COLUMN "settle_reason"

struct header {
    const char **names; /* "" for a column that has none */
    size_t count;
    size_t used; /* `count` without the empty names at the end */
    int64_t line;
};

struct csv_format {
    struct dialect dialect;
    struct header header;
    bool has_no_header;  /* `header` is then generated, as wide as the first row */
    const char **wanted; /* the names in --columns */
    size_t wanted_count;
};

/* Reads up to the first row. With --columns the header is the first row that has those names, so a
 * title above it does no harm. Without, it is the first row. */
bool csv_header_read(struct csv_format *format, const struct args *args, const char *path,
                     struct records *records, struct arena *arena, struct error *error);
/* How many columns have this name; `column` is the last of them. */
size_t csv_find_column(const struct header *header, const char *name, size_t *column);
/* Whether two names are the same but for case and the spaces around them. */
bool csv_same_name(const char *left, const char *right);
