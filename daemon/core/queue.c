#include "core/queue.h"

#include <stdlib.h>
#include <string.h>

#include "base/invariant.h"
#include "base/memory.h"
#include "core/attempt.h"

void queue_add_target(struct core *core, uint32_t target)
{
    uint32_t known = core->target_count;
    if (target < known) {
        return;
    }
    core->target_count = target + 1;
    core->targets = memory_resize(core->targets, core->target_count, sizeof *core->targets);
    memset(core->targets + known, 0, (core->target_count - known) * sizeof *core->targets);
    for (struct queue *queue = &core->queues; queue; queue = queue->next) {
        queue->targets = memory_resize(queue->targets, core->target_count, sizeof *queue->targets);
        memset(queue->targets + known, 0, (core->target_count - known) * sizeof *queue->targets);
    }
}

struct queue *queue_find(struct core *core, const char *name)
{
    for (struct queue *queue = core->queues.next; queue; queue = queue->next) {
        if (strcmp(queue->name, name) == 0) {
            return queue;
        }
    }
    return &core->queues;
}

static bool reserves_allow(const struct core *core, const struct queue *asking, uint32_t target)
{
    if (asking->targets[target].connections < asking->rules.reserve) {
        return true;
    }
    uint64_t busy = 0;
    uint64_t kept_free = 0;
    bool unreserved_in_use = false;
    for (const struct queue *queue = &core->queues; queue; queue = queue->next) {
        uint32_t connections = queue->targets[target].connections;
        busy += connections;
        kept_free += connections < queue->rules.reserve ? queue->rules.reserve - connections : 0;
        unreserved_in_use |= connections > queue->rules.reserve;
    }
    /* However much is reserved, the others have one connection between them. */
    return kept_free == 0 || !unreserved_in_use ||
           busy + kept_free < core->targets[target].connections;
}

static bool is_full(const struct queue *queue)
{
    return queue->rules.concurrency > 0 && queue->attempt_count >= queue->rules.concurrency;
}

bool queue_may_start(const struct core *core, const struct queue *queue, enum step_kind kind,
                     uint32_t target)
{
    return queue->targets[target].ready[kind].count > 0 && !is_full(queue) &&
           (kind == STEP_UNDO || pacer_allows(&queue->pacer, core->now_us)) &&
           reserves_allow(core, queue, target);
}

static void wake_for_queue(struct core *core, const struct queue *queue, uint32_t target)
{
    if (queue_may_start(core, queue, STEP_DO, target) ||
        queue_may_start(core, queue, STEP_UNDO, target)) {
        actions_run(core, target);
    }
}

static void wake_queue(struct core *core, const struct queue *queue)
{
    for (uint32_t target = 0; target < core->target_count; target++) {
        wake_for_queue(core, queue, target);
    }
}

void queue_wake_target(struct core *core, uint32_t target)
{
    for (const struct queue *queue = &core->queues; queue; queue = queue->next) {
        wake_for_queue(core, queue, target);
    }
}

static bool has_reserves(const struct core *core)
{
    const struct queue *queue = core->queues.next;
    while (queue && queue->rules.reserve == 0) {
        queue = queue->next;
    }
    return queue != NULL;
}

static uint32_t target_of(const struct attempt_state *attempt)
{
    return attempt_group_target(attempt)->target;
}

void queue_attempt_started(struct attempt_state *attempt)
{
    struct queue *queue = attempt->active->queue;
    struct core *core = attempt->active->core;
    queue->attempt_count++;
    attempt->holds_connection = true;
    /* Filling the last reserve lifts the cap on everybody else. */
    if (++queue->targets[target_of(attempt)].connections == queue->rules.reserve) {
        queue_wake_target(core, target_of(attempt));
    }
    if (attempt->info.kind == STEP_DO) {
        pacer_spend(&queue->pacer, attempt->info.step_count, core->now_us);
        queue->throttled = !pacer_allows(&queue->pacer, core->now_us);
    }
}

void queue_connection_freed(struct attempt_state *attempt)
{
    if (!attempt->holds_connection) {
        return;
    }
    struct queue_target *queue_target = &attempt->active->queue->targets[target_of(attempt)];
    INVARIANT(queue_target->connections > 0);
    queue_target->connections--;
    attempt->holds_connection = false;
    if (has_reserves(attempt->active->core)) {
        queue_wake_target(attempt->active->core, target_of(attempt));
    }
}

void queue_attempt_ended(struct attempt_state *attempt)
{
    struct queue *queue = attempt->active->queue;
    queue_connection_freed(attempt);
    INVARIANT(queue->attempt_count > 0);
    queue->attempt_count--;
    if (queue->rules.concurrency > 0) {
        wake_queue(attempt->active->core, queue);
    }
}

void queue_tick(struct core *core)
{
    for (struct queue *queue = core->queues.next; queue; queue = queue->next) {
        if (queue->throttled && pacer_allows(&queue->pacer, core->now_us)) {
            queue->throttled = false;
            wake_queue(core, queue);
        }
    }
}

int64_t queue_wake_at_us(const struct core *core)
{
    int64_t at_us = NEVER;
    for (const struct queue *queue = core->queues.next; queue; queue = queue->next) {
        if (queue->throttled && queue->pacer.next_at_us < at_us) {
            at_us = queue->pacer.next_at_us;
        }
    }
    return at_us;
}

void queue_move(struct active_group *active, struct queue *to)
{
    struct queue *from = active->queue;
    for (const struct attempt_state *attempt = active->attempts; attempt; attempt = attempt->next) {
        from->attempt_count--;
        to->attempt_count++;
        from->targets[target_of(attempt)].connections -= attempt->holds_connection;
        to->targets[target_of(attempt)].connections += attempt->holds_connection;
    }
    active->queue = to;
}

static void free_targets(const struct core *core, struct queue *queue)
{
    for (uint32_t target = 0; target < core->target_count; target++) {
        heap_free(&queue->targets[target].ready[STEP_DO]);
        heap_free(&queue->targets[target].ready[STEP_UNDO]);
    }
    free(queue->targets);
}

void queue_remove(struct core *core, struct queue *queue)
{
    INVARIANT(queue->attempt_count == 0);
    struct queue *before = &core->queues;
    while (before->next != queue) {
        before = before->next;
    }
    before->next = queue->next;
    free_targets(core, queue);
    free(queue->name);
    free(queue);
}

struct queue *queue_add(struct core *core, const char *name)
{
    struct queue *queue = memory_zeroed(1, sizeof *queue);
    queue->name = memory_string(name);
    queue->targets = memory_zeroed(core->target_count, sizeof *queue->targets);
    queue->next = core->queues.next;
    core->queues.next = queue;
    return queue;
}

void queue_set_rules(struct core *core, struct queue *queue, const struct queue_rules *rules)
{
    queue->rules = *rules;
    pacer_set_rate(&queue->pacer, rules->rate, core->now_us);
    queue->throttled = !pacer_allows(&queue->pacer, core->now_us);
}

void queue_free_all(struct core *core)
{
    while (core->queues.next) {
        queue_remove(core, core->queues.next);
    }
    free_targets(core, &core->queues);
}
