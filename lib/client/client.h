/* The connection inside the library. A client owns its socket, its buffers and every reply that the
 * caller has not taken. */
#pragma once

#include "base/buffer.h"
#include "client/reply.h"

struct settle_client {
    int fd;
    bool lost;
    int64_t last_id;
    struct buffer output;
    size_t written; /* of `output` */
    struct buffer input;
    settle_reply *pending; /* calls with no answer yet, oldest first */
    settle_reply *ready;
};

/* Takes a reply out of one of the two lists. NULL if it is not there. */
settle_reply *client_take(settle_reply **list, int64_t id);
