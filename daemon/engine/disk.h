/* Whether the home's disk takes Settle's writes. While it does not, the daemon is unhealthy. */
#pragma once

#include "engine/state.h"

/* A write to the home has failed. Returns whether that was for its disk, which is then logged. */
bool disk_note(struct engine *engine, const struct error *error);
/* Looks for a failure under the home's jobs, and for the end of one. */
void disk_tick(struct engine *engine);
