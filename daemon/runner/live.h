/* What a group is doing right now. */
#pragma once

#include "home/group_view.h"
#include "model/live.h"

/* As of now for a group that the node owns, and otherwise as its owner last stored it. The waits
 * are only those that the group's row does not show. */
struct live live_of(const struct group_view *view);
