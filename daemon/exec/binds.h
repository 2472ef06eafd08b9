/* The parameters of one of our statements, in PostgreSQL's binary form: a row of single values, or
 * a column of many rows in each array. Zeroed to begin with; the caller owns it. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "pg/binary.h"
#include "pg/connection.h"

enum {
    BINDS_MAX = 18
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
/* The caller adds the items to the array that is returned. */
struct buffer *binds_add_array(struct binds *binds, enum pg_type type);
const struct pg_values *binds_finish(struct binds *binds);
void binds_free(struct binds *binds);
