/* A group while the core has it. It knows what has been observed, and so runs ahead of its `struct
 * group`, which knows only what is durable. It owns its attempts and its pending writes. */
#pragma once

#include "core/batch_size.h"
#include "core/chunks.h"
#include "core/cuts.h"
#include "core/jobs.h"
#include "core/pending_writes.h"
#include "core/plan.h"
#include "core/ready.h"
#include "core/state.h"
#include "core/undo.h"

/* It only ever closes further, by gate_close. */
enum gate {
    GATE_OPEN,    /* jobs start and commit */
    GATE_CLOSED,  /* no job starts or passes the gate, but undos do */
    GATE_ABORTED, /* and non-transactional statements are cancelled too */
};

/* A group's jobs on one target. */
struct group_target {
    struct active_group *active;
    uint32_t target;
    bool remote;
    bool unfenced;
    bool has_new_work;   /* more could start than the caller has been told */
    uint32_t in_backoff; /* jobs */
    uint32_t in_doubt;   /* attempts */
    /* Stretches of jobs, first as key and end as value, that cover all that could start. No batch
     * reaches over two. They may overlap, and hold jobs that cannot start. */
    struct heap startable;
    struct heap blocked; /* entries that later jobs wait for when running in order */
    struct in_order in_order;
    struct hold hold;
    struct wal_pace wal_pace;
    struct chunks chunks;
    struct batch_size batch_size;
    bool adds_pass; /* the next pass of its `repeat` is being stored */
    /* The stored backoffs, until the target is fenced. They end at times of the core's. */
    struct backoff *backoffs;
    size_t backoff_count, backoff_capacity;
    struct lane *lane;  /* its tenant's */
    size_t ready_place; /* in the lane's `ready`; 0 unless it wants a connection */
    enum step_kind ready_for;
};

struct active_group {
    struct core *core;
    struct group *group;
    const struct spec *spec;
    void *context;
    struct admitted *admitted; /* or NULL */
    const char *user;
    bool runs_alone; /* see core/joint.h */
    struct queue *queue;
    struct share *tenant;
    struct controls controls; /* owns the message */
    struct group_state state;
    enum gate gate;
    int64_t added_at_us;

    /* Jobs whose ending has not been observed, and passes that are being stored. */
    uint32_t unended;
    uint32_t fulfilled;
    uint32_t failures;
    uint32_t first_fulfilled;
    int64_t first_commit_order; /* of that job, if an earlier owner committed it */
    int64_t last_commit_order;  /* 0 if the group's commits need none */
    struct reason first_rejection;

    struct attempt_state *attempts;
    uint32_t attempt_count;
    uint32_t committing; /* these two count attempts by stage */
    uint32_t at_gate;
    uint32_t unfenced; /* group targets */

    struct plan plan;
    struct undo_run undo;
    struct pending_writes writes;
    struct pacer pacer;
    struct heap backoffs; /* the time as key, the job as value */
    uint64_t turn;        /* when it last started an attempt, in the core's count of turns */
    int64_t wake_at_us;
    size_t timer_place;
    struct active_group *prev, *next;
    struct group_target group_targets[];
};

struct active_group *active_group_new(struct core *core, struct group *group,
                                      const struct group_setup *setup);
void active_group_take_controls(struct active_group *active, const struct controls *controls);
/* Puts `wake_at_us` among the core's timers. */
void active_group_set_timer(struct active_group *active);
void active_group_free(struct active_group *active);
/* Tells core/lines.h how the group stands now. */
void standing_review(struct active_group *active);

/* Has the group advanced again by then. This holds until its next advance. */
static inline void active_group_wake_at(struct active_group *active, int64_t at_us)
{
    if (at_us > active->core->now_us && at_us < active->wake_at_us) {
        active->wake_at_us = at_us;
    }
}

/* How many more attempts its own `concurrency` allows. */
static inline uint32_t active_group_free_slots(const struct active_group *active)
{
    uint32_t limit = active->controls.concurrency ? active->controls.concurrency : UINT32_MAX;
    return limit > active->attempt_count ? limit - active->attempt_count : 0;
}

static inline uint32_t group_target_number(const struct group_target *group_target)
{
    return (uint32_t)(group_target - group_target->active->group_targets);
}

static inline struct group_target *group_target_of(struct active_group *active, uint32_t job)
{
    return &active->group_targets[spec_target_of(active->spec, job)];
}
