/* An attempt or a probe on its way to a target's executor, and until the executor is done with it.
 * The runner owns it. */
#pragma once

#include "home/group_view.h"
#include "runner/probe.h"
#include "runner/target.h"

enum work_item_state {
    WORK_ITEM_NEW,   /* it may be waiting for the results that it reads */
    WORK_ITEM_READY, /* in its target's list */
    WORK_ITEM_TAKEN, /* the executor has it; a probe whose connection is replaced is ready again */
};

struct work_item {
    struct work work; /* first, so that the executor's hooks can find the item */
    struct target *target;
    enum work_item_state state;
    int64_t began_at_us; /* monotonic for a probe; an attempt's is only shown */

    /* An attempt's. */
    uint64_t id;
    struct group_view *view; /* NULL for a probe */
    struct source *sources;
    struct detail **fetched; /* for each source, unless the group has kept it */
    char *lock;              /* the one that it was last found waiting for, or NULL */
    uint32_t lock_reviews;   /* that it has lasted through */
    int lock_pid;            /* that is being asked about, or 0 */
    struct joint *joint;     /* whose work the executor has in place of this one; or NULL */
    bool settles;            /* its commit may settle the group */
    bool is_overdue;         /* the home shows that it has, and its connection has not said so */

    /* A probe's. */
    probe_done *done;
    void *context;

    struct work_item *prev, *next;                 /* in the target's list */
    struct work_item *prev_sibling, *next_sibling; /* among its group's attempts, or all probes */
};

/* An attempt of the group, or for NULL a probe. */
struct work_item *work_item_new(struct target *target, struct group_view *view);
/* NULL if that attempt has ended. */
struct work_item *work_item_find(const struct group_view *view, uint64_t id);
/* Puts the item in its target's list. */
void work_item_offer(struct work_item *item);
/* For the executor. NULL gives NULL. */
struct work *work_item_take(struct work_item *item);
/* The work that the executor has for it. */
struct work *work_item_work(struct work_item *item);
void work_item_free(struct work_item *item);

static inline bool work_item_is_dry_run(const struct work_item *item)
{
    return item->work.purpose == WORK_EXPLAIN;
}

/* Gives an attempt the results that it reads, and says whether they were at hand. If not, it is
 * offered once they have come. */
bool sources_gather(struct work_item *item);
