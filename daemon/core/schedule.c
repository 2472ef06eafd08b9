#include "core/schedule.h"

#include <sys/param.h>

#include "core/recover.h"
#include "core/verdict.h"

static struct heap *list_of(const struct group_target *group_target)
{
    return &group_target->active->queue->targets[group_target->target]
                .ready[group_target->ready_for];
}

static void withdraw(struct group_target *group_target)
{
    if (group_target->ready_place) {
        heap_remove(list_of(group_target), group_target->ready_place - 1);
    }
}

void schedule_withdraw(struct active_group *active)
{
    for (uint32_t i = 0; i < active->spec->target_count; i++) {
        withdraw(&active->group_targets[i]);
    }
}

/* Higher priority first, then the group with the fewest attempts, then the one that has waited
 * longest for its turn. */
static void list(struct group_target *group_target, enum step_kind kind)
{
    struct active_group *active = group_target->active;
    if (group_target->ready_for != kind) {
        withdraw(group_target);
        group_target->ready_for = kind;
    }
    bool news = group_target->has_new_work || !group_target->ready_place;
    int64_t rank =
        (-1 - (int64_t)active->spec->priority) * (INT64_C(1) << 32) + active->attempt_count;
    heap_put(list_of(group_target),
             (struct heap_item){rank, active->turn, &group_target->ready_place});
    group_target->has_new_work = false;
    if (news && queue_may_start(active->core, active->queue, kind, group_target->target)) {
        actions_run(active->core, group_target->target);
    }
}

static bool wants_jobs_started(struct active_group *active)
{
    /* A job would otherwise wait at the gate, with its locks, for an earlier owner's COMMIT. */
    bool may_have_winner = active->unfenced > 0 &&
                           (active->spec->mode == MODE_RACE || spec_wants_one_winner(active->spec));
    /* What an earlier owner can still commit would be undone as if it had come first. */
    bool may_be_overtaken = active->undo.possible && recover_awaits_fence(active);
    return active->gate == GATE_OPEN && !verdict_abort_is_due(active) && !may_have_winner &&
           !may_be_overtaken;
}

static uint32_t free_slots(const struct active_group *active)
{
    uint32_t limit = active->controls.concurrency ? active->controls.concurrency : UINT32_MAX;
    return limit > active->attempt_count ? limit - active->attempt_count : 0;
}

static uint32_t count_kept_slots(struct active_group *active)
{
    uint32_t kept = 0;
    for (uint32_t i = 0; active->controls.concurrency && i < active->spec->target_count; i++) {
        kept += in_order_keeps_slot(&active->group_targets[i]);
    }
    return kept;
}

static bool can_start_job(struct group_target *group_target, uint32_t kept_slots)
{
    struct active_group *active = group_target->active;
    if (group_target->unfenced || plan_next_job(group_target) == NO_JOB) {
        return false;
    }
    group_target->hold.held = hold_review(group_target);
    active_group_wake_at(active, active->pacer.next_at_us);
    return !group_target->hold.held &&
           free_slots(active) > (in_order_keeps_slot(group_target) ? 0 : kept_slots) &&
           pacer_allows(&active->pacer, active->core->now_us) && !way_holds_back(group_target);
}

static bool can_start_undo(const struct group_target *group_target)
{
    const struct active_group *active = group_target->active;
    return active->undo.job != NO_JOB &&
           active->undo.group_target == group_target_number(group_target) && !active->attempts &&
           active->undo.resume_at_us <= active->core->now_us;
}

/* An aborted group has to settle, so its undos run even while it is paused. */
static bool is_paused(const struct active_group *active)
{
    return (active->controls.paused || active->queue->rules.paused) && active->gate != GATE_ABORTED;
}

void schedule_review(struct active_group *active)
{
    bool may_start = !active->core->draining && !is_paused(active) && !active->controls.behind &&
                     !pending_writes_is_full(&active->writes);
    bool jobs = may_start && wants_jobs_started(active);
    uint32_t kept_slots = count_kept_slots(active);
    for (uint32_t i = 0; i < active->spec->target_count; i++) {
        struct group_target *group_target = &active->group_targets[i];
        group_target->hold.held = false;
        if (jobs && can_start_job(group_target, kept_slots)) {
            list(group_target, STEP_DO);
        } else if (may_start && can_start_undo(group_target)) {
            list(group_target, STEP_UNDO);
        } else {
            withdraw(group_target);
        }
    }
}

struct group_target *schedule_choose(const struct core *core, uint32_t target)
{
    const struct heap_item *best = NULL;
    for (const struct queue *queue = &core->queues; queue; queue = queue->next) {
        for (enum step_kind kind = STEP_DO; kind <= STEP_UNDO; kind++) {
            const struct heap_item *top = heap_top(&queue->targets[target].ready[kind]);
            if (top && (!best || heap_compare(top, best) < 0) &&
                queue_may_start(core, queue, kind, target)) {
                best = top;
            }
        }
    }
    return best ? HEAP_OWNER(best, struct group_target, ready_place) : NULL;
}

static uint32_t demand_of_list(const struct heap *group_targets, uint32_t most, int64_t now_us)
{
    uint32_t demand = 0;
    for (size_t i = 0; i < group_targets->count && demand < most; i++) {
        const struct group_target *group_target =
            HEAP_OWNER(&group_targets->items[i], struct group_target, ready_place);
        uint32_t slots = free_slots(group_target->active);
        slots = MIN(most - demand, slots);
        demand += group_target->ready_for == STEP_UNDO
                      ? 1
                      : plan_demand(group_target,
                                    pacer_allowance(&group_target->active->pacer, slots, now_us));
    }
    return demand;
}

uint32_t schedule_demand(const struct core *core, uint32_t target, uint32_t most)
{
    uint32_t demand = 0;
    int64_t now_us = core->now_us;
    for (const struct queue *queue = &core->queues; queue; queue = queue->next) {
        for (enum step_kind kind = STEP_DO; kind <= STEP_UNDO; kind++) {
            if (!queue_may_start(core, queue, kind, target)) {
                continue;
            }
            uint32_t room = most - demand;
            if (queue->rules.concurrency > 0) {
                room = MIN(room, queue->rules.concurrency - queue->attempt_count);
            }
            if (kind == STEP_DO) {
                room = pacer_allowance(&queue->pacer, room, now_us);
            }
            demand += demand_of_list(&queue->targets[target].ready[kind], room, now_us);
        }
    }
    return demand;
}
