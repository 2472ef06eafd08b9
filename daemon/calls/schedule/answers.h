/* Schedules and their slots as JSON. Each adds members to an object that is begun. */
#pragma once

#include "calls/schedule/inquiry.h"

/* For a row of select_shown_schedules. */
void answer_put_schedule(struct buffer *out, struct pg_row row);
/* For a row of slot_columns. */
void answer_put_slot(struct buffer *out, struct pg_row row);
/* `times`, the next slots in UTC, and `local_times`, the same with the zone's offsets. */
void answer_put_times(struct buffer *out, const struct inquiry *inquiry);
/* The timing as it was given, and in words. */
void answer_put_timing(struct buffer *out, const struct timing *timing, bool broken);
