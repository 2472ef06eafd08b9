/* The limits that groups share: a queue's concurrency and rate, and reserved connections. Only a
 * queue with rules has a struct of its own, so the names that clients choose cost nothing. */
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "core/round.h"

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
    return queue->rules.concurrency > 0 && queue->flight_count >= queue->rules.concurrency;
}

bool queue_admits(const struct core *core, const struct queue *queue, enum step_kind kind,
                  uint32_t target)
{
    return queue->shares[target].lanes[kind].count > 0 && !is_full(queue) &&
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

static uint32_t target_of(const struct flight *flight)
{
    return flight->round->lanes[flight->attempt.lane].target;
}

void queue_flight_started(struct flight *flight)
{
    struct queue *queue = flight->round->queue;
    struct core *core = flight->round->core;
    queue->flight_count++;
    flight->holds_connection = true;
    /* Filling the last reserve lifts the cap on everybody else. */
    if (++queue->shares[target_of(flight)].connections == queue->rules.reserve) {
        wake_target(core, target_of(flight));
    }
    if (flight->attempt.kind == STEP_DO) {
        pacer_spend(&queue->pacer, flight->attempt.step_count, core->now_us);
        queue->throttled = !pacer_allows(&queue->pacer, core->now_us);
    }
}

void queue_connection_freed(struct flight *flight)
{
    if (!flight->holds_connection) {
        return;
    }
    flight->holds_connection = false;
    flight->round->queue->shares[target_of(flight)].connections--;
    if (has_reserves(flight->round->core)) {
        wake_target(flight->round->core, target_of(flight));
    }
}

void queue_flight_ended(struct flight *flight)
{
    struct queue *queue = flight->round->queue;
    queue_connection_freed(flight);
    queue->flight_count--;
    if (queue->rules.concurrency > 0) {
        wake_queue(flight->round->core, queue);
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

static void move_round(struct round *round, struct queue *to)
{
    struct queue *from = round->queue;
    schedule_withdraw(round);
    for (const struct flight *flight = round->flights; flight; flight = flight->next) {
        from->flight_count--;
        to->flight_count++;
        from->shares[target_of(flight)].connections -= flight->holds_connection;
        to->shares[target_of(flight)].connections += flight->holds_connection;
    }
    round->queue = to;
    round_advance(round);
}

static void move_rounds(struct core *core, const char *name, struct queue *to)
{
    for (struct round *round = core->rounds; round; round = round->next) {
        if (strcmp(round->spec->queue, name) == 0) {
            move_round(round, to);
        }
    }
}

static void free_shares(const struct core *core, struct queue *queue)
{
    for (uint32_t target = 0; target < core->target_count; target++) {
        heap_free(&queue->shares[target].lanes[STEP_DO]);
        heap_free(&queue->shares[target].lanes[STEP_UNDO]);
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
