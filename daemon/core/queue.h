/* The limits that a node's groups share: the concurrency and rate of a queue and of each tenant
 * within it. A queue or a tenant has a struct only while it has groups, rules or a rate to
 * remember, so the names that clients choose cost nothing afterwards. */
#pragma once

#include "core/core.h"
#include "core/lane.h"
#include "core/pacer.h"

struct active_group;
struct attempt_state;

/* A tenant, or what a queue has in common with one. */
struct share {
    char *name;           /* empty for the tenant of the groups that name none */
    struct share *parent; /* a tenant's queue's; NULL in a queue */
    uint32_t users;       /* a tenant's groups, or a queue's tenants */
    uint32_t concurrency; /* 0: no limit */
    uint32_t attempt_count;
    uint32_t running_on_peers; /* of a tenant; a queue's rules have it taken off already */
    struct pacer pacer;
    bool allows[2];       /* a start, by enum step_kind */
    size_t timer_place;   /* in the core's `throttled` */
    size_t resting_place; /* in the core's `resting` */
    struct lane *lanes;
    UT_hash_handle hh;
};

struct queue {
    struct share share;
    bool has_rules;
    struct queue_rules rules;
    struct share *tenants; /* by name */
    struct pacer newcomer; /* that a tenant begins with */
    struct queue *next_reserving;
};

/* Gives the group its queue and its tenant, and each of its targets a lane. */
void queue_join(struct active_group *active);
/* The group must have been withdrawn: see core/ready.h. */
void queue_leave(struct active_group *active);
struct queue *queue_find(const struct core *core, const char *name);
/* NULL takes the rules away. */
void queue_set_rules(struct core *core, const char *name, const struct queue_rules *rules);
/* Every group must have left. */
void queue_free_all(struct core *core);

static inline bool share_is_full(const struct share *share)
{
    return share->concurrency > 0 &&
           (uint64_t)share->attempt_count + share->running_on_peers >= share->concurrency;
}

void queue_attempt_started(struct attempt_state *attempt);
void queue_connection_freed(struct attempt_state *attempt);
void queue_attempt_ended(struct attempt_state *attempt);
void queue_tick(struct core *core);
