/* Quick jobs keep to a few connections. Such a job costs the server far less when it is pipelined
 * after another's COMMIT than on a backend that has to be woken, and it starts almost as soon. */
#include "base/timestamp.h"
#include "exec/run.h"

enum {
    QUICK_CONNECTIONS = 4,
    QUICK_US = 1000,        /* from a quick job's start to its gate */
    QUICK_LASTS_US = 20000, /* how long after one quick job the next count as quick */
    /* Waiting work gets every connection if no job reaches its gate between two checks, or if it is
     * still there at the last. */
    CHECK_MS = 2,
    CHECKS_MAX = 5,
    WAITING_MAX = 1024, /* more than can pass in that time */
};

void quick_jobs_note_gate(const struct run *run)
{
    struct quick_jobs *quick = &run->executor->quick_jobs;
    int64_t now_us = timestamp_monotonic_us();
    quick->moved = true;
    quick->waiting -= quick->waiting > 0;
    if (now_us - run->began_us < QUICK_US) {
        quick->until_us = now_us + QUICK_LASTS_US;
    }
}

bool quick_jobs_hold_back(const struct executor *executor)
{
    return executor_status(executor).busy >= QUICK_CONNECTIONS &&
           executor->quick_jobs.checks < CHECKS_MAX &&
           timestamp_monotonic_us() < executor->quick_jobs.until_us;
}

void quick_jobs_unwatch(struct executor *executor)
{
    executor->quick_jobs.checks = executor->quick_jobs.waiting = 0;
    timer_stop(executor->quick_jobs.timer);
}

void quick_jobs_watch(struct executor *executor)
{
    struct quick_jobs *quick = &executor->quick_jobs;
    if (quick->waiting == 0) {
        quick->waiting = executor->hooks.demand(executor->hooks.context, WAITING_MAX);
        quick->checks = 0;
    }
    if (!timer_is_set(quick->timer)) {
        quick->moved = false;
        timer_set_ms(quick->timer, CHECK_MS);
    }
}

static void on_check(void *context)
{
    struct executor *executor = context;
    struct quick_jobs *quick = &executor->quick_jobs;
    quick->checks = quick->moved ? quick->checks + 1 : CHECKS_MAX;
    executor_wake(executor);
}

void quick_jobs_init(struct executor *executor)
{
    executor->quick_jobs.timer = timer_new(executor->base, on_check, executor);
}
