#include "pg/row.h"

#include <stdio.h>
#include <string.h>
#include <sys/param.h>

#include "base/invariant.h"
#include "pg/query.h"

#define EARLIEST_US (INT64_C(-62135596800) * US_PER_SECOND - POSTGRES_EPOCH_US)
#define LATEST_US (INT64_C(253402300800) * US_PER_SECOND - 1 - POSTGRES_EPOCH_US)

struct pg_row pg_row(const PGresult *result, int index)
{
    return (struct pg_row){result, index};
}

struct pg_row pg_job_row(const PGresult *result, int index)
{
    return (struct pg_row){result, index, .of_job = true};
}

bool pg_row_find(const PGresult *result, struct id id, struct pg_row *row)
{
    for (int i = 0; i < PQntuples(result); i++) {
        *row = pg_row(result, i);
        if (id_equal(pg_read_id(row, "id"), id)) {
            return true;
        }
    }
    return false;
}

/* PQfnumber would allocate for each name. */
static int find_column(struct pg_row *row, const char *name)
{
    int count = PQnfields(row->result);
    for (int tried = 0; tried < count; tried++) {
        int column = row->next_column < count ? row->next_column : 0;
        row->next_column = column + 1;
        if (strcmp(PQfname(row->result, column), name) == 0) {
            return column;
        }
    }
    if (!row->of_job) {
        invariant_broken(name, __FILE__, __LINE__);
    }
    return -1;
}

const char *pg_read_bytes(struct pg_row *row, const char *column, size_t *length)
{
    *length = 0;
    if (row->index >= PQntuples(row->result)) {
        return NULL;
    }
    int number = find_column(row, column);
    if (number < 0 || PQgetisnull(row->result, row->index, number)) {
        return NULL;
    }
    *length = (size_t)PQgetlength(row->result, row->index, number);
    return PQgetvalue(row->result, row->index, number);
}

const char *pg_read_text(struct pg_row *row, const char *column)
{
    size_t length;
    return pg_read_bytes(row, column, &length);
}

const char *pg_read_text_or_empty(struct pg_row *row, const char *column)
{
    const char *text = pg_read_text(row, column);
    return text ? text : "";
}

bool pg_read_is_null(struct pg_row *row, const char *column)
{
    return !pg_read_text(row, column);
}

int64_t pg_read_integer_or(struct pg_row *row, const char *column, int64_t otherwise)
{
    size_t length;
    const uint8_t *bytes = (const uint8_t *)pg_read_bytes(row, column, &length);
    if (!bytes) {
        return otherwise;
    }
    uint64_t number = bytes[0] > INT8_MAX ? UINT64_MAX : 0;
    for (size_t i = 0; i < length; i++) {
        number = number << 8 | bytes[i];
    }
    return (int64_t)number;
}

int64_t pg_read_integer(struct pg_row *row, const char *column)
{
    return pg_read_integer_or(row, column, 0);
}

bool pg_read_boolean(struct pg_row *row, const char *column)
{
    return pg_read_integer(row, column) != 0;
}

double pg_read_double(struct pg_row *row, const char *column)
{
    int64_t word = pg_read_integer(row, column);
    double value;
    memcpy(&value, &word, sizeof value);
    return value;
}

int64_t pg_read_time(struct pg_row *row, const char *column)
{
    int64_t time_us = pg_read_integer_or(row, column, -POSTGRES_EPOCH_US);
    return MAX(EARLIEST_US, MIN(time_us, LATEST_US)) + POSTGRES_EPOCH_US;
}

struct id pg_read_id(struct pg_row *row, const char *column)
{
    struct id id = {0};
    size_t length;
    const char *bytes = pg_read_bytes(row, column, &length);
    if (length == sizeof id.bytes) {
        memcpy(id.bytes, bytes, length);
    }
    return id;
}

void pg_read_copy(struct pg_row *row, const char *column, char *text, size_t size)
{
    snprintf(text, size, "%s", pg_read_text_or_empty(row, column));
}

const char *pg_sole_text(const PGresult *result)
{
    return PQntuples(result) == 1 && PQnfields(result) == 1 ? PQgetvalue(result, 0, 0) : "";
}
