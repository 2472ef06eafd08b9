/* One job connection: opened, registered in the target's settle.backend, and lost. */
#include <stdlib.h>
#include <utlist.h>

#include "base/memory.h"
#include "exec/executor.sql.h"
#include "exec/run.h"
#include "pg/connection.sql.h"

/* Tells the answer to register_backend from those around it. */
enum {
    REGISTER = 1
};

static bool may_enter(const struct slot *slot, enum slot_state state)
{
    switch (state) {
    case SLOT_RESERVED:
        return slot->state == SLOT_OPENING;
    case SLOT_IDLE:
        return !slot->run && (slot->state == SLOT_OPENING || slot->state == SLOT_BUSY);
    case SLOT_BUSY:
        return slot->state == SLOT_IDLE || slot->state == SLOT_RESERVED;
    default:
        return state == SLOT_CLOSED;
    }
}

void slot_set_state(struct slot *slot, enum slot_state state)
{
    struct executor *executor = slot->executor;
    INVARIANT(may_enter(slot, state));
    executor->slot_count -= state == SLOT_CLOSED;
    executor->opening_count -= slot->state == SLOT_OPENING;
    executor->idle_count -= slot->state == SLOT_IDLE;
    executor->idle_count += state == SLOT_IDLE;
    INVARIANT((uint64_t)executor->opening_count + executor->idle_count <= executor->slot_count);
    slot->state = state;
}

void slot_close(struct slot *slot)
{
    DL_DELETE(slot->executor->slots, slot);
    slot_set_state(slot, SLOT_CLOSED);
    pg_connection_close(slot->connection);
    buffer_free(&slot->custom_names);
    buffer_free(&slot->styles);
    bare_forget_all(&slot->bare_statements);
    free(slot->defaults);
    free(slot);
}

static void detach(struct run *run)
{
    if (run) {
        run->slot = NULL;
    }
}

void slot_lose(struct slot *slot, const char *sqlstate)
{
    struct executor *executor = slot->executor;
    struct run *run = slot->run;
    struct run *pipelined = slot->pipelined;
    bool terminated = slot->terminated;
    /* A backend that sent no fatal error may go on, and hold its locks against the next try. */
    if (run && !sqlstate[0]) {
        cancel_orphan(executor, slot->backend);
    }
    slot_close(slot);
    /* Both, before a hook that hears of one can ask to stop the other. */
    detach(run);
    detach(pipelined);
    if (run) {
        run_lose(run, sqlstate, terminated);
    }
    if (pipelined) {
        run_lose(pipelined, "", false);
    }
    executor_wake(executor);
}

/* A run that was moving to it has sent nothing, and is lost at no cost. */
static void abandon(struct slot *slot)
{
    struct run *run = slot->run;
    slot_close(slot);
    if (run) {
        run_report(run);
    }
}

static void fail_to_open(struct slot *slot, const struct error *error)
{
    executor_open_failed(slot->executor, error);
    abandon(slot);
}

static void put_to_work(struct slot *slot)
{
    struct executor *executor = slot->executor;
    if (slot->state == SLOT_RESERVED) {
        slot_set_state(slot, SLOT_BUSY);
    }
    if (!slot->run) {
        executor_slot_free(slot);
        executor_wake(executor);
    } else if (slot->run->interrupt.cause) {
        run_finish(slot->run);
    } else {
        executor_start(slot);
    }
}

static bool check_registration(struct slot *slot, const PGresult *result)
{
    if (PQresultStatus(result) != PGRES_FATAL_ERROR) {
        return true;
    }
    struct error error;
    pg_error_from(&error, result);
    error_prefix(&error, "cannot register a job connection: ");
    fail_to_open(slot, &error);
    return false;
}

static void on_registration(void *context, uint32_t index, PGresult *result)
{
    struct slot *slot = context;
    struct executor *executor = slot->executor;
    if (!check_registration(slot, result)) {
        return;
    }
    if (index == REGISTER && PQresultStatus(result) == PGRES_TUPLES_OK) {
        struct pg_row row = pg_row(result, 0);
        slot->registered = pg_read_boolean(&row, "registered");
        slot->identity_type = (Oid)pg_read_integer(&row, "identity_type");
        slot->defaults = memory_string(pg_read_text_or_empty(&row, "defaults"));
        slot->lossy_styles = pg_read_boolean(&row, "lossy");
        slot->times_transactions = pg_read_boolean(&row, "times_transactions");
    } else if (PQresultStatus(result) == PGRES_PIPELINE_SYNC && slot->registered) {
        put_to_work(slot);
    } else if (PQresultStatus(result) == PGRES_PIPELINE_SYNC) {
        abandon(slot);
        executor_retire(executor);
    }
}

static bool is_for_jobs(const struct slot *slot)
{
    const struct executor_hooks *hooks = &slot->executor->hooks;
    return (slot->run && slot->run->work->purpose != WORK_EXPLAIN) ||
           hooks->may_run(hooks->context);
}

static void on_opened(void *owner)
{
    struct slot *slot = owner;
    struct pg_listener listener = {on_registration, slot};
    const struct executor_options *options = &slot->executor->options;
    slot->backend = pg_connection_backend(slot->connection);
    slot->single_use = pg_connection_has_login_trigger(slot->connection);
    if (!is_for_jobs(slot)) {
        put_to_work(slot);
        return;
    }
    pg_send_unnamed(slot->connection, "BEGIN ISOLATION LEVEL READ COMMITTED", NULL, listener);
    if (slot->single_use) {
        pg_send_query_unnamed(slot->connection, SQL(take_usual_role), listener);
    }
    if (slot->executor->disk_failed) {
        pg_send_query_unnamed(slot->connection, SQL(check_target_disk), listener);
    }
    pg_send_query_unnamed(
        slot->connection,
        SQL(register_backend, .node = pg_bigint(options->node), .target = pg_text(options->target)),
        (struct pg_listener){on_registration, slot, REGISTER});
    pg_send_unnamed(slot->connection, "COMMIT", NULL, listener);
    pg_send_sync(slot->connection, listener);
}

/* Another try would end the same way. Past the gate, only the journal can tell what happened. */
static void fail_for_memory(struct run *run)
{
    if (run->state == RUN_WORKING) {
        run_fail(run, run->cursor.answered < run->step_count ? run->cursor.answered : NO_STEP,
                 FAILURE_RESULT, "53200",
                 "the daemon has no memory for a row or a message of this job, which was rolled"
                 " back; have it return less");
    }
}

static void on_closed(void *owner, enum pg_closure closure, const struct error *error)
{
    struct slot *slot = owner;
    slot->connection = NULL;
    if (slot->state == SLOT_OPENING || slot->state == SLOT_RESERVED) {
        fail_to_open(slot, error);
        return;
    }
    if (closure == PG_CLOSED_NO_MEMORY && slot->run) {
        fail_for_memory(slot->run);
    }
    slot_lose(slot, error->sqlstate);
}

static enum pg_need on_need(void *owner)
{
    const struct slot *slot = owner;
    const struct executor *executor = slot->executor;
    if (slot->state != SLOT_IDLE) {
        return PG_NEEDED;
    }
    return executor->options.keep_warm && slot == executor->slots ? PG_WARM : PG_SPARE;
}

static void on_notice(void *owner, void *context, uint32_t index, const PGresult *notice)
{
    struct slot *slot = owner;
    struct run *run = slot->run;
    if (run && context == run &&
        (run->state == RUN_WORKING || run->state == RUN_NON_TRANSACTIONAL)) {
        capture_notice(run, index, notice);
    }
}

/* Whether closing the connection would lose the run's ending. Any other run is better stopped. */
static bool is_finishing(void *owner)
{
    const struct run *run = ((struct slot *)owner)->run;
    return run &&
           (run->decided || run->state == RUN_COMMITTING || run->state == RUN_NON_TRANSACTIONAL);
}

struct slot *slot_open(struct executor *executor)
{
    static const struct pg_connection_hooks hooks = {.opened = on_opened,
                                                     .closed = on_closed,
                                                     .need = on_need,
                                                     .notice = on_notice,
                                                     .is_finishing = is_finishing};
    struct slot *slot = memory_zeroed(1, sizeof *slot);
    slot->executor = executor;
    slot->connection = pg_connection_open(
        executor->options.server,
        &(struct pg_connection_options){
            .class = PG_CLASS_JOB, .purpose = "job", .hooks = &hooks, .owner = slot});
    DL_APPEND(executor->slots, slot);
    executor->slot_count++;
    executor->opening_count++;
    return slot;
}
