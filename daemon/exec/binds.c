#include "exec/binds.h"

#include <endian.h>
#include <string.h>

#include "base/timestamp.h"

int64_t binary_time(int64_t time_us)
{
    return time_us - INT64_C(946684800) * US_PER_SECOND;
}

/* The number's last `size` bytes, in network order, at the front of the result. */
static uint64_t encode(int64_t number, size_t size)
{
    return htobe64((uint64_t)number << (64 - 8 * size));
}

void binds_add_bytes(struct binds *binds, const void *bytes, size_t length)
{
    binds->values[binds->count] = bytes;
    binds->lengths[binds->count] = (int)length;
    binds->formats[binds->count++] = 1;
}

void binds_add_text(struct binds *binds, const char *text)
{
    binds_add_bytes(binds, text, text ? strlen(text) : 0);
}

void binds_add_number(struct binds *binds, int64_t number, size_t size)
{
    binds->numbers[binds->count] = encode(number, size);
    binds_add_bytes(binds, &binds->numbers[binds->count], size);
}

void binds_add_time(struct binds *binds, int64_t time_us)
{
    binds_add_number(binds, binary_time(time_us), sizeof time_us);
}

struct buffer *binds_add_array(struct binds *binds, enum bind_type type, uint32_t count)
{
    /* Dimensions, whether it may hold NULLs, the items' type, the length and the first index. */
    uint32_t header[] = {htobe32(1), htobe32(1), htobe32(type), htobe32(count), htobe32(1)};
    struct buffer *array = &binds->arrays[binds->count];
    buffer_add(array, header, sizeof header);
    binds_add_bytes(binds, NULL, 0);
    return array;
}

const struct pg_values *binds_finish(struct binds *binds)
{
    for (int i = 0; i < binds->count; i++) {
        if (binds->arrays[i].data) {
            binds->values[i] = binds->arrays[i].data;
            binds->lengths[i] = (int)binds->arrays[i].length;
        }
    }
    binds->finished =
        (struct pg_values){binds->count, binds->values, binds->lengths, binds->formats};
    return &binds->finished;
}

void binds_free(struct binds *binds)
{
    for (int i = 0; i < binds->count; i++) {
        buffer_free(&binds->arrays[i]);
    }
}

void array_add_bytes(struct buffer *array, const void *bytes, size_t length)
{
    uint32_t prefix = bytes ? htobe32((uint32_t)length) : UINT32_MAX;
    buffer_add(array, &prefix, sizeof prefix);
    if (bytes) {
        buffer_add(array, bytes, length);
    }
}

void array_add_text(struct buffer *array, const char *text)
{
    array_add_bytes(array, text, text ? strlen(text) : 0);
}

void array_add_number(struct buffer *array, int64_t number, size_t size)
{
    uint64_t bytes = encode(number, size);
    array_add_bytes(array, &bytes, size);
}
