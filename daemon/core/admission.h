/* Which groups a node takes on. It owns a new group from the accept on if it has room, and
 * otherwise the group waits in the home, from where nodes adopt as many as they have room for.
 *
 * This module keeps the counts and makes the decisions; the caller talks to the home. Like the rest
 * of the core it reads no clock. core/hand_back.h decides which groups leave again. */
#pragma once

#include "core/queue_table.h"

/* One moment by both clocks. */
struct moment {
    int64_t monotonic_us;
    int64_t home_us;
};

/* A group that the node owns. The caller keeps it in place from admission_add to admission_remove.
 */
struct admitted {
    const char *queue; /* borrowed */
    bool loading;      /* it is not in the core yet */
    size_t bytes;
    int64_t unstuck_at_us; /* when it last did more than wait; 0 if it has not on this node */
    struct admitted *prev, *next;
};

/* A zeroed one has no room. Callers may read it, and change it only through the functions below. */
struct admission {
    uint32_t max_groups;
    uint64_t max_groups_mb;
    bool closed; /* the daemon is shutting down */
    struct queue_table queues;

    struct admitted *groups;
    uint32_t group_count;
    uint32_t loading;  /* of those groups */
    size_t bytes;      /* of the others */
    uint32_t reserved; /* accepts that are out and name the node as the owner */

    bool backlog;       /* some group in the home waits only for room here */
    uint32_t offered;   /* the room that was offered last */
    bool crowded;       /* that offer was taken up in full, and more groups wait */
    int64_t wake_at_us; /* monotonic: when to call admission_wake and adopt; 0 for never */
};

void admission_set_limits(struct admission *admission, uint32_t max_groups, uint64_t max_groups_mb);
/* Takes the table's contents, and has the core follow them. */
void admission_set_queues(struct admission *admission, struct queue_table queues, struct core *core,
                          int64_t now_us);
/* From now on the node takes on nothing. */
void admission_close(struct admission *admission);
/* Every group must have been removed, and every accept unreserved. */
void admission_clear(struct admission *admission);

/* A group that is about to be accepted. */
struct new_group {
    const char *queue;
    bool due;
    bool big;    /* it is subject to max_groups_mb */
    bool served; /* the node has all of its targets */
};

/* Whether the accept is to name this node as the owner. If so, the group has room until
 * admission_unreserve. `adopting`: an adoption has been asked for and is not answered yet. */
bool admission_reserve(struct admission *admission, struct new_group group, bool adopting);
void admission_unreserve(struct admission *admission);
/* Whether the group could start now, but only on another node. */
bool admission_needs_peer(const struct admission *admission, struct new_group group);

/* Adds to what is known to wait in the home. Says whether that has changed `wake_at_us`. */
bool admission_expect(struct admission *admission, struct pending_work work, struct moment now);
/* Whether to adopt now. Ask when there is more room, or more to expect. */
bool admission_wants_more(const struct admission *admission);
void admission_wake(struct admission *admission);
struct capacity admission_offer(struct admission *admission);
/* Whether the queue may have only part of an offer, and if so how many groups. */
bool admission_queue_room(const struct admission *admission, const struct known_queue *queue,
                          uint32_t *room);
/* The home has answered the offer with `count` groups, and says what is left. The result is as for
 * admission_expect. */
bool admission_answered(struct admission *admission, uint32_t count, struct pending_work left,
                        struct moment now);

/* The home has made the node the group's owner. */
void admission_add(struct admission *admission, struct admitted *group, const char *queue);
/* Whether an adopted group that is big may be loaded. If not, it is to be deferred. */
bool admission_may_load_big(const struct admission *admission, const struct controls *controls,
                            int64_t home_us);
void admission_loaded(struct admission *admission, struct admitted *group, size_t bytes);
void admission_remove(struct admission *admission, struct admitted *group);

/* Whether groups wait in the home that only max_groups keeps out. */
bool admission_lacks_room(const struct admission *admission);
/* Whether the group is aborted or past its deadline. It then has to settle, room or not. */
bool admission_is_urgent(const struct controls *controls, int64_t home_us);
