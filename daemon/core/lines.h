/* A node's groups, sorted by what they have to wait for together. Groups of one queue with the same
 * targets stand in one line, which has a rank for each priority. A tenant's groups in a rank are a
 * party. While a group waits for a connection or for its queue, no later one of its rank could
 * start either, so those can stay in the home.
 *
 * This file only counts. core/room.h draws the consequences. */
#pragma once

#include "base/hash.h"
#include "core/queue_table.h"

enum {
    /* Of a line's ranks with waiting groups, the highest so many count. Every group may have a
     * priority of its own. */
    RANKS_MAX = 32
};

enum standing {
    STANDING_ARRIVING, /* its accept is out, or it is being read */
    STANDING_BUSY,     /* it has an attempt, or something to record */
    STANDING_IN_LINE,  /* on each of its targets, it waits for a connection or for its queue */
    STANDING_AT_TENANT_LIMIT,
    STANDING_ASIDE,   /* it waits for a connection on only some of its targets */
    STANDING_RESTING, /* it waits for the end of a backoff, or for its own rate */
    STANDING_STUCK,   /* it waits for anything else, such as `hold_while` or a fence */
    STANDING_LEAVING, /* it is being handed back */
    STANDING_COUNT
};

/* A group that the node owns, or has kept room for. It stays in place while it is in a party. */
struct admitted {
    struct party *party; /* NULL unless it counts */
    enum standing standing;
    int64_t rests_until_us; /* monotonic, as the next is */
    int64_t stuck_since_us; /* 0 unless it is stuck or stands aside */
    size_t bytes;
    uint64_t adoption; /* which one brought it, or 0 */
    uint32_t deferrals;
    bool urgent;                  /* it was adopted to be stopped */
    bool read, slow;              /* while it arrives by adoption: see admission_next_arrival */
    struct admitted *prev, *next; /* in one of the admission's lists */
};

struct party {
    struct rank *rank;
    uint32_t groups;
    uint32_t waiting;   /* arriving, in line or at the tenant's limit */
    uint32_t leading;   /* of those, the ones that keep other tenants' groups waiting too */
    bool stored;        /* more of it may wait in the home */
    uint64_t stored_in; /* as for a rank */
    UT_hash_handle hh;
    char tenant[];
};

struct rank {
    struct line *line;
    int32_t priority;
    struct party *parties;
    uint32_t waiting;
    uint32_t waiting_parties, leading_parties;
    uint32_t aside; /* groups that take room but keep no other waiting */

    /* What is known of its groups in the home. */
    bool stored;  /* there are some */
    bool unseen;  /* some may be of a party that has room */
    bool hungry;  /* a party that is stored has room */
    bool crowded; /* the last adoption did not get round all of its tenants */
    /* The adoption during or after which the node last learned so. Its answer may not know. */
    uint64_t stored_in, unseen_in;
    char *cursor;  /* the tenant whose turn was last, or NULL */
    uint64_t turn; /* when an adoption last came to it, in the count of `lines` */

    struct rank *prev, *next; /* in its line, the highest priority first */
    struct rank *prev_stored, *next_stored;
};

struct line {
    struct lines *lines;
    const char *queue, *targets;
    bool deferred;
    struct queue_state state; /* its queue's */
    struct rank *ranks;
    uint32_t waiting;
    UT_hash_handle hh;
    char key[];
};

/* A zeroed one is empty. */
struct lines {
    uint32_t max_groups;
    struct line *all;
    struct rank *stored;
    uint32_t groups;
    uint32_t standing[STANDING_COUNT];
    uint32_t waiting_lines;
    uint64_t adoptions; /* offers so far */
    uint64_t last_turn;
};

/* Makes the rank if there is none. `state` is its queue's. End with rank_release. */
struct rank *lines_rank(struct lines *lines, const struct ticket *ticket, struct queue_state state);
/* Frees the rank, unless it has a group here or in the home. */
void rank_release(struct rank *rank);
/* NULL if the tenant has no group there. */
struct party *rank_party(const struct rank *rank, const char *tenant);
/* To say no forgets all that was known of the home. */
void rank_set_stored(struct rank *rank, bool stored);

/* The group is then arriving. */
void lines_join(struct rank *rank, const char *tenant, struct admitted *group);
void lines_stand(struct admitted *group, enum standing standing);
void lines_leave(struct admitted *group);
