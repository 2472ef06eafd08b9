/* Making and freeing the core, and the questions that change nothing. */
#include "core/core.h"

#include <stdlib.h>
#include <sys/param.h>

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
    const struct heap_item *rate = heap_top(&core->throttled);
    int64_t at_us = MIN(timer ? timer->key : NEVER, rate ? rate->key : NEVER);
    return at_us == NEVER ? 0 : at_us;
}

bool core_busy(const struct core *core)
{
    return core->attempts || core->recording > 0;
}

enum group_target_wait core_group_target_wait(const struct group *group, uint32_t group_target)
{
    if (!group->active) {
        return GROUP_TARGET_NOT_WAITING;
    }
    const struct group_target *known = &group->active->group_targets[group_target];
    if (known->unfenced || known->in_doubt > 0) {
        return GROUP_TARGET_UNFENCED;
    }
    if (known->hold.held) {
        return GROUP_TARGET_HELD;
    }
    return known->ready_place ? GROUP_TARGET_WANTS_CONNECTION : GROUP_TARGET_NOT_WAITING;
}
