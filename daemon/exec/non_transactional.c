/* A non-transactional job. Its statement is only prepared before the gate. Then a start row is
 * committed, the statement runs alone, and its journal row is committed. */
#include "base/memory.h"
#include "exec/journal.h"
#include "exec/script.h"
#include "model/statement.h"

static void on_described(void *context, uint32_t step, PGresult *result)
{
    if (run_check(context, step, result)) {
        inspect_check_parameters(context, result);
    }
}

/* What can be found wrong beforehand is found here, while the effect is still surely none. */
void non_transactional_begin(struct run *run)
{
    CLEANUP(arena_free) struct arena arena = {0};
    struct pg_values values;
    run->unnamed = true;
    session_begin(run);
    const char *problem = params_resolve(run, 0, &arena, &values);
    if (!problem) {
        inspect_prepare(run, 0, on_described);
        session_reclaim_locally(run);
    } else {
        run_fail(run, 0, FAILURE_RESULT, "", "%s", problem);
    }
    run_end_flight(run, commit_wait_at_gate);
}

static void on_journaled(void *context, uint32_t step, PGresult *result)
{
    (void)step;
    if (commit_confirmed(context, result)) {
        run_decide(context, ENDING_COMMITTED);
    }
}

static void after_journal(struct run *run)
{
    /* With no journal row committed, the statement is durable only if its own commit waited. */
    if (!run->decided) {
        run->ending.unjournaled = !run->non_transactional.wait_was_cut;
        run_decide(run, run->non_transactional.wait_was_cut ? ENDING_IN_DOUBT : ENDING_COMMITTED);
    }
    commit_conclude(run);
}

static void send_journal(struct run *run)
{
    /* A migration keeps its claim until it is recorded, or others would take it for cut off. */
    bool keeps_session = run_entry(run, 0)->migration != NULL;
    capture_finish(run);
    if (!keeps_session) {
        session_discard(run);
    }
    run_send(run, "BEGIN ISOLATION LEVEL READ COMMITTED", 0);
    session_reclaim(run);
    journal_send(run);
    commit_send(run, on_journaled);
    if (keeps_session) {
        session_discard(run);
    }
    run_end_flight(run, after_journal);
}

static void after_statement(struct run *run)
{
    if (run->flight.errored) {
        run_roll_back(run);
        return;
    }
    /* The statement has taken effect, so a stop or a timeout has come too late. */
    run_clear_timer(run);
    run->interrupt.cause = INTERRUPT_NONE;
    run->non_transactional.succeeded = true;
    run->non_transactional.wait_was_cut = pg_connection_take_cut_wait(run->slot->connection);
    if (!exact_rows_convert(run, send_journal)) {
        send_journal(run);
    }
}

static void on_statement(void *context, uint32_t step, PGresult *result)
{
    if (run_check_statement(context, step, result)) {
        capture_result(context, step, result);
    }
}

/* Alone in its flight: VACUUM and the like refuse to follow another statement. */
static void send_statement(struct run *run)
{
    CLEANUP(arena_free) struct arena arena = {0};
    struct pg_values values;
    params_resolve(run, 0, &arena, &values);
    values.binary_result = exact_rows_need_binary(run, run_entry(run, 0));
    run_set_state(run, RUN_NON_TRANSACTIONAL);
    run->ending.begun = true;
    pg_send_unnamed(run->slot->connection, statement_to_send(run_entry(run, 0)->run.sql, &arena),
                    &values, (struct pg_listener){on_statement, run, 0, .row_by_row = true});
    run_end_flight(run, after_statement);
    interrupt_watch_timeout(run);
}

static void on_started(void *context, uint32_t step, PGresult *result)
{
    (void)step;
    struct run *run = context;
    if (!commit_confirmed(run, result) && run->ending.kind != ENDING_IN_DOUBT) {
        run->ending.start_written = false;
    }
}

static void after_start(struct run *run)
{
    const struct entry *entry = run_entry(run, 0);
    if (run->flight.errored || run->decided || run->interrupt.cause) {
        run_roll_back(run);
        return;
    }
    run_set_state(run, RUN_WORKING);
    run->doubt.commit_answered = false;
    /* Drop the notices from preparing the statement: running it raises them again. */
    run_clear_steps(run);
    session_send_identity(run, 0, false);
    session_send_settings(run, entry, 0, false);
    if (entry->read_only) {
        run_send(run, "SET default_transaction_read_only = on", 0);
    }
    run_end_flight(run, send_statement);
}

void non_transactional_pass_gate(struct run *run)
{
    run->ending.start_written = true;
    journal_send_start(run);
    commit_send(run, on_started);
    run_end_flight(run, after_start);
}
