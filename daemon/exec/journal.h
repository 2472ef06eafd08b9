/* The journal rows of an attempt, written in its own transaction. */
#pragma once

#include "exec/run.h"

/* journal.c */
/* Steps' results, as the arrays that the SQL fragment `unnested_results` takes. */
struct result_arrays {
    struct buffer row_counts, truncated, commands, columns, rows;
};
#define RESULT_ARRAYS(a)                                                                           \
    .row_count = pg_array(&(a).row_counts), .truncated = pg_array(&(a).truncated),                 \
    .command = pg_array(&(a).commands), .columns = pg_array(&(a).columns),                         \
    .rows = pg_array(&(a).rows)
void result_arrays_add(struct result_arrays *arrays, const struct detail *detail);
void result_arrays_free(struct result_arrays *arrays);
/* The letter in the journal's `kind`. */
const char *journal_kind(const struct work *work);
/* Whether the rows not yet sent fit in one statement. */
bool journal_rest_fits(const struct run *run);
/* Sends as many of them as fit. */
void journal_send(struct run *run);
/* Sends the row which says that a non-transactional job may have begun. */
void journal_send_start(struct run *run);

/* journal_batch.c */
/* Whether the steps are of consecutive jobs, and differ in nothing else. */
bool journal_batch_is_uniform(const struct step *steps, struct detail *const *details,
                              uint32_t count);
/* A row of settle.journal_batch has the steps of one generation. The index knows a row by its
 * bounds, so one of two generations would have to be compared with every other. */
struct batch_row {
    uint32_t first, last;
    struct buffer steps; /* the text of that column */
};
/* Moves a zeroed row through the generations from step `first` to `end`, and frees it after. */
bool journal_batch_next(const struct step *steps, uint32_t first, uint32_t end,
                        struct batch_row *row);
