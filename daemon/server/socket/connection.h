/* The Unix socket as a transport: a client's connection, from accept to close. */
#pragma once

#include "server/common/client.h"

/* What all connections share. */
struct connections;

/* Returns NULL on failure. */
struct connections *connections_new(struct clients *all, struct error *error);
/* After every client is closed. Accepts NULL. */
void connections_free(struct connections *shared);
/* Takes the descriptor. */
void connection_accept(struct connections *shared, int fd);
