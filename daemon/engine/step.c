#include "engine/state.h"
#include "home/disk.h"
#include "home/writer.h"

enum {
    TICK_MS = 100
};

void step_run(void *context)
{
    struct engine *engine = context;
    const struct home *home = engine->home;
    if (home->node && home->node->state == NODE_LOST) {
        join_drop_node(engine);
    }
    calls_begin(engine->calls);
    runner_step(engine->runner);
    shutdown_review(engine);
    if (home_node(home)) {
        writer_flush(home->node->writer);
        runner_set_timer(engine->runner);
    }
}

void step_tick(void *context)
{
    struct engine *engine = context;
    struct home *home = engine->home;
    timer_set_ms(engine->tick, TICK_MS);
    group_view_expire_recent(home);
    if (home_node(home)) {
        runner_tick(engine->runner, TICK_MS * US_PER_MS);
        disk_tick(home);
    } else if (timestamp_monotonic_us() - home->disconnected_since_us >
               home->settings.lease_ms * US_PER_MS) {
        calls_dismiss_waiting(engine->calls);
    }
    home_wake(home);
}
