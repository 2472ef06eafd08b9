/* Whether the home's disk takes Settle's writes. While it does not, the daemon is unhealthy. */
#pragma once

#include "home/home.h"

/* A write to the home has failed. Returns whether that was for its disk, which is then logged. */
bool disk_note(struct home *home, const struct error *error);
/* Looks for the end of a failure. */
void disk_tick(struct home *home);
