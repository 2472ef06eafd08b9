#include "core/core.h"

#include <stdlib.h>

#include "base/memory.h"
#include "core/active_group.h"

struct core *core_new(uint64_t seed)
{
    struct core *core = memory_zeroed(1, sizeof *core);
    core->random = seed;
    return core;
}

void core_free(struct core *core)
{
    if (!core) {
        return;
    }
    for (struct active_group *active = core->groups, *next; active; active = next) {
        next = active->next;
        active_group_free(active);
    }
    queue_free_all(core);
    heap_free(&core->timers);
    free(core->targets);
    free(core->actions);
    free(core);
}

int64_t core_wake_at_us(const struct core *core)
{
    const struct heap_item *timer = heap_top(&core->timers);
    int64_t at_us = queue_wake_at_us(core);
    if (timer && timer->key < at_us) {
        at_us = timer->key;
    }
    return at_us == NEVER ? 0 : at_us;
}

void core_tick(struct core *core, int64_t now_us)
{
    core->now_us = now_us;
    const struct heap_item *timer;
    while ((timer = heap_top(&core->timers)) && timer->key <= now_us) {
        active_group_advance(HEAP_OWNER(timer, struct active_group, timer_place));
    }
    queue_tick(core);
}

void core_set_clock(struct core *core, int64_t home_offset_us, int64_t now_us)
{
    core->now_us = now_us;
    core->home_offset_us = home_offset_us;
    for (struct active_group *active = core->groups; active; active = active->next) {
        if (active->controls.deadline_at_us != 0) {
            active_group_advance(active);
        }
    }
}

void core_drain(struct core *core)
{
    core->draining = true;
    for (struct active_group *active = core->groups; active; active = active->next) {
        schedule_withdraw(active);
    }
}

bool core_busy(const struct core *core)
{
    return core->attempts || core->recording > 0;
}
