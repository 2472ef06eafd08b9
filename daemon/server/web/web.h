/* The listener of the `listen` setting: the protocol over HTTP, for callers that have a token. */
#pragma once

#include "server/metrics/scrapes.h"

struct web;

/* Returns NULL on failure. */
struct web *web_new(struct clients *all, struct scrapes *scrapes,
                    const struct http_address *address, struct error *error);
struct http_server *web_server(const struct web *web);
/* After its clients are closed. Accepts NULL. */
void web_free(struct web *web);
