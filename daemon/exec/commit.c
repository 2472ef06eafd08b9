/* The gate, and the second flight: the journal row and COMMIT, with the next work behind them. */
#include <string.h>

#include "exec/internal.h"

void commit_wait_at_gate(struct run *run)
{
    /* The statement check should make this impossible, but a journal row on its own would lie. */
    if (pg_connection_transaction(run->slot->connection) != PQTRANS_INTRANS) {
        run_fail(run, NO_STEP, FAILURE_SQL, "2D000", "the job ended its own transaction");
        run_roll_back(run);
        return;
    }
    /* Whoever has made the host read-only may already have taken its data elsewhere. */
    if (!pg_connection_check_host(run->slot->connection)) {
        run_excuse(run);
        run_roll_back(run);
        return;
    }
    run_clear_timer(run);
    burst_note_gate(run);
    run->state = RUN_AT_GATE;
    run->executor->hooks.at_gate(run->executor->hooks.context, run->work);
}

/* A large attempt writes most of its journal short of the gate, so that what follows the gate is
 * one flight, and "on its way" is true of its COMMIT. */
static void write_ahead(struct run *run)
{
    if (journal_rest_fits(run)) {
        commit_wait_at_gate(run);
        return;
    }
    journal_send(run);
    run_end_flight(run, write_ahead);
}

void commit_approach(struct run *run)
{
    run_clear_timer(run);
    capture_finish(run);
    write_ahead(run);
}

/* Never named: SQL's EXECUTE would let a job run it. */
void commit_send(struct run *run, pg_answer *answer)
{
    struct pg_connection *connection = run->slot->connection;
    run->state = RUN_COMMITTING;
    pg_connection_take_cut_wait(connection);
    pg_send_unnamed(connection, "COMMIT", NULL, (struct pg_listener){answer, run, NO_STEP});
}

bool commit_confirmed(struct run *run, PGresult *result)
{
    run->commit_answered = true;
    bool wait_was_cut = pg_connection_take_cut_wait(run->slot->connection);
    if (wait_was_cut) {
        run_decide(run, ENDING_IN_DOUBT);
    }
    if (!run_check(run, NO_STEP, result)) {
        return false;
    }
    if (strcmp(PQcmdStatus(result), "COMMIT") != 0) {
        run_fail(run, NO_STEP, FAILURE_SQL, "25P02", "the transaction was rolled back at COMMIT");
        return false;
    }
    return !wait_was_cut;
}

/* Only now may the follower be cancelled, and its time begin to count. If the leader met an error,
 * the server has skipped all of the follower, which starts over. */
static void hand_over(struct run *leader)
{
    struct slot *slot = leader->slot;
    struct run *follower = slot->follower;
    slot->run = follower;
    slot->follower = NULL;
    follower->again |= leader->errored;
    stop_watch_timeout(follower);
    stop_enforce(follower);
    run_report(leader);
}

static void on_commit(void *context, uint32_t step, PGresult *result)
{
    (void)step;
    struct run *run = context;
    struct executor *executor = run->executor;
    if (commit_confirmed(run, result)) {
        run_decide(run, ENDING_COMMITTED);
        executor->disk_failed = false;
    }
    if (run->slot->follower) {
        hand_over(run);
    }
}

static void after_commit(struct run *run)
{
    if (run->errored) {
        run_roll_back(run);
    } else {
        run_finish(run);
    }
}

void executor_commit(struct executor *executor, struct work *work)
{
    (void)executor;
    struct run *run = work->run;
    /* The connection may have been lost at the gate, with the news of it still to come. */
    if (!run || !run->slot || run->state != RUN_AT_GATE) {
        return;
    }
    if (run_is_bare(run)) {
        bare_pass_gate(run);
        return;
    }
    struct slot *slot = run->slot;
    journal_send(run);
    commit_send(run, on_commit);
    struct work *next = run->unruly || run->unnamed ? NULL : executor_take_follower(slot);
    if (!next) {
        session_tidy(run);
        run_end_flight(run, after_commit);
        return;
    }
    /* A Flush where a Sync might be: it is one write, and an error before it skips the follower. */
    pg_send_flush(slot->connection);
    slot->follower = run_new(slot, next);
    run_begin(slot->follower);
}
