/* The channels that wake a daemon, and the messages that daemons send each other for `watch`. */
#pragma once

#include "store/row.h"

enum channel {
    CHANNEL_NEWS, /* what a heartbeat brings */
    CHANNEL_INBOX,
    CHANNEL_EVENTS,
    CHANNEL_COUNT,
};

extern const char *const channel_names[CHANNEL_COUNT];

struct message {
    int64_t id;
    int64_t sender;    /* an instance */
    const char *items; /* a JSON array; lasts as long as the result */
};

void store_listen(struct pg_request *request);
void store_relay(struct pg_request *request, int64_t instance, const char *items);
/* Deletes the node's oldest messages after the id `after`, and returns them in order. */
void store_take_messages(struct pg_request *request, int64_t node, int64_t after, int64_t limit);
struct message message_read(const PGresult *result, int index);
/* Marks the node as wanting its peers' events. One integer: how many peers are alive. */
void store_begin_watching(struct pg_request *request, int64_t node);
