/* An event as `watch` and `trace` show it. */
#pragma once

#include <stdint.h>

#include "base/buffer.h"
#include "model/event.h"

/* Writes one object: the event as it happened to `job`, or to the whole group for NO_JOB. */
void event_put(struct buffer *out, const struct group_event *event, uint32_t job);
