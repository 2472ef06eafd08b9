/* Takes up the requests that are filed from SQL: claims them in the home, passes them on as calls,
 * and marks each with its answer. A daemon that dies in between leaves the request to be made
 * again, which is always safe. */
#pragma once

#include "calls/calls.h"

struct inbox *inbox_new(struct home *home, struct runner *runner, struct calls *calls);
/* After home_close. */
void inbox_free(struct inbox *inbox);
/* A request may have been filed. */
void inbox_wake(struct inbox *inbox);
/* The configuration has changed, so a request that was left to peers may now be served here. */
void inbox_reconsider(struct inbox *inbox);
/* A job has committed in the home. It may have filed a request, for which it sends no notification.
 * This is on every job's path. */
void inbox_job_committed(struct inbox *inbox);
/* Since the start. */
uint64_t inbox_refusals(const struct inbox *inbox);
