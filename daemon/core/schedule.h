/* Which group gets a free connection (schedule.c), and two things that can hold one back:
 * `hold_while` (hold.c) and small groups (way.c).
 *
 * Each group target that could start something is listed as ready in its queue, so that choosing
 * never looks at a group that has to wait. */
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
/* Whose turn it is on the target, or NULL. */
struct group_target *schedule_choose(const struct core *core, uint32_t target);
uint32_t schedule_demand(const struct core *core, uint32_t target, uint32_t most);

/* Asks `hold_while` when that is due, and says whether it holds the group target. */
bool hold_review(struct group_target *group_target);
void hold_answered(struct group_target *group_target, bool held);

void way_note_start(const struct group_target *group_target);
/* Whether the group target's next job must wait for the sake of small groups. */
bool way_holds_back(const struct group_target *group_target);
