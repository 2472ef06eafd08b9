/* Reading how steps ended: results from the home's journal, and all else from its outcomes. */
#pragma once

#include "model/fact.h"
#include "pg/pool.h"
#include "store/details.sql.h"

/* Asks for the latest detail that a step has in the given state. */
struct wanted_detail {
    uint32_t job;
    uint32_t generation;
    enum step_kind kind;
    enum job_state state;
};

/* The result of step_details has a row for each that is wanted, in order, but ends with the one
 * that passes `most_bytes`. */
void store_details(struct pg_request *request, struct id group, const struct wanted_detail *wanted,
                   size_t count, int64_t most_bytes);
/* For any result with the columns of outcome_detail. NULL if the row has no detail; else the caller
 * owns it. */
struct detail *detail_read(const PGresult *result, int index);
