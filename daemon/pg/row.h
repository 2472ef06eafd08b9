/* Reads a row of a named query's result, by the names of its columns. That is quickest in the order
 * of the query. NULL reads as zero, false or NULL, and so does a row that the result lacks. */
#pragma once

#include <libpq-fe.h>
#include <stdbool.h>
#include <stdint.h>

#include "base/id.h"

struct pg_row {
    const PGresult *result;
    int index;
    int next_column; /* where the search for a name begins */
    bool of_job;
};

struct pg_row pg_row(const PGresult *result, int index);
/* For a result whose shape a job can decide, as by putting a statement of its own under the name of
 * a prepared query: a column that the result lacks reads as NULL too. */
struct pg_row pg_job_row(const PGresult *result, int index);
/* Whether a row has `id` in the column "id". If so, `row` is that one. */
bool pg_row_find(const PGresult *result, struct id id, struct pg_row *row);

bool pg_read_is_null(struct pg_row *row, const char *column);
/* For smallint, integer and bigint. */
int64_t pg_read_integer(struct pg_row *row, const char *column);
/* NULL reads as `otherwise`. */
int64_t pg_read_integer_or(struct pg_row *row, const char *column, int64_t otherwise);
bool pg_read_boolean(struct pg_row *row, const char *column);
double pg_read_double(struct pg_row *row, const char *column);
/* A time outside the years 1 to 9999, such as 'infinity', reads as the nearest inside them. */
int64_t pg_read_time(struct pg_row *row, const char *column);
struct id pg_read_id(struct pg_row *row, const char *column);
/* These three last as long as the result. */
const char *pg_read_text(struct pg_row *row, const char *column);
const char *pg_read_text_or_empty(struct pg_row *row, const char *column);
const char *pg_read_bytes(struct pg_row *row, const char *column, size_t *length);
/* Cuts the text to fit. */
void pg_read_copy(struct pg_row *row, const char *column, char *text, size_t size);

/* For a command such as SHOW, which names its one column itself. NULL, or no row, reads as "". */
const char *pg_sole_text(const PGresult *result);
