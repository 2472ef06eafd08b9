#include "core/lane.h"

#include <stdlib.h>
#include <sys/param.h>
#include <utlist.h>

#include "base/invariant.h"
#include "base/memory.h"
#include "core/state.h"

struct lane *lane_find(const struct core *core, struct share *share, uint32_t target)
{
    struct lane_key key = {share, target};
    struct lane *lane;
    HASH_FIND(hh, core->lanes, &key, sizeof key, lane);
    return lane;
}

struct lane *lane_join(struct core *core, struct share *share, uint32_t target)
{
    struct lane *lane = lane_find(core, share, target);
    if (!lane) {
        lane = memory_zeroed(1, sizeof *lane);
        lane->key = (struct lane_key){share, target};
        HASH_ADD(hh, core->lanes, key, sizeof lane->key, lane);
        if (share) {
            lane->parent = lane_join(core, share->parent, target);
            DL_APPEND(share->lanes, lane);
        }
    }
    lane->users++;
    return lane;
}

void lane_leave(struct core *core, struct lane *lane)
{
    while (lane && --lane->users == 0) {
        struct lane *parent = lane->parent;
        INVARIANT(lane->attempt_count == 0 && !lane->places[STEP_DO] && !lane->places[STEP_UNDO]);
        if (parent) {
            DL_DELETE(lane->key.share->lanes, lane);
        }
        INVARIANT(core->lanes);
        HASH_DELETE(hh, core->lanes, lane);
        heap_free(&lane->ready[STEP_DO]);
        heap_free(&lane->ready[STEP_UNDO]);
        free(lane);
        lane = parent;
    }
}

struct lane *lane_within(const struct lane *lane, enum step_kind kind, size_t position)
{
    const struct heap_item first_place = {.place = lane->ready[kind].items[position].place - kind};
    return HEAP_OWNER(&first_place, struct lane, places);
}

static int64_t priority_part(int64_t rank)
{
    return rank - (uint32_t)rank;
}

static void list_in_parent(struct lane *lane)
{
    for (enum step_kind kind = STEP_DO; kind <= STEP_UNDO; kind++) {
        const struct heap_item *first = heap_top(&lane->ready[kind]);
        struct heap *list = &lane->parent->ready[kind];
        if (first && lane->key.share->allows[kind]) {
            if (!lane->competing) {
                lane->competing = true;
                lane->used_us = ++lane->parent->level_us;
            }
            heap_put(list, (struct heap_item){priority_part(first->key) + lane->connections,
                                              lane->used_us, &lane->places[kind]});
        } else {
            heap_withdraw(list, lane->places[kind]);
        }
    }
}

void lane_relist(struct lane *lane)
{
    for (; lane->parent; lane = lane->parent) {
        list_in_parent(lane);
    }
}

/* A lane that has been idle starts level with the others, with neither credit nor debt. The debt
 * that it leaves with is spread over those that wait, or a stream of newcomers would starve them.
 */
static void stop_competing(struct lane *lane)
{
    struct lane *parent = lane->parent;
    size_t waiting = parent->ready[STEP_DO].count + parent->ready[STEP_UNDO].count;
    if (lane->used_us > parent->level_us) {
        parent->level_us += (lane->used_us - parent->level_us) / MAX(waiting, 1);
    }
    lane->competing = false;
}

void lane_review(struct lane *lane)
{
    for (; lane->parent; lane = lane->parent) {
        list_in_parent(lane);
        if (lane->competing && lane->attempt_count == 0 &&
            lane->ready[STEP_DO].count + lane->ready[STEP_UNDO].count == 0) {
            stop_competing(lane);
        }
    }
}

/* The time used by the lane whose turn it is, or by the next in line if that has used less. */
static uint64_t least_used_us(const struct lane *lane, enum step_kind kind)
{
    const struct heap *list = &lane->parent->ready[kind];
    uint64_t used_us = lane->used_us;
    for (size_t i = 1; i < MIN(list->count, 3); i++) {
        if (priority_part(list->items[i].key) == priority_part(list->items[0].key)) {
            used_us = MIN(used_us, list->items[i].value);
        }
    }
    return used_us;
}

void lane_attempt_started(struct lane *lane, enum step_kind kind)
{
    for (; lane; lane = lane->parent) {
        lane->attempt_count++;
        lane->connections++;
        if (lane->parent) {
            uint64_t used_us = least_used_us(lane, kind);
            lane->parent->level_us = MAX(lane->parent->level_us, used_us);
            list_in_parent(lane);
        }
    }
}

/* A lane that has fallen behind the level, as one with a limit does, loses that credit here. So
 * whoever began to compete while its job ran comes before its next. */
static void charge(struct lane *lane, int64_t held_us)
{
    if (lane->parent) {
        uint64_t level_us = ++lane->parent->level_us;
        lane->used_us = MAX(lane->used_us + (uint64_t)held_us, level_us);
        list_in_parent(lane);
    }
}

void lane_connection_freed(struct lane *lane, int64_t held_us)
{
    for (; lane; lane = lane->parent) {
        INVARIANT(lane->connections > 0);
        lane->connections--;
        charge(lane, held_us);
    }
}

void lane_attempt_ended(struct lane *lane, int64_t held_us)
{
    for (; lane; lane = lane->parent) {
        INVARIANT(lane->attempt_count > 0);
        lane->attempt_count--;
        charge(lane, held_us);
    }
}
