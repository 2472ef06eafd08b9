/* The groups that a private daemon may run: those that its command has submitted, or has named in a
 * call that starts, stops or waits for work. A service would wait for such a group for ever. A
 * command must end, so this also decides when a group is stalled: when nothing that is running will
 * bring it on. */
#pragma once

#include "base/hash.h"
#include "model/ownership.h"
#include "model/request.h"

struct own_group {
    struct id id;
    bool unconfirmed;          /* the home is being asked about it, and has yet to list it */
    char *obstacle;            /* what keeps it back, in words; or NULL */
    int64_t obstacle_since_us; /* monotonic */
    bool stalled;
    UT_hash_handle hh;
};

/* A zeroed one is empty. It outlasts the node. */
struct own_groups {
    struct own_group *all;
    bool reviewing;
    int64_t review_at_us; /* monotonic */
};

/* Takes note of a call about a group that has not settled. Says whether the home may now have
 * something to adopt. */
bool own_groups_note_call(struct own_groups *own, struct id id, enum method method);
void own_groups_clear(struct own_groups *own);

/* Asking the home: begin, give the state of each group that has not settled, and end. The others
 * then cease to be own. Beginning returns false if it is too soon for another review. */
bool own_groups_begin_review(struct own_groups *own, int64_t now_us);
void own_groups_review(struct own_groups *own, const struct own_state *state, int64_t home_us,
                       int64_t now_us);
void own_groups_end_review(struct own_groups *own);

/* Why the group is stalled, or NULL. */
const char *own_groups_stall(const struct own_groups *own, struct id id);
/* What keeps the group back, and stalls it if that lasts, for the caller to free; or NULL. */
char *own_groups_obstacle(const struct own_state *state, int64_t home_us);
