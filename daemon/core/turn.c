#include "core/turn.h"

#include <sys/param.h>

#include "base/invariant.h"
#include "base/memory.h"
#include "core/attempt.h"

void turn_add_target(struct core *core, uint32_t target)
{
    if (target >= core->target_count) {
        core->targets = memory_resize(core->targets, target + 1, sizeof *core->targets);
    }
    for (; core->target_count <= target; core->target_count++) {
        core->targets[core->target_count] =
            (struct target){.lane = lane_join(core, NULL, core->target_count)};
    }
}

static bool only_reserves_are_left(const struct core *core, uint32_t target)
{
    uint64_t busy = core->targets[target].lane->connections;
    uint64_t reserved = 0;
    uint64_t reserved_in_use = 0;
    for (struct queue *queue = core->reserving; queue; queue = queue->next_reserving) {
        const struct lane *lane = lane_find(core, &queue->share, target);
        reserved += queue->rules.reserve;
        reserved_in_use += lane ? MIN(lane->connections, queue->rules.reserve) : 0;
    }
    /* However much is reserved, the others have one connection between them. */
    return reserved > reserved_in_use && busy > reserved_in_use &&
           busy + reserved - reserved_in_use >= core->targets[target].connections;
}

/* The queue's lane on the target, unless it has none or has filled its reserve there. */
static const struct lane *within_reserve(const struct core *core, struct queue *queue,
                                         uint32_t target)
{
    const struct lane *lane = lane_find(core, &queue->share, target);
    return lane && lane->connections < queue->rules.reserve ? lane : NULL;
}

struct choice {
    const struct lane *lane;
    const struct heap_item *item; /* the lane's, in one of its parent's lists */
};

static void consider(struct choice *best, const struct lane *lane, enum step_kind kind)
{
    if (lane && lane->places[kind]) {
        const struct heap_item *item = &lane->parent->ready[kind].items[lane->places[kind] - 1];
        if (!best->item || heap_compare(item, best->item) < 0) {
            *best = (struct choice){lane, item};
        }
    }
}

static const struct lane *first_within(const struct lane *parent)
{
    struct choice best = {0};
    for (enum step_kind kind = STEP_DO; kind <= STEP_UNDO; kind++) {
        consider(&best, parent->ready[kind].count ? lane_within(parent, kind, 0) : NULL, kind);
    }
    return best.lane;
}

static const struct lane *choose_queue(const struct core *core, uint32_t target)
{
    if (!only_reserves_are_left(core, target)) {
        return first_within(core->targets[target].lane);
    }
    struct choice best = {0};
    for (struct queue *queue = core->reserving; queue; queue = queue->next_reserving) {
        const struct lane *lane = within_reserve(core, queue, target);
        consider(&best, lane, STEP_DO);
        consider(&best, lane, STEP_UNDO);
    }
    return best.lane;
}

struct group_target *turn_choose(const struct core *core, uint32_t target)
{
    const struct lane *queue = choose_queue(core, target);
    if (!queue) {
        return NULL;
    }
    /* A rate holds back jobs and not undos, so each kind counts only where its lane is listed. */
    struct choice tenant = {0};
    for (enum step_kind kind = STEP_DO; kind <= STEP_UNDO; kind++) {
        consider(&tenant, queue->places[kind] ? lane_within(queue, kind, 0) : NULL, kind);
    }
    INVARIANT(tenant.lane);
    const struct heap_item *first = NULL;
    for (enum step_kind kind = STEP_DO; kind <= STEP_UNDO; kind++) {
        const struct heap_item *top = heap_top(&tenant.lane->ready[kind]);
        if (queue->places[kind] && tenant.lane->places[kind] &&
            (!first || heap_compare(top, first) < 0)) {
            first = top;
        }
    }
    return HEAP_OWNER(first, struct group_target, ready_place);
}

void turn_wake_target(struct core *core, uint32_t target)
{
    if (!core->targets[target].run_queued && choose_queue(core, target)) {
        actions_run(core, target);
    }
}

static uint32_t demand_of_group(const struct group_target *group_target, uint32_t most)
{
    const struct active_group *active = group_target->active;
    uint32_t slots = active_group_free_slots(active);
    slots = pacer_allowance(&active->pacer, MIN(most, slots), active->core->now_us);
    return group_target->ready_for == STEP_UNDO ? 1 : plan_demand(group_target, slots);
}

static uint32_t demand_of_lane(const struct core *core, const struct lane *lane,
                               enum step_kind kind, uint32_t most)
{
    const struct share *share = lane->key.share;
    if (share && !share->allows[kind]) {
        return 0;
    }
    if (share && share->concurrency > 0) {
        most = MIN(most, share->concurrency - share->attempt_count);
    }
    if (share && kind == STEP_DO) {
        most = pacer_allowance(&share->pacer, most, core->now_us);
    }
    const struct heap *list = &lane->ready[kind];
    uint32_t demand = 0;
    for (size_t i = 0; i < list->count && demand < most; i++) {
        demand +=
            share && share->parent
                ? demand_of_group(HEAP_OWNER(&list->items[i], struct group_target, ready_place),
                                  most - demand)
                : demand_of_lane(core, lane_within(lane, kind, i), kind, most - demand);
    }
    return demand;
}

static uint32_t demand_of_both_kinds(const struct core *core, const struct lane *lane,
                                     uint32_t most)
{
    uint32_t jobs = demand_of_lane(core, lane, STEP_DO, most);
    return jobs + demand_of_lane(core, lane, STEP_UNDO, most - jobs);
}

uint32_t turn_demand(const struct core *core, uint32_t target, uint32_t most)
{
    if (!only_reserves_are_left(core, target)) {
        return demand_of_both_kinds(core, core->targets[target].lane, most);
    }
    uint32_t demand = 0;
    for (struct queue *queue = core->reserving; queue; queue = queue->next_reserving) {
        const struct lane *lane = within_reserve(core, queue, target);
        demand += lane ? demand_of_both_kinds(core, lane, most - demand) : 0;
    }
    return demand;
}

enum obstacle turn_obstacle(const struct group_target *group_target)
{
    const struct active_group *active = group_target->active;
    if (!active->tenant->allows[group_target->ready_for]) {
        return OBSTACLE_TENANT_LIMIT;
    }
    if (!active->queue->share.allows[group_target->ready_for]) {
        return OBSTACLE_QUEUE_LIMIT;
    }
    return only_reserves_are_left(active->core, group_target->target) &&
                   !within_reserve(active->core, active->queue, group_target->target)
               ? OBSTACLE_RESERVE
               : OBSTACLE_NONE;
}
