/* `abort_on_disconnect`: the home knows which daemons have such waiters for a group, and a guard
 * counts this daemon's. */
#pragma once

#include "calls/call.h"

/* Before the submit is written, so that another waiter's leaving cannot pass it. */
void disconnect_guard_join(struct call *call);
/* As the call ends. Does nothing if it has not joined. */
void disconnect_guard_leave(struct call *call);
void disconnect_guards_free(struct calls *calls);
