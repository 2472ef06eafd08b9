/* The rows of an `each`, packed so that they take about as much room as their JSON did: a value is
 * its text and a NUL, with a mark in front only where its first byte would not tell its type. The
 * arena that they were made in owns them. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "base/arena.h"
#include "model/spec.h"

struct rows {
    char *values;
    size_t length;
    uint32_t *starts; /* each row's offset in `values` */
    uint32_t count;
    uint32_t width; /* values in each row; set by whoever adds them */
};

/* Room for `count` rows whose JSON takes `json_size` bytes, which is less than 4 GiB. */
struct rows *rows_new(struct arena *arena, uint32_t count, size_t json_size);
void rows_begin_row(struct rows *rows);
void rows_add(struct rows *rows, const struct param *param);
/* Fills `width` parameters, whose texts stay the rows' own. */
void rows_get(const struct rows *rows, uint32_t row, struct param *params);
