#include "store/history.h"

#include "base/memory.h"
#include "store/group_row.sql.h"

void store_history(struct pg_request *request, struct id group, const uint32_t *jobs, size_t count,
                   int64_t limit)
{
    CLEANUP(buffer_free) struct buffer array = {0};
    for (size_t i = 0; i < count; i++) {
        pg_array_add(&array, pg_integer(jobs[i]));
    }
    pg_request_query(request, SQL(past_rounds, .group = pg_id(group)));
    pg_request_query(request, SQL(job_history, .group = pg_id(group), .jobs = pg_array(&array),
                                  .limit = pg_bigint(limit)));
    pg_request_query(request, SQL(group_journal_barrier, .group = pg_id(group)));
}

struct past_round past_round_read(const PGresult *result, int index)
{
    struct pg_row row = pg_row(result, index);
    struct past_round past = {.round = (uint32_t)pg_read_integer(&row, "round")};
    verdict_parse(pg_read_text(&row, "verdict"), &past.verdict);
    past.reason_code = pg_read_text(&row, "reason_code");
    past.verdict_at_us = pg_read_time(&row, "verdict_at");
    past.settled_at_us = pg_read_time(&row, "settled_at");
    past.rejected = (uint32_t)pg_read_integer(&row, "rejected");
    return past;
}

struct history_row history_row_read(const PGresult *result, int index)
{
    struct pg_row row = pg_row(result, index);
    struct history_row history = {.job = (uint32_t)pg_read_integer(&row, "job")};
    history.round = (uint32_t)pg_read_integer(&row, "round");
    history.undo = pg_read_boolean(&row, "undo");
    job_state_parse(pg_read_text(&row, "state"), &history.state);
    effect_parse(pg_read_text(&row, "effect"), &history.effect);
    history.attempts = (uint32_t)pg_read_integer(&row, "attempts");
    history.started_at_us = pg_read_time(&row, "started_at");
    history.cancel_requested_at_us = pg_read_time(&row, "cancel_requested_at");
    history.ended_at_us = pg_read_time(&row, "ended_at");
    history.failure = pg_read_text(&row, "failure");
    history.sqlstate = pg_read_text(&row, "sqlstate");
    return history;
}
