/* Which one-job groups share a transaction: those that allow it by `batch`, are one user's, and
 * differ only in their parameters. */
#pragma once

#include "core/attempt.h"

/* How many attempts the transaction of the group's next one may have. */
uint32_t joint_size_max(const struct active_group *active);
bool joint_admits(const struct attempt_state *first, const struct group_target *next);
