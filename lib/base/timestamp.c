#include "base/timestamp.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

/* The years 1 to 9999, which RFC 3339 and PostgreSQL both write with four digits. */
#define SECONDS_MIN INT64_C(-62135596800)
#define SECONDS_MAX INT64_C(253402300799)

static _Atomic int64_t followed_offset_us;

static int64_t read_clock_us(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return now.tv_sec * US_PER_SECOND + now.tv_nsec / 1000;
}

int64_t timestamp_now_us(void)
{
    int64_t offset_us = followed_offset_us;
    return offset_us ? timestamp_monotonic_us() + offset_us : timestamp_machine_us();
}

int64_t timestamp_machine_us(void)
{
    return read_clock_us(CLOCK_REALTIME);
}

void timestamp_follow(int64_t offset_us)
{
    followed_offset_us = offset_us;
}

int64_t timestamp_offset_us(void)
{
    return followed_offset_us;
}

int64_t timestamp_monotonic_us(void)
{
    return read_clock_us(CLOCK_MONOTONIC);
}

/* Every log line has a time, and nearly all are of the same second as the one before. */
char *timestamp_format(int64_t time_us, char text[TIMESTAMP_TEXT_SIZE])
{
    static _Thread_local time_t known_second;
    static _Thread_local char known[TIMESTAMP_TEXT_SIZE];
    int64_t fraction_us = (time_us % US_PER_SECOND + US_PER_SECOND) % US_PER_SECOND;
    time_t second = time_us / US_PER_SECOND - (time_us % US_PER_SECOND < 0);
    if (second != known_second || !known[0]) {
        struct tm parts;
        gmtime_r(&second, &parts);
        (void)strftime(known, sizeof known, "%4Y-%m-%dT%H:%M:%S.000000Z", &parts);
        known_second = second;
    }
    for (char *digit = stpcpy(text, known) - 1; fraction_us > 0; fraction_us /= 10) {
        *--digit = (char)('0' + fraction_us % 10);
    }
    return text;
}

static bool take_one_of(const char **text, const char *characters)
{
    bool found = **text != '\0' && strchr(characters, **text) != NULL;
    *text += found;
    return found;
}

static bool take_number(const char **text, int digits, int most, int *number)
{
    *number = 0;
    for (int i = 0; i < digits; i++, ++*text) {
        if (!isdigit((unsigned char)**text)) {
            return false;
        }
        *number = *number * 10 + (**text - '0');
    }
    return *number <= most;
}

static bool take_date(const char **text, int64_t *seconds)
{
    int year = 0;
    int month = 0;
    int day = 0;
    if (!take_number(text, 4, 9999, &year) || !take_one_of(text, "-") ||
        !take_number(text, 2, 12, &month) || !take_one_of(text, "-") ||
        !take_number(text, 2, 31, &day)) {
        return false;
    }
    /* timegm moves a day that does not exist into another month. */
    struct tm parts = {.tm_year = year - 1900, .tm_mon = month - 1, .tm_mday = day};
    *seconds = timegm(&parts);
    return parts.tm_mon == month - 1;
}

static bool take_hours_and_minutes(const char **text, int *seconds)
{
    int hours = 0;
    int minutes = 0;
    bool taken = take_number(text, 2, 23, &hours) && take_one_of(text, ":") &&
                 take_number(text, 2, 59, &minutes);
    *seconds = hours * 3600 + minutes * 60;
    return taken;
}

static bool take_fraction(const char **text, int64_t *fraction_us)
{
    if (!take_one_of(text, ".")) {
        return true;
    }
    const char *start = *text;
    for (int64_t scale = US_PER_SECOND / 10; isdigit((unsigned char)**text); scale /= 10) {
        *fraction_us += (*(*text)++ - '0') * scale;
    }
    return *text > start;
}

static bool take_offset(const char **text, int *seconds)
{
    if (take_one_of(text, "Zz")) {
        return true;
    }
    int sign = **text == '-' ? -1 : 1;
    bool taken = take_one_of(text, "+-") && take_hours_and_minutes(text, seconds);
    *seconds *= sign;
    return taken;
}

bool timestamp_parse(const char *text, int64_t *time_us, struct error *error)
{
    const char *next = text;
    int64_t seconds = 0;
    int64_t fraction_us = 0;
    int minute_start = 0;
    int second = 0;
    int offset = 0;
    bool well_formed = take_date(&next, &seconds) && take_one_of(&next, "Tt ") &&
                       take_hours_and_minutes(&next, &minute_start) && take_one_of(&next, ":") &&
                       take_number(&next, 2, 60, &second) && take_fraction(&next, &fraction_us) &&
                       take_offset(&next, &offset) && *next == '\0';
    seconds += minute_start + second - offset;
    if (!well_formed || seconds < SECONDS_MIN || seconds > SECONDS_MAX) {
        return error_set(error, ERROR_INVALID,
                         "\"%.60s\" is not an RFC 3339 time with an offset, such as "
                         "\"2026-03-01T09:00:00Z\" or \"2026-03-01T10:00:00+01:00\"",
                         text);
    }
    *time_us = seconds * US_PER_SECOND + fraction_us;
    return true;
}
