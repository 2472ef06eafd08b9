/* What `info` tells of all daemons when it is asked for `activity`. */
#pragma once

#include "calls/call.h"

/* Takes an object that is not yet closed, adds the members and answers the call. */
void activity_finish(struct call *call, struct buffer *info);
/* Reads only the queues, and answers the call with an empty text while it has `queue_loads`. */
void activity_read_queues(struct call *call);
