/* A work's way from flight to flight. */
#include <stdlib.h>
#include <string.h>
#include <utlist.h>

#include "base/memory.h"
#include "base/timestamp.h"
#include "exec/internal.h"

struct run *run_new(struct slot *slot, struct work *work)
{
    struct run *run = memory_zeroed(1, sizeof *run);
    run->executor = slot->executor;
    run->work = work;
    run->slot = slot;
    run->backend = slot->backend;
    run->began_us = timestamp_monotonic_us();
    run->started_at_us = run->began_us + timestamp_offset_us();
    run->ending.failed_step = NO_STEP;
    work->run = run;
    residue_survey(run);
    DL_APPEND(run->executor->runs, run);
    return run;
}

int64_t run_now_us(const struct run *run)
{
    return run->started_at_us + timestamp_monotonic_us() - run->began_us;
}

void run_free(struct run *run)
{
    DL_DELETE(run->executor->runs, run);
    fence_abandon(run);
    if (run->timer) {
        event_free(run->timer);
    }
    progress_clear(&run->progress);
    footprint_free(&run->footprint);
    detail_free(run->failure);
    free(run);
}

const struct entry *run_entry(const struct run *run, uint32_t step)
{
    return spec_entry_of(run->work->spec, run->work->steps[step].job);
}

const struct statement *run_statement(const struct run *run, const struct entry *entry)
{
    return run->work->kind == STEP_UNDO ? entry->undo : &entry->run;
}

bool run_is_bare(const struct run *run)
{
    const struct work *work = run->work;
    return work->purpose == WORK_ATTEMPT && work->kind == STEP_DO &&
           !run_entry(run, 0)->transactional;
}

static void send_first_flight(struct run *run)
{
    if (run->work->purpose != WORK_ATTEMPT) {
        inspect_begin(run);
    } else if (run_is_bare(run)) {
        bare_begin(run);
    } else {
        steps_begin(run);
    }
}

void run_begin(struct run *run)
{
    run->state = RUN_WORKING;
    run->progress.step_count = run->work->purpose == WORK_ATTEMPT ? run->work->step_count : 1;
    if (!residue_look_first(run)) {
        send_first_flight(run);
    }
    if (run == run->slot->run) {
        stop_watch_timeout(run);
    }
}

void run_on_answer(void *context, uint32_t step, PGresult *result)
{
    run_check(context, step, result);
}

void run_ask(struct run *run, const char *sql, const struct pg_values *values, pg_answer *answer,
             uint32_t step)
{
    struct pg_listener listener = {answer, run, step};
    if (run->unnamed) {
        pg_send_unnamed(run->slot->connection, sql, values, listener);
    } else {
        pg_send_static(run->slot->connection, sql, values, listener);
    }
}

void run_send(struct run *run, const char *sql, const struct pg_values *values, uint32_t step)
{
    run_ask(run, sql, values, run_on_answer, step);
}

static void on_sync(void *context, uint32_t step, PGresult *result)
{
    struct run *run = context;
    if (PQresultStatus(result) == PGRES_PIPELINE_SYNC) {
        run->in_flight = false;
        run_advance(run);
    } else {
        run_check(run, step, result);
    }
}

void run_end_flight(struct run *run, run_action *then)
{
    run->in_flight = true;
    run->errored = false;
    run->then = then;
    pg_send_sync(run->slot->connection, (struct pg_listener){on_sync, run, NO_STEP});
}

/* Waiting for the signal's answer as well as the Sync is what keeps a cancel from hitting whatever
 * is sent next. */
void run_advance(struct run *run)
{
    struct slot *slot = run->slot;
    if (run->in_flight || slot->signal_out || slot->terminated) {
        return;
    }
    slot->signal_wanted = SIGNAL_NONE;
    if (run->state == RUN_WORKING &&
        (run->errored || run->decided || run->again || run->interruption)) {
        run_roll_back(run);
    } else {
        run->then(run);
    }
}

/* 25006 can be the job's own doing. Only with its settings gone does it show whether it was. */
static void excuse_if_host_is_read_only(struct run *run)
{
    if (!pg_connection_check_host(run->slot->connection) && run->failure &&
        strcmp(run->failure->sqlstate, "25006") == 0) {
        run_excuse(run);
    }
}

static void after_roll_back(struct run *run)
{
    if (run->errored) {
        slot_lose(run->slot, "");
        return;
    }
    excuse_if_host_is_read_only(run);
    if (run->again && !run->decided && !run->interruption) {
        run->again = false;
        progress_clear(&run->progress);
        run_begin(run);
    } else {
        run_finish(run);
    }
}

void run_roll_back(struct run *run)
{
    struct pg_connection *connection = run->slot->connection;
    run->state = RUN_ROLLING_BACK;
    if (!run->interruption) {
        run_clear_timer(run);
    }
    if (pg_connection_transaction(connection) != PQTRANS_IDLE) {
        pg_send_unnamed(connection, "ROLLBACK", NULL,
                        (struct pg_listener){run_on_answer, run, NO_STEP});
    }
    session_discard(run);
    run_end_flight(run, after_roll_back);
}

static void on_timer(evutil_socket_t socket, short what, void *argument)
{
    (void)socket, (void)what;
    struct run *run = argument;
    run->on_timer(run);
}

void run_set_timer(struct run *run, int64_t delay_ms, run_action *action)
{
    if (!run->timer) {
        run->timer = evtimer_new(run->executor->base, on_timer, run);
    }
    run->on_timer = action;
    pg_timer_set(run->timer, delay_ms);
}

void run_clear_timer(struct run *run)
{
    if (run->timer) {
        event_del(run->timer);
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
    if (run->state == RUN_COMMITTING) {
        return PHASE_COMMITTING;
    }
    if (run->interruption) {
        return PHASE_CANCELLING;
    }
    return run->state == RUN_AT_GATE ? PHASE_AT_GATE : PHASE_RUNNING;
}

int work_pid(const struct work *work)
{
    return work->run ? work->run->backend.pid : 0;
}
