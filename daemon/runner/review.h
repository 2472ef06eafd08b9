/* The passes over all of the node's groups. The home must have a node. */
#pragma once

#include "runner/runner.h"

/* Hands back the groups that core/hand_back.h chooses among those older than `age_us`. */
void review_hand_back(struct runner *runner, int64_t age_us);
/* Stores what has changed in the groups that are older than `age_us`. */
void review_rows(struct runner *runner, int64_t age_us);
/* Stores how many jobs each group runs, for a peer that is to count them against a queue's limit.
 */
void review_running(struct runner *runner);
