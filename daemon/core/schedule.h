/* Which groups want a connection (schedule.c), and `hold_while`, which can hold one back (hold.c).
 *
 * Each group target that could start something is listed as ready in its tenant's lane, so that
 * choosing (turn.h) never looks at a group that has to wait. */
#pragma once

#include "core/core.h"

struct active_group;
struct group_target;

struct hold {
    const char *query; /* the one that was asked last; an amendment may have replaced it */
    bool asking;
    bool held;
    int64_t ask_at_us;
    int64_t clear_until_us;
};

/* Lists the group's targets that could start something, and takes the others off. */
void schedule_review(struct active_group *active);
void schedule_withdraw(struct active_group *active);

/* Asks `hold_while` when that is due, and says whether it holds the group target. */
bool hold_review(struct group_target *group_target);
void hold_answered(struct group_target *group_target, bool held);
