/* Stops and timeouts: cancel, cancel again, terminate, and at last hang up. */
#include "base/timestamp.h"
#include "exec/internal.h"

enum {
    /* A cancel that arrives between two statements is dropped, so it is repeated. */
    CANCEL_INTERVAL_MIN_MS = 2,
    CANCEL_INTERVAL_MAX_MS = 200,
    /* The least time that a backend is given to answer a terminate or a ROLLBACK. */
    FAREWELL_MS = 1000,
};

static bool is_cancellable(const struct run *run)
{
    return run->in_flight && (run->state == RUN_WORKING || run->state == RUN_BARE);
}

/* COMMIT was never sent, so nothing can commit. The backend is terminated once it can be. */
static void hang_up(struct run *run)
{
    slot_lose(run->slot, "");
}

static void on_grace_over(struct run *run)
{
    if (is_cancellable(run) && !run->signal_delivered &&
        run->executor->options.cancel_grace_ms >= FAREWELL_MS) {
        hang_up(run);
        return;
    }
    if (is_cancellable(run)) {
        signal_slot(run->slot, SIGNAL_TERMINATE);
    }
    run_set_timer(run, FAREWELL_MS, hang_up);
}

static void press(struct run *run)
{
    int64_t left_ms = (run->grace_ends_at_us - timestamp_monotonic_us()) / US_PER_MS;
    if (left_ms <= 0) {
        on_grace_over(run);
        return;
    }
    if (is_cancellable(run)) {
        signal_slot(run->slot, SIGNAL_CANCEL);
    }
    int64_t interval_ms = run->cancel_interval_ms;
    run->cancel_interval_ms =
        2 * interval_ms < CANCEL_INTERVAL_MAX_MS ? 2 * interval_ms : CANCEL_INTERVAL_MAX_MS;
    run_set_timer(run, interval_ms < left_ms ? interval_ms : left_ms, press);
}

/* The connection that it was waiting for is left to other work. */
static void stop_moving(struct run *run)
{
    run->slot->run = NULL;
    run_report(run);
}

/* A follower's cancel would hit its leader's COMMIT, and hanging up would put that in doubt. */
void stop_enforce(struct run *run)
{
    if (!run->interruption || !run->slot || run != run->slot->run || run->state == RUN_COMMITTING) {
        return;
    }
    if (run->state == RUN_MOVING) {
        run_set_timer(run, 0, stop_moving);
        return;
    }
    if (run->state == RUN_AT_GATE) {
        run_roll_back(run);
    }
    run->grace_ends_at_us =
        timestamp_monotonic_us() + run->executor->options.cancel_grace_ms * US_PER_MS;
    run->cancel_interval_ms = CANCEL_INTERVAL_MIN_MS;
    press(run);
}

void executor_stop(struct executor *executor, struct work *work)
{
    (void)executor;
    struct run *run = work->run;
    if (!run || run->interruption || run->bare_succeeded || run->state == RUN_DETACHED ||
        (run->state == RUN_COMMITTING && !run_is_bare(run))) {
        return;
    }
    run->interruption = INTERRUPTION_STOP;
    stop_enforce(run);
}

static void on_timeout(struct run *run)
{
    if (!run->progress.awaits_key_table) {
        run->interruption = INTERRUPTION_TIMEOUT;
        stop_enforce(run);
    }
}

void stop_watch_timeout(struct run *run)
{
    if (run->interruption) {
        return;
    }
    /* A late claim comes after the last step. */
    const struct progress *progress = &run->progress;
    run->timed_step = progress->answered - (progress->answered == progress->step_count);
    run->timeout_ms = run->work->purpose == WORK_ATTEMPT
                          ? run_entry(run, run->timed_step)->timeout_ms
                          : run->work->timeout_ms;
    if (run->timeout_ms > 0) {
        run_set_timer(run, run->timeout_ms, on_timeout);
    } else {
        run_clear_timer(run);
    }
}
