/* Keeps events for the clients that asked for them and may see them, until they are sent. */
#pragma once

#include "server/common/client.h"

/* One `watch` call's filter. It belongs to the client. */
struct watch;

/* Events are kept from now on, and sent once the call is answered. Returns NULL on failure. */
struct watch *watch_begin(struct client *client, const struct request *request, uint32_t events,
                          struct error *error);
void watch_answered(struct client *client, struct watch *watch, bool succeeded);
/* Ends all the client's watches. Its calls must have ended first. */
void watch_end(struct client *client);

void watch_publish(struct clients *all, const struct group_event *event);
bool watch_has_event(const struct client *client);
/* Adds the next event as a JSON-RPC notification, which the transport frames. */
void watch_take_event(struct client *client, struct buffer *out);
/* Has peers relay their events only while somebody watches. */
void watch_tell_engine(struct clients *all);
