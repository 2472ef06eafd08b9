/* A connection's life, from accept to close. */
#pragma once

#include "server/state.h"

/* Sets up what all clients share. */
bool clients_init(struct server *server, struct error *error);
/* Closes every client, and waits for the workers. */
void clients_free(struct server *server);

/* Takes the descriptor. */
void client_accept(struct server *server, int fd);
/* Has the client looked at when the loop's pass ends. */
void client_touch(struct client *client);
/* Closes it when the pass ends, without what it has not read. */
void client_drop(struct client *client);
