/* The node's sign of life, on a connection of its own. After each beat it reads what is new in the
 * home, and a notification makes the next one come at once. It lasts as long as the node. */
#pragma once

#include "duties/inbox.h"
#include "duties/scheduler.h"
#include "duties/takeover.h"

/* Those to whom the heartbeat passes what it has read. */
struct heartbeat_listeners {
    struct runner *runner;
    struct inbox *inbox;
    struct relay *relay;
    struct takeover_duty *takeover;
    struct scheduler *scheduler;
    struct webhooks *webhooks;
};

struct heartbeat *heartbeat_new(struct node *node, const struct heartbeat_listeners *listeners);
/* Accepts NULL. */
void heartbeat_free(struct heartbeat *heartbeat);
/* Beats as soon as it can. */
void heartbeat_hurry(struct heartbeat *heartbeat);
