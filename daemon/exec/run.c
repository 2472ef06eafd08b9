/* A run's state machine: what is sent next when a flight has been answered. See run.h. */
#include <stdlib.h>
#include <string.h>
#include <utlist.h>

#include "base/memory.h"
#include "base/timestamp.h"
#include "exec/script.h"
#include "model/chunk.h"

static void choose_statement(struct run *run)
{
    const struct work *work = run->work;
    if (work->purpose == WORK_QUERY || work->cut || !work->spec->growth) {
        return;
    }
    if (growth_kind_of(work->spec, work->steps[0].job) == GROWN_EMPTY) {
        run->statement = (struct statement){"SELECT WHERE false", .plain = true};
    } else if (growth_is(work->spec, EXPANSION_TABLE)) {
        struct statement filled = *run_statement(run, run_entry(run, 0));
        filled.sql = chunk_fill(work->spec, work->steps[0].job, work->kind, &run->arena);
        run->statement = filled;
    }
}

struct run *run_new(struct slot *slot, struct work *work)
{
    struct run *run = memory_zeroed(1, sizeof *run);
    run->executor = slot->executor;
    run->work = work;
    run->step_count = work->purpose == WORK_ATTEMPT ? work->step_count : 1;
    run->slot = slot;
    run->backend = slot->backend;
    run->began_us = timestamp_monotonic_us();
    run->started_at_us = run->began_us + timestamp_offset_us();
    run->ending.failed_step = NO_STEP;
    work->run = run;
    choose_statement(run);
    leftovers_scan_work(run);
    DL_APPEND(run->executor->runs, run);
    return run;
}

int64_t run_now_us(const struct run *run)
{
    return run->started_at_us + timestamp_monotonic_us() - run->began_us;
}

void run_clear_steps(struct run *run)
{
    capture_clear(run);
    exact_rows_clear(run);
    script_clear(run);
    cutting_clear(&run->cutting);
    keys_clear(&run->keys);
    session_clear_settings(&run->settings);
    free(run->cursor.entry_steps);
    PQclear(run->cursor.description);
    run->cursor = (struct step_cursor){0};
    run->bare = run->learns = NULL;
}

void run_free(struct run *run)
{
    DL_DELETE(run->executor->runs, run);
    pg_request_abandon(run->doubt.request);
    timer_free(run->timer);
    run_clear_steps(run);
    session_use_free(&run->use);
    detail_free(run->failure);
    arena_free(&run->arena);
    free(run);
}

/* The gate: nothing can take effect until the core allows it, or after a stop or a timeout. */
static bool may_take_effect(const struct run *run)
{
    return run->passed_gate && !run->interrupt.cause && !run->decided;
}

static bool may_enter(const struct run *run, enum run_state state)
{
    enum run_state from = run->state;
    switch (state) {
    case RUN_WORKING:
        /* A non-transactional job goes on working after the COMMIT of its start row. */
        return from == RUN_WORKING || from == RUN_MOVING || from == RUN_ROLLING_BACK ||
               (from == RUN_COMMITTING && run_is_non_transactional(run));
    case RUN_MOVING:
    case RUN_AT_GATE:
        return from == RUN_WORKING;
    case RUN_COMMITTING:
        return may_take_effect(run) && (from == RUN_AT_GATE || from == RUN_NON_TRANSACTIONAL);
    case RUN_NON_TRANSACTIONAL:
        return may_take_effect(run) && from == RUN_WORKING;
    case RUN_ROLLING_BACK:
        return run->slot && from != RUN_MOVING;
    case RUN_DETACHED:
        return !run->slot;
    case RUN_SYNCING:
        return from == RUN_DETACHED && run->ending.kind == ENDING_COMMITTED;
    }
    return false;
}

void run_set_state(struct run *run, enum run_state state)
{
    INVARIANT(may_enter(run, state));
    run->state = state;
}

const struct spec *run_spec(const struct run *run, uint32_t step)
{
    return run->work->members ? run->work->members[step].spec : run->work->spec;
}

const struct entry *run_entry(const struct run *run, uint32_t step)
{
    return spec_entry_of(run->work->spec, run->work->steps[step].job);
}

const struct statement *run_statement(const struct run *run, const struct entry *entry)
{
    if (run->statement.sql) {
        return &run->statement;
    }
    return run->work->kind == STEP_UNDO ? entry->undo : &entry->run;
}

bool run_is_non_transactional(const struct run *run)
{
    const struct work *work = run->work;
    return work->purpose == WORK_ATTEMPT && work->kind == STEP_DO &&
           !run_entry(run, 0)->transactional && !run->part.is_applied &&
           growth_kind_of(work->spec, work->steps[0].job) == GROWN_READY;
}

static void begin_job(struct run *run)
{
    if (run_is_non_transactional(run)) {
        non_transactional_begin(run);
    } else {
        steps_begin(run);
    }
}

static void send_first_flight(struct run *run)
{
    if (run->work->cut) {
        cutting_begin(run);
    } else if (run->work->purpose != WORK_ATTEMPT) {
        inspect_begin(run);
    } else if (run_entry(run, 0)->migration) {
        history_claim(run, begin_job);
    } else {
        begin_job(run);
    }
}

void run_begin(struct run *run)
{
    run_set_state(run, RUN_WORKING);
    run->passed_gate = false;
    if (!leftovers_check_first(run)) {
        send_first_flight(run);
    }
    if (run == run->slot->run) {
        interrupt_watch_timeout(run);
    }
}

void run_on_answer(void *context, uint32_t step, PGresult *result)
{
    run_check(context, step, result);
}

void run_query(struct run *run, struct pg_statement statement, pg_answer *answer, uint32_t step)
{
    struct pg_listener listener = {answer, run, step};
    if (run->unnamed) {
        pg_send_query_unnamed(run->slot->connection, statement, listener);
    } else {
        pg_send_query(run->slot->connection, statement, listener);
    }
}

void run_ask_unnamed(struct run *run, const char *sql, pg_answer *answer, uint32_t step)
{
    pg_send_unnamed(run->slot->connection, sql, NULL, (struct pg_listener){answer, run, step});
}

void run_ask(struct run *run, const char *command, pg_answer *answer, uint32_t step)
{
    if (run->unnamed) {
        run_ask_unnamed(run, command, answer, step);
    } else {
        pg_send_command(run->slot->connection, command, (struct pg_listener){answer, run, step});
    }
}

void run_send(struct run *run, const char *command, uint32_t step)
{
    run_ask(run, command, run_on_answer, step);
}

static void on_sync(void *context, uint32_t step, PGresult *result)
{
    struct run *run = context;
    if (PQresultStatus(result) == PGRES_PIPELINE_SYNC) {
        run->flight.is_out = false;
        run_advance(run);
    } else {
        run_check(run, step, result);
    }
}

void run_end_flight(struct run *run, run_action *then)
{
    INVARIANT(!run->flight.is_out);
    run->flight = (struct flight){.is_out = true, .then = then};
    pg_send_sync(run->slot->connection, (struct pg_listener){on_sync, run, NO_STEP});
}

/* Waiting for the cancel's answer as well as the Sync is what keeps that cancel from hitting
 * whatever is sent next. */
void run_advance(struct run *run)
{
    struct slot *slot = run->slot;
    if (run->flight.is_out || slot->cancel_out || slot->terminated) {
        return;
    }
    slot->cancel_wanted = CANCEL_NONE;
    if (run->state == RUN_WORKING &&
        (run->flight.errored || run->decided || run->restart.wanted || run->interrupt.cause)) {
        run_roll_back(run);
    } else {
        run->flight.then(run);
    }
}

/* A job can cause a read-only error (25006) itself, so the host is checked only after the rollback
 * has undone the job's settings. */
static void check_for_read_only_host(struct run *run)
{
    if (!pg_connection_check_host(run->slot->connection) && run->failure &&
        strcmp(run->failure->sqlstate, "25006") == 0) {
        run_blame_server(run);
    }
}

static void after_roll_back(struct run *run)
{
    if (run->flight.errored) {
        slot_lose(run->slot, "");
        return;
    }
    check_for_read_only_host(run);
    if (run->restart.wanted && !run->decided && !run->interrupt.cause) {
        run->restart.wanted = false;
        run_clear_steps(run);
        run_begin(run);
    } else {
        run_finish(run);
    }
}

void run_roll_back(struct run *run)
{
    run_set_state(run, RUN_ROLLING_BACK);
    if (!run->interrupt.cause) {
        run_clear_timer(run);
    }
    if (pg_connection_transaction(run->slot->connection) != PQTRANS_IDLE) {
        run_ask_unnamed(run, "ROLLBACK", run_on_answer, NO_STEP);
    }
    session_discard(run);
    run_end_flight(run, after_roll_back);
}

static void on_timer(void *context)
{
    struct run *run = context;
    run->on_timer(run);
}

void run_set_timer(struct run *run, int64_t delay_ms, run_action *action)
{
    if (!run->timer) {
        run->timer = timer_new(run->executor->base, on_timer, run);
    }
    run->on_timer = action;
    timer_set_ms(run->timer, delay_ms);
}

void run_clear_timer(struct run *run)
{
    if (run->timer) {
        timer_stop(run->timer);
    }
}

enum work_phase work_phase(const struct work *work)
{
    const struct run *run = work->run;
    if (!run) {
        return PHASE_RUNNING;
    }
    if (run->decided && run->ending.kind == ENDING_IN_DOUBT) {
        return PHASE_IN_DOUBT;
    }
    if (run->state == RUN_COMMITTING || run->state == RUN_SYNCING) {
        return PHASE_COMMITTING;
    }
    if (run->interrupt.cause) {
        return PHASE_CANCELLING;
    }
    return run->state == RUN_AT_GATE ? PHASE_AT_GATE : PHASE_RUNNING;
}

int work_pid(const struct work *work)
{
    return work->run ? work->run->backend.pid : 0;
}
