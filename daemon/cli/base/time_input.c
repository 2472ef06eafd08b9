/* A "wall" time is what a local clock shows, counted in seconds as if it were UTC. */
#include "cli/base/time_input.h"

#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "base/memory.h"
#include "base/timestamp.h"
#include "cli/base/local_time.h"

#define DATE "[0-9][0-9][0-9][0-9]-[0-9][0-9]-[0-9][0-9]"
#define TO_MINUTE DATE "[Tt ][0-9][0-9]:[0-9][0-9]"
#define TO_SECOND TO_MINUTE ":[0-9][0-9]"

enum {
    DAY_S = 24 * 3600
};

static bool has_form(const char *text, const char *form)
{
    return fnmatch(form, text, 0) == 0;
}

bool time_input_needs_now(const char *text)
{
    return strcmp(text, "today") == 0 || strcmp(text, "yesterday") == 0;
}

bool time_input_is_day(const char *text)
{
    return time_input_needs_now(text) || has_form(text, DATE);
}

static bool refuse_form(struct error *error)
{
    return error_set(error, ERROR_INVALID,
                     "is neither a time such as today, yesterday, 2026-03-01, 2026-03-01 09:00 or "
                     "2026-03-01T09:00:00Z nor a duration such as 2h");
}

static int number_at(const char *text, size_t place)
{
    return (int)strtol(text + place, NULL, 10);
}

/* Reads the date at the start of the text, and as much of a time of day as follows. */
static bool read_wall(const char *text, int64_t *wall_s, struct error *error)
{
    int year = number_at(text, 0);
    int month = number_at(text, 5);
    int day = number_at(text, 8);
    int hour = has_form(text, TO_MINUTE "*") ? number_at(text, 11) : 0;
    int minute = has_form(text, TO_MINUTE "*") ? number_at(text, 14) : 0;
    int second = has_form(text, TO_SECOND "*") ? number_at(text, 17) : 0;
    if (year == 0 || month < 1 || month > 12) {
        return error_set(error, ERROR_INVALID, "is no date: there is no %s %d",
                         year == 0 ? "year" : "month", year == 0 ? year : month);
    }
    /* Day 0 of the next month is the last of this one. */
    struct tm last = {.tm_year = year - 1900, .tm_mon = month};
    int64_t last_s = timegm(&last);
    if (day < 1 || day > last.tm_mday) {
        return error_set(error, ERROR_INVALID, "is no date: %.7s has the days 1 to %d", text,
                         last.tm_mday);
    }
    if (hour > 23 || minute > 59 || second > 59) {
        return error_set(error, ERROR_INVALID, "is no time: a day runs from 00:00:00 to 23:59:59");
    }
    *wall_s = last_s + (((day - last.tm_mday) * INT64_C(24) + hour) * 60 + minute) * 60 + second;
    return true;
}

/* mktime would guess where the clocks change. Instead this tries the offsets of the day before and
 * of the day after, and keeps those under which the clock does show the time. */
static bool wall_to_time(int64_t wall_s, bool whole_day, int64_t *time_us, struct error *error)
{
    CLEANUP(arena_free) struct arena arena = {0};
    int64_t before_s = local_offset_s(wall_s - DAY_S);
    int64_t after_s = local_offset_s(wall_s + DAY_S);
    bool fits_before = local_offset_s(wall_s - before_s) == before_s;
    bool fits_after = local_offset_s(wall_s - after_s) == after_s;
    /* A day whose midnight is skipped begins when the clocks change. */
    bool day_exists = whole_day && after_s - before_s < DAY_S;
    if (!fits_before && !fits_after && !day_exists) {
        return error_set(error, ERROR_INVALID,
                         "does not exist in the local zone, whose clocks skip it as they go from "
                         "%s to %s",
                         offset_text(&arena, before_s), offset_text(&arena, after_s));
    }
    if (fits_before && fits_after && before_s != after_s && !whole_day) {
        char wall[TIMESTAMP_TEXT_SIZE];
        timestamp_format(wall_s * US_PER_SECOND, wall);
        return error_set(error, ERROR_INVALID,
                         "comes twice in the local zone, as its clocks go back: write %.19s%s for "
                         "the first or %.19s%s for the second",
                         wall, offset_text(&arena, before_s), wall, offset_text(&arena, after_s));
    }
    *time_us = (wall_s - (fits_after && !fits_before ? after_s : before_s)) * US_PER_SECOND;
    return true;
}

/* The command prints a space before the offset, and UTC for Z. */
static bool parse_with_offset(const char *text, int64_t *time_us)
{
    CLEANUP(arena_free) struct arena arena = {0};
    struct error unused;
    if (has_form(text, TO_SECOND "* UTC") || has_form(text, TO_SECOND "* [-+][0-9][0-9]:??")) {
        const char *zone = strrchr(text, ' ') + 1;
        text = arena_format(&arena, "%.*s%s", (int)(zone - 1 - text), text,
                            strcmp(zone, "UTC") == 0 ? "Z" : zone);
    }
    return timestamp_parse(text, time_us, &unused);
}

static bool parse(const char *text, int64_t now_us, int64_t *time_us, struct error *error)
{
    int64_t wall_s = 0;
    if (time_input_needs_now(text)) {
        int64_t now_s = now_us / US_PER_SECOND;
        int64_t day = (now_s + local_offset_s(now_s)) / DAY_S - (strcmp(text, "yesterday") == 0);
        return wall_to_time(day * DAY_S, true, time_us, error);
    }
    if (parse_with_offset(text, time_us)) {
        return true;
    }
    if (has_form(text, DATE "*") && !read_wall(text, &wall_s, error)) {
        return false;
    }
    return has_form(text, DATE) || has_form(text, TO_MINUTE) || has_form(text, TO_SECOND)
               ? wall_to_time(wall_s, has_form(text, DATE), time_us, error)
               : refuse_form(error);
}

bool time_input_parse(const char *text, int64_t now_us, int64_t *time_us, struct error *error)
{
    return parse(text, now_us, time_us, error) || error_prefix(error, "\"%.60s\" ", text);
}
