/* Accepts connections on the Unix socket, and tells those that there is no room for why not. */
#pragma once

#include "server/socket/connection.h"
#include "server/socket/socket_file.h"

/* Returns NULL on failure. */
struct listener *listener_new(struct clients *all, struct connections *connections,
                              const struct socket_settings *settings, struct error *error);
void listener_free(struct listener *listener);
