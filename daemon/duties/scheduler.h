/* Starts the runs of schedules. It keeps none in memory: it asks the home for those that are due,
 * and sleeps until the next. Every daemon does so, and the first to store its plan has the slot. */
#pragma once

#include "calls/calls.h"

struct scheduler *scheduler_new(struct home *home, struct runner *runner, struct calls *calls);
/* Runs the callbacks that its thread still owes. `home->closing` must be set. */
void scheduler_close(struct scheduler *scheduler);
/* After home_close. */
void scheduler_free(struct scheduler *scheduler);
/* Some schedule may have changed. It asks on this connection when the next is due. */
void scheduler_look(struct scheduler *scheduler, struct pg_pool *session);
/* The configuration has changed, so a schedule that was left to peers may now be served here. */
void scheduler_reconsider(struct scheduler *scheduler);
