/* What a failed attempt costs, and whom: retries, interruptions, batches and atomic groups. */
#include "base/timestamp.h"
#include "support/rig.h"

/* Fails A0, waits out its backoff exactly, and returns how long that was. */
static int64_t fail_and_wait_us(const char *sqlstate)
{
    rig_fail("A0", sqlstate);
    int64_t backoff_us = core_wake_at_us(rig_core()) - rig_now_us();
    rig_pass_us(backoff_us - 1);
    assert_starts("");
    rig_pass_us(1);
    assert_starts("A0");
    return backoff_us;
}

static uint32_t attempts_of(uint32_t job)
{
    return group_job(rig_group("A"), job).attempts;
}

static void backoff_doubles_until_the_attempts_are_spent(void **state)
{
    (void)state;
    rig_submit("{'key':'A','jobs':[{" JOB "}]}");
    assert_starts("A0");
    for (int64_t least_us = 100 * US_PER_MS; least_us <= 800 * US_PER_MS; least_us *= 2) {
        int64_t backoff_us = fail_and_wait_us("40001");
        assert_in_range(backoff_us, least_us, least_us + least_us / 2);
    }
    rig_fail("A0", "40001");
    assert_verdict("A", "rejected (job_rejected 0), settled");
    assert_int_equal(attempts_of(0), 5);
}

static void backoff_stays_spread_under_its_cap_to_attempt_one_thousand(void **state)
{
    (void)state;
    rig_submit("{'key':'A','jobs':[{" JOB ",'retry':{'attempts':1001,'backoff':'20s'}}]}");
    assert_starts("A0");
    uint32_t long_ones = 0;
    for (int i = 0; i < 1000; i++) {
        int64_t backoff_us = fail_and_wait_us("40P01");
        assert_in_range(backoff_us, 20 * US_PER_SECOND, 30 * US_PER_SECOND);
        long_ones += backoff_us > 25 * US_PER_SECOND;
    }
    assert_in_range(long_ones, 400, 600);
}

static void only_the_named_failures_are_retried(void **state)
{
    (void)state;
    rig_submit("{'key':'A','mode':'all_settled','jobs':[{" JOBS(
        5) ","
           "'retry':{'on':['23','P0001','57']}},{" JOB ",'retry':{'on':['timeout']}}]}");
    rig_take();
    rig_fail("A0", "23505");
    rig_fail("A1", "P0001");
    rig_fail("A2", "P0002");
    rig_fail("A3", "40001");
    rig_fail("A4", "timeout");
    rig_fail("A5", "timeout");
    assert_jobs("A", "waiting waiting rejected rejected rejected waiting");
}

static void an_abort_ends_a_job_in_backoff(void **state)
{
    (void)state;
    rig_submit("{'key':'A','jobs':[{" JOB "}]}");
    assert_starts("A0");
    rig_fail("A0", "40001");
    rig_abort("A");
    assert_events("started A0, retrying A0, cancelled A0, verdict A, settled A");
    assert_int_equal(attempts_of(0), 1);
}

static void a_job_in_backoff_holds_up_only_a_group_that_runs_in_order(void **state)
{
    (void)state;
    rig_submit("{'key':'A','concurrency':1,'jobs':[{" JOBS(2) "}]}");
    rig_submit("{'key':'B','concurrency':2,'jobs':[{" JOBS(3) "}]}");
    assert_starts("A0 B0 B1");
    rig_fail("A0", "40001");
    rig_fail("B0", "40001");
    assert_starts("B2");
    rig_pass_ms(150);
    assert_starts("A0");
}

static void an_interruption_spends_no_attempt(void **state)
{
    (void)state;
    rig_submit("{'key':'A','jobs':[{" JOB ",'retry':{'attempts':1}}]}");
    for (int i = 0; i < 50; i++) {
        assert_starts("A0");
        rig_end("A0", (struct ending){.kind = ENDING_LOST});
    }
    assert_starts("A0");
    rig_commit("A0");
    assert_int_equal(attempts_of(0), 1);
}

static void a_job_that_loses_its_own_backend_ten_times_is_rejected(void **state)
{
    (void)state;
    rig_submit("{'key':'A','jobs':[{" JOB "}]}");
    for (int i = 0; i < 10; i++) {
        assert_starts("A0");
        rig_end("A0", (struct ending){.kind = ENDING_LOST, .own_backend_lost = true});
    }
    assert_verdict("A", "rejected (job_rejected 0), settled");
}

static void a_statement_outside_a_transaction_that_has_begun_is_never_retried(void **state)
{
    (void)state;
    rig_submit("{'key':'A','jobs':[{" JOB NO_TRANSACTION "}]}");
    assert_starts("A0");
    rig_reach_gate("A0");
    rig_end("A0", (struct ending){.kind = ENDING_IN_DOUBT, .start_written = true, .begun = true});
    rig_check_commit("A0", ENDING_LOST);
    assert_jobs("A", "rejected/unknown");
}

static void a_start_row_without_a_statement_is_outdated_before_the_next_start(void **state)
{
    (void)state;
    rig_submit("{'key':'A','jobs':[{" JOB NO_TRANSACTION "}]}");
    assert_starts("A0");
    rig_reach_gate("A0");
    rig_set_home_down(true);
    rig_end("A0", (struct ending){.kind = ENDING_LOST, .start_written = true});
    assert_starts("");
    rig_set_home_down(false);
    assert_starts("A0");
    assert_int_equal(group_job(rig_group("A"), 0).generation, 1);
}

static void a_bad_row_does_not_cost_its_neighbours(void **state)
{
    (void)state;
    rig_submit("{'key':'A','mode':'all_settled','jobs':[{" JOBS(10) ",'batch':7}]}");
    assert_starts("A0-6 A7-9");
    rig_fail_at("A0-6", 2, "22012");
    assert_starts("A0-1 A3-4 A5-6");
    assert_int_equal(group_job(rig_group("A"), 2).state, JOB_REJECTED);
    for (uint32_t job = 0; job < 10; job++) {
        assert_int_equal(attempts_of(job), 1);
    }
}

static void a_batch_is_halved_until_the_blame_is_clear(void **state)
{
    (void)state;
    rig_submit("{'key':'A','mode':'all_settled','jobs':[{" JOBS(4) ",'batch':4}]}");
    assert_starts("A0-3");
    rig_fail_at("A0-3", NO_STEP, "23503");
    assert_starts("A0-1 A2-3");
    rig_commit("A0-1");
    rig_fail_at("A2-3", NO_STEP, "23503");
    assert_starts("A2 A3");
    rig_fail_at("A2", NO_STEP, "23503");
    rig_commit("A3");
    assert_jobs("A", "fulfilled/applied fulfilled/applied rejected fulfilled/applied");
}

static void an_atomic_group_runs_again_whole_and_fails_whole(void **state)
{
    (void)state;
    rig_submit("{'key':'A','atomic':true,'on_verdict':'continue',"
               "'jobs':[{" JOB "},{" JOBS(2) "}]}");
    assert_starts("A0-2");
    rig_fail_at("A0-2", 1, "40001");
    assert_starts("");
    rig_pass_ms(150);
    assert_starts("A0-2");
    rig_fail_at("A0-2", 1, "P0001");
    assert_jobs("A", "cancelled rejected cancelled");
    assert_int_equal(attempts_of(1), 2);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        RIG_TEST(backoff_doubles_until_the_attempts_are_spent),
        RIG_TEST(backoff_stays_spread_under_its_cap_to_attempt_one_thousand),
        RIG_TEST(only_the_named_failures_are_retried),
        RIG_TEST(an_abort_ends_a_job_in_backoff),
        RIG_TEST(a_job_in_backoff_holds_up_only_a_group_that_runs_in_order),
        RIG_TEST(an_interruption_spends_no_attempt),
        RIG_TEST(a_job_that_loses_its_own_backend_ten_times_is_rejected),
        RIG_TEST(a_statement_outside_a_transaction_that_has_begun_is_never_retried),
        RIG_TEST(a_start_row_without_a_statement_is_outdated_before_the_next_start),
        RIG_TEST(a_bad_row_does_not_cost_its_neighbours),
        RIG_TEST(a_batch_is_halved_until_the_blame_is_clear),
        RIG_TEST(an_atomic_group_runs_again_whole_and_fails_whole),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
