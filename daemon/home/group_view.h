/* A group in memory: its row, its spec and its jobs' states. The core keeps one that this node owns
 * current; any other is a snapshot. Whoever keeps a pointer across a pass of the loop holds it. */
#pragma once

#include "core/group.h"
#include "home/home.h"
#include "store/group_row.h"

struct group_view {
    struct home *home;
    uint32_t holders;
    struct group_row row; /* its state and counts are those at loading: ask `group` */
    struct spec *spec;    /* these two are NULL while an adopted group is read */
    struct group *group;
    char *document;               /* as submitted; NULL unless it was asked for */
    struct carry_over carry_over; /* of a group that was read to run, until it is started */
    uint32_t comparisons;         /* that are reading the spec on the worker */
    bool settlement_sent;         /* so the home may show it as settled before `group` does */
    struct kept *kept;
    size_t kept_bytes;
    struct ownership *ownership; /* the runner's, and freed with the view; NULL in a snapshot */
};

/* Takes the row's strings. The caller holds the result. */
struct group_view *group_view_new(struct home *home, struct group_row *row);
struct group_view *group_view_hold(struct group_view *view);
/* Accepts NULL. */
void group_view_release(struct group_view *view);

/* Moves the spec and the jobs' states of `from` to `view`, which has only its row. */
void group_view_take_body(struct group_view *view, struct group_view *from);
/* Shows the jobs of a snapshot as running that its owner last said were. */
void group_view_show_running(struct group_view *snapshot);

/* Keeps a copy of a committed job's result if there is room, which spares reading it back. */
void group_view_keep(struct group_view *view, uint32_t job, const struct detail *detail);
/* NULL if it was not kept. It lasts as long as the view. */
const struct detail *group_view_kept(const struct group_view *view, uint32_t job);

enum {
    /* From this size on, reading a whole group is worth avoiding. */
    GROUP_VIEW_MANY_JOBS = 1000
};

/* Makes a big settled group the home's `recent` one, for the pages that are likely to follow. */
void group_view_remember(struct group_view *view);
/* Lets go of that group after a few seconds, or at once if the home is closing. */
void group_view_expire_recent(struct home *home);
