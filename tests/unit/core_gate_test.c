/* What may commit: the gate, commits in doubt, takeovers and shutting down. */
#include "support/rig.h"

static const struct ending in_doubt = {.kind = ENDING_IN_DOUBT};

static void a_job_that_misses_its_cancel_does_not_pass_the_gate(void **state)
{
    (void)state;
    rig_submit("{'key':'A','jobs':[{" JOB "}]}");
    assert_starts("A0");
    rig_abort("A");
    assert_true(group_state(rig_group("A"))->stopped);
    rig_reach_gate("A0");
    assert_requests("stop A0");
}

static void an_abort_stops_jobs_without_waiting_for_the_home(void **state)
{
    (void)state;
    rig_submit("{'key':'A','jobs':[{" JOB "}]}");
    rig_submit("{'key':'B','jobs':[{" JOB "}]}");
    assert_starts("A0 B0");
    rig_set_home_down(true);
    rig_abort("A");
    assert_requests("stop A0");
    assert_false(group_state(rig_group("A"))->stopped);
}

static void a_commit_on_its_way_is_not_cancelled_and_is_reported(void **state)
{
    (void)state;
    rig_submit("{'key':'A','jobs':[{" JOB "}]}");
    assert_starts("A0");
    rig_reach_gate("A0");
    rig_abort("A");
    assert_requests("commit A0");
    rig_commit("A0");
    assert_verdict("A", "rejected (aborted), settled");
    assert_jobs("A", "fulfilled/applied");
    assert_true(group_job(rig_group("A"), 0).cancel_requested);
}

static void one_winner_means_one_commit_at_a_time_in_order_of_arrival(void **state)
{
    (void)state;
    rig_submit("{'key':'A','mode':'any','jobs':[{" JOBS(3) "}]}");
    assert_starts("A0 A1 A2");
    rig_reach_gate("A1");
    rig_reach_gate("A2");
    rig_reach_gate("A0");
    assert_requests("commit A1");
    rig_fail("A1", "23503");
    assert_requests("commit A2");
    rig_commit("A2");
    assert_requests("stop A0");
    assert_verdict("A", "fulfilled by 2");
}

static void the_gate_stays_shut_while_a_commit_is_in_doubt(void **state)
{
    (void)state;
    rig_submit("{'key':'A','mode':'race','jobs':[{" JOBS(2) "}]}");
    assert_starts("A0 A1");
    rig_reach_gate("A0");
    rig_end("A0", in_doubt);
    rig_reach_gate("A1");
    assert_requests("commit A0, check A0");
    assert_starts("");
    rig_check_commit("A0", ENDING_LOST);
    assert_requests("commit A1");
}

static void a_commit_in_doubt_that_is_found_is_not_run_again(void **state)
{
    (void)state;
    rig_submit("{'key':'A','jobs':[{" JOB "}]}");
    assert_starts("A0");
    rig_reach_gate("A0");
    rig_end("A0", in_doubt);
    assert_jobs("A", "running/pending");
    assert_int_equal(core_group_target_wait(rig_group("A"), 0), GROUP_TARGET_UNFENCED);
    rig_check_commit("A0", ENDING_COMMITTED);
    assert_events("started A0, reconciled A0, fulfilled A0, verdict A, settled A");
}

static void a_rejection_in_a_race_waits_for_an_earlier_commit(void **state)
{
    (void)state;
    rig_submit("{'key':'A','mode':'race','jobs':[{" JOBS(2) "}]}");
    assert_starts("A0 A1");
    rig_reach_gate("A0");
    rig_fail("A1", "P0001");
    assert_verdict("A", "pending");
    rig_commit("A0");
    assert_verdict("A", "fulfilled by 0, settled");
}

static void a_rejection_in_a_race_is_not_overtaken_while_it_waits(void **state)
{
    (void)state;
    rig_submit("{'key':'A','mode':'race','on_verdict':'continue','jobs':[{" JOBS(3) "}]}");
    assert_starts("A0 A1 A2");
    rig_reach_gate("A0");
    rig_fail("A1", "P0001");
    rig_reach_gate("A2");
    assert_requests("commit A0");
    rig_fail("A0", "23503");
    rig_commit("A2");
    assert_verdict("A", "rejected (job_rejected 1), settled");
}

static void a_pause_does_not_hold_a_job_at_the_gate(void **state)
{
    (void)state;
    rig_submit("{'key':'A','jobs':[{" JOB "}]}");
    assert_starts("A0");
    rig_pause("A");
    rig_set_home_down(true);
    rig_reach_gate("A0");
    assert_requests("commit A0");
}

static void only_an_abort_cancels_a_statement_outside_a_transaction(void **state)
{
    (void)state;
    rig_submit("{'key':'A','jobs':[{" JOB NO_TRANSACTION "},{" JOB "}]}");
    assert_starts("A0 A1");
    rig_reach_gate("A0");
    rig_fail("A1", "P0001");
    assert_requests("commit A0");
    rig_abort("A");
    assert_requests("stop A0");
    rig_end("A0", (struct ending){.kind = ENDING_STOPPED, .start_written = true, .begun = true});
    assert_jobs("A", "cancelled/unknown rejected");
}

static void a_takeover_runs_only_what_the_fenced_journal_lacks(void **state)
{
    (void)state;
    rig_adopt("{'key':'A','mode':'all_settled','jobs':[{" JOBS(2) "},{" JOB NO_TRANSACTION "}]}");
    assert_requests("fence default");
    assert_starts("");
    rig_fence_group_target("A", 0, "d-s");
    assert_jobs("A", "fulfilled/applied waiting rejected/unknown");
    assert_starts("A1");
}

static void a_group_target_resumes_when_its_own_target_is_fenced(void **state)
{
    (void)state;
    rig_adopt("{'key':'A','jobs':[{" JOB ",'targets':['default','other']}]}");
    rig_fence_group_target("A", 0, "--");
    assert_starts("A0");
    rig_commit("A0");
    rig_fence_group_target("A", 1, "-d");
    assert_verdict("A", "fulfilled, settled");
}

static void jobs_with_undos_wait_a_while_for_every_fence(void **state)
{
    (void)state;
    rig_adopt("{'key':'A','jobs':[{" JOB WITH_UNDO ",'targets':['default','other']}]}");
    rig_fence_group_target("A", 0, "--");
    rig_pass_ms(4999);
    assert_starts("");
    rig_pass_ms(1);
    assert_starts("A0");
}

static void an_open_race_is_not_decided_before_every_group_target_is_fenced(void **state)
{
    (void)state;
    rig_adopt("{'key':'A','mode':'race','on_verdict':'continue',"
              "'jobs':[{" JOB ",'targets':['default','other']}]}");
    rig_fence_group_target("A", 0, "d-");
    assert_verdict("A", "pending");
    rig_fence_group_target("A", 1, "--");
    assert_verdict("A", "fulfilled by 0");
}

static void no_winner_is_sought_before_every_group_target_is_fenced(void **state)
{
    (void)state;
    rig_adopt("{'key':'A','mode':'any','jobs':[{" JOB ",'targets':['default','other']}]}");
    rig_fence_group_target("A", 0, "--");
    assert_starts("");
    rig_fence_group_target("A", 1, "-d");
    assert_jobs("A", "cancelled fulfilled/applied");
}

static void an_abort_is_not_answered_before_the_fence(void **state)
{
    (void)state;
    rig_adopt("{'key':'A','jobs':[{" JOBS(2) "}]}");
    rig_abort("A");
    rig_pass_ms(5000);
    assert_verdict("A", "rejected (aborted)");
    assert_false(group_state(rig_group("A"))->stopped);
    assert_jobs("A", "waiting waiting");
    rig_fence_group_target("A", 0, "d-");
    assert_true(group_state(rig_group("A"))->stopped);
    assert_jobs("A", "fulfilled/applied cancelled");
}

static void work_that_an_earlier_owner_finished_outranks_an_abort(void **state)
{
    (void)state;
    rig_adopt("{'key':'A','jobs':[{" JOB "}]}");
    rig_abort("A");
    rig_fence_group_target("A", 0, "d");
    assert_verdict("A", "fulfilled, settled");
}

static void shutting_down_leaves_unfinished_jobs_for_the_next_owner(void **state)
{
    (void)state;
    rig_submit("{'key':'A','concurrency':3,'jobs':[{" JOBS(4) "}]}");
    assert_starts("A0 A1 A2");
    core_drain(rig_core());
    rig_commit("A0");
    assert_starts("");
    rig_reach_gate("A1");
    core_halt(rig_core(), rig_now_us());
    assert_requests("commit A0, commit A1, stop A2");
    rig_stop("A2");
    assert_true(core_busy(rig_core()));
    assert_false(core_release(rig_core(), rig_group("A")));
    rig_commit("A1");
    assert_false(core_busy(rig_core()));
    assert_true(core_release(rig_core(), rig_group("A")));
    assert_jobs("A", "fulfilled/applied fulfilled/applied waiting waiting");
    assert_int_equal(group_job(rig_group("A"), 2).attempts, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        RIG_TEST(a_job_that_misses_its_cancel_does_not_pass_the_gate),
        RIG_TEST(an_abort_stops_jobs_without_waiting_for_the_home),
        RIG_TEST(a_commit_on_its_way_is_not_cancelled_and_is_reported),
        RIG_TEST(one_winner_means_one_commit_at_a_time_in_order_of_arrival),
        RIG_TEST(the_gate_stays_shut_while_a_commit_is_in_doubt),
        RIG_TEST(a_commit_in_doubt_that_is_found_is_not_run_again),
        RIG_TEST(a_rejection_in_a_race_waits_for_an_earlier_commit),
        RIG_TEST(a_rejection_in_a_race_is_not_overtaken_while_it_waits),
        RIG_TEST(a_pause_does_not_hold_a_job_at_the_gate),
        RIG_TEST(only_an_abort_cancels_a_statement_outside_a_transaction),
        RIG_TEST(a_takeover_runs_only_what_the_fenced_journal_lacks),
        RIG_TEST(a_group_target_resumes_when_its_own_target_is_fenced),
        RIG_TEST(jobs_with_undos_wait_a_while_for_every_fence),
        RIG_TEST(an_open_race_is_not_decided_before_every_group_target_is_fenced),
        RIG_TEST(no_winner_is_sought_before_every_group_target_is_fenced),
        RIG_TEST(an_abort_is_not_answered_before_the_fence),
        RIG_TEST(work_that_an_earlier_owner_finished_outranks_an_abort),
        RIG_TEST(shutting_down_leaves_unfinished_jobs_for_the_next_owner),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
