/* How a group grows (model/growth.h). A cut waits among the group's pending writes, in order with
 * its outcomes, and its jobs can start only once the home has stored all of it. */
#pragma once

#include "core/pending_writes.h"

struct attempt_state;
struct group_target;

/* What the job's next attempt is to cut; NULL if that runs its statement. */
struct cut *cuts_ask(const struct group_target *group_target, uint32_t job);
/* Takes the cut of an attempt that has found its jobs. False if the group has no room for them. */
bool cuts_take(struct attempt_state *attempt);
/* The job has changed rows. If it is the last pass of a `repeat`, has the next one stored, and
 * returns true: were it to commit before that, a crash would leave the group looking finished. */
bool cuts_await_next_pass(struct group_target *group_target, uint32_t job);

/* Gives the record the next part of the outcome's cut, and says whether that is the last. */
bool cuts_compose(struct active_group *active, struct pending_outcome *outcome);
/* Applies the outcome's cut, and frees it. */
void cuts_recorded(struct active_group *active, const struct pending_outcome *outcome);
