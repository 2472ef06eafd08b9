/* A cron expression: which minutes of which days it stands for, on a clock that knows no zone. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/buffer.h"
#include "base/error.h"

enum {
    CRON_TEXT_MAX = 1000,
    CRON_WEEKS_MAX = 5, /* the most times that a weekday comes in a month */
};

/* Each set has a bit for each value. Sunday is the weekday 0. */
struct cron {
    uint64_t minutes, hours, days, months, weekdays;
    uint64_t nth_weekdays[CRON_WEEKS_MAX]; /* mon#1 is in the first */
    uint64_t last_weekdays;                /* friL */
    bool last_day;                         /* L */
    /* Neither field of days begins with a star, so a day has to match only one of them. */
    bool either_day;
    /* Neither the minute nor the hour does, so it is a time of day, and not a rhythm. */
    bool fixed_time;
};

extern const char *const cron_month_names[12];
extern const char *const cron_weekday_names[7];

/* Also refuses an expression that no date matches. */
bool cron_parse(const char *text, struct cron *cron, struct error *error);
/* The first matching minute from `from_s` on and before `end_s`, or else `end_s`. They are readings
 * of the clock, in seconds since it read 1970-01-01 00:00. */
int64_t cron_first(const struct cron *cron, int64_t from_s, int64_t end_s);
/* Adds words such as "at 02:30, on Monday". */
void cron_describe(const struct cron *cron, struct buffer *out);
