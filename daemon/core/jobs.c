#include "core/jobs.h"

#include <string.h>

#include "base/invariant.h"
#include "base/memory.h"

uint32_t jobs_alike_end(const struct group *group, uint32_t first, uint32_t end)
{
    uint32_t job = first + 1;
    while (job < end && memcmp(&group->jobs[job], &group->jobs[first], sizeof(struct job)) == 0 &&
           jobs_generation(group, job) == jobs_generation(group, first)) {
        job++;
    }
    return job;
}

void counts_add(struct counts *counts, struct job job, int32_t jobs)
{
    uint32_t *const by_state[] = {
        [JOB_WAITING] = &counts->waiting,     [JOB_RUNNING] = &counts->running,
        [JOB_FULFILLED] = &counts->fulfilled, [JOB_REJECTED] = &counts->rejected,
        [JOB_CANCELLED] = &counts->cancelled,
    };
    uint32_t *const by_effect[] = {
        [EFFECT_APPLIED] = &counts->applied,
        [EFFECT_UNDONE] = &counts->undone,
        [EFFECT_UNKNOWN] = &counts->unknown,
    };
    INVARIANT((int64_t)*by_state[job.state] + jobs >= 0);
    *by_state[job.state] += (uint32_t)jobs;
    counts->uncounted += job.uncounted ? (uint32_t)jobs : 0;
    if (by_effect[job.effect]) {
        *by_effect[job.effect] += (uint32_t)jobs;
    }
}

void jobs_set(struct group *group, uint32_t first, uint32_t end, struct job job)
{
    counts_add(&group->counts, group->jobs[first], -(int32_t)(end - first));
    counts_add(&group->counts, job, (int32_t)(end - first));
    int done = (job.state == JOB_FULFILLED) - (group->jobs[first].state == JOB_FULFILLED);
    for (uint32_t i = first; i < end; i++) {
        group->jobs[i] = job;
        group->counts.table_rows_done += done * growth_table_rows(group->spec, i);
    }
}

void jobs_add_cut(struct group *group, const struct cut *cut)
{
    const struct spec *spec = group->spec;
    uint32_t first = spec->job_count;
    growth_apply(spec->growth, cut);
    size_t count = spec->job_count - first;
    size_t capacity = group->capacity;
    group->jobs = memory_grow(group->jobs, &group->capacity, spec->job_count, sizeof *group->jobs);
    memset(group->jobs + first, 0, count * sizeof *group->jobs);
    if (group->generations && group->capacity != capacity) {
        group->generations =
            memory_resize(group->generations, group->capacity, sizeof *group->generations);
    }
    if (group->generations) {
        memset(group->generations + first, 0, count * sizeof *group->generations);
    }
    group->counts.total = spec->job_count;
    group->counts.table_rows = spec->growth->table_rows;
    counts_add(&group->counts, (struct job){0}, (int32_t)count);
}

void jobs_set_generation(struct group *group, uint32_t first, uint32_t end, uint32_t generation)
{
    if (!group->generations && generation == 0) {
        return;
    }
    if (!group->generations) {
        group->generations = memory_zeroed(group->capacity, sizeof *group->generations);
    }
    for (uint32_t i = first; i < end; i++) {
        group->generations[i] = generation;
    }
}

struct fact jobs_fact(const struct group *group, uint32_t job, enum step_kind kind)
{
    struct job known = group->jobs[job];
    struct fact fact = {.first = job,
                        .last = job,
                        .kind = kind == STEP_DO ? FACT_DO : FACT_UNDO,
                        .generation = jobs_generation(group, job),
                        .state = kind == STEP_DO ? known.state : known.undo,
                        .effect = known.effect};
    if (kind == STEP_DO) {
        fact.attempts = known.attempts;
        fact.losses = known.losses;
        fact.cancel_requested = known.cancel_requested;
    } else if (group->undo_spent.job == job) {
        fact.attempts = group->undo_spent.attempts;
        fact.losses = group->undo_spent.losses;
    }
    return fact;
}

bool fact_absorb(struct fact *fact, const struct fact *next)
{
    bool same = fact->kind == next->kind && fact->generation == next->generation &&
                fact->state == next->state && fact->effect == next->effect &&
                fact->attempts == next->attempts && fact->losses == next->losses &&
                fact->cancel_requested == next->cancel_requested &&
                fact->uncounted == next->uncounted && !fact->detail && !next->detail;
    if (!same || fact->last + 1 != next->first || next->last - fact->first >= FACT_JOBS_MAX) {
        return false;
    }
    fact->last = next->last;
    return true;
}

bool state_wants_undo(const struct group_state *state, const struct spec *spec)
{
    return state->verdict == VERDICT_REJECTED &&
           (spec->undo_on == UNDO_ON_REJECTED || state->reason.code == REASON_UNDONE);
}
