/* The home's notifications. Any role can hear them and send its own, so they carry nothing and are
 * not believed: each only has a duty look at its tables sooner. The heartbeat owns this. */
#pragma once

#include "home/home.h"
#include "store/notifications.h"

typedef void wakeups_callback(void *context, enum channel channel);

struct wakeups *wakeups_new(struct home *home, wakeups_callback *callback, void *context);
void wakeups_free(struct wakeups *wakeups);
/* Begins to listen, unless it does so already. */
void wakeups_listen(struct wakeups *wakeups);
