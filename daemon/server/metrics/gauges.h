/* The metrics that are read off the daemon as it is now: engine, targets and clients. */
#pragma once

#include "server/common/client.h"

void gauges_write(const struct clients *all, struct buffer *out);
/* Those that come from the home, in the answer to a call for `queue_stats`. */
void gauges_write_home(const struct call *call, struct buffer *out);
