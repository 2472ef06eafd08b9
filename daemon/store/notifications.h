/* What daemons tell each other for `watch`. */
#pragma once

#include "store/row.h"

/* PostgreSQL's limit. */
enum {
    PAYLOAD_MAX = 7999
};

void store_notify(struct pg_request *request, const char *channel, const char *payload);
/* Marks the node as wanting its peers' events. One integer: how many peers are alive. */
void store_begin_watching(struct pg_request *request, int64_t node);
