/* The limits that a node's groups share: a queue's concurrency and rate, and reserved connections.
 * Only a queue with rules has a struct of its own, so the names that clients choose cost nothing.
 */
#pragma once

#include "core/core.h"
#include "core/heap.h"
#include "core/pacer.h"

struct active_group;
struct attempt_state;

/* A queue's work on one target. */
struct queue_target {
    struct heap ready[2]; /* the group targets that want a connection, by enum step_kind */
    uint32_t connections;
};

struct queue {
    char *name; /* NULL for the one that stands for all queues without rules */
    struct queue_rules rules;
    struct pacer pacer;
    bool throttled; /* by its rate; a timer is to wake its targets */
    uint32_t attempt_count;
    struct queue_target *targets;
    struct queue *next;
};

void queue_add_target(struct core *core, uint32_t target);
struct queue *queue_find(struct core *core, const char *name);
struct queue *queue_add(struct core *core, const char *name);
void queue_set_rules(struct core *core, struct queue *queue, const struct queue_rules *rules);
/* The group must have been withdrawn from the schedule. */
void queue_move(struct active_group *active, struct queue *to);
void queue_remove(struct core *core, struct queue *queue);
void queue_free_all(struct core *core);

/* Whether the queue has work of that kind for the target, and its limits allow a start. */
bool queue_may_start(const struct core *core, const struct queue *queue, enum step_kind kind,
                     uint32_t target);
/* Asks for ACTION_RUN if any queue may start something there. */
void queue_wake_target(struct core *core, uint32_t target);
void queue_attempt_started(struct attempt_state *attempt);
void queue_connection_freed(struct attempt_state *attempt);
void queue_attempt_ended(struct attempt_state *attempt);
void queue_tick(struct core *core);
int64_t queue_wake_at_us(const struct core *core);
