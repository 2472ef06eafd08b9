#include "store/rowset.h"

#include <endian.h>
#include <string.h>

/* PostgreSQL's own, which never change. */
enum type_oid {
    OID_BOOLEAN = 16,
    OID_BYTEA = 17,
    OID_BIGINT = 20,
    OID_INTEGER = 23,
    OID_TEXT = 25,
    OID_DOUBLE = 701,
    OID_TIMESTAMPTZ = 1184,
    OID_UUID = 2950,
};

struct array_header {
    uint32_t dimensions, flags, type, length, lower_bound;
};

void rowset_begin_row(struct rowset *set, const char *sql)
{
    set->sql = sql;
    set->column = 0;
    set->rows++;
}

static void add(struct rowset *set, enum type_oid type, const void *bytes, size_t length)
{
    struct buffer *column = &set->columns[set->column++];
    if (set->rows == 1) {
        struct array_header header = {htobe32(1), 0, htobe32(type), 0, htobe32(1)};
        buffer_add(column, &header, sizeof header);
        set->width++;
    }
    uint32_t prefix = bytes ? htobe32((uint32_t)length) : UINT32_MAX;
    buffer_add(column, &prefix, sizeof prefix);
    if (bytes) {
        buffer_add(column, bytes, length);
        set->size += length;
    }
}

static void add_word(struct rowset *set, enum type_oid type, bool given, uint64_t word)
{
    uint64_t bytes = htobe64(word);
    add(set, type, given ? &bytes : NULL, sizeof bytes);
}

void rowset_id(struct rowset *set, struct id id)
{
    add(set, OID_UUID, id.bytes, sizeof id.bytes);
}

void rowset_integer(struct rowset *set, bool given, int32_t number)
{
    uint32_t bytes = htobe32((uint32_t)number);
    add(set, OID_INTEGER, given ? &bytes : NULL, sizeof bytes);
}

void rowset_bigint(struct rowset *set, bool given, int64_t number)
{
    add_word(set, OID_BIGINT, given, (uint64_t)number);
}

void rowset_double(struct rowset *set, double number)
{
    uint64_t word;
    memcpy(&word, &number, sizeof word);
    add_word(set, OID_DOUBLE, true, word);
}

void rowset_boolean(struct rowset *set, bool value)
{
    add(set, OID_BOOLEAN, &(uint8_t){value}, 1);
}

void rowset_time(struct rowset *set, int64_t time_us)
{
    add_word(set, OID_TIMESTAMPTZ, time_us != 0, (uint64_t)(time_us - POSTGRES_EPOCH_US));
}

void rowset_text(struct rowset *set, const char *text)
{
    add(set, OID_TEXT, text, text ? strlen(text) : 0);
}

void rowset_bytes(struct rowset *set, const void *bytes, size_t length)
{
    add(set, OID_BYTEA, bytes, length);
}

void store_rowset(struct pg_request *request, struct rowset *set)
{
    uint32_t length = htobe32(set->rows);
    store_add(request, set->sql);
    for (size_t i = 0; i < set->width; i++) {
        struct buffer *column = &set->columns[i];
        memcpy(column->data + offsetof(struct array_header, length), &length, sizeof length);
        pg_bind_binary(request, column->data, column->length);
        buffer_free(column);
    }
    *set = (struct rowset){0};
}

bool result_has_id(const PGresult *result, struct id id)
{
    for (int i = 0; i < PQntuples(result); i++) {
        struct row row = row_at(result, i);
        if (id_equal(row_id(&row), id)) {
            return true;
        }
    }
    return false;
}
