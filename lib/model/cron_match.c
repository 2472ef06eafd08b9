/* Finding the minutes that a cron expression matches. */
#include <time.h>

#include "model/cron.h"

enum {
    DAY_S = 24 * 3600,
    DAY_MINUTES = 24 * 60,
};

static bool has(uint64_t set, int value)
{
    return (set >> value & 1) != 0;
}

static int days_in_month(const struct tm *date)
{
    static const int lengths[] = {31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31};
    int year = date->tm_year + 1900;
    bool leap = year % 4 == 0 && (year % 100 != 0 || year % 400 == 0);
    return lengths[date->tm_mon] + (date->tm_mon == 1 && leap);
}

static bool matches_day(const struct cron *cron, int64_t midnight_s)
{
    struct tm date = {0};
    gmtime_r(&(time_t){midnight_s}, &date);
    int days_left = days_in_month(&date) - date.tm_mday;
    bool day = has(cron->days, date.tm_mday) || (cron->last_day && days_left == 0);
    bool weekday = has(cron->weekdays | cron->nth_weekdays[(date.tm_mday - 1) / 7] |
                           (days_left < 7 ? cron->last_weekdays : 0),
                       date.tm_wday);
    return has(cron->months, date.tm_mon + 1) &&
           (cron->either_day ? day || weekday : day && weekday);
}

/* DAY_MINUTES if the day has none left. */
static int first_minute(const struct cron *cron, int from)
{
    for (int hour = from / 60, minute = from % 60; hour < 24; hour++, minute = 0) {
        uint64_t left = cron->minutes >> minute;
        if (has(cron->hours, hour) && left != 0) {
            return hour * 60 + minute + __builtin_ctzll(left);
        }
    }
    return DAY_MINUTES;
}

int64_t cron_first(const struct cron *cron, int64_t from_s, int64_t end_s)
{
    int64_t into_day_s = (from_s % DAY_S + DAY_S) % DAY_S;
    for (int64_t day_s = from_s - into_day_s; day_s < end_s; day_s += DAY_S, into_day_s = 0) {
        int minute = first_minute(cron, (int)(into_day_s + 59) / 60);
        if (minute < DAY_MINUTES && matches_day(cron, day_s)) {
            int64_t found_s = day_s + (int64_t)minute * 60;
            return found_s < end_s ? found_s : end_s;
        }
    }
    return end_s;
}
