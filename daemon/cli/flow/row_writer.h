/* Writes the rows of jobs' results to standard output, as CSV or as JSON lines. The caller looks
 * for errors on the stream. */
#pragma once

#include "base/buffer.h"
#include "json/read.h"

/* Set the first three members, and leave the others zero. */
struct row_writer {
    bool csv;
    bool with_target;
    bool on_terminal;       /* CSV then shows control characters as escapes */
    struct arena arena;     /* for the columns, until they change */
    const char **columns;   /* of the last result written, as it names them */
    const char **names;     /* the same, each different from the others and from the target's */
    size_t width;           /* 0 until a result has been written */
    int64_t marked;         /* how many cells got CSV_TEXT_MARK */
    struct buffer renaming; /* says how the first column that needed it was renamed */
};

/* The job must have a result with columns. False, with nothing written, if those are not the
 * columns of the CSV's header. */
bool row_writer_add(struct row_writer *writer, struct json job);
/* Says what was written otherwise than the jobs returned it. */
void row_writer_tell_of_changes(struct row_writer *writer);
void row_writer_free(struct row_writer *writer);
