/* Values on their way to and from Settle's own statements. Results are binary, and a row is read
 * from left to right. NULL reads as zero, false or NULL. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/buffer.h"
#include "base/id.h"
#include "base/timestamp.h"
#include "pg/binary.h"
#include "pg/pool.h"

/* A condition on settle.journal_range: the rows that have any of the jobs `low` to `high`. */
#define JOURNAL_HAS(low, high) "last BETWEEN " low " AND " high " + 2047 AND first <= " high

struct row {
    const PGresult *result;
    int index;
    int column;
};

/* Adds a static statement whose result is to be read as rows. */
void store_add(struct pg_request *request, const char *sql);
void bind_id(struct pg_request *request, struct id id);
/* Zero is NULL. */
void bind_time(struct pg_request *request, int64_t time_us);
void bind_boolean(struct pg_request *request, bool value);
void bind_double(struct pg_request *request, double value);
/* NULL unless `given`. */
void bind_optional(struct pg_request *request, bool given, int64_t number);
/* Each adds an item to an array, which begins as an empty buffer. */
void list_add_text(struct buffer *list, const char *text);
void list_add_integer(struct buffer *list, int64_t number);
/* Frees the list. */
void bind_list(struct pg_request *request, struct buffer *list);

struct row row_at(const PGresult *result, int index);
/* Looks at the next column without reading it. */
bool row_is_null(const struct row *row);
int64_t row_integer(struct row *row);
/* NULL reads as `otherwise`. */
int64_t row_integer_or(struct row *row, int64_t otherwise);
bool row_boolean(struct row *row);
double row_double(struct row *row);
int64_t row_time(struct row *row);
struct id row_id(struct row *row);
/* These two last as long as the result. */
const char *row_text(struct row *row);
const char *row_bytes(struct row *row, size_t *length);
/* Cuts the text to fit. */
void row_copy(struct row *row, char *text, size_t size);
/* The rows that an INSERT, UPDATE or DELETE changed. */
int64_t rows_changed(const PGresult *result);
