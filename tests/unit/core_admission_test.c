/* Which groups a node takes on, and which it hands back. */
#include "base/timestamp.h"
#include "core/hand_back.h"
#include "support/rig.h"

enum {
    NODE = 7,
    PEER = 8,
    MB = 1024 * 1024,
};

static struct admission admission;
static struct admitted groups[200];
static const struct new_group plain = {.queue = "default", .due = true, .served = true};
static const struct new_group limited = {.queue = "limited", .due = true, .served = true};
static const struct pending_work backlog = {.backlog = true};

static int set_up(void **state)
{
    admission = (struct admission){0};
    admission_set_limits(&admission, 4, 1);
    return rig_set_up(state);
}

static int tear_down(void **state)
{
    while (admission.groups) {
        admission_remove(&admission, admission.groups);
    }
    admission_clear(&admission);
    return rig_tear_down(state);
}

#define TEST(function) cmocka_unit_test_setup_teardown(function, set_up, tear_down)

/* The home's clock is an hour ahead. */
static struct moment now(void)
{
    return (struct moment){rig_now_us(), rig_now_us() + 3600 * US_PER_SECOND};
}

static void own(uint32_t count, const char *queue)
{
    for (uint32_t i = 0; i < count; i++) {
        struct admitted *group = &groups[admission.group_count];
        admission_add(&admission, group, queue);
        admission_loaded(&admission, group, 1);
        hand_back_observe(group, false, rig_now_us());
    }
}

static bool would_own(struct new_group group)
{
    bool owns = admission_reserve(&admission, group, false);
    if (owns) {
        admission_unreserve(&admission);
    }
    return owns;
}

static void set_queue(struct queue_row row)
{
    struct queue_table table = {0};
    row.name = "limited";
    queue_table_add_configured(&table, row.name, (struct queue_rules){.concurrency = 3});
    queue_table_add_row(&table, &row, NODE);
    admission_set_queues(&admission, table, rig_core(), rig_now_us());
}

static uint32_t room_of_queue(void)
{
    uint32_t room;
    assert_true(
        admission_queue_room(&admission, queue_table_find(&admission.queues, "limited"), &room));
    return room;
}

static void accepts_that_are_out_take_room(void **state)
{
    (void)state;
    own(3, "default");
    assert_true(admission_reserve(&admission, plain, false));
    assert_false(would_own(plain));
    assert_int_equal(admission_offer(&admission).room, 0);
    admission_unreserve(&admission);
    assert_true(would_own(plain));
}

static void a_group_that_cannot_start_here_is_left_in_the_home(void **state)
{
    (void)state;
    struct new_group later = {.queue = "default", .served = true};
    struct new_group unserved = {.queue = "default", .due = true};
    assert_false(would_own(later) || admission_needs_peer(&admission, later));
    assert_true(!would_own(unserved) && admission_needs_peer(&admission, unserved));
    set_queue((struct queue_row){.owner = PEER});
    assert_true(!would_own(limited) && admission_needs_peer(&admission, limited));
    assert_int_equal(room_of_queue(), 0);
    set_queue((struct queue_row){.owner = NODE, .paused = true});
    assert_false(would_own(limited) || admission_needs_peer(&admission, limited));
}

static void a_new_group_does_not_pass_those_that_wait_for_room(void **state)
{
    (void)state;
    own(3, "default");
    admission_expect(&admission, backlog, now());
    assert_int_equal(admission_offer(&admission).room, 1);
    assert_false(admission_reserve(&admission, plain, true));
    own(1, "default");
    admission_answered(&admission, 1, backlog, now());
    assert_false(admission_wants_more(&admission));
    admission_remove(&admission, &groups[3]);
    assert_true(admission_wants_more(&admission));
    assert_false(would_own(plain));
    admission_answered(&admission, 0, (struct pending_work){0}, now());
    assert_true(would_own(plain));
}

static void a_limited_queue_keeps_its_order_and_half_of_the_room(void **state)
{
    (void)state;
    own(1, "limited");
    set_queue((struct queue_row){.owner = NODE});
    assert_int_equal(room_of_queue(), 1);
    assert_true(would_own(limited));
    assert_false(admission_reserve(&admission, limited, true));
    own(1, "limited");
    assert_int_equal(room_of_queue(), 0);
    assert_false(would_own(limited));
    assert_true(would_own(plain));
}

static void jobs_on_peers_count_against_a_new_limit(void **state)
{
    (void)state;
    set_queue((struct queue_row){.owner = NODE, .concurrency = 2, .running_on_peers = 2});
    assert_true(queue_table_is_stale(&admission.queues, 0));
    rig_submit("{'key':'A','queue':'limited','jobs':[{" JOBS(5) "}]}");
    assert_starts("");
    set_queue((struct queue_row){.owner = NODE, .running_on_peers = 1});
    assert_starts("A0 A1");
    set_queue((struct queue_row){.owner = NODE, .revision = 5});
    assert_starts("A2");
    assert_false(queue_table_is_stale(&admission.queues, 5));
    assert_true(queue_table_is_stale(&admission.queues, 6));
}

static void a_full_node_takes_only_groups_to_stop_and_a_closed_one_none(void **state)
{
    (void)state;
    own(4, "default");
    struct capacity offer = admission_offer(&admission);
    assert_true(offer.room == 0 && offer.urgent_room == 128);
    admission_set_limits(&admission, 10, 1);
    admission_close(&admission);
    offer = admission_offer(&admission);
    assert_true(offer.room == 0 && offer.urgent_room == 0);
    assert_false(would_own(plain));
}

static void only_so_many_groups_are_read_at_once(void **state)
{
    (void)state;
    admission_set_limits(&admission, 1000, 1);
    admission_expect(&admission, backlog, now());
    for (size_t i = 0; i < 65; i++) {
        admission_add(&admission, &groups[i], "default");
    }
    assert_false(admission_wants_more(&admission));
    admission_loaded(&admission, &groups[0], 1);
    assert_true(admission_wants_more(&admission));
    assert_int_equal(admission_offer(&admission).room, 64);
}

static void full_memory_keeps_out_big_groups_unless_they_are_being_stopped(void **state)
{
    (void)state;
    struct new_group big = {.queue = "default", .due = true, .big = true, .served = true};
    admission_add(&admission, &groups[0], "default");
    admission_loaded(&admission, &groups[0], MB);
    assert_true(would_own(plain) && !would_own(big));
    assert_false(admission_may_load_big(&admission, &(struct controls){.deadline_at_us = 9}, 8));
    assert_true(admission_may_load_big(&admission, &(struct controls){.deadline_at_us = 9}, 9));
    assert_true(admission_may_load_big(&admission, &(struct controls){.abort = REASON_ABORTED}, 8));
    admission_remove(&admission, &groups[0]);
    assert_true(would_own(big));
}

static void the_node_wakes_for_the_earliest_group_and_does_not_spin(void **state)
{
    (void)state;
    admission_expect(&admission, (struct pending_work){false, now().home_us + 500}, now());
    admission_expect(&admission, (struct pending_work){false, now().home_us + 900}, now());
    assert_int_equal(admission.wake_at_us, rig_now_us() + 500);
    admission_wake(&admission);
    admission_answered(&admission, 0, (struct pending_work){false, now().home_us - 1}, now());
    assert_int_equal(admission.wake_at_us, rig_now_us() + 100 * US_PER_MS);
}

/* Of the rig's group A, which is the first that the node owns. */
static enum release review(struct controls controls, bool served)
{
    struct hand_back pass = hand_back_begin(&admission, rig_core(), now());
    return hand_back_try(&pass, &groups[0], rig_group("A"), &controls, served);
}

static void a_paused_group_is_handed_back_once_nothing_of_it_runs(void **state)
{
    (void)state;
    own(1, "default");
    rig_submit("{'key':'A','concurrency':1,'jobs':[{" JOBS(2) "}]}");
    assert_starts("A0");
    rig_pause("A");
    assert_int_equal(review((struct controls){.paused = true}, true), RELEASE_NONE);
    rig_commit("A0");
    assert_int_equal(review((struct controls){0}, true), RELEASE_NONE);
    assert_int_equal(review((struct controls){.paused = true}, true), RELEASE_PLAIN);
}

static void a_group_is_deferred_only_when_long_stuck_and_in_the_way(void **state)
{
    (void)state;
    own(4, "default");
    rig_submit("{'key':'A','hold_while':'SELECT','jobs':[{" JOB "}]}");
    rig_pass_ms(2001);
    assert_int_equal(review((struct controls){0}, true), RELEASE_NONE);
    admission_expect(&admission, backlog, now());
    hand_back_observe(&groups[0], false, rig_now_us());
    rig_pass_ms(2000);
    hand_back_observe(&groups[0], true, rig_now_us());
    assert_int_equal(review((struct controls){0}, true), RELEASE_NONE);
    rig_pass_ms(1);
    assert_int_equal(review((struct controls){0}, true), RELEASE_DEFERRED);
}

static void a_group_that_is_being_stopped_stays_unless_it_lacks_a_target_for_long(void **state)
{
    (void)state;
    struct controls aborted = {.abort = REASON_ABORTED, .paused = true};
    own(4, "default");
    admission_expect(&admission, backlog, now());
    rig_adopt("{'key':'A','jobs':[{" JOB "}]}");
    assert_int_equal(review(aborted, false), RELEASE_NONE);
    rig_pass_ms(2001);
    assert_int_equal(review(aborted, true), RELEASE_NONE);
    assert_int_equal(review(aborted, false), RELEASE_DEFERRED);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(accepts_that_are_out_take_room),
        TEST(a_group_that_cannot_start_here_is_left_in_the_home),
        TEST(a_new_group_does_not_pass_those_that_wait_for_room),
        TEST(a_limited_queue_keeps_its_order_and_half_of_the_room),
        TEST(jobs_on_peers_count_against_a_new_limit),
        TEST(a_full_node_takes_only_groups_to_stop_and_a_closed_one_none),
        TEST(only_so_many_groups_are_read_at_once),
        TEST(full_memory_keeps_out_big_groups_unless_they_are_being_stopped),
        TEST(the_node_wakes_for_the_earliest_group_and_does_not_spin),
        TEST(a_paused_group_is_handed_back_once_nothing_of_it_runs),
        TEST(a_group_is_deferred_only_when_long_stuck_and_in_the_way),
        TEST(a_group_that_is_being_stopped_stays_unless_it_lacks_a_target_for_long),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
