/* Calls that wait for a group: for its verdict, its end, a closed gate, or its owner to have read
 * new controls. A group that this node runs wakes them; any other is polled. Each ends with a
 * report. */
#pragma once

#include "calls/call.h"

struct waiting *waiting_new(struct home *home);
void waiting_free(struct waiting *waiting);

/* Starts the call's timer: its `timeout`, or wait_control_timeout_ms. */
void wait_start_clock(struct call *call);
/* How long an abort, a pause or the like waits to be carried out by the group's owner. */
int64_t wait_control_timeout_ms(const struct home *home);
/* For a group that the node runs. */
void wait_for_view(struct call *call, struct group_view *view);
/* For any group, given a durable row of it. Takes the row's strings. */
void wait_for_row(struct call *call, struct group_row *row);
/* The same for a row that the writer has read just after storing new controls, which it passes on
 * to the runner. */
void wait_for_controls(struct call *call, struct group_row *row);
/* For the call's own `group` and `round`, of which nothing more is known. */
void wait_for_stored(struct call *call);
/* Ends a waiting call that has been abandoned. */
void wait_cancel(struct call *call);
