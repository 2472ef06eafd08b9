/* The parameters of one of our statements, in PostgreSQL's binary form: a row of single values, or
 * a column of many rows in each array. Zeroed to begin with; the caller owns it. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/buffer.h"
#include "pg/connection.h"

enum {
    BINDS_MAX = 16
};

/* Each is the type's oid. */
enum bind_type {
    BIND_BOOLEAN = 16,
    BIND_BYTES = 17,
    BIND_BIGINT = 20,
    BIND_INTEGER = 23,
    BIND_TEXT = 25,
};

struct binds {
    int count;
    const char *values[BINDS_MAX];
    int lengths[BINDS_MAX];
    int formats[BINDS_MAX];
    uint64_t numbers[BINDS_MAX];
    struct buffer arrays[BINDS_MAX];
    struct pg_values finished;
};

/* The caller keeps the bytes alive. NULL is SQL's NULL. */
void binds_add_bytes(struct binds *binds, const void *bytes, size_t length);
void binds_add_text(struct binds *binds, const char *text);
/* A boolean is a number of one byte. */
void binds_add_number(struct binds *binds, int64_t number, size_t size);
void binds_add_time(struct binds *binds, int64_t time_us);
/* The caller then adds exactly `count` items to the array that is returned. */
struct buffer *binds_add_array(struct binds *binds, enum bind_type type, uint32_t count);
const struct pg_values *binds_finish(struct binds *binds);
void binds_free(struct binds *binds);

void array_add_bytes(struct buffer *array, const void *bytes, size_t length);
void array_add_text(struct buffer *array, const char *text);
void array_add_number(struct buffer *array, int64_t number, size_t size);

/* PostgreSQL counts from the year 2000. */
int64_t binary_time(int64_t time_us);
