/* The limits that groups share: a queue's concurrency and rate, and reserved connections. Only a
 * queue with rules has a struct of its own, so the names that clients choose cost nothing. */
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "core/active_group.h"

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
        queue->shares = memory_resize(queue->shares, core->target_count, sizeof *queue->shares);
        memset(queue->shares + known, 0, (core->target_count - known) * sizeof *queue->shares);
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
    if (asking->shares[target].connections < asking->rules.reserve) {
        return true;
    }
    uint64_t busy = 0;
    uint64_t kept_free = 0;
    bool unreserved_in_use = false;
    for (const struct queue *queue = &core->queues; queue; queue = queue->next) {
        uint32_t connections = queue->shares[target].connections;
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

bool queue_admits(const struct core *core, const struct queue *queue, enum step_kind kind,
                  uint32_t target)
{
    return queue->shares[target].group_targets[kind].count > 0 && !is_full(queue) &&
           (kind == STEP_UNDO || pacer_allows(&queue->pacer, core->now_us)) &&
           reserves_allow(core, queue, target);
}

static void wake_share(struct core *core, const struct queue *queue, uint32_t target)
{
    if (queue_admits(core, queue, STEP_DO, target) ||
        queue_admits(core, queue, STEP_UNDO, target)) {
        actions_run(core, target);
    }
}

static void wake_queue(struct core *core, const struct queue *queue)
{
    for (uint32_t target = 0; target < core->target_count; target++) {
        wake_share(core, queue, target);
    }
}

static void wake_target(struct core *core, uint32_t target)
{
    for (const struct queue *queue = &core->queues; queue; queue = queue->next) {
        wake_share(core, queue, target);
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
    return attempt->active->group_targets[attempt->shown.group_target].target;
}

void queue_attempt_started(struct attempt_state *attempt)
{
    struct queue *queue = attempt->active->queue;
    struct core *core = attempt->active->core;
    queue->attempt_count++;
    attempt->holds_connection = true;
    /* Filling the last reserve lifts the cap on everybody else. */
    if (++queue->shares[target_of(attempt)].connections == queue->rules.reserve) {
        wake_target(core, target_of(attempt));
    }
    if (attempt->shown.kind == STEP_DO) {
        pacer_spend(&queue->pacer, attempt->shown.step_count, core->now_us);
        queue->throttled = !pacer_allows(&queue->pacer, core->now_us);
    }
}

void queue_connection_freed(struct attempt_state *attempt)
{
    if (!attempt->holds_connection) {
        return;
    }
    attempt->holds_connection = false;
    attempt->active->queue->shares[target_of(attempt)].connections--;
    if (has_reserves(attempt->active->core)) {
        wake_target(attempt->active->core, target_of(attempt));
    }
}

void queue_attempt_ended(struct attempt_state *attempt)
{
    struct queue *queue = attempt->active->queue;
    queue_connection_freed(attempt);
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

static void move_active_group(struct active_group *active, struct queue *to)
{
    struct queue *from = active->queue;
    schedule_withdraw(active);
    for (const struct attempt_state *attempt = active->attempts; attempt; attempt = attempt->next) {
        from->attempt_count--;
        to->attempt_count++;
        from->shares[target_of(attempt)].connections -= attempt->holds_connection;
        to->shares[target_of(attempt)].connections += attempt->holds_connection;
    }
    active->queue = to;
    active_group_advance(active);
}

static void move_rounds(struct core *core, const char *name, struct queue *to)
{
    for (struct active_group *active = core->groups; active; active = active->next) {
        if (strcmp(active->spec->queue, name) == 0) {
            move_active_group(active, to);
        }
    }
}

static void free_shares(const struct core *core, struct queue *queue)
{
    for (uint32_t target = 0; target < core->target_count; target++) {
        heap_free(&queue->shares[target].group_targets[STEP_DO]);
        heap_free(&queue->shares[target].group_targets[STEP_UNDO]);
    }
    free(queue->shares);
}

static void remove_queue(struct core *core, struct queue *queue)
{
    struct queue *before = &core->queues;
    while (before->next != queue) {
        before = before->next;
    }
    before->next = queue->next;
    free_shares(core, queue);
    free(queue->name);
    free(queue);
}

static struct queue *add_queue(struct core *core, const char *name)
{
    struct queue *queue = memory_zeroed(1, sizeof *queue);
    queue->name = memory_string(name);
    queue->shares = memory_zeroed(core->target_count, sizeof *queue->shares);
    queue->next = core->queues.next;
    core->queues.next = queue;
    return queue;
}

static void set_rules(struct core *core, const char *name, const struct queue_rules *rules)
{
    struct queue *queue = queue_find(core, name);
    bool affects_rounds = !queue->name || queue->rules.paused != rules->paused;
    if (!queue->name) {
        queue = add_queue(core, name);
    }
    queue->rules = *rules;
    pacer_set_rate(&queue->pacer, rules->rate, core->now_us);
    queue->throttled = !pacer_allows(&queue->pacer, core->now_us);
    if (affects_rounds) {
        move_rounds(core, name, queue);
    }
}

void core_set_queue(struct core *core, const char *name, const struct queue_rules *rules,
                    int64_t now_us)
{
    struct queue *queue = queue_find(core, name);
    core->now_us = now_us;
    if (rules) {
        set_rules(core, name, rules);
    } else if (queue->name) {
        move_rounds(core, name, &core->queues);
        remove_queue(core, queue);
    }
    for (uint32_t target = 0; target < core->target_count; target++) {
        wake_target(core, target);
    }
}

void core_set_target(struct core *core, uint32_t target, uint32_t connections)
{
    queue_add_target(core, target);
    core->targets[target].connections = connections;
    wake_target(core, target);
}

void queue_free_all(struct core *core)
{
    while (core->queues.next) {
        remove_queue(core, core->queues.next);
    }
    free_shares(core, &core->queues);
}
