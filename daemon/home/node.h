/* The daemon's membership of the home, which lasts from a join until the writer's connection is
 * lost. Losing it throws away all that the node had in memory, as a crash would; the next node,
 * ours or a peer's, takes its groups over. */
#pragma once

#include <stdint.h>

#include "base/error.h"

enum node_state {
    NODE_JOINING, /* the home has not yet accepted it */
    NODE_JOINED,  /* it may own groups and write */
    NODE_LOST,    /* it must do nothing more, and the next main step frees it */
};

struct node {
    struct home *home;
    enum node_state state;
    int64_t id;
    struct writer *writer;
    bool has_peers;           /* that are not stopping, as of the last heartbeat */
    int64_t joined_at_us;     /* monotonic */
    int64_t clock_stepped_us; /* monotonic; see home/clock.h */
};

/* The home has accepted the node. */
void node_set_joined(struct node *node);
/* Does nothing if the node is lost already. A private daemon that is starting has only one try: it
 * then answers every call with the reason. */
void node_lose(struct node *node, const struct error *why);
/* The same, and it ends the daemon, unless that is a private one that is starting. */
void node_refuse(struct node *node, const struct error *why);
/* A positive number that survives being read as a double. */
int64_t node_random_id(void);
