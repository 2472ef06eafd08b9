/* Cron expressions, and their slots where clocks change. The zones are the C library's. */
#include <inttypes.h>
#include <stdlib.h>
#include <time.h>

#include "base/memory.h"
#include "model/schedule.h"
#include "support/unit.h"

enum {
    DAY_S = 24 * 3600,
    SPANS_MAX = 16
};

static int64_t time_of(const char *text)
{
    struct error error;
    int64_t time_us;
    assert_true(timestamp_parse(text, &time_us, &error));
    return time_us;
}

static struct timing timing_of(const char *expression)
{
    struct error error;
    struct timing timing = {expression, .zone_name = "UTC"};
    if (!cron_parse(expression, &timing.cron, &error)) {
        fail_msg("%s: %s", expression, error.message);
    }
    return timing;
}

static void a_mistake_is_refused_with_its_cause(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"", "has 0 fields"},
        {"* * * *", "has 4 fields"},
        {"0 * * * * *", "has 6 fields"},
        {"60 * * * *", "the minute: \"60\" is not a number from 0 to 59"},
        {"0 24 * * *", "the hour: \"24\""},
        {"0 0 0 * *", "the day of the month: \"0\""},
        {"0 0 $ * *", "the last day is L"},
        {"0 0 * 13 *", "a name such as Feb"},
        {"0 0 * * 8", "the day of the week: \"8\""},
        {"0 0 * * L", "the day of the week: \"L\""},
        {"0 0 * * mon#6", "after # comes"},
        {"*/90 * * * *", "use `every`"},
        {"*/0 * * * *", "the step \"0\""},
        {"0 22-2 * * *", "write 22-23,0-2"},
        {"1,,2 * * * *", "the minute: \"\""},
        {"*-5 * * * *", "the minute: \"*\""},
        {"0-99999999999999999999 * * * *", "the minute: \"9999"},
        {"0 0 30 2 *", "never fires"},
        {"0 0 31 apr,jun *", "never fires"},
        {"0 0 */31 * monL", "never fires"},
        {"@reboot", "is none of"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct cron cron;
        struct error error;
        assert_false(cron_parse(cases[i][0], &cron, &error));
        assert_contains(error.message, cases[i][1]);
    }
}

static void an_expression_has_its_words_and_its_next_slot(void **state)
{
    (void)state;
    static const char *const cases[][3] = {
        {"30 2 * * *", "at 02:30, every day", "2026-01-01T02:30:00Z"},
        {"@hourly", "at minute 0 of every hour, every day", "2026-01-01T01:00:00Z"},
        {"* 2 * * *", "every minute of hour 2, every day", "2026-01-01T02:00:00Z"},
        {"*/15 9-17 * * MON-fri", "every 15 minutes of hour 9 to 17, on Monday to Friday",
         "2026-01-01T09:00:00Z"},
        {"*/45 * * * *", "at minute 0 and 45 of every hour, every day", "2026-01-01T00:45:00Z"},
        {"5/20 0 * * *", "at 00:05, 00:25 and 00:45, every day", "2026-01-01T00:05:00Z"},
        {"0 0 L feb *", "at 00:00, on the last day of the month, in February",
         "2026-02-28T00:00:00Z"},
        {"0 0 29 2 *", "at 00:00, on day 29 of the month, in February", "2028-02-29T00:00:00Z"},
        {"0 0 13 * 5", "at 00:00, on day 13 of the month and also on every Friday",
         "2026-01-02T00:00:00Z"},
        {"0 0 */10 * 1", "at 00:00, on day 1, 11, 21 and 31 of the month if that is Monday",
         "2026-05-11T00:00:00Z"},
        {"0 0 * * fri-sun", "at 00:00, on Sunday, Friday and Saturday", "2026-01-02T00:00:00Z"},
        {"0 0 * * 7", "at 00:00, on Sunday", "2026-01-04T00:00:00Z"},
        {"0 0 * * 5L", "at 00:00, on the month's last Friday", "2026-01-30T00:00:00Z"},
        {"0 0 * 2 sun#5", "at 00:00, on the month's fifth Sunday, in February",
         "2032-02-29T00:00:00Z"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        CLEANUP(buffer_free) struct buffer words = {0};
        char slot[SLOT_TEXT_SIZE];
        struct timing timing = timing_of(cases[i][0]);
        cron_describe(&timing.cron, &words);
        assert_string_equal(words.data, cases[i][1]);
        assert_string_equal(
            slot_format(timing_next_us(&timing, time_of("2026-01-01T00:00:00Z")), slot),
            cases[i][2]);
    }
}

static void an_interval_counts_from_1970(void **state)
{
    (void)state;
    struct timing timing = {.every_ms = 3600000};
    int64_t hour_us = time_of("2026-01-01T05:00:00Z");
    assert_int_equal(timing_next_us(&timing, hour_us - 1), hour_us);
    assert_int_equal(timing_next_us(&timing, hour_us), time_of("2026-01-01T06:00:00Z"));
    assert_int_equal(timing_previous_us(&timing, hour_us), time_of("2026-01-01T04:00:00Z"));
    assert_int_equal(timing_previous_us(&timing, hour_us + 1), hour_us);
}

static int64_t offset_at(int64_t time_s)
{
    struct tm parts;
    return localtime_r(&(time_t){time_s}, &parts)->tm_gmtoff;
}

static struct zone read_zone(int64_t from_s, int64_t to_s, struct zone_span *spans)
{
    size_t count = 0;
    for (int64_t time_s = from_s; time_s < to_s; time_s += 900) {
        if (count == 0 || offset_at(time_s) != spans[count - 1].offset_s) {
            assert_true(count < SPANS_MAX);
            spans[count++] = (struct zone_span){time_s, offset_at(time_s)};
        }
    }
    return (struct zone){spans, count};
}

/* For the expressions below, which name no single weekday of a month. */
static bool matches(const struct cron *cron, int64_t reading_s)
{
    struct tm at, tomorrow;
    gmtime_r(&(time_t){reading_s}, &at);
    if ((cron->minutes >> at.tm_min & cron->hours >> at.tm_hour & 1) == 0) {
        return false;
    }
    gmtime_r(&(time_t){reading_s + DAY_S}, &tomorrow);
    bool day = (cron->days >> at.tm_mday & 1) || (cron->last_day && tomorrow.tm_mday == 1);
    bool weekday = cron->weekdays >> at.tm_wday & 1;
    return (cron->months >> (at.tm_mon + 1) & 1) &&
           (cron->either_day ? day || weekday : day && weekday);
}

/* Wakes every minute as cron does. A time of day fires when the clock first reaches or passes it.
 */
static void compare_with_a_scan(const struct timing *timing, int64_t from_s, int64_t to_s)
{
    int64_t reached_s = from_s + timing->zone.spans[0].offset_s;
    int64_t last_us = 0;
    int64_t next_us = timing_next_us(timing, from_s * US_PER_SECOND);
    for (int64_t time_s = from_s + 60; time_s < to_s; time_s += 60) {
        int64_t time_us = time_s * US_PER_SECOND;
        int64_t reading_s = time_s + zone_offset_s(timing->zone, time_us);
        bool fires = !timing->cron.fixed_time && matches(&timing->cron, reading_s);
        while (timing->cron.fixed_time && reached_s < reading_s) {
            fires |= matches(&timing->cron, reached_s += 60);
        }
        if (fires != (next_us == time_us)) {
            fail_msg("%s in %s at %" PRId64, timing->expression, timing->zone_name, time_s);
        }
        bool near_change = zone_offset_s(timing->zone, time_us - DAY_S * US_PER_SECOND) !=
                           zone_offset_s(timing->zone, time_us + DAY_S * US_PER_SECOND);
        if (near_change) {
            assert_int_equal(timing_next_us(timing, time_us - 1), next_us);
            assert_true(last_us == 0 || timing_previous_us(timing, time_us) == last_us);
        }
        if (fires) {
            last_us = time_us;
            next_us = timing_next_us(timing, time_us);
        }
    }
    assert_true(last_us != 0);
}

static void slots_are_those_of_a_scan_in_awkward_zones(void **state)
{
    (void)state;
    static const char *const zones[][2] = {
        {"Europe/Berlin", "2026-01-01T00:00:00Z"},
        {"Europe/Dublin", "2026-01-01T00:00:00Z"},
        {"America/Santiago", "2023-01-01T00:00:00Z"},
        {"Australia/Lord_Howe", "2026-01-01T00:00:00Z"},
        {"Pacific/Apia", "2011-03-01T00:00:00Z"},
        {"Asia/Kathmandu", "1985-06-01T00:00:00Z"},
        {"Antarctica/Troll", "2024-01-01T00:00:00Z"},
        {"Pacific/Chatham", "2024-01-01T00:00:00Z"},
    };
    static const char *const expressions[] = {"30 2 * * *",   "0,30 0-3 * * *", "0 0 * * *",
                                              "30 23 * * 6",  "@hourly",        "*/20 1-2 * * *",
                                              "15 1 L,30 * 0"};
    for (size_t i = 0; i < COUNT_OF(zones); i++) {
        struct zone_span spans[SPANS_MAX] = {0};
        int64_t from_s = time_of(zones[i][1]) / US_PER_SECOND;
        setenv("TZ", zones[i][0], 1);
        tzset();
        struct zone zone = read_zone(from_s, from_s + INT64_C(400) * DAY_S, spans);
        assert_true(zone.count > 1);
        for (size_t k = 0; k < COUNT_OF(expressions); k++) {
            struct timing timing = timing_of(expressions[k]);
            timing.zone_name = zones[i][0];
            timing.zone = zone;
            compare_with_a_scan(&timing, from_s, from_s + INT64_C(366) * DAY_S);
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_mistake_is_refused_with_its_cause),
        cmocka_unit_test(an_expression_has_its_words_and_its_next_slot),
        cmocka_unit_test(an_interval_counts_from_1970),
        cmocka_unit_test(slots_are_those_of_a_scan_in_awkward_zones),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
