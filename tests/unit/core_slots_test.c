/* What a plan does with a schedule's slots. Slots here are at every 100 s. */
#include "base/memory.h"
#include "core/slots.h"
#include "support/unit.h"

#define S US_PER_SECOND

static struct schedule schedule_of(enum catch_up catch_up, enum overlap overlap)
{
    return (struct schedule){"s", {.every_ms = 100000}, catch_up, 450000, overlap};
}

/* The plan as text: each record, then what starts and when it is due again, in seconds. */
static void expect(struct schedule schedule, struct slot_state state, int64_t now_s,
                   int64_t joined_s, const char *expected)
{
    static const char *const skips[] = {"queued", "missed", "overlap", "paused"};
    CLEANUP(buffer_free) struct buffer text = {0};
    struct slot_plan plan;
    state.cursor.counted_to_us = state.cursor.last_slot_us = 1000 * S;
    slots_plan(&schedule, &state, now_s * S, joined_s * S, &plan);
    for (size_t i = 0; i < plan.record_count; i++) {
        const struct slot_record *record = &plan.records[i];
        buffer_add_format(&text, "%dx%d %s, ", (int)(record->slot.at_us / S), (int)record->count,
                          record->cause == SLOT_CATCH_UP ? "late" : skips[record->skip]);
    }
    buffer_add_format(&text, "%sstart %d after %d, due %d", plan.replacing_us ? "replace, " : "",
                      (int)(plan.start.at_us / S), (int)(plan.start.previous_us / S),
                      (int)(plan.due_at_us / S));
    assert_string_equal(text.data, expected);
}

static void a_slot_is_on_time_only_if_a_daemon_was_there(void **state)
{
    (void)state;
    struct schedule none = schedule_of(CATCH_UP_NONE, OVERLAP_SKIP);
    struct slot_state idle = {0};
    expect(none, idle, 1099, 0, "start 0 after 0, due 1100");
    expect(none, idle, 1160, 0, "1100x1 queued, start 1100 after 1000, due 1200");
    expect(none, idle, 1161, 0, "1100x1 missed, start 0 after 0, due 1200");
    expect(none, idle, 1101, 1101, "1100x1 missed, start 0 after 0, due 1200");
}

static void catching_up_stays_within_the_window(void **state)
{
    (void)state;
    struct slot_state idle = {0};
    expect(schedule_of(CATCH_UP_LATEST, OVERLAP_SKIP), idle, 1790, 1790,
           "1100x6 missed, 1700x1 late, start 0 after 0, due 1790");
    expect(schedule_of(CATCH_UP_LATEST, OVERLAP_SKIP), (struct slot_state){.running = 1}, 1110,
           1110, "1100x1 late, start 0 after 0, due 1200");
    expect(schedule_of(CATCH_UP_ALL, OVERLAP_SKIP), idle, 1700, 1690,
           "1100x2 missed, 1300x1 late, 1400x1 late, 1500x1 late, 1600x1 late, 1700x1 queued, "
           "start 0 after 0, due 1700");
}

static void overlap_decides_for_a_slot_that_meets_a_run(void **state)
{
    (void)state;
    struct slot_state busy = {.running = 1};
    expect(schedule_of(CATCH_UP_LATEST, OVERLAP_SKIP), busy, 1100, 0,
           "1100x1 overlap, start 0 after 0, due 1200");
    expect(schedule_of(CATCH_UP_LATEST, OVERLAP_SKIP),
           (struct slot_state){.running = 1, .has_backlog = true}, 1100, 0,
           "1100x1 queued, start 0 after 0, due 1200");
    expect(schedule_of(CATCH_UP_LATEST, OVERLAP_QUEUE), busy, 1100, 0,
           "1100x1 queued, start 0 after 0, due 1200");
    expect(schedule_of(CATCH_UP_LATEST, OVERLAP_REPLACE), busy, 1100, 0,
           "1100x1 queued, replace, start 0 after 0, due 1200");
    expect(schedule_of(CATCH_UP_LATEST, OVERLAP_ALLOW), busy, 1100, 0,
           "1100x1 queued, start 1100 after 1000, due 1200");
}

static void a_full_queue_holds_the_cursor(void **state)
{
    (void)state;
    struct slot_state full = {.queued = SCHEDULE_QUEUE_MAX, .first = {500 * S, 400 * S}};
    expect(schedule_of(CATCH_UP_ALL, OVERLAP_QUEUE), full, 1100, 0, "start 500 after 400, due 0");
}

static void a_request_is_the_next_slots_previous(void **state)
{
    (void)state;
    expect(schedule_of(CATCH_UP_LATEST, OVERLAP_SKIP), (struct slot_state){.last_run_us = 1042 * S},
           1100, 0, "1100x1 queued, start 1100 after 1042, due 1200");
}

static void the_cursor_follows_a_clock_that_went_back(void **state)
{
    (void)state;
    struct schedule schedule = schedule_of(CATCH_UP_LATEST, OVERLAP_SKIP);
    expect(schedule, (struct slot_state){0}, 996, 0, "start 0 after 0, due 1100");
    expect(schedule, (struct slot_state){0}, 250, 0, "start 0 after 0, due 300");
}

static void jitter_ends_before_the_next_slot(void **state)
{
    (void)state;
    struct schedule schedule = {"s", .jitter_ms = 3600000};
    int64_t most_us = 0;
    for (int64_t slot_us = 100 * S; slot_us < 10000 * S; slot_us += 100 * S) {
        int64_t delay_us = slots_due_us(&schedule, slot_us, slot_us + 100 * S) - slot_us;
        assert_in_range(delay_us, 0, 100 * S - 1);
        most_us = delay_us > most_us ? delay_us : most_us;
    }
    assert_true(most_us > 90 * S);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_slot_is_on_time_only_if_a_daemon_was_there),
        cmocka_unit_test(catching_up_stays_within_the_window),
        cmocka_unit_test(overlap_decides_for_a_slot_that_meets_a_run),
        cmocka_unit_test(a_full_queue_holds_the_cursor),
        cmocka_unit_test(a_request_is_the_next_slots_previous),
        cmocka_unit_test(the_cursor_follows_a_clock_that_went_back),
        cmocka_unit_test(jitter_ends_before_the_next_slot),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
