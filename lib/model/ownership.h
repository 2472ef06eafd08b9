/* What a node and the home tell each other about who runs which groups and queues. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* What waits in the home without an owner. */
struct pending_work {
    bool backlog;       /* some group waits only for room on this node */
    int64_t wake_at_us; /* by the home's clock: when time alone brings more work, or 0 */
};

/* How many groups an adoption may bring. */
struct capacity {
    uint32_t urgent_room; /* for groups that have to be stopped */
    uint32_t room;        /* for groups that can start */
};

/* How an owner hands a group back to the home. */
enum release {
    RELEASE_NONE,       /* it keeps the group */
    RELEASE_PLAIN,      /* any node that can run it may adopt it at once */
    RELEASE_DEFERRED,   /* nobody adopts it for ten seconds, and it still shows what it waits for */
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
    uint32_t running_on_peers; /* of a queue that is this node's; may be too high */
};
