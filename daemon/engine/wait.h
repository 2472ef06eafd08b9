/* Calls that wait for a group: for its verdict, its end, a closed gate, or its owner to have read
 * an order. A group that this node runs wakes them; any other is polled. Each ends with a report.
 */
#pragma once

#include "engine/call.h"
#include "engine/loaded.h"

struct waiting *waiting_new(struct engine *engine);
void waiting_free(struct waiting *waiting);
/* The group's state has changed, or the node has begun or ceased to run it. */
void waiting_review(struct loaded *loaded);
void waiting_dismiss(struct engine *engine, const struct error *error);

/* Starts the call's clock: its `timeout`, or the patience of an order. */
void wait_start_clock(struct call *call);
/* How long an order waits to be carried out by the group's owner. */
int64_t wait_patience_ms(const struct engine *engine);
/* For a group that the node runs. */
void wait_for_loaded(struct call *call, struct loaded *loaded);
/* For any group, given a durable row of it. Takes the row's strings. */
void wait_for_row(struct call *call, struct group_row *row);
/* For the call's own `group` and `round`, of which nothing more is known. */
void wait_for_stored(struct call *call);
/* Ends a waiting call that has been abandoned. */
void wait_cancel(struct call *call);
