/* The order of a group's undos: no job before those that come `after` it, and otherwise the latest
 * commit first. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "core/group.h"

/* Every job that can be undone, once each, for the caller to free. `commits` is as for
 * core_undo_ordered. */
uint32_t *undo_order(const struct group *group, const uint32_t *commits, size_t commit_count,
                     size_t *count);
