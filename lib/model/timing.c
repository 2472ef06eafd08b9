#include "model/timing.h"

#include <sys/param.h>

#include "base/duration.h"

static size_t span_at(struct zone zone, int64_t time_s)
{
    size_t low = 0, high = zone.count;
    while (high - low > 1) {
        size_t middle = low + (high - low) / 2;
        *(zone.spans[middle].from_s <= time_s ? &low : &high) = middle;
    }
    return low;
}

static int64_t offset_of(struct zone zone, size_t span)
{
    return zone.count > 0 ? zone.spans[span].offset_s : 0;
}

int64_t zone_offset_s(struct zone zone, int64_t time_us)
{
    return offset_of(zone, span_at(zone, time_us / US_PER_SECOND));
}

/* The first slot of one span from `from_s` on, or else `end_s`. */
static int64_t first_in_span(const struct timing *timing, size_t span, int64_t from_s,
                             int64_t end_s)
{
    int64_t offset_s = offset_of(timing->zone, span);
    int64_t reading_s = from_s + offset_s;
    if (timing->cron.fixed_time && span > 0) {
        /* Times of day go on from where the clock stood before the change. */
        int64_t change_s = timing->zone.spans[span].from_s;
        int64_t stood_s = change_s + offset_of(timing->zone, span - 1);
        reading_s = from_s == change_s ? stood_s : MAX(reading_s, stood_s);
    }
    return MAX(cron_first(&timing->cron, reading_s, end_s + offset_s) - offset_s, from_s);
}

int64_t timing_next_us(const struct timing *timing, int64_t after_us)
{
    int64_t from_s = after_us / US_PER_SECOND + 1;
    int64_t last_s = MIN(from_s + TIMING_GAP_MAX_US / US_PER_SECOND, TIMING_END_S);
    if (!timing->expression) {
        int64_t every_s = timing->every_ms / 1000;
        int64_t slot_s = (from_s + every_s - 1) / every_s * every_s;
        return slot_s < TIMING_END_S ? slot_s * US_PER_SECOND : 0;
    }
    struct zone zone = timing->zone;
    for (size_t span = span_at(zone, from_s); from_s < last_s; span++) {
        int64_t end_s = span + 1 < zone.count ? MIN(zone.spans[span + 1].from_s, last_s) : last_s;
        int64_t slot_s = first_in_span(timing, span, from_s, end_s);
        if (slot_s < end_s) {
            return slot_s * US_PER_SECOND;
        }
        from_s = end_s;
    }
    return 0;
}

int64_t timing_previous_us(const struct timing *timing, int64_t before_us)
{
    int64_t reach_us = US_PER_SECOND;
    int64_t found_us = 0;
    for (int64_t from_us = before_us; found_us == 0 && from_us > 0; reach_us *= 2) {
        from_us = MAX(before_us - reach_us, 0);
        for (int64_t slot_us = timing_next_us(timing, from_us); slot_us != 0 && slot_us < before_us;
             slot_us = timing_next_us(timing, slot_us)) {
            found_us = slot_us;
        }
    }
    return found_us;
}

void timing_describe(const struct timing *timing, struct buffer *out)
{
    char every[DURATION_TEXT_SIZE];
    if (timing->expression) {
        cron_describe(&timing->cron, out);
        buffer_add_format(out, " (%s)", timing->zone_name);
    } else {
        buffer_add_format(out, "every %s", duration_format(timing->every_ms, every));
    }
}
