/* Events on their way to the log, the metrics and the watchers. */
#pragma once

#include "home/home.h"
#include "store/group_row.h"

/* Logs the event as the group's, and passes it to the hook `event`. */
void home_publish(struct home *home, const struct group_row *row, struct group_event event);
