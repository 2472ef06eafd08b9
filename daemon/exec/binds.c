#include "exec/binds.h"

#include <string.h>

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
    binds->numbers[binds->count] = pg_binary_number(number, size);
    binds_add_bytes(binds, &binds->numbers[binds->count], size);
}

void binds_add_time(struct binds *binds, int64_t time_us)
{
    binds_add_number(binds, pg_binary_time(time_us), sizeof time_us);
}

struct buffer *binds_add_array(struct binds *binds, enum pg_type type)
{
    struct buffer *array = &binds->arrays[binds->count];
    pg_array_begin(array, type);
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
