/* Parameters in PostgreSQL's binary form. An array is built in a buffer, which the caller owns, and
 * is a whole value after each call. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "base/buffer.h"
#include "base/timestamp.h"

/* PostgreSQL counts from the year 2000. */
#define POSTGRES_EPOCH_US (INT64_C(946684800) * US_PER_SECOND)

/* Each is the type's oid, which never changes. */
enum pg_type {
    PG_TYPE_BOOLEAN = 16,
    PG_TYPE_BYTES = 17,
    PG_TYPE_BIGINT = 20,
    PG_TYPE_INTEGER = 23,
    PG_TYPE_TEXT = 25,
    PG_TYPE_DOUBLE = 701,
    PG_TYPE_TIME = 1184,
    PG_TYPE_UUID = 2950,
};

/* A word whose first `size` bytes are the number's binary form. A boolean has one byte. */
uint64_t pg_binary_number(int64_t number, size_t size);
/* The number that stands for a time. */
int64_t pg_binary_time(int64_t time_us);

/* `array` is empty. */
void pg_array_begin(struct buffer *array, enum pg_type type);
/* In these two, NULL is SQL's NULL. */
void pg_array_add_bytes(struct buffer *array, const void *bytes, size_t length);
void pg_array_add_text(struct buffer *array, const char *text);
void pg_array_add_number(struct buffer *array, int64_t number, size_t size);
/* The bytes of an array's one item, or NULL. */
const void *pg_array_only_item(const struct buffer *array, size_t *length);
