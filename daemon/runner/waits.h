/* The reasons why a running group's jobs wait, in the words of `waiting_for`. */
#pragma once

#include "home/group_view.h"
#include "model/live.h"

/* The core must have the group. */
void waits_add(struct live *live, const struct group_view *view);
