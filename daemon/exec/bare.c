/* A non-transactional job: prepared; let through the gate by committing a start row; run; and only
 * then journaled. */
#include "base/memory.h"
#include "exec/internal.h"
#include "model/statement.h"

static void on_described(void *context, uint32_t step, PGresult *result)
{
    if (run_check(context, step, result)) {
        inspect_check_parameters(context, result);
    }
}

/* What can be found wrong beforehand is found here, while the effect is still surely none. */
void bare_begin(struct run *run)
{
    CLEANUP(arena_free) struct arena arena = {0};
    struct pg_values values;
    const char *problem;
    run->unnamed = true;
    session_begin(run);
    if (params_resolve(run, 0, &arena, &values, &problem)) {
        inspect_prepare(run, 0, on_described);
        session_borrow(run);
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
    /* Without the row's commit, nothing has made sure of a statement that did not wait itself. */
    if (!run->decided) {
        run->ending.unjournaled = !run->bare_undurable;
        run_decide(run, run->bare_undurable ? ENDING_IN_DOUBT : ENDING_COMMITTED);
    }
    if (run->errored) {
        run_roll_back(run);
    } else {
        run_finish(run);
    }
}

static void send_journal(struct run *run)
{
    capture_finish(run);
    session_discard(run);
    run_send(run, "BEGIN ISOLATION LEVEL READ COMMITTED", NULL, 0);
    session_reclaim(run);
    journal_send(run);
    commit_send(run, on_journaled);
    run_end_flight(run, after_journal);
}

static void after_statement(struct run *run)
{
    if (run->errored) {
        run_roll_back(run);
        return;
    }
    /* It has taken effect, however hard anyone tried to stop it. */
    run_clear_timer(run);
    run->interruption = INTERRUPTION_NONE;
    run->bare_succeeded = true;
    run->bare_undurable = pg_connection_take_cut_wait(run->slot->connection);
    if (!carry_convert(run, send_journal)) {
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
    const char *problem;
    params_resolve(run, 0, &arena, &values, &problem);
    values.binary_result = carry_needs_binary(run, run_entry(run, 0));
    run->state = RUN_BARE;
    run->ending.begun = true;
    pg_send_unnamed(run->slot->connection, statement_to_send(run_entry(run, 0)->run.sql, &arena),
                    &values, (struct pg_listener){on_statement, run, 0, .row_by_row = true});
    run_end_flight(run, after_statement);
    stop_watch_timeout(run);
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
    if (run->errored || run->decided || run->interruption) {
        run_roll_back(run);
        return;
    }
    run->state = RUN_WORKING;
    run->commit_answered = false;
    /* Whatever the statement's own preparation said, it is about to say again. */
    progress_clear(&run->progress);
    run->progress.step_count = 1;
    session_send_identity(run, 0, false);
    session_send_settings(run, entry, 0, false);
    if (entry->read_only) {
        run_send(run, "SET default_transaction_read_only = on", NULL, 0);
    }
    run_end_flight(run, send_statement);
}

void bare_pass_gate(struct run *run)
{
    run->ending.start_written = true;
    journal_send_start(run);
    commit_send(run, on_started);
    run_end_flight(run, after_start);
}
