/* The core itself, private to daemon/core: what all of its groups share, and the actions that wait
 * for the caller. It owns its active groups and its queues. */
#pragma once

#include "core/core.h"
#include "core/heap.h"
#include "core/queue.h"

#define NEVER INT64_MAX

struct target {
    uint32_t connections;
    bool run_queued; /* an ACTION_RUN for it waits for the caller */
    struct lane *lane;
};

struct core {
    int64_t now_us; /* of the event in hand */
    int64_t home_offset_us;
    uint64_t random;
    uint64_t last_attempt;
    uint64_t last_turn;
    bool draining;
    struct active_group *groups;
    uint32_t recording;             /* groups with something to store */
    struct attempt_state *attempts; /* by id */
    struct heap timers;
    struct share *queues;    /* by name; each is the start of a struct queue */
    struct queue *reserving; /* those with a reserve */
    struct heap throttled;   /* the shares that a rate holds back, by when that ends */
    struct heap resting;     /* those of them that are kept only for that */
    struct lane *lanes;      /* by key */
    struct target *targets;
    uint32_t target_count;
    struct action *actions;
    size_t action_head, action_count, action_capacity;
};

/* A time of the core's as it is stored and shown. Zero stays zero. */
static inline int64_t home_time(const struct core *core, int64_t at_us)
{
    return at_us ? at_us + core->home_offset_us : 0;
}

void actions_add(struct active_group *active, enum action_type type, uint32_t group_target);
void actions_add_for_attempt(const struct attempt_state *attempt, enum action_type type);
void actions_run(struct core *core, uint32_t target);
void actions_publish(struct active_group *active, uint32_t group_target, struct group_event event,
                     const char *sqlstate);
/* The same event for each step. */
void actions_publish_steps(const struct attempt_state *attempt, struct group_event event);
/* An event about the fact's jobs, for the caller to complete. */
struct group_event actions_event_of(const struct fact *fact, enum event_type type);
