/* What the home remembers of a group's earlier rounds and attempts. Rows borrow their strings from
 * the result. */
#pragma once

#include "model/fact.h"
#include "pg/pool.h"
#include "store/history.sql.h"

struct past_round {
    uint32_t round;
    enum verdict verdict;
    const char *reason_code; /* or NULL */
    int64_t verdict_at_us;
    int64_t settled_at_us;
    uint32_t rejected; /* jobs */
};

/* An outcome or a row of the home's journal, as it concerns one job. Any time may be zero. */
struct history_row {
    uint32_t job;
    uint32_t round; /* 0 for a journal row, which does not tell */
    bool undo;
    enum job_state state;
    enum effect effect;
    uint32_t attempts;
    int64_t started_at_us;
    int64_t cancel_requested_at_us;
    int64_t ended_at_us;
    const char *failure; /* these two may be NULL */
    const char *sqlstate;
};

/* Adds past_rounds, and job_history with up to `limit` rows. */
void store_history(struct pg_request *request, struct id group, const uint32_t *jobs, size_t count,
                   int64_t limit);
struct past_round past_round_read(const PGresult *result, int index);
struct history_row history_row_read(const PGresult *result, int index);
