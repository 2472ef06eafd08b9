/* Which attempt is blamed for a server's crash. */
#include "base/timestamp.h"
#include "core/crashes.h"
#include "support/unit.h"

static int64_t now_us = US_PER_SECOND;

static struct suspect jobs(uint32_t first, uint32_t last)
{
    return (struct suspect){.round = 1, .first = first, .last = last};
}

/* The news of the crash comes `delay_ms` after the loss, or before it if that is negative. */
static void crash(struct crashes *crashes, struct suspect attempt, int64_t delay_ms)
{
    now_us += 10 * US_PER_SECOND;
    int64_t heard_at_us = now_us + delay_ms * US_PER_MS;
    if (delay_ms < 0) {
        crashes_hear(crashes, heard_at_us, heard_at_us);
    }
    crashes_note_silent_loss(crashes, attempt, now_us);
    if (delay_ms >= 0) {
        crashes_hear(crashes, heard_at_us, heard_at_us);
    }
}

static void a_job_is_barred_by_its_tenth_crash_and_no_other_with_it(void **state)
{
    (void)state;
    struct crashes crashes = {0};
    for (int i = 0; i < LOSSES_MAX; i++) {
        assert_false(crashes_bar(&crashes, jobs(3, 3), false));
        crash(&crashes, jobs(3, 3), i % 2 ? 999 : -999);
    }
    assert_true(crashes_bar(&crashes, jobs(3, 3), false));
    assert_false(crashes_bar(&crashes, jobs(4, 4), false));
    assert_false(crashes_bar(&crashes, (struct suspect){{{1}}, 1, STEP_DO, 3, 3}, false));
    assert_false(crashes_bar(&crashes, (struct suspect){{{0}}, 2, STEP_DO, 3, 3}, false));
    assert_false(crashes_bar(&crashes, (struct suspect){{{0}}, 1, STEP_UNDO, 3, 3}, false));
}

static void one_crash_bars_a_batch_but_not_its_halves_nor_an_atomic_group(void **state)
{
    (void)state;
    struct crashes crashes = {0};
    crash(&crashes, jobs(4, 7), 0);
    assert_true(crashes_bar(&crashes, jobs(4, 7), false));
    assert_true(crashes_bar(&crashes, jobs(0, 7), false));
    assert_false(crashes_bar(&crashes, jobs(4, 5), false));
    assert_false(crashes_bar(&crashes, jobs(4, 7), true));
}

static void a_loss_far_from_any_crash_counts_for_nothing(void **state)
{
    (void)state;
    struct crashes crashes = {0};
    crash(&crashes, jobs(0, 7), -1001);
    crash(&crashes, jobs(0, 7), 1001);
    assert_false(crashes_bar(&crashes, jobs(0, 7), false));
    assert_int_equal(crashes.length, 0);
}

static void a_full_list_forgets_the_suspect_with_the_fewest_crashes(void **state)
{
    (void)state;
    struct crashes crashes = {0};
    crash(&crashes, jobs(0, 1), 0);
    for (uint32_t i = 0; i <= SUSPECTS_MAX; i++) {
        crash(&crashes, jobs(2 * i, 2 * i + 1), 0);
    }
    assert_true(crashes_bar(&crashes, jobs(0, 1), false));
    assert_false(crashes_bar(&crashes, jobs(2, 3), false));
    assert_true(crashes_bar(&crashes, jobs(2 * SUSPECTS_MAX, 2 * SUSPECTS_MAX + 1), false));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_job_is_barred_by_its_tenth_crash_and_no_other_with_it),
        cmocka_unit_test(one_crash_bars_a_batch_but_not_its_halves_nor_an_atomic_group),
        cmocka_unit_test(a_loss_far_from_any_crash_counts_for_nothing),
        cmocka_unit_test(a_full_list_forgets_the_suspect_with_the_fewest_crashes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
