/* Undo, and the rounds that `retry` and `undo` start on a settled group. */
#include "base/memory.h"
#include "support/rig.h"

/* Jobs 1, 2 and 0 commit in that order, and job 3 is rejected. */
static void run_a_saga(const char *options)
{
    rig_submit("{'key':'A',%s'jobs':[{" JOBS(3) WITH_UNDO "},{" JOB "}]}", options);
    assert_starts("A0 A1 A2 A3");
    rig_commit("A1");
    rig_commit("A2");
    rig_commit("A0");
    rig_fail("A3", "P0001");
}

static void run_alone(const char *attempt)
{
    assert_starts(attempt);
    rig_commit(attempt);
}

/* "", or the code of the refusal. */
static const char *resolve(uint32_t job, enum effect effect)
{
    CLEANUP(repair_clear) struct repair repair = {0};
    struct error error;
    bool planned = group_plan_resolve(rig_group("A"), &job, 1, effect, &repair, &error);
    return planned ? "" : error_code_name(error.code);
}

static void leave_a_job_unknown(void)
{
    rig_submit("{'key':'A','concurrency':1,'jobs':[{" JOB NO_TRANSACTION "},{" JOB "}]}");
    assert_starts("A0");
    rig_reach_gate("A0");
    rig_end("A0", (struct ending){.kind = ENDING_FAILED, .start_written = true, .begun = true});
    assert_jobs("A", "rejected/unknown cancelled");
}

static void undos_run_one_at_a_time_latest_commit_first(void **state)
{
    (void)state;
    run_a_saga("");
    run_alone("A0u");
    run_alone("A2u");
    assert_verdict("A", "rejected (job_rejected 3)");
    run_alone("A1u");
    assert_verdict("A", "rejected (job_rejected 3), settled");
    assert_jobs("A", "fulfilled/undone fulfilled/undone fulfilled/undone rejected");
}

static void undo_waits_for_a_durable_verdict_and_for_every_commit(void **state)
{
    (void)state;
    rig_submit("{'key':'A','jobs':[{" JOBS(2) WITH_UNDO "}]}");
    assert_starts("A0 A1");
    rig_commit("A0");
    rig_reach_gate("A1");
    rig_abort("A");
    assert_starts("");
    rig_commit("A1");
    assert_starts("A1u");

    rig_submit("{'key':'B','jobs':[{" JOBS(2) WITH_UNDO "}]}");
    assert_starts("B0 B1");
    rig_commit("B0");
    rig_reach_gate("B1");
    rig_set_home_down(true);
    rig_abort("B");
    rig_commit("B1");
    assert_starts("");
    rig_set_home_down(false);
    assert_starts("B1u");
}

static void a_failed_undo_stops_the_earlier_ones_until_undo_is_asked_again(void **state)
{
    (void)state;
    run_a_saga("");
    run_alone("A0u");
    assert_starts("A2u");
    rig_fail("A2u", "P0001");
    assert_verdict("A", "rejected (job_rejected 3), settled");
    assert_jobs("A", "fulfilled/undone fulfilled/applied fulfilled/applied rejected");
    assert_int_equal(group_job(rig_group("A"), 1).undo_state, JOB_CANCELLED);

    assert_string_equal(rig_undo("A"), "");
    run_alone("A2u");
    run_alone("A1u");
    assert_verdict("A", "rejected (undone), settled");
}

static void an_undo_is_retried_and_keeps_its_turn(void **state)
{
    (void)state;
    run_a_saga("");
    assert_starts("A0u");
    rig_fail("A0u", "40001");
    assert_starts("");
    rig_pass_ms(150);
    assert_starts("A0u");
}

static void what_an_undo_spent_is_not_charged_to_the_next_generation(void **state)
{
    (void)state;
    rig_submit("{'key':'A','jobs':[{" JOB WITH_UNDO ",'retry':{'attempts':2}}]}");
    run_alone("A0");
    /* As a reader finds it: a retried undo, whose commit is only in the journal, then `retry`. */
    group_apply_outcome(rig_group("A"), &(struct fact){.kind = FACT_UNDO, .attempts = 1});
    group_apply_journal(rig_group("A"), &(struct fact){.kind = FACT_UNDO});
    assert_string_equal(rig_retry("A"), "");
    run_alone("A0");
    assert_string_equal(rig_undo("A"), "");
    assert_starts("A0u");
    rig_fail("A0u", "40001");
    assert_verdict("A", "rejected (undone)");
}

static void an_abort_cancels_no_undo_and_a_pause_then_holds_none(void **state)
{
    (void)state;
    run_a_saga("");
    assert_starts("A0u");
    rig_pause("A");
    rig_commit("A0u");
    assert_starts("");
    rig_abort("A");
    run_alone("A2u");
}

static void undo_on_request_leaves_effects_until_asked(void **state)
{
    (void)state;
    run_a_saga("'undo_on':'request',");
    assert_verdict("A", "rejected (job_rejected 3), settled");
    assert_false(group_job(rig_group("A"), 0).undo_due);
    assert_string_equal(rig_undo("A"), "");
    assert_true(group_job(rig_group("A"), 0).undo_due);
    assert_starts("A0u");
}

static void retry_runs_what_left_no_effect_and_only_an_undo_raises_the_generation(void **state)
{
    (void)state;
    rig_submit("{'key':'A','concurrency':1,'jobs':[{" JOB "},{" JOB WITH_UNDO "},{" JOBS(2) "}]}");
    run_alone("A0");
    run_alone("A1");
    assert_starts("A2");
    rig_fail("A2", "P0001");
    assert_contains(rig_retry("A"), "needs a settled group");
    run_alone("A1u");

    assert_string_equal(rig_retry("A"), "");
    assert_jobs("A", "fulfilled/applied waiting waiting waiting");
    assert_int_equal(group_job(rig_group("A"), 1).generation, 1);
    assert_int_equal(group_job(rig_group("A"), 2).generation, 0);
    run_alone("A1");
    run_alone("A2");
    run_alone("A3");
    assert_verdict("A", "fulfilled, settled");
    assert_int_equal(group_state(rig_group("A"))->round, 2);
}

static void retry_is_refused_when_a_job_has_won_in_spite_of_an_abort(void **state)
{
    (void)state;
    rig_submit("{'key':'A','mode':'any','jobs':[{" JOBS(2) "}]}");
    assert_starts("A0 A1");
    rig_reach_gate("A1");
    rig_abort("A");
    rig_stop("A0");
    rig_commit("A1");
    assert_verdict("A", "rejected (aborted), settled");
    assert_string_equal(rig_retry("A"), "job 1 has already won this group");
}

static void retry_is_refused_when_an_applied_job_rests_on_an_undone_one(void **state)
{
    (void)state;
    rig_submit("{'key':'A','jobs':[{'name':'a'," JOB WITH_UNDO "},"
               "{'name':'b'," JOB ",'after':['a'],'read_only':true},{" JOB ",'after':['b']}]}");
    run_alone("A0");
    run_alone("A1");
    run_alone("A2");
    assert_string_equal(rig_undo("A"), "");
    run_alone("A0u");
    assert_contains(rig_retry("A"), "job 2 is still applied but depends on job 0");
}

static void retry_leaves_an_unknown_job_alone_and_runs_the_rest(void **state)
{
    (void)state;
    leave_a_job_unknown();
    assert_string_equal(rig_retry("A"), "");
    run_alone("A1");
    assert_verdict("A", "rejected (job_rejected 0), settled");
}

static void a_job_resolved_as_none_runs_again_in_a_new_generation(void **state)
{
    (void)state;
    leave_a_job_unknown();
    assert_string_equal(resolve(0, EFFECT_NONE), "");
    assert_string_equal(rig_retry("A"), "");
    assert_starts("A0");
    assert_int_equal(group_job(rig_group("A"), 0).generation, 1);
}

static void only_an_unknown_effect_is_resolved_and_only_one_way(void **state)
{
    (void)state;
    leave_a_job_unknown();
    assert_string_equal(resolve(1, EFFECT_APPLIED), "wrong_state");
    assert_string_equal(resolve(2, EFFECT_APPLIED), "invalid");
    assert_string_equal(resolve(0, EFFECT_UNDONE), "invalid");
    assert_string_equal(resolve(0, EFFECT_APPLIED), "");
    assert_string_equal(resolve(0, EFFECT_APPLIED), "");
    assert_string_equal(resolve(0, EFFECT_NONE), "wrong_state");
    assert_jobs("A", "fulfilled/applied cancelled");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        RIG_TEST(undos_run_one_at_a_time_latest_commit_first),
        RIG_TEST(undo_waits_for_a_durable_verdict_and_for_every_commit),
        RIG_TEST(a_failed_undo_stops_the_earlier_ones_until_undo_is_asked_again),
        RIG_TEST(an_undo_is_retried_and_keeps_its_turn),
        RIG_TEST(what_an_undo_spent_is_not_charged_to_the_next_generation),
        RIG_TEST(an_abort_cancels_no_undo_and_a_pause_then_holds_none),
        RIG_TEST(undo_on_request_leaves_effects_until_asked),
        RIG_TEST(retry_runs_what_left_no_effect_and_only_an_undo_raises_the_generation),
        RIG_TEST(retry_is_refused_when_a_job_has_won_in_spite_of_an_abort),
        RIG_TEST(retry_is_refused_when_an_applied_job_rests_on_an_undone_one),
        RIG_TEST(retry_leaves_an_unknown_job_alone_and_runs_the_rest),
        RIG_TEST(a_job_resolved_as_none_runs_again_in_a_new_generation),
        RIG_TEST(only_an_unknown_effect_is_resolved_and_only_one_way),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
