/* The passes of a `repeat`, and `max_wal_rate`. */
#include "support/rig.h"

#define REPEAT "{'key':'A','jobs':[{'sql':'DELETE','repeat':{}}]}"

static void a_pass_that_changed_rows_commits_once_the_next_is_stored(void **state)
{
    (void)state;
    rig_submit(REPEAT);
    assert_starts("A0");
    rig_set_home_down(true);
    rig_reach_gate_with_rows("A0");
    assert_requests("");
    rig_set_home_down(false);
    assert_requests("commit A0");
    assert_starts("");
    rig_commit("A0");
    assert_starts("A1");
    rig_commit("A1");
    assert_verdict("A", "fulfilled, settled");
}

static void a_repeat_is_not_fulfilled_while_a_pass_is_being_stored(void **state)
{
    (void)state;
    rig_submit(REPEAT);
    assert_starts("A0");
    rig_set_home_down(true);
    rig_reach_gate_with_rows("A0");
    rig_end("A0", (struct ending){.kind = ENDING_LOST});
    assert_starts("A0");
    rig_commit("A0");
    rig_set_home_down(false);
    assert_verdict("A", "pending");
    assert_starts("A1");
    rig_commit("A1");
    assert_verdict("A", "fulfilled, settled");
}

static void what_a_commit_in_doubt_has_logged_holds_the_next_job(void **state)
{
    (void)state;
    rig_set_connections(1);
    rig_submit("{'key':'A','max_wal_rate':'1kB','jobs':[{" JOBS(2) "}]}");
    assert_starts("A0");
    rig_reach_gate("A0");
    rig_end("A0", (struct ending){.kind = ENDING_IN_DOUBT, .wal_from = 1024, .wal_to = 3072});
    rig_pass_ms(1999);
    assert_starts("");
    rig_pass_ms(1);
    assert_starts("A1");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        RIG_TEST(a_pass_that_changed_rows_commits_once_the_next_is_stored),
        RIG_TEST(a_repeat_is_not_fulfilled_while_a_pass_is_being_stored),
        RIG_TEST(what_a_commit_in_doubt_has_logged_holds_the_next_job),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
