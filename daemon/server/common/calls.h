/* The calls that a client has in progress, from the engine's taking them to their answers. */
#pragma once

#include "server/common/client.h"

/* Takes the message's requests, and answers those that are refused. */
void calls_start(struct client *client, struct rpc_message *message);
void calls_abandon(struct client *client);
