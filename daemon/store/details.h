/* Reading how steps ended: results from the home's journal, and all else from its outcomes. */
#pragma once

#include "model/fact.h"
#include "store/row.h"

/* The latest detail that a step has in the given state. */
struct want {
    uint32_t job;
    uint32_t generation;
    enum step_kind kind;
    enum job_state state;
};

/* The result has a row for each want, in order, but ends with the one that passes `most_bytes`. */
void store_details(struct pg_request *request, struct id group, const struct want *wants,
                   size_t count, int64_t most_bytes);
/* The columns that detail_read takes, from a row of settle.journal_range or settle.outcome. */
#define JOURNAL_DETAIL                                                                             \
    "started_at, ended_at, NULL::timestamptz AS cancel_requested_at, command, row_count, columns," \
    " rows, truncated, replayed, notices, NULL AS failure, NULL AS sqlstate, NULL AS message,"     \
    " NULL AS detail, NULL AS hint"
#define OUTCOME_DETAIL                                                                             \
    "started_at, ended_at, cancel_requested_at, command, row_count, columns, rows, truncated,"     \
    " replayed, notices, failure, sqlstate, message, detail, hint"
/* NULL if the row has none. The caller owns it. */
struct detail *detail_read(struct row *row);
