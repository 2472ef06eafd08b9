#include "pg/binary.h"

#include <endian.h>
#include <string.h>

struct array_header {
    uint32_t dimensions, flags, type, length, lower_bound;
};

uint64_t pg_binary_number(int64_t number, size_t size)
{
    return htobe64((uint64_t)number << (64 - 8 * size));
}

int64_t pg_binary_time(int64_t time_us)
{
    return time_us - POSTGRES_EPOCH_US;
}

void pg_array_begin(struct buffer *array, enum pg_type type)
{
    struct array_header header = {htobe32(1), 0, htobe32(type), 0, htobe32(1)};
    buffer_add(array, &header, sizeof header);
}

static void count_item(struct buffer *array)
{
    char *field = array->data + offsetof(struct array_header, length);
    uint32_t length;
    memcpy(&length, field, sizeof length);
    length = htobe32(be32toh(length) + 1);
    memcpy(field, &length, sizeof length);
}

void pg_array_add_bytes(struct buffer *array, const void *bytes, size_t length)
{
    uint32_t prefix = bytes ? htobe32((uint32_t)length) : UINT32_MAX;
    count_item(array);
    buffer_add(array, &prefix, sizeof prefix);
    if (bytes) {
        buffer_add(array, bytes, length);
    }
}

void pg_array_add_text(struct buffer *array, const char *text)
{
    pg_array_add_bytes(array, text, text ? strlen(text) : 0);
}

void pg_array_add_number(struct buffer *array, int64_t number, size_t size)
{
    uint64_t bytes = pg_binary_number(number, size);
    pg_array_add_bytes(array, &bytes, size);
}

const void *pg_array_only_item(const struct buffer *array, size_t *length)
{
    const char *item = array->data + sizeof(struct array_header);
    uint32_t prefix;
    memcpy(&prefix, item, sizeof prefix);
    *length = be32toh(prefix);
    return prefix == UINT32_MAX ? NULL : item + sizeof prefix;
}
