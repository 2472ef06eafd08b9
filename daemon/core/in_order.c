/* `in_order`: a job starts only once all before it on its target are durably fulfilled. A job that
 * is not fulfilled breaks the order there, and the rest are cancelled. */
#include "base/timestamp.h"
#include "core/active_group.h"

/* `concurrency` counts targets, so a group target keeps its slot from one job to the next. It does
 * so only briefly, or a target that has gone away would hold up the others. */
#define SLOT_KEPT_US US_PER_SECOND

static void load_stretch(struct group_target *group_target, uint32_t first, uint32_t end)
{
    const struct job *jobs = group_target->active->group->jobs;
    heap_put(&group_target->in_order.unfulfilled, (struct heap_item){first, end});
    for (uint32_t job = first; job < end; job++) {
        if (jobs[job].state == JOB_REJECTED || jobs[job].state == JOB_CANCELLED) {
            in_order_break(group_target, job);
        }
    }
}

void in_order_load(struct active_group *active)
{
    const struct spec *spec = active->spec;
    for (uint32_t i = 0; i < spec->target_count; i++) {
        active->group_targets[i].in_order.broken_at = NO_JOB;
    }
    for (uint32_t e = 0; spec_runs_in_order(spec) && e < spec->entry_count; e++) {
        for (struct stretch at = {0}; spec_next_stretch(spec, &spec->entries[e], &at);) {
            load_stretch(&active->group_targets[at.target], at.first, at.end);
        }
    }
}

void in_order_add(struct group_target *group_target, uint32_t first, uint32_t end)
{
    if (spec_runs_in_order(group_target->active->spec) && first < end) {
        load_stretch(group_target, first, end);
        group_target->in_order.owes_cancels = group_target->in_order.broken_at != NO_JOB;
    }
}

static bool is_unfulfilled(struct job job)
{
    return job.state != JOB_FULFILLED;
}

bool in_order_allows(struct group_target *group_target, uint32_t job)
{
    return !spec_runs_in_order(group_target->active->spec) ||
           job == plan_first_job(group_target, &group_target->in_order.unfulfilled, is_unfulfilled);
}

void in_order_break(struct group_target *group_target, uint32_t job)
{
    if (spec_runs_in_order(group_target->active->spec) && job < group_target->in_order.broken_at) {
        group_target->in_order.broken_at = job;
        group_target->in_order.owes_cancels = true;
    }
}

void in_order_attempt_started(struct group_target *group_target)
{
    group_target->in_order.slot_until_us = 0;
}

void in_order_attempt_ended(struct group_target *group_target)
{
    if (spec_runs_in_order(group_target->active->spec)) {
        group_target->in_order.slot_until_us = group_target->active->core->now_us + SLOT_KEPT_US;
    }
}

bool in_order_keeps_slot(struct group_target *group_target)
{
    int64_t until_us = group_target->in_order.slot_until_us;
    if (until_us <= group_target->active->core->now_us ||
        plan_first_job(group_target, &group_target->startable, job_can_start) == NO_JOB) {
        return false;
    }
    active_group_wake_at(group_target->active, until_us);
    return true;
}
