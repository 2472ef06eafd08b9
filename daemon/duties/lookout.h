/* Looks at the peers' locks between heartbeats, so that a peer's death is noticed at once.
 *
 * To wait for such a lock instead would take a connection, show every monitor a session that is
 * always blocked, and put each wait in the server's log of slow statements. */
#pragma once

#include "duties/leases.h"
#include "home/home.h"

struct lookout;

/* `on_death` is called when a peer's lock is free, and ends the watch. */
struct lookout *lookout_new(struct home *home, timer_callback *on_death, void *context);
/* Watches these peers from now on, by way of the session. */
void lookout_watch(struct lookout *lookout, struct pg_pool *session, const struct leases *leases);
/* Call it before the session is freed. */
void lookout_stop(struct lookout *lookout);
void lookout_free(struct lookout *lookout);
