/* The inside of a group: four bytes for each job, and the counts that follow them. Private to the
 * core. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "core/group.h"
#include "model/growth.h"

enum {
    FACT_JOBS_MAX = 1024, /* so that a reader finds a job's fact by a short index scan */
};

/* What the owner is doing with a job, which reports do not show. */
enum job_use {
    USE_FREE,    /* nothing */
    USE_BACKOFF, /* it waits for its next attempt */
    USE_TAKEN,   /* in an attempt, or its ending is not yet recorded */
};

struct job {
    unsigned state : 3;  /* enum job_state */
    unsigned effect : 3; /* enum effect */
    unsigned undo : 3;   /* enum job_state; JOB_WAITING also when no undo is due */
    unsigned cancel_requested : 1;
    unsigned use : 2; /* enum job_use */
    unsigned losses : 4;
    unsigned uncounted : 1; /* see struct counts */
    unsigned attempts : 15;
};

/* Undos run one at a time, so only one can have spent anything. */
struct undo_spent {
    uint32_t job; /* or NO_JOB */
    uint32_t attempts;
    uint32_t losses;
};

struct group {
    const struct spec *spec;
    struct group_state state;
    struct counts counts;
    struct active_group *active; /* while the core has the group */
    uint32_t *generations;       /* NULL while all are zero */
    uint32_t first_rejected;
    struct undo_spent undo_spent;
    struct job *jobs;
    size_t capacity; /* of `jobs` and `generations` */
};

static inline bool job_has_ended(struct job job)
{
    return job.state >= JOB_FULFILLED;
}

static inline bool job_can_start(struct job job)
{
    return job.state == JOB_WAITING && job.use == USE_FREE;
}

static inline bool job_can_be_undone(struct job job, const struct entry *entry)
{
    return entry->undo && job.effect == EFFECT_APPLIED && job.undo == JOB_WAITING &&
           job.use == USE_FREE;
}

static inline enum effect job_effect(const struct spec *spec, uint32_t job, enum effect effect)
{
    return spec_job_has_no_effect(spec, job) ? EFFECT_NONE : effect;
}

static inline uint32_t entry_number(const struct spec *spec, uint32_t job)
{
    return (uint32_t)(spec_entry_of(spec, job) - spec->entries);
}

/* The last job that one fact from `first` can cover, before `end`. */
static inline uint32_t fact_last_before(uint32_t first, uint32_t end)
{
    return (end - first > FACT_JOBS_MAX ? first + FACT_JOBS_MAX : end) - 1;
}

static inline uint32_t jobs_generation(const struct group *group, uint32_t job)
{
    return group->generations ? group->generations[job] : 0;
}

/* The one way in which an owner changes the state of jobs or of their undos, which it checks:
 *
 *   waiting -> running, cancelled, or fulfilled (an earlier owner's commit is found)
 *   running -> waiting (it is to run again), fulfilled, rejected or cancelled
 *
 * An ending is final for the round. Stored facts go through group_apply_*, which accept anything.
 */
void group_set_job_state(struct group *group, const struct fact *fact);
/* The end of the stretch from `first`, and before `end`, in which all jobs are alike. */
uint32_t jobs_alike_end(const struct group *group, uint32_t first, uint32_t end);
/* Makes the jobs from `first` and before `end`, which are alike, into `job`. */
void jobs_set(struct group *group, uint32_t first, uint32_t end, struct job job);
/* Applies the cut to the group's spec. The new jobs wait. */
void jobs_add_cut(struct group *group, const struct cut *cut);
void jobs_set_generation(struct group *group, uint32_t first, uint32_t end, uint32_t generation);
/* A fact that says what is known of the job now. */
struct fact jobs_fact(const struct group *group, uint32_t job, enum step_kind kind);
/* Widens `fact` over `next` if that follows it and says the same, and says whether it did. */
bool fact_absorb(struct fact *fact, const struct fact *next);
/* `jobs` may be negative. */
void counts_add(struct counts *counts, struct job job, int32_t jobs);
bool state_wants_undo(const struct group_state *state, const struct spec *spec);
