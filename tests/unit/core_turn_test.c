/* The turns of queues and tenants, and the limits of tenants. */
#include <stdio.h>

#include "base/timestamp.h"
#include "core/state.h"
#include "support/document.h"
#include "support/rig.h"

#define ENDLESS "'jobs':[{" JOBS(100000) "}]}"
#define ONE_JOB "'jobs':[{" JOB "}]}"

enum {
    CONNECTIONS_MAX = 16,
    GROUPS = 8,
};

/* Runs the groups A, B, ... whose jobs take `job_ms`, and adds up each one's connection time. */
static void run_for_ms(int duration_ms, const int *job_ms, int *used_ms)
{
    struct {
        char name[16];
        int ends_at_ms;
    } running[CONNECTIONS_MAX] = {0};
    for (int now_ms = 0; now_ms < duration_ms; now_ms++) {
        for (int i = 0; i < CONNECTIONS_MAX; i++) {
            if (running[i].name[0] && running[i].ends_at_ms == now_ms) {
                rig_commit(running[i].name);
                running[i].name[0] = '\0';
            }
        }
        const char *names = rig_take();
        for (int i = 0, length; i < CONNECTIONS_MAX; i++) {
            if (!running[i].name[0] && sscanf(names, "%15s%n", running[i].name, &length) == 1) {
                names += length;
                running[i].ends_at_ms = now_ms + job_ms[running[i].name[0] - 'A'];
            }
            if (running[i].name[0]) {
                used_ms[running[i].name[0] - 'A']++;
            }
        }
        rig_pass_ms(1);
    }
}

#define assert_near(value, expected)                                                               \
    assert_in_range(value, (expected) - (expected) / 20, (expected) + (expected) / 20)

static void queues_share_time_and_then_their_tenants(void **state)
{
    (void)state;
    rig_submit("{'key':'A','queue':'q'," ENDLESS);
    rig_submit("{'key':'B','tenant':'b','concurrency':1," ENDLESS);
    rig_submit("{'key':'C','tenant':'c'," ENDLESS);
    rig_submit("{'key':'D','tenant':'c'," ENDLESS);
    rig_set_connections(1);
    int used_ms[GROUPS] = {0};
    run_for_ms(8000, (int[]){50, 30, 2, 2}, used_ms);
    assert_near(used_ms[0], 4000);
    assert_near(used_ms[1], 2000);
    assert_near(used_ms[2] + used_ms[3], 2000);
}

static void slow_jobs_get_no_more_of_the_connections_that_are_left_over(void **state)
{
    (void)state;
    rig_set_connections(7);
    for (int i = 0; i < 5; i++) {
        rig_submit("{'key':'%c','tenant':'%d'," ENDLESS, 'A' + i, i);
    }
    int used_ms[GROUPS] = {0};
    run_for_ms(5000, (int[]){70, 50, 3, 2, 1}, used_ms);
    for (int i = 0; i < 5; i++) {
        assert_near(used_ms[i], 7000);
    }
}

static void a_quiet_tenant_waits_for_one_job_however_many_groups_a_noisy_one_has(void **state)
{
    (void)state;
    rig_set_connections(1);
    rig_submit("{'key':'A','tenant':'noisy'," ENDLESS);
    rig_submit("{'key':'B','tenant':'noisy'," ENDLESS);
    assert_starts("A0");
    rig_submit("{'key':'Q','tenant':'quiet'," ONE_JOB);
    rig_commit("A0");
    assert_starts("Q0");
    rig_pass_ms(60000);
    rig_commit("Q0");
    assert_starts("B0");
    rig_submit("{'key':'R','tenant':'quiet'," ONE_JOB);
    rig_commit("B0");
    assert_starts("R0");
}

static void a_stream_of_new_tenants_starves_nobody(void **state)
{
    (void)state;
    rig_set_connections(1);
    rig_submit("{'key':'A','tenant':'old'," ENDLESS);
    assert_starts("A0");
    rig_pass_ms(25);
    rig_commit("A0");
    for (int i = 0; i < 3; i++) {
        char name[] = {(char)('B' + i), '0', '\0'};
        rig_submit("{'key':'%c','tenant':'%d'," ONE_JOB, name[0], i);
        assert_starts(name);
        rig_pass_ms(10);
        rig_commit(name);
    }
    rig_submit("{'key':'E','tenant':'last'," ONE_JOB);
    assert_starts("A1");
}

static void time_at_a_higher_priority_is_no_debt_at_a_lower(void **state)
{
    (void)state;
    rig_set_connections(1);
    rig_submit("{'key':'A','tenant':'a','priority':1,'jobs':[{" JOBS(100) "}]}");
    rig_submit("{'key':'B','tenant':'a'," ENDLESS);
    rig_submit("{'key':'C','tenant':'c'," ENDLESS);
    int used_ms[GROUPS] = {0};
    run_for_ms(2000, (int[]){10, 10, 10}, used_ms);
    assert_int_equal(used_ms[0], 1000);
    assert_near(used_ms[1], 500);
}

static void a_small_group_of_lower_priority_does_not_slow_a_big_one(void **state)
{
    (void)state;
    rig_set_connections(4);
    rig_submit("{'key':'S','priority':-1," ONE_JOB);
    assert_starts("S0");
    rig_commit("S0");
    rig_submit("{'key':'A','jobs':[{" JOBS(1000) ",'batch':10}]}");
    assert_starts("A0-9 A10-19 A20-29 A30-39");
}

static void a_tenant_at_its_concurrency_holds_up_nobody(void **state)
{
    (void)state;
    rig_set_queue("q", (struct queue_rules){.tenant_concurrency = 2});
    rig_submit("{'key':'A','queue':'q','tenant':'a','priority':1,'jobs':[{" JOBS(2) "}]}");
    rig_submit("{'key':'B','queue':'q','tenant':'a','jobs':[{" JOB ",'target':'other'}]}");
    rig_submit("{'key':'C','queue':'q'," ENDLESS);
    rig_submit("{'key':'D','tenant':'a','jobs':[{" JOBS(3) "}]}");
    assert_int_equal(core_demand(rig_core(), 0, 100, rig_now_us()), 2 + 2 + 3);
    assert_starts("A0 A1 D0 D1 C0 D2 C1");
    rig_commit("A0");
    assert_starts("B0");
}

static void a_tenants_jobs_on_peers_count_against_it_alone(void **state)
{
    (void)state;
    rig_set_queue("q", (struct queue_rules){.tenant_concurrency = 2,
                                            .on_peers = &(struct tenant_load){"a", 1},
                                            .on_peers_count = 1});
    rig_submit("{'key':'A','queue':'q','tenant':'a'," ENDLESS);
    rig_submit("{'key':'B','queue':'q','tenant':'b'," ENDLESS);
    assert_starts("A0 B0 B1");
    rig_set_queue("q", (struct queue_rules){.tenant_concurrency = 2});
    assert_starts("A1");
}

static void a_tenant_is_remembered_for_its_rate_and_no_longer(void **state)
{
    (void)state;
    rig_set_queue("q", (struct queue_rules){.tenant_rate = 2});
    rig_submit("{'key':'A','queue':'q','tenant':'a','jobs':[{" JOBS(3) ",'batch':3}]}");
    rig_submit("{'key':'B','queue':'q','tenant':'b'," ONE_JOB);
    assert_starts("A0-1 B0");
    rig_commit("B0");
    rig_commit("A0-1");
    rig_pass_ms(499);
    rig_submit("{'key':'C','queue':'q','tenant':'b'," ONE_JOB);
    assert_starts("");
    rig_pass_ms(1);
    assert_starts("C0");
    rig_commit("C0");
    rig_pass_ms(500);
    assert_starts("A2");
    rig_commit("A2");
    assert_false(core_queue_is_idle(rig_core(), "q"));
    rig_pass_ms(500);
    assert_true(core_queue_is_idle(rig_core(), "q"));
    assert_null(queue_find(rig_core(), "q")->tenants);
}

/* Runs a group of the tenant as far as its first start, if it may have one, and unloads it. */
static bool starts_for_tenant(struct spec *spec, int tenant, int64_t now_us)
{
    struct core *core = rig_core();
    char name[16];
    snprintf(name, sizeof name, "%d", tenant);
    spec->tenant = name;
    struct group *group =
        group_new(spec, &(struct group_state){.round = 1, .reason.job = NO_JOB, .winner = NO_JOB});
    core_add(core, group,
             &(struct group_setup){.group_targets = &(struct group_target_setup){0},
                                   .carry_over = &(struct carry_over){.first_fulfilled = NO_JOB}},
             now_us);
    const struct attempt *attempt = core_take(core, 0, now_us);
    if (attempt) {
        core_ended(core, attempt->id, &(struct ending){ENDING_LOST, NO_STEP}, now_us);
    }
    assert_true(core_release(core, group));
    for (struct action action; core_next_action(core, &action);) {
    }
    group_free(group);
    spec->tenant = NULL;
    return attempt != NULL;
}

static void too_many_tenants_to_remember_gain_nothing(void **state)
{
    (void)state;
    const int remembered = 100000;
    struct spec *spec = document_accept("{'key':'A','queue':'q'," ONE_JOB);
    rig_set_queue("q", (struct queue_rules){.tenant_rate = 1});
    for (int tenant = 0; tenant <= remembered; tenant++) {
        assert_true(starts_for_tenant(spec, tenant, RIG_START_US + tenant));
    }
    assert_false(starts_for_tenant(spec, 0, RIG_START_US + US_PER_SECOND - 1));
    assert_int_equal(HASH_COUNT(queue_find(rig_core(), "q")->tenants), remembered);
    assert_true(starts_for_tenant(spec, 0, RIG_START_US + US_PER_SECOND));
    spec_free(spec);
}

static void a_rate_holds_back_a_tenants_jobs_and_not_its_undos(void **state)
{
    (void)state;
    rig_set_queue("q", (struct queue_rules){.tenant_rate = 1});
    rig_submit("{'key':'A','queue':'q','jobs':[{" JOB WITH_UNDO "},{" JOB "}]}");
    rig_submit("{'key':'B','queue':'q'," ONE_JOB);
    assert_starts("A0");
    rig_commit("A0");
    rig_abort("A");
    assert_starts("A0u");
}

static void a_late_start_is_made_up_for_without_a_burst(void **state)
{
    (void)state;
    struct pacer pacer = {0};
    int64_t now_us = RIG_START_US;
    pacer_set_rate(&pacer, 1000, now_us);
    pacer_spend(&pacer, 1, now_us);
    now_us += 3000;
    const int64_t gaps_us[] = {500, 500, 500, 500, 1000, 1000};
    for (size_t i = 0; i < sizeof gaps_us / sizeof *gaps_us; i++) {
        pacer_spend(&pacer, 1, now_us);
        assert_int_equal(pacer.next_at_us - now_us, gaps_us[i]);
        now_us = pacer.next_at_us;
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        RIG_TEST(queues_share_time_and_then_their_tenants),
        RIG_TEST(slow_jobs_get_no_more_of_the_connections_that_are_left_over),
        RIG_TEST(a_quiet_tenant_waits_for_one_job_however_many_groups_a_noisy_one_has),
        RIG_TEST(a_stream_of_new_tenants_starves_nobody),
        RIG_TEST(time_at_a_higher_priority_is_no_debt_at_a_lower),
        RIG_TEST(a_small_group_of_lower_priority_does_not_slow_a_big_one),
        RIG_TEST(a_tenant_at_its_concurrency_holds_up_nobody),
        RIG_TEST(a_tenants_jobs_on_peers_count_against_it_alone),
        RIG_TEST(a_tenant_is_remembered_for_its_rate_and_no_longer),
        RIG_TEST(too_many_tenants_to_remember_gain_nothing),
        RIG_TEST(a_rate_holds_back_a_tenants_jobs_and_not_its_undos),
        RIG_TEST(a_late_start_is_made_up_for_without_a_burst),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
