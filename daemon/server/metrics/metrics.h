/* What each queue has done on this daemon and holds on all of them. Clients choose queue names, so
 * only the first METRICS_QUEUES_MAX get series of their own and the rest share `_other`. */
#pragma once

#include "base/buffer.h"
#include "engine/engine.h"

enum {
    METRICS_QUEUES_MAX = 100
};

struct metrics;

struct metrics *metrics_new(void);
void metrics_free(struct metrics *metrics);
void metrics_count(struct metrics *metrics, const struct group_event *event);
/* `queues` is a call for engine_queue_stats; or NULL, which leaves the gauges out. */
void metrics_write(struct metrics *metrics, const struct call *queues, struct buffer *out);
