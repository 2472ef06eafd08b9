/* Carries events between daemons, for `watch`. It does nothing while the home has no node. */
#pragma once

#include "home/home.h"

struct relay *relay_new(struct home *home);
void relay_free(struct relay *relay);
/* Whether some client of this daemon watches. */
void relay_set_watching(struct relay *relay, bool watching);
bool relay_is_watching(const struct relay *relay);
/* Whether some client of a peer does, as the home says. */
void relay_set_peers_watching(struct relay *relay, bool watching);
/* The same from a heartbeat, which may be older than a peer's own request for events. */
void relay_hear_heartbeat(struct relay *relay, bool peers_watching);
/* Passes an event of this daemon to the peers, if any of them watches. */
void relay_send(struct relay *relay, const struct group_event *event);
/* A peer may have left a message. */
void relay_wake(struct relay *relay);
