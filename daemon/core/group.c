#include "core/group.h"

#include <stdlib.h>
#include <sys/param.h>

#include "base/invariant.h"
#include "base/memory.h"
#include "core/jobs.h"

struct group *group_new(const struct spec *spec, const struct group_state *state)
{
    struct group *group = memory_zeroed(1, sizeof *group);
    group->capacity = (size_t)spec->job_count + 1;
    group->jobs = memory_zeroed(group->capacity, sizeof *group->jobs);
    group->spec = spec;
    group->state = *state;
    group->state.reason.message = memory_string(state->reason.message);
    group->counts = (struct counts){.total = spec->job_count, .waiting = spec->job_count};
    group->counts.table_rows = spec->growth ? spec->growth->table_rows : 0;
    group->first_rejected = NO_JOB;
    group->undo_spent.job = NO_JOB;
    return group;
}

void group_free(struct group *group)
{
    if (!group) {
        return;
    }
    free(group->state.reason.message);
    free(group->generations);
    free(group->jobs);
    free(group);
}

size_t group_size(const struct group *group)
{
    const struct spec *spec = group->spec;
    size_t follow_ups = 0;
    for (int kind = 0; kind < FOLLOW_UP_KINDS; kind++) {
        follow_ups += spec->follow_ups[kind].spec ? spec->follow_ups[kind].spec->arena.size : 0;
    }
    return spec->arena.size + follow_ups +
           spec->job_count * (sizeof(struct job) + (spec->growth ? sizeof(struct grown_job) : 0));
}

void group_add_rows_changed(struct group *group, int64_t rows)
{
    group->counts.rows_changed += rows;
}

/* Stored indexes are not trusted to lie inside the group. */
static uint32_t end_of(const struct group *group, uint32_t last)
{
    return last < group->spec->job_count ? last + 1 : group->spec->job_count;
}

static struct job with_undo(struct job job, enum job_state undo)
{
    job.undo = undo;
    job.use = USE_FREE;
    if (undo == JOB_FULFILLED) {
        job.state = JOB_FULFILLED;
        job.effect = EFFECT_UNDONE;
    }
    return job;
}

static struct job with_outcome(struct job job, const struct fact *fact)
{
    if (fact->state == JOB_RUNNING) {
        job.cancel_requested |= fact->cancel_requested;
        return job;
    }
    if (fact->kind == FACT_UNDO) {
        return with_undo(job, fact->state);
    }
    return (struct job){.state = fact->state,
                        .effect = fact->state == JOB_WAITING ? EFFECT_NONE : fact->effect,
                        .cancel_requested = fact->cancel_requested,
                        .uncounted = fact->uncounted && fact->effect == EFFECT_APPLIED,
                        .losses = fact->losses,
                        .attempts = fact->attempts};
}

/* Keeps what the jobs' four bytes have no room for. */
static void remember(struct group *group, const struct fact *fact)
{
    /* An undo that commits may leave no outcome, so the job's next run clears its count too. */
    if (fact->first <= group->undo_spent.job && group->undo_spent.job <= fact->last) {
        group->undo_spent = (struct undo_spent){.job = NO_JOB};
    }
    if (fact->kind == FACT_UNDO) {
        if (fact->state == JOB_WAITING && (fact->attempts > 0 || fact->losses > 0)) {
            group->undo_spent = (struct undo_spent){fact->first, fact->attempts, fact->losses};
        }
        return;
    }
    if (fact->first <= group->first_rejected && group->first_rejected <= fact->last) {
        group->first_rejected = NO_JOB;
    }
    if (fact->state == JOB_REJECTED && group->first_rejected == NO_JOB) {
        group->first_rejected = fact->first;
    }
}

void group_apply_outcome(struct group *group, const struct fact *fact)
{
    uint32_t end = end_of(group, fact->last);
    for (uint32_t job = fact->first, next; job < end; job = next) {
        next = jobs_alike_end(group, job, end);
        jobs_set(group, job, next, with_outcome(group->jobs[job], fact));
    }
    if (fact->first < end && fact->state != JOB_RUNNING) {
        jobs_set_generation(group, fact->first, end, fact->generation);
        remember(group, fact);
    }
}

static struct job with_journal_row(struct job job, const struct fact *row, bool has_effect)
{
    if (row->kind == FACT_UNDO) {
        return with_undo(job, JOB_FULFILLED);
    }
    if (row->kind == FACT_DO) {
        job.state = JOB_FULFILLED;
        job.effect = job.undo == JOB_FULFILLED ? EFFECT_UNDONE
                     : has_effect              ? EFFECT_APPLIED
                                               : EFFECT_NONE;
        job.uncounted = has_effect && row->uncounted;
        job.attempts = row->attempts;
    } else if (!job_has_ended(job)) {
        job.state = JOB_RUNNING;
        job.effect = has_effect ? EFFECT_PENDING : EFFECT_NONE;
        job.attempts = row->attempts;
    }
    return job;
}

/* The end of the jobs from `job` on that agree on whether they can have an effect. */
static uint32_t same_kind_end(const struct spec *spec, uint32_t job)
{
    const struct entry *entry = spec_entry_of(spec, job);
    return spec->growth && job < spec->target_count ? job + 1 : entry->first_job + entry->job_count;
}

void group_apply_journal(struct group *group, const struct fact *fact)
{
    uint32_t end = end_of(group, fact->last);
    for (uint32_t job = fact->first, next; job < end; job = next) {
        next = jobs_alike_end(group, job, MIN(same_kind_end(group->spec, job), end));
        uint32_t generation = jobs_generation(group, job);
        if (fact->generation < generation) {
            continue;
        }
        struct job known = fact->generation == generation ? group->jobs[job] : (struct job){0};
        jobs_set(group, job, next,
                 with_journal_row(known, fact, !spec_job_has_no_effect(group->spec, job)));
        jobs_set_generation(group, job, next, fact->generation);
    }
}

void group_show_running(struct group *group, uint32_t first, uint32_t last, enum step_kind kind)
{
    for (uint32_t index = first; index < end_of(group, last); index++) {
        struct job job = group->jobs[index];
        const struct entry *entry = spec_entry_of(group->spec, index);
        if (kind == STEP_UNDO && job_can_be_undone(job, entry)) {
            job.undo = JOB_RUNNING;
        } else if (kind == STEP_DO && job.state == JOB_WAITING) {
            job.state = JOB_RUNNING;
            job.effect = job_effect(group->spec, index, EFFECT_PENDING);
            job.attempts++;
        }
        jobs_set(group, index, index + 1, job);
    }
}

static bool may_change(enum job_state from, enum job_state to)
{
    return from != to && (from == JOB_RUNNING || (from == JOB_WAITING && to != JOB_REJECTED));
}

void group_set_job_state(struct group *group, const struct fact *fact)
{
    bool undo = fact->kind == FACT_UNDO;
    for (uint32_t index = fact->first; index <= fact->last; index++) {
        struct job job = group->jobs[index];
        INVARIANT(may_change(undo ? job.undo : job.state, fact->state));
        INVARIANT(!undo || job.effect == EFFECT_APPLIED);
    }
    if (fact->state != JOB_RUNNING) {
        group_apply_outcome(group, fact);
    } else if (undo) {
        group->jobs[fact->first].undo = JOB_RUNNING;
    } else {
        group_show_running(group, fact->first, fact->first, STEP_DO);
        group->jobs[fact->first].use = USE_TAKEN;
    }
}

const struct group_state *group_state(const struct group *group)
{
    return &group->state;
}

const struct counts *group_counts(const struct group *group)
{
    return &group->counts;
}

struct job_status group_job(const struct group *group, uint32_t job)
{
    struct job known = group->jobs[job];
    bool undo_due =
        known.undo != JOB_WAITING ||
        (known.effect == EFFECT_APPLIED && !group->state.settled &&
         state_wants_undo(&group->state, group->spec) && spec_entry_of(group->spec, job)->undo);
    return (struct job_status){.state = known.state,
                               .effect = known.effect,
                               .generation = jobs_generation(group, job),
                               .attempts = known.attempts,
                               .cancel_requested = known.cancel_requested,
                               .undo_due = undo_due,
                               .undo_state = known.undo};
}
