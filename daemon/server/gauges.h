/* The metrics that are read off the daemon as it is now: engine, targets and socket. */
#pragma once

#include "server/state.h"

void gauges_write(const struct server *server, struct buffer *out);
