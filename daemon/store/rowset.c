#include "store/rowset.h"

#include <string.h>

void rowset_begin_row(struct rowset *set, const struct rowset_sql *sql)
{
    set->sql = sql;
    set->column = 0;
    set->rows++;
}

static void add(struct rowset *set, enum pg_type type, const void *bytes, size_t length)
{
    struct buffer *column = &set->columns[set->column++];
    if (set->rows == 1) {
        pg_array_begin(column, type);
        set->width++;
    }
    pg_array_add_bytes(column, bytes, length);
    set->size += bytes ? length : 0;
}

static void add_number(struct rowset *set, enum pg_type type, bool given, int64_t number,
                       size_t size)
{
    uint64_t bytes = pg_binary_number(number, size);
    add(set, type, given ? &bytes : NULL, size);
}

void rowset_id(struct rowset *set, struct id id)
{
    add(set, PG_TYPE_UUID, id.bytes, sizeof id.bytes);
}

void rowset_integer(struct rowset *set, bool given, int32_t number)
{
    add_number(set, PG_TYPE_INTEGER, given, number, sizeof number);
}

void rowset_bigint(struct rowset *set, bool given, int64_t number)
{
    add_number(set, PG_TYPE_BIGINT, given, number, sizeof number);
}

void rowset_double(struct rowset *set, double number)
{
    int64_t word;
    memcpy(&word, &number, sizeof word);
    add_number(set, PG_TYPE_DOUBLE, true, word, sizeof word);
}

void rowset_boolean(struct rowset *set, bool value)
{
    add(set, PG_TYPE_BOOLEAN, &(uint8_t){value}, 1);
}

void rowset_time(struct rowset *set, int64_t time_us)
{
    add_number(set, PG_TYPE_TIME, time_us != 0, pg_binary_time(time_us), sizeof time_us);
}

void rowset_text(struct rowset *set, const char *text)
{
    add(set, PG_TYPE_TEXT, text, text ? strlen(text) : 0);
}

void rowset_bytes(struct rowset *set, const void *bytes, size_t length)
{
    add(set, PG_TYPE_BYTES, bytes, length);
}

void store_rowset(struct pg_request *request, struct rowset *set)
{
    store_add(request, set->rows == 1 ? set->sql->for_one : set->sql->for_many);
    for (size_t i = 0; i < set->width; i++) {
        struct buffer *column = &set->columns[i];
        size_t length = 0;
        const void *value = set->rows == 1 ? pg_array_only_item(column, &length) : NULL;
        if (set->rows > 1) {
            pg_bind_buffer(request, column);
        } else if (value) {
            pg_bind_binary(request, value, length);
        } else {
            pg_bind_text(request, NULL);
        }
        buffer_free(column);
    }
    *set = (struct rowset){0};
}

bool result_find_id(const PGresult *result, struct id id, struct row *row)
{
    for (int i = 0; i < PQntuples(result); i++) {
        *row = row_at(result, i);
        if (id_equal(row_id(row), id)) {
            return true;
        }
    }
    return false;
}
