/* Taking turns on a target. The target has a lane, each queue with work there has one within it,
 * and each tenant one within its queue's. A lane lists those within it that want a connection, so
 * the next job is found by following the first of each list down to a group.
 *
 * Every list has the highest priority first, then whoever holds the fewest connections. After that
 * lanes go by the connection time that they have used, and groups by their last turn. */
#pragma once

#include <stdbool.h>

#include "base/hash.h"
#include "core/heap.h"
#include "model/step.h"

struct core;
struct share;

struct lane_key {
    struct share *share; /* the queue's or the tenant's; NULL for the target's own lane */
    uint64_t target;
};

struct lane {
    struct lane_key key;
    struct lane *parent;
    uint32_t users;       /* the lanes or group targets within it */
    struct heap ready[2]; /* those that want a connection, by enum step_kind */
    size_t places[2];     /* in the parent's `ready`; 0 also while its share is at a limit */
    uint32_t attempt_count;
    uint32_t connections;
    bool competing;           /* it has work ready or running */
    uint64_t used_us;         /* by the parent's `level_us` */
    uint64_t level_us;        /* where a lane within it starts when it begins to compete */
    struct lane *prev, *next; /* of the same share */
    UT_hash_handle hh;
};

/* The key of an item in `ready`. */
static inline int64_t lane_rank(int32_t priority, uint32_t connections)
{
    return (-1 - (int64_t)priority) * (INT64_C(1) << 32) + connections;
}

/* Finds or makes the lane and those around it. Each call needs a lane_leave. */
struct lane *lane_join(struct core *core, struct share *share, uint32_t target);
void lane_leave(struct core *core, struct lane *lane);
/* NULL if the share has no group on the target. */
struct lane *lane_find(const struct core *core, struct share *share, uint32_t target);

/* Call it once a group has been listed in the lane, or has been found to have nothing to start. */
void lane_review(struct lane *lane);
/* Call it when what the lane's share allows has changed. */
void lane_relist(struct lane *lane);
/* The lane at that position in `ready`. */
struct lane *lane_within(const struct lane *lane, enum step_kind kind, size_t position);

/* These three are for a tenant's lane. A connection counts as free once COMMIT is to be sent, since
 * the next attempt may follow that on it. `held_us` is the time that has not been charged yet. */
void lane_attempt_started(struct lane *lane, enum step_kind kind);
void lane_connection_freed(struct lane *lane, int64_t held_us);
void lane_attempt_ended(struct lane *lane, int64_t held_us);
