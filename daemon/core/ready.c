#include "core/ready.h"

#include "core/recover.h"
#include "core/turn.h"
#include "core/verdict.h"

static struct heap *list_of(const struct group_target *group_target)
{
    return &group_target->lane->ready[group_target->ready_for];
}

static void withdraw(struct group_target *group_target)
{
    heap_withdraw(list_of(group_target), group_target->ready_place);
}

void ready_withdraw(struct active_group *active)
{
    for (uint32_t i = 0; i < active->spec->target_count; i++) {
        withdraw(&active->group_targets[i]);
        lane_review(active->group_targets[i].lane);
    }
}

static void list(struct group_target *group_target, enum step_kind kind)
{
    struct active_group *active = group_target->active;
    if (group_target->ready_for != kind) {
        withdraw(group_target);
        group_target->ready_for = kind;
    }
    bool news = group_target->has_new_work || !group_target->ready_place;
    int64_t rank = lane_rank(active->spec->priority, active->attempt_count);
    heap_put(list_of(group_target),
             (struct heap_item){rank, active->turn, &group_target->ready_place});
    lane_review(group_target->lane);
    group_target->has_new_work = false;
    if (news) {
        turn_wake_target(active->core, group_target->target);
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
    return !wal_pace_holds(group_target) && !group_target->hold.held &&
           active_group_free_slots(active) > (in_order_keeps_slot(group_target) ? 0 : kept_slots) &&
           pacer_allows(&active->pacer, active->core->now_us);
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

void ready_review(struct active_group *active)
{
    bool may_start = !active->core->draining && !is_paused(active) && !active->controls.behind &&
                     !active->controls.outdated && !pending_writes_is_full(&active->writes);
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
            lane_review(group_target->lane);
        }
    }
}
