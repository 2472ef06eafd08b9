#include "pg/query.h"

#include <endian.h>
#include <string.h>

#include "base/invariant.h"
#include "pg/internal.h"

/* How an array begins in binary form. Each item follows as its length (-1 if NULL) and bytes. */
struct array_header {
    uint32_t dimensions, flags, type, length, lower_bound;
};

struct pg_value pg_text(const char *text)
{
    return (struct pg_value){PG_TYPE_TEXT, !text, text ? strlen(text) : 0, .bytes = text};
}

struct pg_value pg_bytes(const void *bytes, size_t length)
{
    return (struct pg_value){PG_TYPE_BYTES, !bytes, length, .bytes = bytes};
}

struct pg_value pg_integer(int64_t number)
{
    return (struct pg_value){PG_TYPE_INTEGER, false, sizeof(int32_t), .number = number};
}

struct pg_value pg_bigint(int64_t number)
{
    return (struct pg_value){PG_TYPE_BIGINT, false, sizeof number, .number = number};
}

struct pg_value pg_double(double number)
{
    struct pg_value value = {PG_TYPE_DOUBLE, false, sizeof number};
    memcpy(&value.number, &number, sizeof number);
    return value;
}

struct pg_value pg_boolean(bool value)
{
    return (struct pg_value){PG_TYPE_BOOLEAN, false, 1, .number = value};
}

struct pg_value pg_id(struct id id)
{
    return (struct pg_value){PG_TYPE_UUID, false, sizeof id.bytes, .id = id};
}

struct pg_value pg_time(int64_t time_us)
{
    return (struct pg_value){PG_TYPE_TIME, time_us == 0, sizeof time_us,
                             .number = time_us - POSTGRES_EPOCH_US};
}

struct pg_value pg_if(bool given, struct pg_value value)
{
    value.is_null |= !given;
    return value;
}

/* NULL for SQL's NULL. A number is written to `word`. */
static const void *binary_form(const struct pg_value *value, uint64_t *word)
{
    if (value->is_null) {
        return NULL;
    }
    if (value->type == PG_TYPE_TEXT || value->type == PG_TYPE_BYTES) {
        return value->bytes;
    }
    if (value->type == PG_TYPE_UUID) {
        return value->id.bytes;
    }
    *word = htobe64((uint64_t)value->number << (64 - 8 * value->length));
    return word;
}

void pg_array_add(struct buffer *array, struct pg_value item)
{
    struct array_header header = {htobe32(1), 0, htobe32(item.type), 0, htobe32(1)};
    if (array->length == 0) {
        buffer_add(array, &header, sizeof header);
    }
    memcpy(&header, array->data, sizeof header);
    header.length = htobe32(be32toh(header.length) + 1);
    memcpy(array->data, &header, sizeof header);

    uint64_t word;
    const void *bytes = binary_form(&item, &word);
    uint32_t prefix = bytes ? htobe32((uint32_t)item.length) : UINT32_MAX;
    buffer_add(array, &prefix, sizeof prefix);
    if (bytes) {
        buffer_add(array, bytes, item.length);
    }
}

const void *query_only_item(const struct buffer *array, size_t *length)
{
    const char *item = array->data + sizeof(struct array_header);
    uint32_t prefix;
    memcpy(&prefix, item, sizeof prefix);
    *length = be32toh(prefix);
    return prefix == UINT32_MAX ? NULL : item + sizeof prefix;
}

/* An empty array has no type yet, so it goes as text. */
struct pg_value pg_array(const struct buffer *array)
{
    return array->length > 0 ? pg_bytes(array->data, array->length) : pg_text("{}");
}

void pg_rowset_add(struct pg_rowset *set, const struct pg_query *for_many, struct pg_statement row)
{
    INVARIANT(row.query->parameter_count == for_many->parameter_count);
    INVARIANT(for_many->parameter_count <= PG_PARAMETERS_MAX);
    set->for_one = row.query;
    set->for_many = for_many;
    set->count++;
    for (int i = 0; i < for_many->parameter_count; i++) {
        pg_array_add(&set->columns[i], row.values[i]);
        set->size += row.values[i].is_null ? 0 : row.values[i].length;
    }
}

/* Integers go as text, so that their width need not be the one that the server has inferred. */
struct pg_values query_encode(struct pg_statement statement, struct encoding *encoding)
{
    int count = statement.query->parameter_count;
    INVARIANT(count <= PG_PARAMETERS_MAX);
    for (int i = 0; i < count; i++) {
        const struct pg_value *value = &statement.values[i];
        bool decimal =
            !value->is_null && (value->type == PG_TYPE_INTEGER || value->type == PG_TYPE_BIGINT);
        const char *form = decimal ? decimal_form(value->number, encoding->digits[i])
                                   : binary_form(value, &encoding->words[i]);
        encoding->values[i] = form;
        encoding->lengths[i] = (int)(decimal ? strlen(form) : value->length);
        encoding->formats[i] = !decimal && value->type != PG_TYPE_TEXT;
    }
    return (struct pg_values){count, encoding->values, encoding->lengths, encoding->formats,
                              .binary_result = true};
}
