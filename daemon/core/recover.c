#include "core/recover.h"

#include "base/invariant.h"
#include "base/memory.h"
#include "base/timestamp.h"
#include "core/retry.h"
#include "core/verdict.h"

/* Beyond this, a target that is down must hold up only its own jobs. */
#define FENCE_WAIT_MAX_US (5 * US_PER_SECOND)

bool recover_awaits_fence(struct active_group *active)
{
    int64_t ends_us = active->added_at_us + FENCE_WAIT_MAX_US;
    if (active->unfenced == 0 || active->core->now_us >= ends_us) {
        return false;
    }
    active_group_wake_at(active, ends_us);
    return true;
}

static void count_found(struct active_group *active, struct pending_outcome outcome)
{
    actions_publish(active, outcome.group_target, actions_event_of(&outcome.fact, EVENT_RECONCILED),
                    "");
    tally_ending(active, outcome);
}

static void end_started_job(struct active_group *active, uint32_t job)
{
    struct pending_outcome outcome = pending_outcome_of(active, job, STEP_DO, JOB_REJECTED);
    outcome.fact.effect = job_effect(active->spec, job, EFFECT_UNKNOWN);
    outcome.fact.detail = detail_new();
    outcome.fact.detail->failure = FAILURE_INTERRUPTED;
    outcome.fact.detail->message =
        memory_string("its daemon stopped after the statement may have begun");
    count_found(active, outcome);
}

void recover_started_jobs(struct active_group *active)
{
    const struct group *group = active->group;
    for (uint32_t job = 0; group->counts.running > 0 && job < group->counts.total; job++) {
        if (group->jobs[job].state == JOB_RUNNING && group->jobs[job].use == USE_FREE &&
            !group_target_of(active, job)->unfenced) {
            end_started_job(active, job);
        }
    }
}

/* The rows come from a database, so this also keeps out any that would not fit the job's state. */
static bool is_news(const struct active_group *active, const struct fact *row)
{
    if (row->first >= active->spec->job_count ||
        growth_kind_of(active->spec, row->first) == GROWN_REMAINDER ||
        row->generation != jobs_generation(active->group, row->first)) {
        return false;
    }
    struct job job = active->group->jobs[row->first];
    if (row->kind == FACT_UNDO) {
        return job_can_be_undone(job, spec_entry_of(active->spec, row->first));
    }
    return !job_has_ended(job) && job.use == USE_FREE;
}

static void recover_commit(struct group_target *group_target, struct fact *row)
{
    struct active_group *active = group_target->active;
    bool undo = row->kind == FACT_UNDO;
    struct pending_outcome outcome =
        pending_outcome_of(active, row->first, undo ? STEP_UNDO : STEP_DO, JOB_FULFILLED);
    outcome.fact.effect =
        undo ? EFFECT_UNDONE : job_effect(active->spec, row->first, EFFECT_APPLIED);
    pending_outcome_count_rows(&outcome, row->detail);
    /* Only a home that was restored can lack the next pass. */
    if (outcome.rows_changed > 0) {
        cuts_await_next_pass(group_target, row->first);
    }
    outcome.fact.attempts = row->attempts;
    outcome.journaled = !group_target->remote;
    int64_t order = row->detail ? row->detail->commit_order : 0;
    if (!undo && active->first_fulfilled == NO_JOB) {
        active->first_commit_order = order;
    } else if (!undo && order < active->first_commit_order) {
        active->first_commit_order = order;
        active->first_fulfilled = row->first;
    }
    if (group_target->remote) {
        outcome.fact.detail = row->detail;
        row->detail = NULL;
    }
    count_found(active, outcome);
}

void recover_group_target(struct group_target *group_target, struct fact *rows, size_t count)
{
    struct active_group *active = group_target->active;
    for (size_t i = 0; i < count; i++) {
        struct fact *row = &rows[i];
        if (!is_news(active, row)) {
            continue;
        }
        if (row->kind == FACT_START) {
            row->last = row->first; /* is_news has looked at no other job */
            group_apply_journal(active->group, row);
        } else {
            recover_commit(group_target, row);
        }
    }
    INVARIANT(group_target->unfenced && active->unfenced > 0);
    group_target->unfenced = false;
    active->unfenced--;
    retry_restore_backoffs(group_target);
    recover_started_jobs(active);
}
