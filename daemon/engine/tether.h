/* `abort_on_disconnect`: the home knows which daemons have such waiters for a group, and a tether
 * counts this daemon's. */
#pragma once

#include "engine/call.h"

/* Before the submit is written, so that another waiter's leaving cannot pass it. */
void tether_join(struct call *call);
/* As the call ends. Does nothing if it has not joined. */
void tether_leave(struct call *call);
/* There is a node again: tells the home what it missed. */
void tethers_resume(struct engine *engine);
void tethers_free(struct engine *engine);
