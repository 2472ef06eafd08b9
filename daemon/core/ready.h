/* Which groups want a connection (ready.c), and `hold_while`, which can hold one back (hold.c).
 *
 * Each group target that could start something is listed as ready in its tenant's lane, so that
 * choosing (turn.h) never looks at a group that has to wait. */
#pragma once

#include "core/core.h"

struct active_group;
struct attempt_state;
struct group_target;

struct hold {
    const char *query; /* the one that was asked last; an amendment may have replaced it */
    bool asking;
    bool held;
    int64_t ask_at_us;
    int64_t clear_until_us;
};

/* `max_wal_rate`, on one target. */
struct wal_pace {
    int64_t charged_to; /* a place in the server's log */
    int64_t charged_at_us;
    int64_t charged_bytes; /* in all */
    int64_t rate;          /* by which the next was worked out */
    int64_t free_at_us;    /* no job starts before then */
};

/* Lists the group's targets that could start something, and takes the others off. */
void ready_review(struct active_group *active);
void ready_withdraw(struct active_group *active);

/* Asks `hold_while` when that is due, and says whether it holds the group target. */
bool hold_review(struct group_target *group_target);
void hold_answered(struct group_target *group_target, bool held);

/* Charges the group for what its server has logged while the attempt ran (wal_pace.c). */
void wal_pace_charge(const struct attempt_state *attempt, const struct ending *ending);
bool wal_pace_holds(struct group_target *group_target);
