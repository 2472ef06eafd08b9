/* The channels that wake a daemon, and the messages that daemons send each other for `watch`. */
#pragma once

#include "pg/pool.h"
#include "store/notifications.sql.h"

enum channel {
    CHANNEL_CHANGES, /* see home_changes in node.sql */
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
/* For take_relayed_events. */
struct message message_read(const PGresult *result, int index);
