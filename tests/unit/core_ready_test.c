/* What starts next: order, fairness, priority, limits, rates, reserves and holds. */
#include "support/rig.h"

#define ENDLESS "'jobs':[{" JOBS(100000) "}]}"

/* Attempts end as soon as they start, and the clock is read every `step_us`. */
static uint32_t starts_within_us(int64_t duration_us, int64_t step_us)
{
    uint32_t starts = 0;
    rig_set_connections(1);
    for (int64_t passed_us = 0; passed_us < duration_us; passed_us += step_us) {
        for (const char *name; *(name = rig_take()) != '\0'; starts++) {
            rig_commit(name);
        }
        rig_pass_us(step_us);
    }
    return starts;
}

static void concurrency_limits_a_group_and_resume_changes_it(void **state)
{
    (void)state;
    rig_submit("{'key':'A','concurrency':2," ENDLESS);
    assert_starts("A0 A1");
    rig_commit("A1");
    assert_starts("A2");
    rig_pause("A");
    rig_commit("A0");
    assert_starts("");
    rig_resume("A", 4);
    assert_starts("A3 A4 A5");
}

static void a_target_that_is_down_takes_no_slot(void **state)
{
    (void)state;
    rig_submit("{'key':'A','concurrency':1,'jobs':[{" JOB ",'target':'other'},{" JOBS(2) "}]}");
    assert_starts("A1");
    rig_commit("A1");
    assert_starts("A2");
}

static void an_entry_starts_when_all_that_it_comes_after_is_fulfilled(void **state)
{
    (void)state;
    rig_submit("{'key':'A','jobs':[{" JOB ",'after':['b','c']},{'name':'b'," JOBS(
        2) "},"
           "{'name':'c'," JOB ",'after':['none']},{'name':'none'," JOB ",'each':[]}]}");
    assert_starts("A1 A2 A3");
    rig_commit("A1");
    rig_commit("A3");
    assert_starts("");
    rig_commit("A2");
    assert_starts("A0");
}

static void a_rejection_cancels_all_downstream_and_nothing_else(void **state)
{
    (void)state;
    rig_submit("{'key':'A','mode':'all_settled','jobs':[{'name':'a'," JOB "},{" JOB "},"
               "{'name':'c'," JOB ",'after':['a']},{" JOB ",'after':['c']}]}");
    assert_starts("A0 A1");
    rig_fail("A0", "P0001");
    assert_jobs("A", "rejected running/pending cancelled cancelled");
}

static void a_dependent_waits_until_a_remote_commit_is_recorded(void **state)
{
    (void)state;
    rig_submit("{'key':'A','jobs':[{'name':'a'," JOB ",'target':'other'},{" JOB
               ",'after':['a']}]}");
    assert_starts("A0");
    rig_set_home_down(true);
    rig_commit("A0");
    assert_starts("");
    rig_set_home_down(false);
    assert_starts("A1");
}

static void one_at_a_time_a_job_does_not_overtake_one_that_waits_for_another_target(void **state)
{
    (void)state;
    rig_submit("{'key':'A','concurrency':1,'jobs':[{'name':'a'," JOB ",'target':'other'},"
               "{" JOB ",'after':['a']},{" JOB "}]}");
    assert_starts("A0");
    rig_commit("A0");
    assert_starts("A1");
}

#define ON_BOTH "{" JOB ",'targets':['default','other']}"

static void in_order_a_failure_cancels_the_rest_of_its_target_only(void **state)
{
    (void)state;
    rig_submit("{'key':'A','in_order':true,'jobs':[" ON_BOTH "," ON_BOTH "]}");
    assert_starts("A0 A1");
    rig_fail("A0", "P0001");
    assert_jobs("A", "rejected running/pending cancelled waiting");
    rig_set_home_down(true);
    rig_commit("A1");
    assert_starts("");
    rig_set_home_down(false);
    assert_starts("A3");
    rig_commit("A3");
    assert_verdict("A", "rejected (job_rejected 0), settled");
}

static void in_order_with_on_verdict_cancel_a_failure_stops_every_target(void **state)
{
    (void)state;
    rig_submit("{'key':'A','in_order':true,'on_verdict':'cancel','jobs':[" ON_BOTH "," ON_BOTH
               "]}");
    assert_starts("A0 A1");
    rig_fail("A0", "P0001");
    assert_requests("stop A1");
}

static void in_order_a_target_keeps_its_slot_between_jobs_for_a_second(void **state)
{
    (void)state;
    rig_submit("{'key':'A','in_order':true,'concurrency':1,'jobs':[" ON_BOTH "," ON_BOTH "]}");
    assert_starts("A0");
    rig_commit("A0");
    assert_starts("A2");
    rig_commit("A2");
    assert_starts("A1");

    rig_submit("{'key':'B','in_order':true,'concurrency':1,'jobs':[{" JOB
               ",'retry':{'backoff':'1h'}}," ON_BOTH "]}");
    assert_starts("B0");
    rig_fail("B0", "40001");
    assert_starts("");
    rig_pass_ms(1000);
    assert_starts("B2");
}

static void in_order_a_batch_stops_at_its_first_bad_row(void **state)
{
    (void)state;
    rig_submit("{'key':'A','in_order':true,'jobs':[{" JOBS(4) ",'batch':4}]}");
    assert_starts("A0-3");
    rig_fail_at("A0-3", 2, "40001");
    assert_starts("A0-1");
    rig_fail_at("A0-1", 1, "P0001");
    rig_pass_ms(1000);
    assert_starts("A0");
    rig_commit("A0");
    assert_jobs("A", "fulfilled/applied rejected cancelled cancelled");
    assert_verdict("A", "rejected (job_rejected 1), settled");
}

static void in_order_an_undone_job_does_not_run_again_after_a_later_one(void **state)
{
    (void)state;
    rig_submit("{'key':'A','in_order':true,'jobs':[{" JOB WITH_UNDO "},{" JOBS(2) "}]}");
    assert_starts("A0");
    rig_commit("A0");
    assert_starts("A1");
    rig_commit("A1");
    assert_starts("A2");
    rig_fail("A2", "P0001");
    assert_starts("A0u");
    rig_commit("A0u");
    assert_non_null(strstr(rig_retry("A"), "job 1 is still applied but depends on job 0"));
}

static void groups_share_connections_evenly(void **state)
{
    (void)state;
    rig_set_connections(6);
    rig_submit("{'key':'A'," ENDLESS);
    rig_submit("{'key':'B'," ENDLESS);
    rig_submit("{'key':'C'," ENDLESS);
    assert_starts("A0 B0 C0 A1 B1 C1");
    rig_commit("B0");
    assert_starts("B2");
}

static void groups_take_turns_on_one_connection(void **state)
{
    (void)state;
    rig_set_connections(1);
    rig_submit("{'key':'A'," ENDLESS);
    rig_submit("{'key':'B'," ENDLESS);
    assert_starts("A0");
    rig_commit("A0");
    assert_starts("B0");
    rig_commit("B0");
    assert_starts("A1");
}

static void a_backfill_yields_its_next_connection_to_a_newcomer(void **state)
{
    (void)state;
    rig_set_connections(3);
    rig_submit("{'key':'A'," ENDLESS);
    assert_starts("A0 A1 A2");
    rig_submit("{'key':'B','jobs':[{" JOB "}]}");
    rig_commit("A1");
    assert_starts("B0");
}

static void higher_priority_runs_first_across_queues(void **state)
{
    (void)state;
    rig_set_queue("q", (struct queue_rules){.concurrency = 8});
    rig_submit("{'key':'A','priority':-2147483648,'jobs':[{" JOB "}]}");
    rig_submit("{'key':'B','jobs':[{" JOB "}]}");
    rig_submit("{'key':'C','priority':1,'queue':'q','jobs':[{" JOBS(2) "}]}");
    rig_submit("{'key':'D','priority':2147483647,'jobs':[{" JOBS(2) "}]}");
    assert_starts("D0 D1 C0 C1 B0 A0");
}

static void a_queue_limits_its_groups_together_on_all_targets(void **state)
{
    (void)state;
    rig_set_queue("q", (struct queue_rules){.concurrency = 2});
    rig_submit("{'key':'A','queue':'q','jobs':[{" JOBS(2) "}]}");
    rig_submit("{'key':'B','queue':'q','jobs':[{" JOB ",'target':'other'}]}");
    rig_submit("{'key':'C','jobs':[{" JOB "}]}");
    assert_starts("A0 C0 A1");
    rig_commit("A0");
    assert_starts("B0");
}

static void new_rules_count_what_is_already_running(void **state)
{
    (void)state;
    rig_set_connections(3);
    rig_submit("{'key':'A','queue':'q'," ENDLESS);
    assert_starts("A0 A1 A2");
    rig_set_queue("q", (struct queue_rules){.concurrency = 2});
    rig_commit("A0");
    assert_starts("");
    core_set_queue(rig_core(), "q", NULL, rig_now_us());
    assert_starts("A3");
}

static void a_paused_queue_starts_nothing_and_its_deadlines_go_on(void **state)
{
    (void)state;
    rig_set_queue("q", (struct queue_rules){.paused = true});
    rig_submit("{'key':'A','queue':'q','deadline':'1s','jobs':[{" JOB "}]}");
    rig_submit("{'key':'B','queue':'q','jobs':[{" JOB "}]}");
    assert_starts("");
    rig_pass_ms(1000);
    assert_verdict("A", "rejected (deadline), settled");
    rig_set_queue("q", (struct queue_rules){0});
    assert_starts("B0");
}

static void reserved_connections_stay_free_for_their_queue(void **state)
{
    (void)state;
    rig_set_connections(4);
    rig_set_queue("web", (struct queue_rules){.reserve = 2});
    rig_submit("{'key':'A','priority':9," ENDLESS);
    assert_starts("A0 A1");
    rig_submit("{'key':'B','queue':'web','jobs':[{" JOB "}]}");
    assert_starts("B0");
    rig_commit("B0");
    assert_starts("");
    rig_commit("A0");
    assert_starts("A2");
}

static void a_reserve_of_everything_leaves_the_others_one_connection(void **state)
{
    (void)state;
    rig_set_connections(2);
    rig_set_queue("web", (struct queue_rules){.reserve = 5});
    rig_submit("{'key':'A'," ENDLESS);
    assert_starts("A0");
}

static void a_rate_spaces_starts_and_idleness_earns_no_burst(void **state)
{
    (void)state;
    rig_submit("{'key':'A','rate':0.5," ENDLESS);
    assert_starts("A0");
    rig_pass_ms(1999);
    assert_starts("");
    rig_pass_ms(1);
    assert_starts("A1");
    rig_pass_ms(60000);
    assert_starts("A2");
}

static void a_rate_counts_each_job_of_a_batch(void **state)
{
    (void)state;
    rig_submit("{'key':'A','rate':10,'jobs':[{" JOBS(10) ",'batch':5}]}");
    assert_starts("A0-4");
    rig_pass_ms(499);
    assert_starts("");
    rig_pass_ms(1);
    assert_starts("A5-9");
}

static void a_batch_is_no_more_than_a_seconds_worth_of_any_rate(void **state)
{
    (void)state;
    rig_set_queue("q", (struct queue_rules){.rate = 0.5});
    rig_submit("{'key':'A','rate':2,'jobs':[{" JOBS(10) ",'batch':5}]}");
    assert_starts("A0-1");
    rig_submit("{'key':'B','queue':'q','jobs':[{" JOBS(10) ",'batch':5}]}");
    assert_starts("B0");
    rig_pass_ms(1000);
    assert_starts("A2-3");
}

static void a_high_rate_is_met_with_a_coarse_timer(void **state)
{
    (void)state;
    rig_submit("{'key':'A','rate':30000," ENDLESS);
    uint32_t starts = starts_within_us(100001, 4000);
    assert_in_range(starts, 3000, 3001);
}

static void a_queue_has_one_rate_for_all_its_groups(void **state)
{
    (void)state;
    rig_set_queue("q", (struct queue_rules){.rate = 100});
    rig_submit("{'key':'A','queue':'q'," ENDLESS);
    rig_submit("{'key':'B','queue':'q'," ENDLESS);
    assert_int_equal(starts_within_us(1000000, 1000), 100);
    assert_int_equal(group_counts(rig_group("B"))->fulfilled, 50);
}

static void hold_while_is_asked_every_second_and_holds_until_it_is_false(void **state)
{
    (void)state;
    rig_submit("{'key':'A','concurrency':1,'hold_while':'SELECT'," ENDLESS);
    assert_requests("ask A");
    assert_starts("");
    rig_answer_hold("A", true);
    assert_int_equal(core_group_target_wait(rig_group("A"), 0), GROUP_TARGET_HELD);
    rig_pass_ms(999);
    assert_requests("");
    rig_pass_ms(1);
    assert_requests("ask A");
    rig_answer_hold("A", false);
    assert_starts("A0");
}

static void a_question_that_goes_unanswered_holds_the_group(void **state)
{
    (void)state;
    rig_submit("{'key':'A','concurrency':1,'hold_while':'SELECT'," ENDLESS);
    rig_answer_hold("A", false);
    assert_starts("A0");
    rig_pass_ms(3000);
    assert_requests("ask A, ask A");
    rig_commit("A0");
    assert_starts("");
}

static void a_home_that_is_down_bounds_what_waits_to_be_recorded(void **state)
{
    (void)state;
    rig_set_connections(1);
    rig_set_home_down(true);
    rig_submit("{'key':'A','jobs':[{" JOBS(10000) ",'target':'other'}]}");
    uint32_t starts = starts_within_us(1, 1);
    assert_in_range(starts, 1000, 5000);
    rig_set_home_down(false);
    assert_int_equal(starts_within_us(1, 1), 10000 - starts);
}

static void demand_is_what_could_start(void **state)
{
    (void)state;
    rig_set_queue("q", (struct queue_rules){.concurrency = 3});
    rig_submit("{'key':'A','concurrency':2," ENDLESS);
    rig_submit("{'key':'B','jobs':[{" JOBS(10) ",'batch':4}]}");
    rig_submit("{'key':'C','queue':'q'," ENDLESS);
    assert_int_equal(core_demand(rig_core(), 0, 100, rig_now_us()), 2 + 3 + 3);
    assert_int_equal(core_demand(rig_core(), 0, 5, rig_now_us()), 5);
    assert_int_equal(core_demand(rig_core(), 1, 100, rig_now_us()), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        RIG_TEST(concurrency_limits_a_group_and_resume_changes_it),
        RIG_TEST(a_target_that_is_down_takes_no_slot),
        RIG_TEST(an_entry_starts_when_all_that_it_comes_after_is_fulfilled),
        RIG_TEST(a_rejection_cancels_all_downstream_and_nothing_else),
        RIG_TEST(a_dependent_waits_until_a_remote_commit_is_recorded),
        RIG_TEST(one_at_a_time_a_job_does_not_overtake_one_that_waits_for_another_target),
        RIG_TEST(in_order_a_failure_cancels_the_rest_of_its_target_only),
        RIG_TEST(in_order_with_on_verdict_cancel_a_failure_stops_every_target),
        RIG_TEST(in_order_a_target_keeps_its_slot_between_jobs_for_a_second),
        RIG_TEST(in_order_a_batch_stops_at_its_first_bad_row),
        RIG_TEST(in_order_an_undone_job_does_not_run_again_after_a_later_one),
        RIG_TEST(groups_share_connections_evenly),
        RIG_TEST(groups_take_turns_on_one_connection),
        RIG_TEST(a_backfill_yields_its_next_connection_to_a_newcomer),
        RIG_TEST(higher_priority_runs_first_across_queues),
        RIG_TEST(a_queue_limits_its_groups_together_on_all_targets),
        RIG_TEST(new_rules_count_what_is_already_running),
        RIG_TEST(a_paused_queue_starts_nothing_and_its_deadlines_go_on),
        RIG_TEST(reserved_connections_stay_free_for_their_queue),
        RIG_TEST(a_reserve_of_everything_leaves_the_others_one_connection),
        RIG_TEST(a_rate_spaces_starts_and_idleness_earns_no_burst),
        RIG_TEST(a_rate_counts_each_job_of_a_batch),
        RIG_TEST(a_batch_is_no_more_than_a_seconds_worth_of_any_rate),
        RIG_TEST(a_high_rate_is_met_with_a_coarse_timer),
        RIG_TEST(a_queue_has_one_rate_for_all_its_groups),
        RIG_TEST(hold_while_is_asked_every_second_and_holds_until_it_is_false),
        RIG_TEST(a_question_that_goes_unanswered_holds_the_group),
        RIG_TEST(a_home_that_is_down_bounds_what_waits_to_be_recorded),
        RIG_TEST(demand_is_what_could_start),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
