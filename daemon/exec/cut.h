/* A cut (model/growth.h): a read-only transaction, with the job's settings, that finds jobs and is
 * rolled back. Values are written in the default styles, which every session reads back unchanged.
 */
#pragma once

#include "base/arena.h"
#include "exec/steps.h"
#include "model/growth.h"
#include "model/names.h"
#include "json/read.h"

struct cutting {
    struct arena arena;
    /* Of a table. Each bound is an array with a text for each column. */
    struct json key;
    uint32_t key_width;
    const char **lower, **end; /* of what is left to cut; NULL if the table is empty */
    const char **next;         /* the last key of the next chunk, if it has its full size */
    bool has_more;             /* a row follows that */
    int64_t rows_left;         /* an estimate */
    /* Of rows. */
    struct names job_keys;
};

/* cut.c */
void cutting_begin(struct run *run);
void cutting_clear(struct cutting *cutting);
/* Adds a job to the cut, or fails the run if the group could not hold it. */
void cutting_add(struct run *run, enum grown_kind kind, const char *const *values, uint32_t count,
                 int64_t size);
/* Rolls back, and ends the run. */
void cutting_conclude(struct run *run);

/* Each of these ends the flight that cutting_begin has begun. */
void cut_table_begin(struct run *run);
void cut_rows_begin(struct run *run);
