#include "store/row.h"

#include <endian.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "pg/connection.h"

void store_add(struct pg_request *request, const char *sql)
{
    pg_request_add(request, sql);
    pg_request_binary_result(request);
}

void bind_id(struct pg_request *request, struct id id)
{
    pg_bind_binary(request, id.bytes, sizeof id.bytes);
}

static void bind_word(struct pg_request *request, uint64_t word)
{
    uint64_t bytes = htobe64(word);
    pg_bind_binary(request, &bytes, sizeof bytes);
}

void bind_time(struct pg_request *request, int64_t time_us)
{
    if (time_us == 0) {
        pg_bind_text(request, NULL);
    } else {
        bind_word(request, (uint64_t)pg_binary_time(time_us));
    }
}

void bind_boolean(struct pg_request *request, bool value)
{
    pg_bind_text(request, value ? "t" : "f");
}

void bind_double(struct pg_request *request, double value)
{
    uint64_t word;
    memcpy(&word, &value, sizeof word);
    bind_word(request, word);
}

void bind_optional(struct pg_request *request, bool given, int64_t number)
{
    if (given) {
        pg_bind_integer(request, number);
    } else {
        pg_bind_text(request, NULL);
    }
}

void list_add_text(struct buffer *list, const char *text)
{
    buffer_add_string(list, list->length ? ",\"" : "{\"");
    for (; *text; text++) {
        if (*text == '"' || *text == '\\') {
            buffer_add_char(list, '\\');
        }
        buffer_add_char(list, *text);
    }
    buffer_add_char(list, '"');
}

void list_add_integer(struct buffer *list, int64_t number)
{
    buffer_add_char(list, list->length ? ',' : '{');
    buffer_add_integer(list, number);
}

void bind_list(struct pg_request *request, struct buffer *list)
{
    buffer_add_string(list, list->length ? "}" : "{}");
    pg_bind_text(request, list->data);
    buffer_free(list);
}

struct row row_at(const PGresult *result, int index)
{
    return (struct row){result, index, 0};
}

bool row_is_null(const struct row *row)
{
    return PQgetisnull(row->result, row->index, row->column);
}

int64_t row_integer_or(struct row *row, int64_t otherwise)
{
    int64_t number =
        row_is_null(row) ? otherwise : pg_binary_integer(row->result, row->index, row->column);
    row->column++;
    return number;
}

int64_t row_integer(struct row *row)
{
    return row_integer_or(row, 0);
}

bool row_boolean(struct row *row)
{
    return *PQgetvalue(row->result, row->index, row->column++) != 0;
}

double row_double(struct row *row)
{
    int64_t word = row_integer(row);
    double value;
    memcpy(&value, &word, sizeof value);
    return value;
}

int64_t row_time(struct row *row)
{
    return row_integer_or(row, -POSTGRES_EPOCH_US) + POSTGRES_EPOCH_US;
}

struct id row_id(struct row *row)
{
    struct id id = {0};
    size_t length;
    const char *bytes = row_bytes(row, &length);
    if (length == sizeof id.bytes) {
        memcpy(id.bytes, bytes, length);
    }
    return id;
}

const char *row_text(struct row *row)
{
    const char *text = row_is_null(row) ? NULL : PQgetvalue(row->result, row->index, row->column);
    row->column++;
    return text;
}

const char *row_bytes(struct row *row, size_t *length)
{
    *length = (size_t)PQgetlength(row->result, row->index, row->column);
    return PQgetvalue(row->result, row->index, row->column++);
}

void row_copy(struct row *row, char *text, size_t size)
{
    snprintf(text, size, "%s", PQgetvalue(row->result, row->index, row->column++));
}

int64_t rows_changed(const PGresult *result)
{
    return strtoll(PQcmdTuples((PGresult *)result), NULL, 10);
}
