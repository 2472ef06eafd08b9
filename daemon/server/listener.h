/* Accepts connections for the server, and tells those that it has no room for why not. */
#pragma once

#include "server/state.h"

/* Returns NULL on failure. */
struct listener *listener_new(struct server *server, const struct server_endpoints *endpoints,
                              struct error *error);
/* Fits max_clients to the limit of open files. */
void listener_configure(struct listener *listener);
void listener_free(struct listener *listener);
