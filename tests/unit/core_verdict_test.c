/* What a group decides, and when. */
#include <stdio.h>

#include "support/rig.h"

enum {
    JOBS_MOST = 4
};

/* Jobs end in `order`, and job i is rejected if bit i of `failing` is set. */
struct run {
    enum mode mode;
    bool cancels;
    uint32_t jobs;
    uint32_t failing;
    uint32_t order[JOBS_MOST];
};

static bool fails(const struct run *run, uint32_t job)
{
    return run->failing & (1U << job);
}

/* The contract's table of modes, over the first `ended` endings. */
static struct group_state expected_after(const struct run *run, uint32_t ended)
{
    struct group_state state = {.reason.job = NO_JOB, .winner = NO_JOB};
    for (uint32_t i = 0; i < ended; i++) {
        uint32_t job = run->order[i];
        if (fails(run, job) && (run->mode == MODE_ALL || run->mode == MODE_RACE)) {
            state.verdict = VERDICT_REJECTED;
            state.reason = (struct reason){.code = REASON_JOB_REJECTED, .job = job};
            return state;
        }
        if (!fails(run, job) && (run->mode == MODE_ANY || run->mode == MODE_RACE)) {
            state.verdict = VERDICT_FULFILLED;
            state.winner = job;
            return state;
        }
    }
    if (ended == run->jobs) {
        state.verdict = run->mode == MODE_ANY ? VERDICT_REJECTED : VERDICT_FULFILLED;
        state.reason.code = run->mode == MODE_ANY ? REASON_ALL_REJECTED : REASON_NONE;
    }
    return state;
}

static void end_next_job(const struct run *run, uint32_t ended)
{
    uint32_t job = run->order[ended];
    enum job_state state = fails(run, job) ? JOB_REJECTED : JOB_FULFILLED;
    char name[16];
    snprintf(name, sizeof name, "A%u", job);
    if (run->cancels && expected_after(run, ended).verdict != VERDICT_PENDING) {
        state = JOB_CANCELLED;
        rig_stop(name);
    } else if (fails(run, job)) {
        rig_fail(name, "P0001");
    } else {
        rig_commit(name);
    }
    struct job_status status = group_job(rig_group("A"), job);
    assert_int_equal(status.state, state);
    assert_int_equal(status.effect, state == JOB_FULFILLED ? EFFECT_APPLIED : EFFECT_NONE);
    assert_int_equal(status.cancel_requested, state == JOB_CANCELLED);
}

static void check_run(const struct run *run)
{
    rig_tear_down(NULL);
    rig_set_up(NULL);
    rig_submit("{'key':'A','mode':'%s','on_verdict':'%s',"
               "'jobs':[{" JOB ",'range':{'from':1,'to':%u,'step':1}}]}",
               mode_name(run->mode), run->cancels ? "cancel" : "continue", run->jobs);
    rig_take();
    for (uint32_t ended = 1; ended <= run->jobs; ended++) {
        end_next_job(run, ended - 1);
        const struct group_state *state = group_state(rig_group("A"));
        struct group_state expected = expected_after(run, ended);
        assert_int_equal(state->verdict, expected.verdict);
        assert_int_equal(state->reason.code, expected.reason.code);
        assert_int_equal(state->reason.job, expected.reason.job);
        assert_int_equal(state->winner, expected.winner);
        assert_int_equal(state->settled, ended == run->jobs);
    }
}

/* Fills in the order with this number, and says whether there is one. */
static bool choose_order(struct run *run, uint32_t number)
{
    for (uint32_t job = 0; job < run->jobs; job++) {
        uint32_t place = number % (job + 1);
        number /= job + 1;
        run->order[job] = run->order[place];
        run->order[place] = job;
    }
    return number == 0;
}

static uint32_t check_every_order(enum mode mode, bool cancels)
{
    uint32_t runs = 0;
    struct run run = {.mode = mode, .cancels = cancels};
    for (run.jobs = 1; run.jobs <= JOBS_MOST; run.jobs++) {
        for (run.failing = 0; run.failing < 1U << run.jobs; run.failing++) {
            for (uint32_t number = 0; choose_order(&run, number); number++, runs++) {
                check_run(&run);
            }
        }
    }
    return runs;
}

static void every_order_of_endings_gives_the_verdict_as_early_as_possible(void **state)
{
    (void)state;
    const uint32_t runs = 1 * 2 + 2 * 4 + 6 * 8 + 24 * 16;
    for (enum mode mode = MODE_ALL; mode <= MODE_ANY; mode++) {
        assert_int_equal(check_every_order(mode, true), runs);
        assert_int_equal(check_every_order(mode, false), runs);
    }
}

static void a_group_with_no_jobs_settles_at_once(void **state)
{
    (void)state;
    rig_submit("{'key':'A','jobs':[]}");
    rig_submit("{'key':'B','mode':'all_settled','jobs':[]}");
    rig_submit("{'key':'C','mode':'any','jobs':[]}");
    assert_verdict("A", "fulfilled, settled");
    assert_verdict("B", "fulfilled, settled");
    assert_verdict("C", "rejected (all_rejected), settled");
}

static void a_rejection_is_shown_only_once_it_is_recorded(void **state)
{
    (void)state;
    rig_submit("{'key':'A','jobs':[{" JOBS(2) "}]}");
    assert_starts("A0 A1");
    rig_set_home_down(true);
    rig_fail("A0", "23505");
    assert_requests("stop A1");
    rig_stop("A1");
    assert_verdict("A", "pending");
    assert_jobs("A", "running/pending running/pending");
    assert_events("started A0, started A1, cancel_requested A1");

    rig_set_home_down(false);
    assert_events("rejected A0, cancelled A1, verdict A, settled A");
    assert_string_equal(group_state(rig_group("A"))->reason.sqlstate, "23505");
    assert_string_equal(group_state(rig_group("A"))->reason.message, "A0 failed");
}

static void a_commit_on_another_target_is_shown_only_once_it_is_recorded(void **state)
{
    (void)state;
    rig_submit("{'key':'A','jobs':[{" JOB ",'targets':['default','other']}]}");
    assert_starts("A0 A1");
    rig_set_home_down(true);
    rig_commit("A0");
    rig_commit("A1");
    assert_jobs("A", "fulfilled/applied running/pending");
    rig_set_home_down(false);
    assert_verdict("A", "fulfilled, settled");
    assert_int_equal(rig_facts_stored("A"), 1);
}

static void a_verdict_is_stored_no_earlier_than_the_facts_behind_it(void **state)
{
    (void)state;
    rig_submit("{'key':'A','jobs':[{" JOBS(3000) ",'batch':3000,'target':'other'}]}");
    assert_starts("A0-2999");
    rig_set_home_down(true);
    rig_commit("A0-2999");
    rig_store_record("A");
    assert_in_range(group_counts(rig_group("A"))->fulfilled, 1, 2999);
    assert_verdict("A", "pending");
    rig_store_record("A");
    assert_verdict("A", "fulfilled, settled");
}

static void an_abort_is_answered_no_earlier_than_its_cancel_requests_are_stored(void **state)
{
    (void)state;
    rig_submit("{'key':'A','mode':'any','on_verdict':'continue',"
               "'jobs':[{" JOBS(2) "},{" JOBS(3000) ",'batch':3000,'target':'other'}]}");
    assert_starts("A0 A1 A2-3001");
    rig_commit("A0");
    rig_set_home_down(true);
    rig_commit("A2-3001");
    rig_reach_gate("A1");
    rig_abort("A");
    rig_store_record("A");
    assert_false(group_state(rig_group("A"))->stopped);
    rig_store_record("A");
    assert_true(group_state(rig_group("A"))->stopped);
}

static void a_read_only_job_has_no_effect(void **state)
{
    (void)state;
    rig_submit("{'key':'A','jobs':[{" JOB ",'read_only':true}]}");
    assert_starts("A0");
    assert_jobs("A", "running");
    rig_commit("A0");
    assert_jobs("A", "fulfilled");
}

static void max_failures_stops_a_group_that_would_go_on(void **state)
{
    (void)state;
    rig_submit("{'key':'A','mode':'all_settled','on_verdict':'continue','max_failures':2,"
               "'concurrency':2,'jobs':[{" JOBS(4) "}]}");
    assert_starts("A0 A1");
    rig_fail("A0", "P0001");
    assert_starts("A2");
    rig_fail("A2", "P0001");
    assert_verdict("A", "rejected (max_failures)");
    rig_stop("A1");
    assert_jobs("A", "rejected cancelled rejected cancelled");
}

static void the_deadline_aborts_at_its_exact_time(void **state)
{
    (void)state;
    rig_submit("{'key':'A','deadline':'2s','concurrency':1,'jobs':[{" JOBS(2) "}]}");
    assert_starts("A0");
    rig_pass_us(1999999);
    assert_verdict("A", "pending");
    rig_pass_us(1);
    assert_verdict("A", "rejected (deadline)");
    rig_stop("A0");
    assert_jobs("A", "cancelled cancelled");
    assert_int_equal(core_wake_at_us(rig_core()), 0);
}

static void a_late_timer_lets_nothing_start_past_the_deadline(void **state)
{
    (void)state;
    rig_submit("{'key':'A','deadline':'1s','jobs':[{" JOB "}]}");
    assert_null(core_take(rig_core(), 0, rig_now_us() + 1000000));
    assert_events("cancelled A0, verdict A, settled A");
}

static void the_deadline_goes_by_the_homes_clock(void **state)
{
    (void)state;
    rig_submit("{'key':'A','deadline':'1s','jobs':[{" JOB "}]}");
    rig_set_clock_ms(-60000);
    assert_starts("A0");
    rig_pass_ms(1000);
    assert_verdict("A", "pending");
    rig_set_clock_ms(-1);
    assert_verdict("A", "pending");
    rig_pass_ms(1);
    assert_verdict("A", "rejected (deadline)");
}

static void the_deadline_stops_jobs_that_continue_after_the_verdict(void **state)
{
    (void)state;
    rig_submit("{'key':'A','mode':'any','on_verdict':'continue','deadline':'1s',"
               "'jobs':[{" JOBS(2) "}]}");
    assert_starts("A0 A1");
    rig_commit("A1");
    rig_pass_ms(1000);
    rig_stop("A0");
    assert_verdict("A", "fulfilled by 1, settled");
}

static void aborting_a_million_jobs_stores_ranges(void **state)
{
    (void)state;
    rig_submit("{'key':'A','jobs':[{" JOBS(1000000) "}]}");
    rig_abort("A");
    assert_verdict("A", "rejected (aborted), settled");
    assert_int_equal(group_counts(rig_group("A"))->cancelled, 1000000);
    assert_int_equal(rig_facts_stored("A"), (1000000 + 1023) / 1024);
    assert_events("cancelled A0-999999, verdict A, settled A");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        RIG_TEST(every_order_of_endings_gives_the_verdict_as_early_as_possible),
        RIG_TEST(a_group_with_no_jobs_settles_at_once),
        RIG_TEST(a_rejection_is_shown_only_once_it_is_recorded),
        RIG_TEST(a_commit_on_another_target_is_shown_only_once_it_is_recorded),
        RIG_TEST(a_verdict_is_stored_no_earlier_than_the_facts_behind_it),
        RIG_TEST(an_abort_is_answered_no_earlier_than_its_cancel_requests_are_stored),
        RIG_TEST(a_read_only_job_has_no_effect),
        RIG_TEST(max_failures_stops_a_group_that_would_go_on),
        RIG_TEST(the_deadline_aborts_at_its_exact_time),
        RIG_TEST(a_late_timer_lets_nothing_start_past_the_deadline),
        RIG_TEST(the_deadline_goes_by_the_homes_clock),
        RIG_TEST(the_deadline_stops_jobs_that_continue_after_the_verdict),
        RIG_TEST(aborting_a_million_jobs_stores_ranges),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
