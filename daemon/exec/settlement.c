/* A group's settlement, written in the transaction of its last job. */
#include "exec/run.h"
#include "exec/settlement.sql.h"

static void on_settled(void *context, uint32_t step, PGresult *result)
{
    struct run *run = context;
    if (run_check_write(run, step, result)) {
        struct pg_row row = pg_job_row(result, 0);
        run->ending.settled_at_us = pg_read_time(&row, "settled_at");
    }
}

void settlement_send(struct run *run)
{
    const struct executor *executor = run->executor;
    struct settlement settlement;
    /* A peer would report the settlement of an unsynced commit before it is durable. And the writer
     * settles a crowd of groups for less than each would pay here, at the price of a round trip. */
    if (run->unsynced || run->work->members ||
        (executor_is_crowded(executor) && executor->has_quick_jobs) ||
        !executor->hooks.settlement(executor->hooks.context, run->work, run->capture.details,
                                    &settlement)) {
        return;
    }
    run->settled_round = settlement.round;
    run_query(run,
              SQL(settle_in_commit, .group = pg_id(run->work->group),
                  .round = pg_integer(settlement.round), .node = pg_bigint(executor->options.node),
                  .applied = pg_integer(settlement.counts.applied),
                  .uncounted = pg_integer(settlement.counts.uncounted),
                  .rows_changed = pg_bigint(settlement.counts.rows_changed),
                  .at = pg_time(settlement.at_us)),
              on_settled, NO_STEP);
}

void settlement_ask(const struct run *run, struct pg_request *request)
{
    if (run->settled_round > 0) {
        pg_request_query(request, SQL(find_settlement, .group = pg_id(run->work->group),
                                      .round = pg_integer(run->settled_round),
                                      .node = pg_bigint(run->executor->options.node)));
    }
}

bool settlement_hear(struct run *run, const struct pg_reply *reply)
{
    if (run->settled_round == 0) {
        return true;
    }
    struct pg_row row = pg_first_row(reply, &sql_find_settlement);
    run->ending.settled_at_us = pg_read_time(&row, "settled_at");
    return pg_read_boolean(&row, "is_owned");
}
