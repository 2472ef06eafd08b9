/* Between the core and the executors: attempts on their way out, and their endings on the way back.
 */
#pragma once

#include "engine/loaded.h"
#include "engine/target.h"

enum job_work_stage {
    STAGE_FETCHING, /* the results that it reads are on their way */
    STAGE_READY,    /* in its target's list */
    STAGE_TAKEN,
};

/* An attempt or a probe. The node owns it. */
struct job_work {
    struct work work;
    uint64_t id;
    struct node *node;
    struct target *target;
    enum job_work_stage stage;
    int64_t began_at_us; /* monotonic for a probe; an attempt's is only shown */

    struct loaded *loaded; /* NULL for a probe */
    struct source *sources;
    struct detail **fetched; /* for each source, unless the group has kept it */

    probe_done *done;
    void *context;

    struct job_work *prev, *next;
    struct job_work *prev_in_group, *next_in_group;
    UT_hash_handle hh;
};

/* For the executor of `target`. */
struct executor_hooks dispatch_hooks(struct target *target);
struct job_work *job_work_new(struct node *node, struct target *target, uint64_t id);
struct job_work *job_work_find(const struct node *node, uint64_t id);
bool job_work_is_dry_run(const struct job_work *job);
/* Puts it in its target's list. */
void job_work_offer(struct job_work *job);
void job_work_free(struct job_work *job);
/* Carries out ACTION_COMMIT, ACTION_STOP and ACTION_FENCE_ATTEMPT. */
void dispatch_act(struct node *node, const struct action *action);
/* Gives the core back the attempts that wait for a target which cannot be used. They would keep
 * their groups from a peer, and the target from being moved. The engine must have a node. */
void dispatch_recall(struct target *target);
/* Once the executors are gone. */
void dispatch_clear(struct node *node);

/* Gives an attempt the results that it reads, and says whether they were at hand. If not, it is
 * offered once they have come. */
bool sources_gather(struct job_work *job);

/* Answers the probe and frees it. */
void probe_end(struct job_work *job, struct detail *detail, const char *trouble);
/* Ends the probes that will get no connection. */
void probes_review(struct target *target);

/* The three actions that ask a database something for the core. */
void hold_ask(struct loaded *loaded, uint32_t group_target);
void group_target_fence(struct loaded *loaded, uint32_t group_target);
void undo_order_ask(struct loaded *loaded);
