/* How a run ends. To "report" a run is to pass its ending to a hook, not to answer a client. */
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "base/duration.h"
#include "base/memory.h"
#include "exec/script.h"

enum {
    RESTARTS_MAX = 8
};

void run_decide(struct run *run, enum ending_kind kind)
{
    if (!run->decided) {
        run->decided = true;
        run->ending.kind = kind;
    }
}

static struct detail *blame(struct run *run, uint32_t step, enum failure_code code,
                            const char *sqlstate)
{
    run_decide(run, ENDING_FAILED);
    run->ending.failed_step = run->step_count == 1 ? 0 : step;
    run->failure = detail_new();
    run->failure->failure = code;
    snprintf(run->failure->sqlstate, sizeof run->failure->sqlstate, "%s", sqlstate);
    return run->failure;
}

/* After a stop or a timeout, an error is most likely that of the cancel. */
static bool can_fail(const struct run *run)
{
    return !run->decided && !run->interrupt.cause && !run->restart.wanted &&
           !run->non_transactional.succeeded;
}

void run_fail(struct run *run, uint32_t step, enum failure_code code, const char *sqlstate,
              const char *format, ...)
{
    if (!can_fail(run)) {
        return;
    }
    CLEANUP(buffer_free) struct buffer message = {0};
    va_list arguments;
    va_start(arguments, format);
    buffer_add_vformat(&message, format, arguments);
    va_end(arguments);
    blame(run, step, code, sqlstate)->message = capture_text(buffer_text(&message));
}

bool run_ask_restart(struct run *run)
{
    if (run->state == RUN_WORKING && can_fail(run) && run->restart.count++ < RESTARTS_MAX) {
        run->restart.wanted = true;
    }
    return run->restart.wanted;
}

void run_start_over(struct run *run)
{
    if (!run_ask_restart(run)) {
        run_blame_server(run);
    }
}

bool run_check(struct run *run, uint32_t step, const PGresult *result)
{
    ExecStatusType status = PQresultStatus(result);
    if (status != PGRES_FATAL_ERROR) {
        return status != PGRES_PIPELINE_ABORTED;
    }
    run->flight.errored = true;
    /* An error with no context is about one of our prepared statements, which a job has dropped. */
    if (!run->unnamed && pg_has_sqlstate(result, "26000") &&
        !PQresultErrorField(result, PG_DIAG_CONTEXT) && run_ask_restart(run)) {
        run->unnamed = true;
    }
    leftovers_note_error(run, result);
    if (can_fail(run)) {
        struct detail *failure = blame(run, step, FAILURE_SQL, pg_sqlstate(result));
        failure->message = capture_text(PQresultErrorField(result, PG_DIAG_MESSAGE_PRIMARY));
        failure->error_detail = capture_text(PQresultErrorField(result, PG_DIAG_MESSAGE_DETAIL));
        failure->hint = capture_text(PQresultErrorField(result, PG_DIAG_MESSAGE_HINT));
    }
    return false;
}

void run_blame_server(struct run *run)
{
    if (!run->decided || (run->ending.kind == ENDING_FAILED && !run->ending.begun)) {
        detail_free(run->failure);
        run->failure = NULL;
        run->decided = true;
        run->ending.kind = ENDING_LOST;
    }
}

/* A batch that runs into statement_timeout is split instead, since it might do so every time. */
static bool was_held_up(const struct run *run, const PGresult *result)
{
    bool whole = run->step_count == 1 || run->work->spec->atomic;
    return pg_has_sqlstate(result, "55P03") || pg_has_sqlstate(result, "40P01") ||
           (pg_has_sqlstate(result, "57014") && whole);
}

bool run_check_write(struct run *run, uint32_t step, const PGresult *result)
{
    bool disk_failed = pg_is_disk_failure(pg_sqlstate(result));
    if (disk_failed) {
        struct error error;
        pg_error_from(&error, result);
        error_prefix(&error, "cannot write the journal: ");
        executor_disk_failed(run->executor, &error);
    }
    if ((disk_failed || was_held_up(run, result)) && can_fail(run)) {
        run_blame_server(run);
    }
    return run_check(run, step, result);
}

/* For a run that cannot commit any more and has met no error of its own. */
static void decide_by_interruption(struct run *run)
{
    if (!run->decided && run->interrupt.cause == INTERRUPT_TIMEOUT) {
        char duration[DURATION_TEXT_SIZE];
        blame(run, run->interrupt.timed_step, FAILURE_TIMEOUT, "")->message = memory_format(
            "timed out after %s", duration_format(run->interrupt.timeout_ms, duration));
        locate_timeout(run);
    }
    run_decide(run, run->interrupt.cause ? ENDING_STOPPED : ENDING_LOST);
}

static void keep_partial_result(struct run *run, struct detail *failure)
{
    uint32_t step = run->step_count == 1 ? 0 : run->ending.failed_step;
    capture_close_notices(run);
    struct detail *partial = step != NO_STEP ? capture_detail(run, step) : NULL;
    if (partial) {
        failure->notices = memory_string(partial->notices);
    }
    if (partial && run->work->purpose == WORK_EXPLAIN) {
        failure->columns = memory_string(partial->columns);
    }
}

static struct ending take_ending(struct run *run)
{
    struct ending ending = run->ending;
    if (ending.kind == ENDING_COMMITTED) {
        INVARIANT(run->passed_gate || run->work->purpose != WORK_ATTEMPT);
        ending.details = run->capture.details;
        ending.detail_count = run->step_count;
        run->capture.details = NULL;
        return ending;
    }
    struct detail *detail = run->failure ? run->failure : detail_new();
    run->failure = NULL;
    detail->started_at_us = run->started_at_us;
    detail->ended_at_us = run_now_us(run);
    detail->revision = run->work->spec->revision;
    keep_partial_result(run, detail);
    ending.details = memory_zeroed(1, sizeof *ending.details);
    ending.details[0] = detail;
    ending.detail_count = 1;
    return ending;
}

static void report_last(struct run *run,
                        void (*hook)(void *context, struct work *work, struct ending *ending))
{
    void *context = run->executor->hooks.context;
    struct work *work = run->work;
    struct ending ending = take_ending(run);
    INVARIANT(work->run == run);
    work->run = NULL;
    run_free(run);
    hook(context, work, &ending);
}

void run_report(struct run *run)
{
    const struct executor_hooks *hooks = &run->executor->hooks;
    run->slot = NULL;
    run_set_state(run, RUN_DETACHED);
    run_clear_timer(run);
    decide_by_interruption(run);
    if (run->ending.kind == ENDING_COMMITTED && run->unsynced) {
        wal_sync_await(run);
        return;
    }
    if (run->ending.kind != ENDING_IN_DOUBT) {
        report_last(run, hooks->ended);
        return;
    }
    /* The results stay here, in case the journal shows that they committed. */
    struct ending ending = take_ending(run);
    hooks->ended(hooks->context, run->work, &ending);
}

void run_report_checked(struct run *run, enum ending_kind kind)
{
    run->ending.kind = kind;
    report_last(run, run->executor->hooks.commit_checked);
}

void run_finish(struct run *run)
{
    struct executor *executor = run->executor;
    INVARIANT(run->slot->run == run && !run->slot->pipelined);
    run->slot->run = NULL;
    executor_slot_free(run->slot);
    run_report(run);
    executor_wake(executor);
}

void run_lose(struct run *run, const char *sqlstate, bool terminated_by_us)
{
    bool backend_ended = sqlstate[0] != '\0';
    bool stopped_by_us = terminated_by_us && backend_ended;
    /* The server enforces this limit by ending the session. It is the job's own failure. */
    if (strcmp(sqlstate, "25P04") == 0 && run->state != RUN_COMMITTING) {
        run_fail(run, NO_STEP, FAILURE_SQL, sqlstate,
                 "the transaction took longer than transaction_timeout");
    }
    if (run->state == RUN_COMMITTING || (run->state == RUN_NON_TRANSACTIONAL && !stopped_by_us)) {
        run_decide(run, ENDING_IN_DOUBT);
    }
    decide_by_interruption(run);
    run_set_state(run, RUN_DETACHED);
    run->ending.unannounced = !backend_ended;

    bool is_loss = run->ending.kind == ENDING_LOST || run->ending.kind == ENDING_IN_DOUBT;
    bool server_crashed = strcmp(sqlstate, "57P02") == 0;
    if (is_loss && backend_ended && !terminated_by_us && !server_crashed) {
        in_doubt_find_cause(run);
    } else {
        run_report(run);
    }
}
