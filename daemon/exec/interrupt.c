/* Stops and timeouts: cancel, cancel again, terminate, and at last hang up. */
#include "base/backoff.h"
#include "base/timestamp.h"
#include "exec/run.h"

enum {
    /* A cancel that arrives between two statements is dropped, so it is repeated. */
    CANCEL_INTERVAL_MIN_MS = 2,
    CANCEL_INTERVAL_MAX_MS = 200,
    /* The least time that a backend is given to answer a terminate or a ROLLBACK. */
    TERMINATE_TIMEOUT_MS = 1000,
};

static bool is_cancellable(const struct run *run)
{
    return run->flight.is_out && (run->state == RUN_WORKING || run->state == RUN_NON_TRANSACTIONAL);
}

/* Closes the job's connection. Unless COMMIT was sent, nothing can commit. The backend is
 * terminated as soon as the target can be reached. */
static void hang_up(struct run *run)
{
    slot_lose(run->slot, "");
}

static void on_grace_over(struct run *run)
{
    if (is_cancellable(run) && !run->interrupt.cancel_delivered &&
        run->executor->options.cancel_grace_ms >= TERMINATE_TIMEOUT_MS) {
        hang_up(run);
        return;
    }
    if (is_cancellable(run)) {
        cancel_slot(run->slot, CANCEL_BACKEND);
    }
    run_set_timer(run, TERMINATE_TIMEOUT_MS, hang_up);
}

static void send_cancel(struct run *run)
{
    int64_t left_ms = (run->interrupt.grace_ends_at_us - timestamp_monotonic_us()) / US_PER_MS;
    if (left_ms <= 0) {
        on_grace_over(run);
        return;
    }
    if (is_cancellable(run)) {
        cancel_slot(run->slot, CANCEL_STATEMENT);
    }
    int64_t interval_ms = backoff_next_ms(run->interrupt.cancel_interval_ms, CANCEL_INTERVAL_MIN_MS,
                                          CANCEL_INTERVAL_MAX_MS);
    run->interrupt.cancel_interval_ms = interval_ms;
    run_set_timer(run, interval_ms < left_ms ? interval_ms : left_ms, send_cancel);
}

/* The connection that it was waiting for is left to other work. */
static void stop_moving(struct run *run)
{
    run->slot->run = NULL;
    run_report(run);
}

/* A pipelined run has to wait: a cancel would hit the COMMIT ahead of it, and hanging up would put
 * that COMMIT in doubt. */
void interrupt_enforce(struct run *run)
{
    if (!run->interrupt.cause || !run->slot || run != run->slot->run ||
        run->state == RUN_COMMITTING) {
        return;
    }
    if (run->state == RUN_MOVING) {
        run_set_timer(run, 0, stop_moving);
        return;
    }
    if (run->state == RUN_AT_GATE) {
        run_roll_back(run);
    }
    run->interrupt.grace_ends_at_us =
        timestamp_monotonic_us() + run->executor->options.cancel_grace_ms * US_PER_MS;
    run->interrupt.cancel_interval_ms = 0;
    send_cancel(run);
}

void work_stop(struct work *work)
{
    struct run *run = work->run;
    if (!run || run->interrupt.cause || run->non_transactional.succeeded ||
        run->state == RUN_DETACHED || run->state == RUN_SYNCING ||
        (run->state == RUN_COMMITTING && !run_is_non_transactional(run))) {
        return;
    }
    run->interrupt.cause = INTERRUPT_STOP;
    interrupt_enforce(run);
}

void work_hang_up(struct work *work)
{
    struct run *run = work->run;
    if (run && run->slot && run->state == RUN_COMMITTING) {
        run_set_timer(run, 0, hang_up);
    }
}

static void on_timeout(struct run *run)
{
    if (!run->keys.awaits_table) {
        run->interrupt.cause = INTERRUPT_TIMEOUT;
        interrupt_enforce(run);
    }
}

void interrupt_watch_timeout(struct run *run)
{
    /* A job's timeout is for its statement. A query may take far longer than each of its rows. */
    if (run->interrupt.cause || (run->work->cut && run->work->purpose == WORK_ATTEMPT)) {
        return;
    }
    /* What runs after the last step, such as a late claim of a job key, is timed as that step. */
    run->interrupt.timed_step = run->cursor.answered - (run->cursor.answered == run->step_count);
    run->interrupt.timeout_ms = run->work->purpose == WORK_ATTEMPT
                                    ? run_entry(run, run->interrupt.timed_step)->timeout_ms
                                    : run->work->timeout_ms;
    if (run->interrupt.timeout_ms > 0) {
        run_set_timer(run, run->interrupt.timeout_ms, on_timeout);
    } else {
        run_clear_timer(run);
    }
}
