#include "core/undo.h"

#include "base/invariant.h"
#include "core/undo_order.h"
#include "core/verdict.h"

bool undo_is_owed(const struct active_group *active)
{
    return active->undo.left > 0 && state_wants_undo(&active->state, active->spec);
}

static void set_stage(struct undo_run *undo, enum undo_stage stage)
{
    INVARIANT(stage == undo->stage + 1);
    undo->stage = stage;
}

/* A verdict that is not durable could still come out otherwise after a crash, and a job that has
 * not durably ended could still commit after the undos that should follow it. */
static bool may_begin(const struct active_group *active)
{
    const struct group *group = active->group;
    return group->state.verdict == VERDICT_REJECTED && active->unfenced == 0 &&
           group->counts.waiting + group->counts.running == 0;
}

static void cancel_undos_of(struct active_group *active, const struct entry *entry,
                            struct stretch stretch)
{
    for (uint32_t job = stretch.first, next; job < stretch.end; job = next) {
        next = jobs_alike_end(active->group, job, stretch.end);
        if (job_can_be_undone(active->group->jobs[job], entry)) {
            struct pending_outcome outcome =
                pending_outcome_of(active, job, STEP_UNDO, JOB_CANCELLED);
            outcome.fact.last = next - 1;
            outcome.failure = FAILURE_CANCELLED;
            tally_ending(active, outcome);
        }
    }
}

static void cancel_the_rest(struct active_group *active)
{
    for (uint32_t e = 0; e < active->spec->entry_count; e++) {
        const struct entry *entry = &active->spec->entries[e];
        for (struct stretch at = {0}; entry->undo && spec_next_stretch(active->spec, entry, &at);) {
            cancel_undos_of(active, entry, at);
        }
    }
}

static void choose_next(struct active_group *active)
{
    struct undo_run *undo = &active->undo;
    while (undo->job == NO_JOB && undo->order_next < undo->order_count) {
        uint32_t job = undo->order[undo->order_next++];
        if (job_can_be_undone(active->group->jobs[job], spec_entry_of(active->spec, job))) {
            undo->job = job;
            undo->group_target = spec_target_of(active->spec, job);
        }
    }
}

void undo_review(struct active_group *active)
{
    if (!undo_is_owed(active) || !may_begin(active)) {
        return;
    }
    if (active->undo.failed) {
        cancel_the_rest(active);
    } else if (active->undo.stage == UNDO_NOT_BEGUN) {
        set_stage(&active->undo, UNDO_ORDERING);
        actions_add(active, ACTION_ORDER_UNDO, 0);
    } else if (active->undo.stage == UNDO_UNDER_WAY) {
        choose_next(active);
        active_group_wake_at(active, active->undo.resume_at_us);
    }
}

void undo_begin(struct active_group *active, const uint32_t *commits, size_t count)
{
    set_stage(&active->undo, UNDO_UNDER_WAY);
    active->undo.order = undo_order(active->group, commits, count, &active->undo.order_count);
}
