/* Which jobs of a group may start and in what order (plan.c, in_order.c), and which never will
 * (cancel.c). A stretch is the jobs from `first` and before `end`. */
#pragma once

#include "core/graph.h"
#include "core/heap.h"
#include "core/jobs.h"

struct active_group;
struct group_target;

/* How far an entry is with `after`. It is satisfied once its blockers are, and all of its jobs are
 * durably fulfilled. */
struct entry_deps {
    uint32_t unfulfilled; /* its jobs that are not durably fulfilled */
    uint32_t blockers;    /* entries in its `after` that are not satisfied */
    bool failed;          /* it will not be satisfied in this round */
    bool blocker_failed;
    /* All that it waits for is listed before it, so later jobs can wait for it with no deadlock. */
    bool blockers_come_first;
};

struct plan {
    struct graph graph;
    struct entry_deps *entries; /* NULL if no entry waits for another */
    uint32_t *satisfied;        /* two work lists of entries */
    uint32_t *failed;
    uint32_t failed_count;
};

/* A group target's part of `in_order`. */
struct in_order {
    struct heap unfulfilled; /* stretches that cover all jobs that are not durably fulfilled */
    uint32_t broken_at;      /* the first job that will not be fulfilled in this round, or NO_JOB */
    bool owes_cancels;       /* to the jobs after that one */
    int64_t slot_until_us;   /* between two attempts: until when it counts towards `concurrency` */
};

void plan_load(struct active_group *active);
void plan_free(struct active_group *active);
/* Some jobs of the stretch can start now. */
void plan_offer(struct group_target *group_target, uint32_t first, uint32_t end);
/* The first `wanted` job in the stretches, or NO_JOB. Drops from them all that comes before it. */
uint32_t plan_first_job(const struct group_target *group_target, struct heap *stretches,
                        bool (*wanted)(struct job));
/* The job that would start next, or NO_JOB. */
uint32_t plan_next_job(struct group_target *group_target);
/* The next attempt's jobs are the first `*count` that can start from the result on. */
uint32_t plan_take(struct group_target *group_target, uint32_t *count);
uint32_t plan_demand(const struct group_target *group_target, uint32_t most);
void plan_job_fulfilled(struct active_group *active, uint32_t job);
void plan_job_failed(struct active_group *active, uint32_t job);
void plan_entry_failed(struct plan *plan, uint32_t e);

/* Without `in_order`, every job is allowed and the others do nothing. */
void in_order_load(struct active_group *active);
/* A cut has added these jobs. */
void in_order_add(struct group_target *group_target, uint32_t first, uint32_t end);
bool in_order_allows(struct group_target *group_target, uint32_t job);
/* The job will not be fulfilled in this round. */
void in_order_break(struct group_target *group_target, uint32_t job);
void in_order_attempt_started(struct group_target *group_target);
void in_order_attempt_ended(struct group_target *group_target);
/* Whether it has no attempt, but keeps one of the group's `concurrency` for its next. */
bool in_order_keeps_slot(struct group_target *group_target);

/* Cancels the jobs that have to follow one which has failed. */
void cancel_dependents(struct active_group *active);
/* Cancels what can never start, in one group target or (NULL) all. */
void cancel_waiting(struct active_group *active, const struct group_target *group_target);
