/* The reasons why a group's jobs wait, in the words of `waiting_for`. */
#pragma once

#include "home/group_view.h"
#include "model/live.h"
#include "runner/runner.h"

/* The core must have the group. */
void waits_add(struct live *live, const struct group_view *view);
/* As much as this daemon can tell of a group that is due, and whose live state says nothing. */
void waits_add_from_row(struct live *live, const struct runner *runner,
                        const struct group_row *row);
