/* Which work goes on which connection, and how many connections there are. */
#include <stdlib.h>
#include <utlist.h>

#include "base/backoff.h"
#include "base/crypto.h"
#include "base/log.h"
#include "base/memory.h"
#include "base/timestamp.h"
#include "exec/run.h"

enum {
    BACKOFF_MIN_MS = 25,
    BACKOFF_MAX_MS = 1000,
    /* Jobs that run back to back check only so often whether the session's defaults have changed.
     * That check also leaves the backend idle, and only then does it report the table statistics
     * which autovacuum goes by. */
    UNCHECKED_MAX_MS = 1000,
    BACK_TO_BACK_MS = 10,
    CROWD = 5, /* busy connections */
};

static uint32_t ready_count(const struct executor *executor)
{
    return executor->slot_count - executor->opening_count;
}

static bool backing_off(const struct executor *executor)
{
    return timer_is_set(executor->backoff_timer);
}

static bool is_free(const struct slot *slot)
{
    return slot->state == SLOT_OPENING || slot->state == SLOT_IDLE;
}

static void close_queued(struct executor *executor, uint32_t wanted)
{
    struct slot *slot;
    struct slot *next;
    DL_FOREACH_SAFE (executor->slots, slot, next) {
        if (executor->opening_count > wanted && slot->state == SLOT_OPENING &&
            pg_connection_queued(slot->connection)) {
            slot_close(slot);
        }
    }
}

static void open_for_demand(struct executor *executor)
{
    uint32_t limit = executor->options.connections;
    if (ready_count(executor) >= limit || backing_off(executor)) {
        return;
    }
    /* One try at a time is enough to learn that a server is back. */
    uint32_t most = executor->last_error.message[0] ? 1 : limit - ready_count(executor);
    uint32_t wanted = executor->hooks.demand(executor->hooks.context, most);
    if (executor->opening_count > wanted) {
        close_queued(executor, wanted);
    }
    while (executor->opening_count < wanted) {
        slot_open(executor);
    }
}

bool executor_is_crowded(const struct executor *executor)
{
    return ready_count(executor) - executor->idle_count >= CROWD;
}

static bool was_checked_lately(const struct slot *slot)
{
    return timestamp_monotonic_us() - slot->checked_at_us <= UNCHECKED_MAX_MS * US_PER_MS;
}

void executor_start(struct slot *slot)
{
    slot->run->backend = slot->backend;
    bool back_to_back = executor_is_crowded(slot->executor) &&
                        timestamp_monotonic_us() - slot->freed_at_us < BACK_TO_BACK_MS * US_PER_MS;
    slot->check_is_due =
        slot->registered && !slot->single_use && !(back_to_back && was_checked_lately(slot));
    run_begin(slot->run);
}

static void occupy(struct slot *slot, struct run *run)
{
    INVARIANT(!slot->run);
    slot_set_state(slot, slot->state == SLOT_OPENING ? SLOT_RESERVED : SLOT_BUSY);
    slot->run = run;
    run->slot = slot;
}

/* Connections that have not registered serve a dry run or close, so none is left idle. */
static void use_unregistered(struct executor *executor)
{
    struct slot *slot;
    struct slot *next;
    DL_FOREACH_SAFE (executor->slots, slot, next) {
        if (slot->state != SLOT_IDLE || slot->registered) {
            continue;
        }
        struct work *work = executor->hooks.take_dry_run(executor->hooks.context);
        if (work) {
            occupy(slot, run_new(slot, work));
            executor_start(slot);
        } else {
            slot_close(slot);
        }
    }
}

/* Always from the front of the list, so that connections beyond the need stay idle and close. */
void executor_wake(struct executor *executor)
{
    if (executor->retired) {
        return;
    }
    if (executor->idle_count > 0) {
        use_unregistered(executor);
    }
    for (struct slot *slot = executor->slots; slot && executor->idle_count > 0; slot = slot->next) {
        if (slot->state != SLOT_IDLE) {
            continue;
        }
        struct work *work = executor->hooks.take(executor->hooks.context, false);
        if (!work) {
            wal_sync_hasten(executor);
            break;
        }
        occupy(slot, run_new(slot, work));
        executor_start(slot);
    }
    if (executor->idle_count == 0) {
        open_for_demand(executor);
    } else if (executor->opening_count > 0) {
        close_queued(executor, 0);
    }
    pg_pool_keep_warm(executor->control,
                      ready_count(executor) >
                          (executor->options.keep_warm ? 0 : executor->idle_count));
}

static bool should_close(const struct slot *slot)
{
    const struct executor *executor = slot->executor;
    return slot->single_use || slot->must_close || pg_connection_is_swollen(slot->connection) ||
           ready_count(executor) > executor->options.connections ||
           pg_connection_should_yield(slot->connection);
}

void executor_slot_free(struct slot *slot)
{
    struct executor *executor = slot->executor;
    bool is_new = slot->state == SLOT_OPENING;
    if (is_new) {
        executor->last_error.message[0] = '\0';
        executor->backoff_ms = executor->disk_failed ? executor->backoff_ms : 0;
    }
    slot_set_state(slot, SLOT_IDLE);
    slot->freed_at_us = timestamp_monotonic_us();
    /* A new connection runs one job before it yields, or slow connects could get nothing done. */
    if (is_new ? ready_count(executor) > executor->options.connections : should_close(slot)) {
        slot_close(slot);
    }
}

static struct slot *find_fitting(const struct run *run)
{
    struct slot *slot;
    DL_FOREACH (run->executor->slots, slot) {
        if (slot->state == SLOT_IDLE && slot->registered && leftovers_allow(run, slot)) {
            break;
        }
    }
    return slot;
}

/* A new connection takes the place of the old one, so it needs no room that others may want. */
void executor_move(struct run *run)
{
    struct executor *executor = run->executor;
    struct slot *old = run->slot;
    struct slot *fitting = find_fitting(run);
    old->run = NULL;
    if (fitting) {
        occupy(fitting, run);
        executor_start(fitting);
        executor_slot_free(old);
        executor_wake(executor);
        return;
    }
    slot_close(old);
    occupy(slot_open(executor), run);
    run_set_state(run, RUN_MOVING);
    run->backend = (struct pg_backend){0};
    run_clear_timer(run);
    /* With a second connection, jobs of two kinds that come in turns need not move each time. */
    if (executor->slot_count == 1 && executor->options.connections > 1 && !backing_off(executor)) {
        slot_open(executor);
    }
}

struct work *executor_take_pipelined(struct slot *slot)
{
    struct executor *executor = slot->executor;
    bool can_open = executor->slot_count < executor->options.connections && !backing_off(executor);
    bool has_other = executor->idle_count > 0 || executor->opening_count > 0 || can_open;
    if (has_other || executor->retired || should_close(slot) || !was_checked_lately(slot)) {
        return NULL;
    }
    return executor->hooks.take(executor->hooks.context, true);
}

void executor_open_failed(struct executor *executor, const struct error *error)
{
    if (!executor->last_error.message[0]) {
        const struct log_field fields[] = {{"target", executor->options.target},
                                           {"message", error->message}};
        log_event(LOG_LEVEL_WARNING, "unreachable", fields, COUNT_OF(fields));
    }
    executor->last_error = *error;
    if (!backing_off(executor)) {
        executor->backoff_ms =
            backoff_next_ms(executor->backoff_ms, BACKOFF_MIN_MS, BACKOFF_MAX_MS);
        timer_set_ms(executor->backoff_timer, executor->backoff_ms);
    }
}

void executor_disk_failed(struct executor *executor, const struct error *error)
{
    executor->disk_failed = true;
    executor_open_failed(executor, error);
    struct slot *slot;
    struct slot *next;
    DL_FOREACH_SAFE (executor->slots, slot, next) {
        slot->must_close = true;
        if (is_free(slot)) {
            slot_close(slot);
        }
    }
}

static void on_backoff_over(void *context)
{
    struct executor *executor = context;
    executor_wake(executor);
    /* With nothing left to try for, the last failure would only grow stale. */
    if (executor->slot_count == 0) {
        executor->last_error.message[0] = '\0';
    }
}

void executor_retire(struct executor *executor)
{
    if (!executor->retired) {
        executor->retired = true;
        executor->hooks.retired(executor->hooks.context);
    }
}

struct executor *executor_new(struct event_base *base, const struct executor_options *options,
                              const struct executor_hooks *hooks)
{
    struct executor *executor = memory_zeroed(1, sizeof *executor);
    executor->base = base;
    executor->options = *options;
    executor->options.target = memory_string(options->target);
    executor->hooks = *hooks;
    executor->backoff_timer = timer_new(base, on_backoff_over, executor);
    crypto_prepare();
    randombytes_buf(&executor->seeds, sizeof executor->seeds);
    cancel_init(executor);
    wal_sync_init(executor);
    return executor;
}

void executor_free(struct executor *executor)
{
    if (!executor) {
        return;
    }
    executor->closing = true;
    while (executor->slots) {
        slot_close(executor->slots);
    }
    INVARIANT(executor->slot_count == 0 && executor->opening_count == 0 &&
              executor->idle_count == 0);
    while (executor->runs) {
        run_free(executor->runs);
    }
    pg_pool_free(executor->wal_sync.pool);
    timer_free(executor->wal_sync.timer);
    pg_pool_free(executor->control);
    timer_free(executor->cancels.timer);
    timer_free(executor->backoff_timer);
    buffer_free(&executor->blank_names);
    buffer_free(&executor->scratch);
    free(executor->cancels.orphans);
    free((char *)executor->options.target);
    free(executor);
}

void executor_configure(struct executor *executor, uint32_t connections, int64_t cancel_grace_ms)
{
    executor->options.connections = connections;
    executor->options.cancel_grace_ms = cancel_grace_ms;
    struct slot *slot;
    struct slot *next;
    DL_FOREACH_SAFE (executor->slots, slot, next) {
        if (is_free(slot) && executor->slot_count > connections) {
            slot_close(slot);
        }
    }
    if (!backing_off(executor)) {
        timer_set_ms(executor->backoff_timer, 0);
    }
}

struct executor_status executor_status(const struct executor *executor)
{
    bool unreachable = ready_count(executor) == 0 && executor->last_error.message[0];
    bool by_disk =
        executor->last_error.message[0] && pg_is_disk_failure(executor->last_error.sqlstate);
    return (struct executor_status){
        .connections = ready_count(executor),
        .busy = ready_count(executor) - executor->idle_count,
        .syncing = executor->wal_sync.asked || executor->wal_sync.gathered,
        .last_error = unreachable ? executor->last_error.message : NULL,
        .sqlstate = executor->last_error.sqlstate,
        .disk_failure = by_disk ? &executor->last_error : NULL,
    };
}
