/* The daemon's membership of the home. Losing it throws away all that the node had in memory, as a
 * crash would; the next node, ours or a peer's, takes its groups over. */
#pragma once

#include "engine/state.h"

/* Starts to join. The engine must have no node. */
void node_join(struct engine *engine);
/* These two only mark the node; the pump frees it. A refusal ends the daemon. */
void node_lose(struct node *node, const struct error *why);
void node_refuse(struct node *node, const struct error *why);
/* Frees the node and, unless the engine is ending, sees to the next. */
void node_free(struct node *node);
/* A positive number that survives being read as a double. */
int64_t node_random_id(void);

struct heartbeat *heartbeat_new(struct node *node);
void heartbeat_free(struct heartbeat *heartbeat);
/* Beats as soon as it can. */
void heartbeat_hurry(struct heartbeat *heartbeat);

/* Fences the dead nodes in the home and releases their groups, unless that is under way. */
void takeover_begin(struct engine *engine);
