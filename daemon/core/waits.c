/* What holds a group's jobs back on all of its targets, for a report. It changes no decision. */
#include "core/active_group.h"
#include "core/turn.h"

static bool has_blocked_entry(const struct active_group *active)
{
    for (uint32_t e = 0; active->plan.entries && e < active->spec->entry_count; e++) {
        const struct entry_deps *deps = &active->plan.entries[e];
        if (deps->blockers > 0 && deps->unfulfilled > 0 && !deps->blocker_failed) {
            return true;
        }
    }
    return false;
}

/* The group target is not listed as ready, and neither its target nor `hold_while` is the cause. */
static void explain(struct group_target *group_target, struct group_waits *waits)
{
    const struct active_group *active = group_target->active;
    if (plan_first_job(group_target, &group_target->startable, job_can_start) == NO_JOB) {
        return;
    }
    if (active->core->draining) {
        waits->stopping = true;
    } else if (pending_writes_is_full(&active->writes)) {
        waits->recording = true;
    } else if (plan_next_job(group_target) == NO_JOB) {
        waits->earlier_jobs = true;
    } else if (group_target->wal_pace.free_at_us > active->core->now_us) {
        waits->wal_rate = true;
    } else if (!pacer_allows(&active->pacer, active->core->now_us)) {
        waits->rate = true;
    } else {
        waits->concurrency |= active->controls.concurrency > 0 && active->unfenced == 0;
    }
}

struct group_waits core_group_waits(const struct group *group)
{
    struct group_waits waits = {0};
    struct active_group *active = group->active;
    if (!active) {
        return waits;
    }
    if (active->undo.job != NO_JOB && active->undo.resume_at_us > active->core->now_us) {
        waits.retry_at_us = home_time(active->core, active->undo.resume_at_us);
    }
    if (active->gate != GATE_OPEN) {
        return waits;
    }
    if (heap_top(&active->backoffs)) {
        waits.retry_at_us = home_time(active->core, heap_top(&active->backoffs)->key);
    }
    waits.earlier_jobs = has_blocked_entry(active);
    bool paused = active->controls.paused || active->queue->rules.paused;
    for (uint32_t i = 0; !paused && i < active->spec->target_count; i++) {
        if (core_group_target_wait(group, i) == GROUP_TARGET_NOT_WAITING) {
            explain(&active->group_targets[i], &waits);
        }
    }
    return waits;
}

enum obstacle core_obstacle(const struct group *group, uint32_t group_target)
{
    return turn_obstacle(&group->active->group_targets[group_target]);
}
