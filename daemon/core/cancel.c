/* Cancelling the jobs that wait and will never start. */
#include <sys/param.h>

#include "core/verdict.h"

static void cancel_stretch(struct group_target *group_target, uint32_t first, uint32_t end,
                           enum failure_code failure)
{
    struct active_group *active = group_target->active;
    for (uint32_t job = first, next; job < end; job = next) {
        struct job known = active->group->jobs[job];
        next = jobs_alike_end(active->group, job, end);
        if (known.state == JOB_WAITING && known.use != USE_TAKEN) {
            struct pending_outcome outcome =
                pending_outcome_of(active, job, STEP_DO, JOB_CANCELLED);
            outcome.fact.last = next - 1;
            outcome.failure = failure;
            tally_ending(active, outcome);
        }
    }
}

/* A job in an unfenced group target may yet turn out to have committed, so it is left for the
 * fence. */
static void cancel_entry(struct active_group *active, uint32_t e, const struct group_target *only,
                         enum failure_code failure)
{
    const struct entry *entry = &active->spec->entries[e];
    for (struct stretch at = {0}; spec_next_stretch(active->spec, entry, &at);) {
        struct group_target *group_target = &active->group_targets[at.target];
        if (!group_target->unfenced && (!only || group_target == only)) {
            cancel_stretch(group_target, at.first, at.end, failure);
        }
    }
}

static void cancel_after_failed_entries(struct active_group *active)
{
    struct plan *plan = &active->plan;
    while (plan->failed_count > 0) {
        uint32_t e = plan->failed[--plan->failed_count];
        for (uint32_t i = plan->graph.starts[e]; i < plan->graph.starts[e + 1]; i++) {
            uint32_t dependent = plan->graph.dependents[i];
            if (!plan->entries[dependent].blocker_failed) {
                plan->entries[dependent].blocker_failed = true;
                plan_entry_failed(plan, dependent);
                cancel_entry(active, dependent, NULL, FAILURE_DEPENDENCY);
            }
        }
    }
}

static void cancel_after_break(struct group_target *group_target)
{
    struct in_order *in_order = &group_target->in_order;
    in_order->owes_cancels = false;
    for (size_t i = 0; i < in_order->unfulfilled.count; i++) {
        const struct heap_item *stretch = &in_order->unfulfilled.items[i];
        cancel_stretch(group_target, MAX((uint32_t)stretch->key, in_order->broken_at),
                       (uint32_t)stretch->value, FAILURE_DEPENDENCY);
    }
}

/* Says whether any group target had a new break. */
static bool cancel_after_breaks(struct active_group *active)
{
    bool cancelled = false;
    for (uint32_t i = 0; spec_runs_in_order(active->spec) && i < active->spec->target_count; i++) {
        struct group_target *group_target = &active->group_targets[i];
        if (group_target->in_order.owes_cancels && !group_target->unfenced) {
            cancel_after_break(group_target);
            cancelled = true;
        }
    }
    return cancelled;
}

/* Cancelling an entry breaks `in_order` on its targets, which may fail further entries. */
void cancel_dependents(struct active_group *active)
{
    do {
        cancel_after_failed_entries(active);
    } while (cancel_after_breaks(active));
}

void cancel_waiting(struct active_group *active, const struct group_target *group_target)
{
    bool rolled_back = active->spec->atomic && active->failures > 0;
    for (uint32_t e = 0; e < active->spec->entry_count && active->unended > 0; e++) {
        if (active->plan.entries && active->plan.entries[e].blocker_failed) {
            cancel_entry(active, e, group_target, FAILURE_DEPENDENCY);
        } else if (active->gate != GATE_OPEN) {
            cancel_entry(active, e, group_target,
                         rolled_back ? FAILURE_ROLLED_BACK : FAILURE_CANCELLED);
        }
    }
}
