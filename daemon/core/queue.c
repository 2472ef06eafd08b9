#include "core/queue.h"

#include <stdlib.h>
#include <string.h>
#include <utlist.h>

#include "base/invariant.h"
#include "base/memory.h"
#include "core/attempt.h"
#include "core/turn.h"

enum {
    /* Tenants without groups whose rates are remembered. */
    RESTING_MAX = 100000
};

static struct queue *as_queue(struct share *share)
{
    return (struct queue *)share;
}

static struct share *find(struct share *table, const char *name)
{
    struct share *share;
    HASH_FIND_STR(table, name, share);
    return share;
}

static void add(struct share **table, struct share *share, const char *name)
{
    share->name = memory_string(name);
    HASH_ADD_KEYPTR(hh, *table, share->name, strlen(name), share);
}

struct queue *queue_find(const struct core *core, const char *name)
{
    return as_queue(find(core->queues, name));
}

/* What these two make lasts until its first review, unless it is put to use before. */
static struct queue *find_or_add_queue(struct core *core, const char *name)
{
    struct queue *queue = queue_find(core, name);
    if (!queue) {
        queue = memory_zeroed(1, sizeof *queue);
        add(&core->queues, &queue->share, name);
    }
    return queue;
}

static struct share *find_or_add_tenant(struct queue *queue, const char *name)
{
    struct share *tenant = find(queue->tenants, name);
    if (!tenant) {
        tenant = memory_zeroed(1, sizeof *tenant);
        tenant->parent = &queue->share;
        tenant->concurrency = queue->rules.tenant_concurrency;
        tenant->pacer = queue->newcomer;
        add(&queue->tenants, tenant, name);
        queue->share.users++;
    }
    return tenant;
}

static void place_if(bool wanted, struct heap *heap, struct heap_item item)
{
    if (wanted) {
        heap_put(heap, item);
    } else {
        heap_withdraw(heap, *item.place);
    }
}

static void review_limits(struct core *core, struct share *share)
{
    bool throttled = !pacer_allows(&share->pacer, core->now_us);
    bool undos = !share_is_full(share);
    bool jobs = undos && !throttled;
    place_if(throttled, &core->throttled,
             (struct heap_item){share->pacer.next_at_us, 0, &share->timer_place});
    if (jobs == share->allows[STEP_DO] && undos == share->allows[STEP_UNDO]) {
        return;
    }
    bool opens = jobs > share->allows[STEP_DO] || undos > share->allows[STEP_UNDO];
    share->allows[STEP_DO] = jobs;
    share->allows[STEP_UNDO] = undos;
    for (struct lane *lane = share->lanes; lane; lane = lane->next) {
        lane_relist(lane);
        if (opens) {
            turn_wake_target(core, (uint32_t)lane->key.target);
        }
    }
}

/* Draws the consequences of a change. Frees the share if that leaves it with nothing to remember,
 * and then also a queue that only it kept. */
static void review(struct core *core, struct share *share)
{
    while (share) {
        struct share *parent = share->parent;
        review_limits(core, share);
        bool unused = share->users == 0 && share->running_on_peers == 0 &&
                      (parent || !as_queue(share)->has_rules);
        place_if(unused && share->timer_place, &core->resting,
                 (struct heap_item){share->pacer.next_at_us, 0, &share->resting_place});
        if (!unused || share->timer_place) {
            return;
        }
        struct share **table = parent ? &as_queue(parent)->tenants : &core->queues;
        HASH_DELETE(hh, *table, share);
        free(share->name);
        free(share);
        if (parent) {
            parent->users--;
        }
        share = parent;
    }
}

/* The tenant must not gain by it, so all that are new to its queue wait as long as it would. */
static void forget_earliest(struct core *core)
{
    struct share *tenant = HEAP_OWNER(heap_top(&core->resting), struct share, resting_place);
    struct pacer *newcomer = &as_queue(tenant->parent)->newcomer;
    if (tenant->pacer.next_at_us > newcomer->next_at_us) {
        *newcomer = tenant->pacer;
    }
    tenant->pacer = (struct pacer){0};
    review(core, tenant);
}

void queue_join(struct active_group *active)
{
    struct core *core = active->core;
    const struct spec *spec = active->spec;
    active->queue = find_or_add_queue(core, spec->queue);
    active->tenant = find_or_add_tenant(active->queue, spec->tenant ? spec->tenant : "");
    active->tenant->users++;
    review(core, active->tenant);
    review(core, &active->queue->share);
    for (uint32_t i = 0; i < spec->target_count; i++) {
        struct group_target *group_target = &active->group_targets[i];
        turn_add_target(core, group_target->target);
        group_target->lane = lane_join(core, active->tenant, group_target->target);
    }
}

void queue_leave(struct active_group *active)
{
    struct core *core = active->core;
    for (uint32_t i = 0; i < active->spec->target_count; i++) {
        lane_leave(core, active->group_targets[i].lane);
    }
    active->tenant->users--;
    review(core, active->tenant);
    if (core->resting.count > RESTING_MAX) {
        forget_earliest(core);
    }
}

static void set_tenant_rules(struct core *core, struct queue *queue)
{
    const struct queue_rules *rules = &queue->rules;
    struct share *tenant;
    struct share *next;
    pacer_set_rate(&queue->newcomer, rules->tenant_rate, core->now_us);
    HASH_ITER (hh, queue->tenants, tenant, next) {
        tenant->concurrency = rules->tenant_concurrency;
        tenant->running_on_peers = 0;
        pacer_set_rate(&tenant->pacer, rules->tenant_rate, core->now_us);
    }
    for (size_t i = 0; i < rules->on_peers_count; i++) {
        find_or_add_tenant(queue, rules->on_peers[i].tenant)->running_on_peers =
            rules->on_peers[i].running;
    }
    HASH_ITER (hh, queue->tenants, tenant, next) {
        review(core, tenant);
    }
}

void queue_set_rules(struct core *core, const char *name, const struct queue_rules *rules)
{
    struct queue *queue = find_or_add_queue(core, name);
    struct queue_rules old = queue->rules;
    queue->rules = rules ? *rules : (struct queue_rules){0};
    if (old.reserve > 0) {
        LL_DELETE2(core->reserving, queue, next_reserving);
    }
    if (queue->rules.reserve > 0) {
        LL_PREPEND2(core->reserving, queue, next_reserving);
    }
    queue->share.concurrency = queue->rules.concurrency;
    pacer_set_rate(&queue->share.pacer, queue->rules.rate, core->now_us);
    /* Until its tenants are reviewed, so that it does not go with the last of them. */
    queue->has_rules = true;
    if (old.tenant_concurrency != queue->rules.tenant_concurrency ||
        old.tenant_rate != queue->rules.tenant_rate ||
        old.on_peers_count + queue->rules.on_peers_count > 0) {
        set_tenant_rules(core, queue);
    }
    queue->rules.on_peers = NULL;
    queue->has_rules = rules != NULL;
    review(core, &queue->share);
}

bool core_queue_is_idle(const struct core *core, const char *name)
{
    const struct queue *queue = queue_find(core, name);
    return !queue || (queue->share.users == 0 && !queue->share.timer_place);
}

void queue_free_all(struct core *core)
{
    while (core->queues) {
        CLEANUP(memory_release) char *name = memory_string(core->queues->name);
        queue_set_rules(core, name, NULL);
        INVARIANT(!queue_find(core, name));
    }
    for (uint32_t target = 0; target < core->target_count; target++) {
        lane_leave(core, core->targets[target].lane);
    }
    heap_free(&core->throttled);
    heap_free(&core->resting);
}

void queue_attempt_started(struct attempt_state *attempt)
{
    struct active_group *active = attempt->active;
    struct group_target *group_target = attempt_group_target(attempt);
    attempt->holds_connection = true;
    lane_attempt_started(group_target->lane, attempt->info.kind);
    for (struct share *share = active->tenant; share; share = share->parent) {
        share->attempt_count++;
        if (attempt->info.kind == STEP_DO && !attempt->info.cut) {
            pacer_spend(&share->pacer, attempt->info.step_count, active->core->now_us);
        }
        review_limits(active->core, share);
    }
    /* Filling the last reserve lifts the cap on everybody else. */
    if (group_target->lane->parent->connections == active->queue->rules.reserve) {
        turn_wake_target(active->core, group_target->target);
    }
}

void queue_connection_freed(struct attempt_state *attempt)
{
    if (!attempt->holds_connection) {
        return;
    }
    struct core *core = attempt->active->core;
    struct group_target *group_target = attempt_group_target(attempt);
    attempt->holds_connection = false;
    attempt->charged_until_us = core->now_us;
    lane_connection_freed(group_target->lane, core->now_us - attempt->started_at_us);
    if (core->reserving) {
        turn_wake_target(core, group_target->target);
    }
}

void queue_attempt_ended(struct attempt_state *attempt)
{
    queue_connection_freed(attempt);
    int64_t commit_us = attempt->active->core->now_us - attempt->charged_until_us;
    lane_attempt_ended(attempt_group_target(attempt)->lane, attempt->in_doubt ? 0 : commit_us);
    for (struct share *share = attempt->active->tenant; share; share = share->parent) {
        INVARIANT(share->attempt_count > 0);
        share->attempt_count--;
        review_limits(attempt->active->core, share);
    }
}

void queue_tick(struct core *core)
{
    const struct heap_item *timer;
    while ((timer = heap_top(&core->throttled)) && timer->key <= core->now_us) {
        review(core, HEAP_OWNER(timer, struct share, timer_place));
    }
}
