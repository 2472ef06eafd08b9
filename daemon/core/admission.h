/* Which groups a node takes on. It owns a new group from the accept on if it has room for it
 * (core/room.h). Otherwise the group waits in the home, from where nodes adopt it (core/offer.h).
 *
 * These modules keep the counts and make the decisions; the caller talks to the home. Like the rest
 * of the core they read no clock. core/hand_back.h decides which groups leave again. */
#pragma once

#include "base/arena.h"
#include "base/buffer.h"
#include "core/lines.h"

/* One moment by both clocks. */
struct moment {
    int64_t monotonic_us;
    int64_t home_us;
};

/* A zeroed one has no room. Callers may read it, and change it only through the functions here and
 * in core/offer.h. */
struct admission {
    uint64_t max_groups_mb;
    bool closed; /* the daemon is shutting down */
    struct queue_table queues;

    struct lines lines;
    struct admitted *arrivals; /* adopted, and not in the core yet */
    struct admitted *groups;   /* in the core, the newest last */
    uint32_t unread;           /* of the arrivals */
    uint32_t urgent;
    size_t bytes;

    bool offer_is_out;
    struct offer offer;  /* the latest */
    struct rank **ranks; /* of that offer */
    struct arena arena;  /* for those two */
    bool has_to_look;    /* an offer is to wake groups, and hear what waits */
    int64_t wake_at_us;  /* monotonic: when to call offer_wake; 0 for never */
};

void admission_set_limits(struct admission *admission, uint32_t max_groups, uint64_t max_groups_mb);
/* Takes the table's contents, and has the core follow them. */
void admission_set_queues(struct admission *admission, struct queue_table queues, struct core *core,
                          int64_t now_us);
/* From now on the node takes on nothing. */
void admission_close(struct admission *admission);
/* Every group must have been removed. */
void admission_clear(struct admission *admission);

/* Of a new group. It borrows from the spec, and from `targets`, which it fills. */
struct ticket ticket_of(const struct spec *spec, struct buffer *targets);

/* A group that is about to be accepted. */
struct new_group {
    struct ticket ticket;
    bool due;
    bool big;    /* it is subject to max_groups_mb */
    bool served; /* the node has all of its targets */
};

/* Whether the accept is to name this node as the owner. If so, `room` counts as the group until
 * admission_remove. */
bool admission_reserve(struct admission *admission, const struct new_group *group,
                       struct admitted *room);
/* Whether the group could start now, but only on another node. */
bool admission_needs_peer(const struct admission *admission, const struct new_group *group);
/* The group has been stored without an owner. */
void admission_leave_out(struct admission *admission, const struct new_group *group);
/* The home has a group of the rank that could start here. `tenant` is NULL if that is not known. */
void admission_note_stored(const struct admission *admission, struct rank *rank,
                           const char *tenant);
/* Forgets what the home has of the line below its highest RANKS_MAX ranks, unless an offer is out.
 * The home tells of those again in their turn. */
void admission_trim(const struct admission *admission, struct line *line);
/* End with rank_release, unless the rank has got a group or is stored. */
struct rank *admission_rank(struct admission *admission, const struct ticket *ticket);
/* How many more groups might run, whatever their lines. */
uint32_t admission_room(const struct admission *admission);

/* The home has made the node the owner of a new group, or of one that had waited there. */
void admission_add_new(struct admission *admission, struct admitted *group,
                       const struct ticket *ticket);
void admission_add_adopted(struct admission *admission, struct admitted *group,
                           const struct ticket *ticket, bool urgent);
/* Whether an adopted group that is big may be loaded. If not, it is to be deferred. */
bool admission_may_load_big(const struct admission *admission, const struct controls *controls,
                            int64_t home_us);
/* Reading an adopted group will take long, or is done. */
void admission_note_slow(struct admitted *group);
void admission_note_read(struct admission *admission, struct admitted *group);
/* The adopted group to give to the core now, or NULL. They go in the order of their adoption,
 * whichever is read first, but a slow one keeps back only the lower priorities that came with it.
 */
struct admitted *admission_next_arrival(const struct admission *admission);
/* Call it right before core_add. Afterwards the queue table may have news. */
void admission_loaded(struct admission *admission, struct admitted *group, size_t bytes,
                      struct core *core, int64_t now_us);
/* A group that is loaded has grown. */
void admission_resize(struct admission *admission, struct admitted *group, size_t bytes);
void admission_remove(struct admission *admission, struct admitted *group);

/* Whether the group is aborted or past its deadline. It then has to settle, room or not. */
bool admission_is_urgent(const struct controls *controls, int64_t home_us);
/* How many more such groups the node takes. */
uint32_t admission_urgent_room(const struct admission *admission);
