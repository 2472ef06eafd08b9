/* What the runner's files share. */
#pragma once

#include "base/hash.h"
#include "base/timestamp.h"
#include "core/admission.h"
#include "core/crashes.h"
#include "core/own_groups.h"
#include "home/retried_write.h"
#include "home/writer.h"
#include "runner/runner.h"
#include "store/progress.h"

struct runner {
    struct home *home;
    struct runner_hooks hooks;
    struct target **targets; /* by number */
    uint32_t target_count;
    struct move *moves;
    struct crashes crashes;
    struct own_groups own;
    struct timer *core_timer;
    int64_t core_timer_at_us; /* monotonic; 0 while it is not set */
    uint64_t commits_in_doubt;
    int64_t locks_due_at_us; /* monotonic */
    uint32_t locks_turn;

    /* These last as long as the node. */
    struct core *core;
    struct admission admission;
    struct adoption *adoption;
    struct retried_write queue_refresh;
    struct routes *routes;
    struct ownership *groups; /* by key */
    struct work_item *probes;
    uint64_t commits_in_doubt_now;
};

enum ownership_state {
    OWNERSHIP_LOADING,  /* the home names this node as the owner, and the core does not have it */
    OWNERSHIP_RUNNING,  /* the core has the group */
    OWNERSHIP_ENDED,    /* it has settled, was handed back, or went with the node */
    OWNERSHIP_GIVEN_UP, /* it was handed back, or went with the node, while it was loading */
};

/* What the runner keeps of a group that the node owns or did own. It lasts as long as the view. */
struct ownership {
    struct runner *runner;
    struct group_view *view;
    enum ownership_state state;
    bool owes_amendment; /* the row has one that the spec lacks */
    uint32_t revision;   /* that the group had when the node became its owner */
    int64_t since_us;    /* monotonic */
    struct admitted admitted;
    int64_t compared_at_us; /* monotonic: when its row was last found to be up to date */
    struct work_item *attempts;

    struct write write;
    bool writing;
    bool write_wanted;
    bool recording; /* the write that is out carries a record of the core's */
    enum release releasing;
    UT_hash_handle hh;
};

/* The runner while the node owns the group and is not lost; otherwise NULL. */
static inline struct runner *runner_of(const struct group_view *view)
{
    const struct ownership *ownership = view->ownership;
    bool owned = ownership && ownership->state <= OWNERSHIP_RUNNING && home_node(view->home);
    return owned ? ownership->runner : NULL;
}

static inline struct ownership *ownership_of(struct admitted *admitted)
{
    return (struct ownership *)((char *)admitted - offsetof(struct ownership, admitted));
}

static inline struct moment moment_now(void)
{
    int64_t now_us = timestamp_monotonic_us();
    return (struct moment){now_us, now_us + timestamp_offset_us()};
}

/* The home has made the node the group's owner. The caller adds the result's `admitted` to the
 * admission; see runner/ownership.h for what follows. */
struct ownership *ownership_add(struct runner *runner, struct group_view *view);
/* Hands back a group that has not been started. */
void ownership_give_up(struct group_view *view, enum release why);
/* The core has let go of the group. */
void ownership_unload(struct group_view *view);
void ownership_drop_all(struct runner *runner);

/* Has the group's row written: the core's record if it has one, and the live state. */
void record_ask(struct group_view *view);
/* Puts the live state as of now in the view's row, for the write that hands the group back. */
void record_note_live(struct group_view *view);

/* The three actions that ask a database something for the core. */
void hold_ask(struct group_view *view, uint32_t group_target);
void fence_begin(struct group_view *view, uint32_t group_target);
void undo_order_ask(struct group_view *view);
