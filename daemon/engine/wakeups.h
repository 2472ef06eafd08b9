/* The home's notifications. Any role can hear them and send its own, so they carry nothing and are
 * not believed: each only has a duty look at its tables sooner. The heartbeat owns this. */
#pragma once

#include "engine/state.h"

struct wakeups *wakeups_new(struct node *node);
void wakeups_free(struct wakeups *wakeups);
/* Begins to listen, unless it does so already. */
void wakeups_listen(struct wakeups *wakeups);
