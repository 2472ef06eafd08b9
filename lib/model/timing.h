/* When a schedule's slots are. Every function here depends on its arguments alone. */
#pragma once

#include <stddef.h>

#include "base/timestamp.h"
#include "model/cron.h"

#define TIMING_DEFAULT_ZONE "UTC"
/* No expression that fires at all leaves a longer gap. */
#define TIMING_GAP_MAX_US (INT64_C(41) * 366 * 24 * 3600 * US_PER_SECOND)
/* The start of the year 10000, which RFC 3339 cannot write. */
#define TIMING_END_S INT64_C(253402300800)

struct zone_span {
    int64_t from_s; /* since 1970 UTC */
    int64_t offset_s;
};

/* A zone's offsets from UTC, in order of time. The first also holds for all earlier times, and the
 * last for all later ones. With no spans it is UTC. */
struct zone {
    const struct zone_span *spans;
    size_t count;
};

struct timing {
    const char *expression; /* as it was written; or NULL */
    struct cron cron;
    int64_t every_ms; /* whole seconds, counted from 1970 UTC; 0 with an expression */
    const char *zone_name;
    struct zone zone;
};

int64_t zone_offset_s(struct zone zone, int64_t time_us);

/* The first slot after that time, or 0 if there is none.
 *
 * Where clocks change, a time of day that is skipped has its slot at the change, and one that comes
 * twice has it the first time. Any other expression matches the clock as it reads. */
int64_t timing_next_us(const struct timing *timing, int64_t after_us);
/* The last slot before that time, or 0. */
int64_t timing_previous_us(const struct timing *timing, int64_t before_us);
/* Adds words such as "at 02:30, every day (Europe/Berlin)". */
void timing_describe(const struct timing *timing, struct buffer *out);
