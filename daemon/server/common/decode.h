/* Reads one message into calls, has the policy admit each, and starts them. A blank message is
 * passed over. One over SMALL_MESSAGE is read on the worker, so as not to hold up the loop. */
#pragma once

#include "server/common/client.h"

void decode_now(struct client *client, const char *line, size_t length);
/* Takes `block`, which is from malloc and begins with the line. */
void decode_on_worker(struct client *client, char *block, size_t length);
