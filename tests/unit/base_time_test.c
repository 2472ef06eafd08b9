#include "base/duration.h"
#include "base/memory.h"
#include "base/timestamp.h"
#include "support/unit.h"

static void durations_are_exact(void **state)
{
    (void)state;
    static const struct {
        const char *text;
        int64_t ms;
        const char *shortest;
    } cases[] = {
        {"0ms", 0, "0s"},
        {"250ms", 250, "250ms"},
        {"30s", 30000, "30s"},
        {"1.5m", 90000, "90s"},
        {"120m", 7200000, "2h"},
        {"007d", 604800000, "7d"},
        {"1.001s", 1001, "1001ms"},
        {"0.10000000000000000000s", 100, "100ms"},
        {"0.0009765625d", 84375, "84375ms"},
        {"36500d", DURATION_MAX_MS, "36500d"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct error error;
        int64_t ms = -1;
        char text[DURATION_TEXT_SIZE];
        assert_true(duration_parse(cases[i].text, &ms, &error));
        assert_int_equal(ms, cases[i].ms);
        assert_string_equal(duration_format(ms, text), cases[i].shortest);
    }
}

static void a_bad_duration_is_refused_with_its_cause(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"", "unit"},
        {"30", "unit"},
        {"s", "unit"},
        {"-1s", "sign"},
        {"+1s", "sign"},
        {"1e18s", "not a duration"},
        {"1 s", "not a duration"},
        {"1.s", "not a duration"},
        {".5s", "not a duration"},
        {"1h30m", "not a duration"},
        {"1M", "not a duration"},
        {"0.5ms", "milliseconds"},
        {"0.00000000001d", "milliseconds"},
        {"36500.5d", "too long"},
        {"1000000000000000000s", "too long"},
        {"18446744073709551617ms", "too long"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct error error;
        int64_t ms = 0;
        assert_false(duration_parse(cases[i][0], &ms, &error));
        assert_contains(error.message, cases[i][1]);
    }
}

static void times_are_read_with_any_offset_and_written_in_utc(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"2026-03-01T09:00:00.00012Z", "2026-03-01T09:00:00.000120Z"},
        {"2026-03-01 00:30:00+01:00", "2026-02-28T23:30:00.000000Z"},
        {"2024-02-29t23:00:00.123456789-05:30", "2024-03-01T04:30:00.123456Z"},
        {"2016-12-31T23:59:60z", "2017-01-01T00:00:00.000000Z"},
        {"1969-12-31T23:59:59.5Z", "1969-12-31T23:59:59.500000Z"},
        {"0001-01-01T00:00:00Z", "0001-01-01T00:00:00.000000Z"},
        {"9999-12-31T23:59:59Z", "9999-12-31T23:59:59.000000Z"},
    };
    struct error error;
    int64_t time_us = 0;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        char text[TIMESTAMP_TEXT_SIZE];
        assert_true(timestamp_parse(cases[i][0], &time_us, &error));
        assert_string_equal(timestamp_format(time_us, text), cases[i][1]);
    }
    assert_true(timestamp_parse("2001-09-09T01:46:40Z", &time_us, &error));
    assert_int_equal(time_us, 1000000000 * US_PER_SECOND);
}

static void a_time_that_is_ambiguous_or_does_not_exist_is_refused(void **state)
{
    (void)state;
    static const char *const cases[] = {
        "",
        "2026-03-01",
        "2026-03-01T09:00:00",
        "2026-02-29T09:00:00Z",
        "2026-00-10T09:00:00Z",
        "2026-03-00T09:00:00Z",
        "2026-03-01T24:00:00Z",
        "2026-03-01T09:00:00.Z",
        "2026-03-01T09:00:00Z ",
        "03/04/2026",
        "0000-01-01T00:00:00Z",
        "9999-12-31T23:59:59-01:00",
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct error error;
        int64_t time_us = 0;
        assert_false(timestamp_parse(cases[i], &time_us, &error));
        assert_contains(error.message, "RFC 3339");
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(durations_are_exact),
        cmocka_unit_test(a_bad_duration_is_refused_with_its_cause),
        cmocka_unit_test(times_are_read_with_any_offset_and_written_in_utc),
        cmocka_unit_test(a_time_that_is_ambiguous_or_does_not_exist_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
