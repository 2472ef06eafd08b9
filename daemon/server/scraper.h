/* The HTTP listener for /metrics and /healthz. The server owns it. */
#pragma once

#include "server/state.h"

/* Returns NULL on failure. */
struct scraper *scraper_new(struct server *server, const struct server_address *address,
                            struct error *error);
void scraper_free(struct scraper *scraper);
