/* The journal rows of an attempt, written in its own transaction. */
#pragma once

#include "exec/run.h"

/* journal.c */
/* Binds five arrays, which RESULT_ARRAYS, given their numbers, reads back as columns. */
void journal_bind_results(struct binds *binds, struct detail *const *details, uint32_t count);
#define RESULT_ARRAYS(a, b, c, d, e)                                                               \
    "pg_catalog.unnest($" #a "::pg_catalog.int8[]) AS row_count,"                                  \
    " pg_catalog.unnest($" #b "::pg_catalog.bool[]) AS truncated,"                                 \
    " pg_catalog.unnest($" #c "::pg_catalog.text[]) AS command,"                                   \
    " pg_catalog.unnest($" #d "::pg_catalog.text[]) AS columns,"                                   \
    " pg_catalog.unnest($" #e "::pg_catalog.text[]) AS rows"
/* A condition on settle.journal_range: the rows that begin with the job. */
#define JOURNAL_BEGINS(job) "first = " job " AND last BETWEEN " job " AND " job " + 2047"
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
