/* What a node and the home tell each other about who runs which groups and queues. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/id.h"

/* Where a group stands among those that wait: see core/lines.h. It borrows its strings. */
struct ticket {
    const char *queue;
    const char *targets; /* their names, with commas between */
    bool deferred;       /* its last owner has deferred it */
    int32_t priority;
    const char *tenant; /* empty for none */
    uint32_t deferrals; /* of an adopted group: how many it has had in a row */
};

/* What waits in the home without an owner. Its holder frees `ranks`. */
struct outlook {
    struct ticket *ranks; /* those that have a group which this node could start; no tenants */
    size_t rank_count;
    int64_t wake_at_us; /* by the home's clock: when time alone brings more work, or 0 */
    bool overdue;       /* that time had come when the home was asked */
};

struct party_offer {
    const char *tenant;
    uint32_t room;
};

/* The home goes round the rank's tenants, and shares `room` among the first that have room. Each of
 * them gets at least one group. */
struct rank_offer {
    struct ticket ticket; /* its tenant had the last turn, or is NULL */
    uint32_t room;
    uint32_t tenants;      /* at most so many */
    uint32_t room_of_each; /* for a tenant that is not among `parties` */
    struct party_offer *parties;
    size_t party_count;
    bool yields; /* it brings nothing if an earlier rank of its line has groups left */
};

/* Which groups an adoption may bring. */
struct offer {
    bool wakes;           /* groups whose time has come are made ready */
    uint32_t urgent_room; /* for groups that have to be stopped */
    uint32_t room;        /* for the ranks together, which get it in their order */
    struct rank_offer *ranks;
    size_t rank_count;
};

/* A tenant that the home has come to on its way round a rank. */
struct visit {
    uint32_t rank;      /* in the offer */
    const char *tenant; /* NULL once it has been to all */
    bool more;          /* the tenant may have groups left */
};

/* How an owner hands a group back to the home. */
enum release {
    RELEASE_NONE,     /* it keeps the group */
    RELEASE_PLAIN,    /* any node that can run it may adopt it at once */
    RELEASE_DEFERRED, /* nobody adopts it for some seconds, and it still shows what it waits for */
    RELEASE_RESTING,  /* the same until its backoff is over, or its own rate allows a start */
    RELEASE_UNREADABLE, /* nobody adopts it until it is resumed */
};

/* What the home says of a queue. It borrows its name. */
struct queue_row {
    const char *name;
    int64_t owner; /* the node that runs it, or 0 */
    bool paused;
    uint32_t concurrency; /* these two override the configuration, unless they are 0 */
    double rate;
    int64_t revision;
    int64_t leaves; /* a node that ran it before and may still start its jobs, or 0 */
};

/* What other nodes still run for a tenant of a queue that is this node's. It borrows its names. */
struct peer_load {
    const char *queue;
    const char *tenant;
    uint32_t running; /* may be too high */
};

/* What the home says of one of a private daemon's own groups. It borrows its strings. */
struct own_state {
    struct id id;
    bool has_owner;
    bool paused;
    bool stopping; /* it is aborted or past its deadline */
    int64_t start_at_us;
    const char *queue;
    bool queue_paused;
    bool queue_lacks_owner;     /* although it has a limit */
    const char *missing_target; /* one that neither this daemon nor a service has, or NULL */
    const char *holder;         /* the key of the group that holds its sequence, or NULL */
    const char *unowned_head;   /* the key of the group that it is behind, if that has no owner */
    bool has_service;           /* one is running */
};
