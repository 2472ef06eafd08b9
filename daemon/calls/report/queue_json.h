/* A queue's rules and a group's limits, as answers show them. */
#pragma once

#include "runner/queues.h"

/* {queue, paused, concurrency, rate} under the name `label` for the first, into a begun object. */
void queues_put(struct buffer *out, const char *label, const char *name, struct queue_state state);

/* The members `concurrency` and `rate`, null for no limit. */
void limits_put(struct buffer *out, uint32_t concurrency, double rate);
