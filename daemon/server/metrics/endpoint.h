/* The HTTP listener for /metrics and /healthz. The server owns it. */
#pragma once

#include "server/common/client.h"
#include "server/metrics/metrics.h"

/* Returns NULL on failure. */
struct metrics_endpoint *metrics_endpoint_new(const struct clients *all, struct metrics *metrics,
                                              const struct sockaddr *address, socklen_t length,
                                              struct error *error);
void metrics_endpoint_free(struct metrics_endpoint *endpoint);
