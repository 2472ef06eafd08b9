/* Events to the clients that asked for them and may see them. */
#pragma once

#include "server/state.h"

/* One `watch` call's filter. It belongs to the client. */
struct watch;

/* Events are kept from now on, and sent once the call is answered. Returns NULL on failure. */
struct watch *watch_begin(struct client *client, const struct request *request, uint32_t events,
                          struct error *error);
void watch_answered(struct client *client, struct watch *watch, bool succeeded);
/* Ends all the client's watches. Its calls must have ended first. */
void watch_end(struct client *client);

void watch_publish(struct server *server, const struct group_event *event);
/* Turns some of the kept events into notifications, if the client is keeping up. */
void watch_send_backlog(struct client *client);
/* Has peers relay their events only while somebody watches. */
void watch_tell_engine(struct server *server);
