/* The rows of one set-based statement, which takes an array for each column. Setting a statement up
 * costs the server more than a row does. A zeroed set is empty and ready. */
#pragma once

#include "store/row.h"

enum {
    ROWSET_COLUMNS_MAX = 32
};

/* A lone row is sent as plain values, which is a fifth quicker. */
struct rowset_sql {
    const char *for_one;
    const char *for_many;
};

struct rowset {
    const struct rowset_sql *sql;
    struct buffer columns[ROWSET_COLUMNS_MAX];
    size_t width;
    size_t column; /* the next one */
    uint32_t rows;
    size_t size; /* bytes */
};

/* `sql` is static, and the same for all rows. */
void rowset_begin_row(struct rowset *set, const struct rowset_sql *sql);
/* Each adds the row's next value, which is NULL unless `given`, for a NULL pointer and for the time
 * 0. */
void rowset_id(struct rowset *set, struct id id);
void rowset_integer(struct rowset *set, bool given, int32_t number);
void rowset_bigint(struct rowset *set, bool given, int64_t number);
void rowset_double(struct rowset *set, double number);
void rowset_boolean(struct rowset *set, bool value);
void rowset_time(struct rowset *set, int64_t time_us);
void rowset_text(struct rowset *set, const char *text);
void rowset_bytes(struct rowset *set, const void *bytes, size_t length);
/* Adds the statement and empties the set. */
void store_rowset(struct pg_request *request, struct rowset *set);
/* Whether the group is among a result's, whose first column has ids. If so, `row` is at its
 * second. */
bool result_find_id(const PGresult *result, struct id id, struct row *row);
