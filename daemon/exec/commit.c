/* The gate, and the second flight: the journal row and COMMIT, with the next work pipelined after
 * them. */
#include <string.h>

#include "exec/journal.h"

enum {
    QUICK_US = 1000 /* from a job's start to its gate */
};

void commit_wait_at_gate(struct run *run)
{
    /* Statements that end a transaction are refused at submit. Should one get through, a journal
     * row written now would not commit together with the job's effect. */
    if (pg_connection_transaction(run->slot->connection) != PQTRANS_INTRANS) {
        run_fail(run, NO_STEP, FAILURE_SQL, "2D000", "the job ended its own transaction");
        run_roll_back(run);
        return;
    }
    /* Whoever has made the host read-only may already have taken its data elsewhere. */
    if (!pg_connection_check_host(run->slot->connection)) {
        run_blame_server(run);
        run_roll_back(run);
        return;
    }
    run_clear_timer(run);
    run->executor->has_quick_jobs |= run_now_us(run) - run->started_at_us < QUICK_US;
    run_set_state(run, RUN_AT_GATE);
    const struct executor_hooks *hooks = &run->executor->hooks;
    hooks->at_gate(hooks->context, run->work,
                   run->has_written || detail_rows_changed(capture_detail(run, 0)) > 0);
}

/* A large attempt writes most of its journal short of the gate, so that its COMMIT is really
 * sent as soon as it passes the gate. */
static void write_journal_early(struct run *run)
{
    if (journal_rest_fits(run)) {
        commit_wait_at_gate(run);
        return;
    }
    journal_send(run);
    run_end_flight(run, write_journal_early);
}

void commit_approach(struct run *run)
{
    run_clear_timer(run);
    capture_finish(run);
    guards_check_rows(run);
    if (run->decided) {
        run_roll_back(run);
    } else {
        write_journal_early(run);
    }
}

/* COMMIT is never prepared under a name: SQL's EXECUTE would let a job run it. */
void commit_send(struct run *run, pg_answer *answer)
{
    run_set_state(run, RUN_COMMITTING);
    pg_connection_take_cut_wait(run->slot->connection);
    run_ask_unnamed(run, "COMMIT", answer, NO_STEP);
}

bool commit_confirmed(struct run *run, PGresult *result)
{
    run->doubt.commit_answered = true;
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

/* Only once the COMMIT is answered may the pipelined run be cancelled, and its time begin to count.
 * If the committing run met an error, the server has skipped all of the next, which starts over. */
static void switch_to_pipelined(struct run *run)
{
    struct slot *slot = run->slot;
    struct run *next = slot->pipelined;
    slot->run = next;
    slot->pipelined = NULL;
    next->restart.wanted |= run->flight.errored;
    interrupt_watch_timeout(next);
    interrupt_enforce(next);
    run_report(run);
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
    if (run->slot->pipelined) {
        switch_to_pipelined(run);
    }
}

void commit_conclude(struct run *run)
{
    if (run->flight.errored) {
        run_roll_back(run);
    } else {
        run_finish(run);
    }
}

void work_commit(struct work *work)
{
    struct run *run = work->run;
    /* The connection may have been lost at the gate, with the news of it still to come. */
    if (!run || !run->slot || run->state != RUN_AT_GATE) {
        return;
    }
    run->passed_gate = true;
    if (run_is_non_transactional(run)) {
        non_transactional_pass_gate(run);
        return;
    }
    struct slot *slot = run->slot;
    INVARIANT(slot->run == run && !slot->pipelined);
    bool must_discard = run->dirties_session || run->unnamed;
    struct work *next = must_discard ? NULL : executor_take_pipelined(slot);
    journal_send(run);
    if (!must_discard) {
        settlement_send(run);
    }
    commit_send(run, on_commit);
    if (!next) {
        /* Advisory locks go only after COMMIT: a job may be using one to guard what it writes. */
        if (must_discard) {
            session_discard(run);
        } else if (!run->bare) {
            session_release_locks(run);
        }
        run_end_flight(run, commit_conclude);
        return;
    }
    /* A Flush, not a Sync: all goes out in one write, and an error before it skips the next run. */
    pg_send_flush(slot->connection);
    slot->pipelined = run_new(slot, next);
    run_begin(slot->pipelined);
}
