/* Bursts of quick jobs keep to a few connections. Such a job costs the server far less behind
 * another's COMMIT than on a backend that has to be woken, and it gets there almost as soon. */
#include "base/timestamp.h"
#include "exec/internal.h"

enum {
    BURST_CONNECTIONS = 4,
    QUICK_US = 1000,        /* from a quick job's start to its gate */
    QUICK_LASTS_US = 20000, /* how long one quick job speaks for those that follow */
    /* Waiting work gets every connection if no job reaches its gate between two looks, or if it is
     * still there at the last. */
    LOOK_MS = 2,
    LOOKS_MAX = 5,
    LINE_MAX_JOBS = 1024, /* more than can pass in that time */
};

void burst_note_gate(const struct run *run)
{
    struct burst *burst = &run->executor->burst;
    int64_t now_us = timestamp_monotonic_us();
    burst->moved = true;
    burst->in_line -= burst->in_line > 0;
    if (now_us - run->began_us < QUICK_US) {
        burst->quick_until_us = now_us + QUICK_LASTS_US;
    }
}

bool burst_is_full(const struct executor *executor)
{
    return executor_status(executor).busy >= BURST_CONNECTIONS &&
           executor->burst.looks < LOOKS_MAX &&
           timestamp_monotonic_us() < executor->burst.quick_until_us;
}

void burst_end(struct executor *executor)
{
    executor->burst.looks = executor->burst.in_line = 0;
    event_del(executor->burst.timer);
}

void burst_wait(struct executor *executor)
{
    struct burst *burst = &executor->burst;
    if (burst->in_line == 0) {
        burst->in_line = executor->hooks.demand(executor->hooks.context, LINE_MAX_JOBS);
        burst->looks = 0;
    }
    if (!evtimer_pending(burst->timer, NULL)) {
        burst->moved = false;
        pg_timer_set(burst->timer, LOOK_MS);
    }
}

static void on_look(evutil_socket_t socket, short what, void *argument)
{
    (void)socket, (void)what;
    struct executor *executor = argument;
    struct burst *burst = &executor->burst;
    burst->looks = burst->moved ? burst->looks + 1 : LOOKS_MAX;
    executor_wake(executor);
}

void burst_init(struct executor *executor)
{
    executor->burst.timer = evtimer_new(executor->base, on_look, executor);
}
