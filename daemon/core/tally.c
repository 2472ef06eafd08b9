/* Counting how a group's jobs and undos end. */
#include <string.h>

#include "base/invariant.h"
#include "base/memory.h"
#include "core/verdict.h"

void tally_rejection(struct active_group *active, uint32_t job, const struct detail *detail)
{
    struct reason *reason = &active->first_rejection;
    if (reason->code != REASON_NONE) {
        return;
    }
    *reason = (struct reason){.code = REASON_JOB_REJECTED, .job = job};
    if (detail && detail->message) {
        memcpy(reason->sqlstate, detail->sqlstate, sizeof reason->sqlstate);
        reason->message = memory_string(detail->message);
    } else {
        reason->message = memory_format("job %u was not fulfilled", job);
    }
}

static void count_fulfilment(struct active_group *active, uint32_t job)
{
    const struct entry *entry = spec_entry_of(active->spec, job);
    /* After a rejection in a race, only a COMMIT that was already on its way can still win. */
    bool too_late = active->spec->mode == MODE_RACE && !entry->transactional &&
                    active->first_rejection.code != REASON_NONE;
    if (active->first_fulfilled == NO_JOB && !too_late) {
        active->first_fulfilled = job;
    }
    active->fulfilled++;
    active->undo.left += entry->undo && !spec_job_has_no_effect(active->spec, job);
}

static void count_jobs(struct active_group *active, const struct fact *fact, uint32_t count)
{
    INVARIANT(active->unended >= count);
    active->unended -= count;
    chunks_count(group_target_of(active, fact->first), fact->state, count);
    if (fact->state == JOB_FULFILLED) {
        count_fulfilment(active, fact->first);
    } else {
        plan_job_failed(active, fact->first);
    }
    if (fact->state == JOB_REJECTED) {
        active->failures++;
        tally_rejection(active, fact->first, fact->detail);
    }
}

void tally_ending(struct active_group *active, struct pending_outcome outcome)
{
    uint32_t count = outcome.fact.last - outcome.fact.first + 1;
    if (outcome.fact.kind == FACT_UNDO) {
        INVARIANT(active->undo.left >= count);
        active->undo.left -= count;
        active->undo.failed |= outcome.fact.state == JOB_REJECTED;
        active->undo.job = NO_JOB;
    } else {
        count_jobs(active, &outcome.fact, count);
    }
    pending_writes_add_ending(active, outcome);
}

/* `retry` leaves a job of unknown effect as it is, and its old rejection must not stop the jobs
 * that the new round is there to run. */
static bool counts_as_failure(const struct active_group *active, struct job job)
{
    return job.state == JOB_REJECTED && !(job.effect == EFFECT_UNKNOWN && active->state.round > 1);
}

static void count_entry(struct active_group *active, const struct entry *entry)
{
    const struct group *group = active->group;
    uint32_t end = entry->first_job + entry->job_count;
    for (uint32_t index = entry->first_job, next; index < end; index = next) {
        struct job job = group->jobs[index];
        next = jobs_alike_end(group, index, end);
        if (job.state == JOB_FULFILLED && active->first_fulfilled == NO_JOB) {
            active->first_fulfilled = index;
        }
        if (counts_as_failure(active, job)) {
            active->failures += next - index;
            tally_rejection(active, index, NULL);
        }
        active->undo.left += job_can_be_undone(job, entry) ? next - index : 0;
        active->undo.failed |= job.undo == JOB_REJECTED;
    }
}

void tally_load(struct active_group *active, const struct carry_over *carry_over)
{
    uint32_t first_fulfilled = carry_over->first_fulfilled;
    const struct group *group = active->group;
    bool known = first_fulfilled < group->counts.total &&
                 group->jobs[first_fulfilled].state == JOB_FULFILLED;
    active->first_fulfilled = known ? first_fulfilled : NO_JOB;
    active->first_commit_order = carry_over->first_commit_order;
    active->unended = group->counts.waiting + group->counts.running;
    active->fulfilled = group->counts.fulfilled;
    if (group->first_rejected != NO_JOB &&
        counts_as_failure(active, group->jobs[group->first_rejected])) {
        tally_rejection(active, group->first_rejected, NULL);
    }
    for (uint32_t job = 0; active->spec->growth && job < group->counts.total; job++) {
        chunks_count(group_target_of(active, job), group->jobs[job].state, 1);
    }
    for (uint32_t e = 0; e < active->spec->entry_count; e++) {
        count_entry(active, &active->spec->entries[e]);
    }
}
