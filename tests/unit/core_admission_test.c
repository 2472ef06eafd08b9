/* Which groups a node takes on, and which it hands back. */
#include "base/timestamp.h"
#include "core/hand_back.h"
#include "core/offer.h"
#include "support/rig.h"

enum {
    NODE = 7,
    PEER = 8,
    MB = 1024 * 1024,
    GROUPS = 400,
};

static struct admission admission;
static struct admitted groups[GROUPS];
static size_t used;
static struct ticket plain = {"default", "default", .tenant = ""};
static struct ticket limited = {"limited", "default", .tenant = ""};

static int set_up(void **state)
{
    admission = (struct admission){0};
    used = 0;
    admission_set_limits(&admission, 4, 1);
    return rig_set_up(state);
}

static int tear_down(void **state)
{
    int result = rig_tear_down(state);
    for (size_t i = 0; i < used; i++) {
        if (groups[i].party) {
            admission_remove(&admission, &groups[i]);
        }
    }
    admission_clear(&admission);
    return result;
}

#define TEST(function) cmocka_unit_test_setup_teardown(function, set_up, tear_down)

/* The home's clock is an hour ahead. */
static struct moment now(void)
{
    return (struct moment){rig_now_us(), rig_now_us() + 3600 * US_PER_SECOND};
}

/* The rig's next group is the last of these. */
static void own(uint32_t count, struct ticket ticket, enum standing standing)
{
    for (uint32_t i = 0; i < count; i++) {
        struct admitted *group = &groups[used++];
        admission_add_new(&admission, group, &ticket);
        admission_loaded(&admission, group, 1, rig_core(), rig_now_us());
        lines_stand(group, standing);
        rig_set_admitted(group);
    }
}

static struct new_group due(struct ticket ticket)
{
    return (struct new_group){ticket, .due = true, .served = true};
}

static struct ticket of_tenant(struct ticket ticket, const char *tenant)
{
    ticket.tenant = tenant;
    return ticket;
}

static struct ticket at_priority(struct ticket ticket, int32_t priority)
{
    ticket.priority = priority;
    return ticket;
}

static bool would_own(struct new_group group)
{
    struct admitted room;
    bool owns = admission_reserve(&admission, &group, &room);
    if (owns) {
        admission_remove(&admission, &room);
    }
    return owns;
}

static bool needs_peer(struct new_group group)
{
    return admission_needs_peer(&admission, &group);
}

static void set_queue(struct queue_row row, uint32_t running_on_peers)
{
    struct queue_table table = {0};
    row.name = "limited";
    queue_table_add_configured(&table, row.name, (struct queue_rules){.concurrency = 3});
    queue_table_add_row(&table, &row, NODE);
    if (running_on_peers > 0) {
        queue_table_add_on_peers(&table, (struct peer_load){row.name, "", running_on_peers});
    }
    admission_set_queues(&admission, table, rig_core(), rig_now_us());
}

static void hear_of(struct ticket ticket)
{
    offer_expect(&admission, &(struct outlook){&ticket, 1}, now());
}

static void groups_that_run_and_accepts_that_are_out_take_room(void **state)
{
    (void)state;
    struct new_group group = due(plain);
    own(3, plain, STANDING_BUSY);
    assert_true(admission_reserve(&admission, &group, &groups[used++]));
    assert_false(would_own(due(limited)));
    admission_remove(&admission, &groups[3]);
    assert_true(would_own(due(limited)));
}

static void groups_that_only_wait_take_none(void **state)
{
    (void)state;
    own(4, plain, STANDING_RESTING);
    own(4, plain, STANDING_STUCK);
    own(4, limited, STANDING_IN_LINE);
    assert_true(would_own(due(plain)));
    assert_false(would_own(due(limited)));
}

static void a_group_that_cannot_start_here_is_left_in_the_home(void **state)
{
    (void)state;
    struct new_group later = {plain, .served = true};
    struct new_group unserved = {plain, .due = true};
    assert_false(would_own(later) || needs_peer(later));
    assert_true(!would_own(unserved) && needs_peer(unserved));
    set_queue((struct queue_row){.owner = PEER}, 0);
    assert_true(!would_own(due(limited)) && needs_peer(due(limited)));
    set_queue((struct queue_row){.owner = NODE, .paused = true}, 0);
    assert_false(would_own(due(limited)) || needs_peer(due(limited)));
    admission_close(&admission);
    assert_true(!would_own(due(plain)) && needs_peer(due(plain)));
}

static void a_new_group_passes_the_backlog_of_others_and_not_its_own(void **state)
{
    (void)state;
    struct new_group noisy = due(of_tenant(plain, "noisy"));
    admission_set_limits(&admission, 400, 1);
    own(200, noisy.ticket, STANDING_IN_LINE);
    assert_false(would_own(noisy));
    admission_leave_out(&admission, &noisy);
    admission_remove(&admission, &groups[0]);
    assert_false(would_own(noisy));
    assert_true(would_own(due(of_tenant(plain, "quiet"))));
    assert_true(would_own(due(at_priority(noisy.ticket, 1))));
    assert_false(would_own(due(at_priority(plain, -1))));
}

static void a_limited_queue_loads_what_it_can_use(void **state)
{
    (void)state;
    admission_set_limits(&admission, 10000, 1);
    set_queue((struct queue_row){.owner = NODE, .rate = 5}, 0);
    hear_of(limited);
    const struct offer *offer = offer_make(&admission);
    assert_int_equal(offer->rank_count, 1);
    assert_int_equal(offer->ranks[0].room, 7);
}

static void an_offer_has_the_highest_priority_first(void **state)
{
    (void)state;
    admission_set_limits(&admission, 10000, 1);
    hear_of(plain);
    hear_of(at_priority(limited, 5));
    hear_of(at_priority(plain, 9));
    const struct offer *offer = offer_make(&admission);
    assert_int_equal(offer->rank_count, 3);
    assert_int_equal(offer->ranks[0].ticket.priority, 9);
    assert_int_equal(offer->ranks[1].ticket.priority, 5);
}

static void adopted_groups_start_in_order_whichever_is_read_first(void **state)
{
    (void)state;
    offer_make(&admission);
    for (int32_t priority = 3; priority > 0; priority--) {
        struct ticket ticket = at_priority(plain, priority);
        admission_add_adopted(&admission, &groups[used++], &ticket, false);
    }
    admission_note_read(&admission, &groups[2]);
    admission_note_slow(&groups[0]);
    admission_note_read(&admission, &groups[1]);
    assert_null(admission_next_arrival(&admission));
    admission_note_read(&admission, &groups[0]);
    for (size_t i = 0; i < used; i++) {
        assert_ptr_equal(admission_next_arrival(&admission), &groups[i]);
        admission_loaded(&admission, &groups[i], 1, rig_core(), rig_now_us());
    }
}

static void jobs_on_peers_count_against_a_new_limit(void **state)
{
    (void)state;
    set_queue((struct queue_row){.owner = NODE, .concurrency = 2}, 2);
    assert_true(queue_table_is_stale(&admission.queues, 0));
    rig_submit("{'key':'A','queue':'limited','jobs':[{" JOBS(5) "}]}");
    assert_starts("");
    set_queue((struct queue_row){.owner = NODE}, 1);
    assert_starts("A0 A1");
    set_queue((struct queue_row){.owner = NODE, .revision = 5}, 0);
    assert_starts("A2");
    assert_false(queue_table_is_stale(&admission.queues, 5));
    assert_true(queue_table_is_stale(&admission.queues, 6));
}

static void a_queue_that_a_glob_limits_starts_nothing_until_it_is_claimed(void **state)
{
    (void)state;
    for (int reading = 0; reading < 3; reading++) {
        struct queue_table table = {0};
        queue_table_add_configured(&table, "lim*", (struct queue_rules){.concurrency = 1});
        if (reading == 2) {
            queue_table_add_row(&table, &(struct queue_row){"limited", NODE}, NODE);
        }
        admission_set_queues(&admission, table, rig_core(), rig_now_us());
        if (reading == 0) {
            own(1, limited, STANDING_BUSY);
            rig_submit("{'key':'A','queue':'limited','jobs':[{" JOBS(5) "}]}");
        }
        assert_int_equal(admission.queues.has_news, reading < 2);
        assert_starts(reading < 2 ? "" : "A0");
    }
}

static void a_full_node_takes_only_groups_to_stop_and_a_closed_one_none(void **state)
{
    (void)state;
    own(4, plain, STANDING_BUSY);
    const struct offer *offer = offer_make(&admission);
    assert_true(offer->room == 0 && offer->urgent_room == 128);
    admission_set_limits(&admission, 10, 1);
    admission_close(&admission);
    offer = offer_make(&admission);
    assert_true(offer->room == 0 && offer->urgent_room == 0);
}

static void only_so_many_groups_are_read_at_once(void **state)
{
    (void)state;
    admission_set_limits(&admission, 1000, 1);
    offer_make(&admission);
    while (used < 65) {
        admission_add_adopted(&admission, &groups[used++], &limited, false);
    }
    offer_answered(&admission, &(struct answer){65, .outlook = {&plain, 1}}, now());
    assert_false(offer_is_due(&admission));
    admission_note_read(&admission, &groups[0]);
    assert_true(offer_is_due(&admission));
    assert_int_equal(offer_make(&admission)->room, 64);
}

static void full_memory_keeps_out_big_groups_unless_they_are_being_stopped(void **state)
{
    (void)state;
    struct new_group big = {plain, .due = true, .big = true, .served = true};
    admission_add_new(&admission, &groups[used++], &plain);
    admission_loaded(&admission, &groups[0], MB, rig_core(), rig_now_us());
    assert_true(would_own(due(plain)) && !would_own(big));
    assert_false(admission_may_load_big(&admission, &(struct controls){.deadline_at_us = 9}, 8));
    assert_true(admission_may_load_big(&admission, &(struct controls){.deadline_at_us = 9}, 9));
    assert_true(admission_may_load_big(&admission, &(struct controls){.abort = REASON_ABORTED}, 8));
    admission_remove(&admission, &groups[0]);
    assert_true(would_own(big));
}

static void the_node_wakes_for_the_earliest_group_and_does_not_spin(void **state)
{
    (void)state;
    offer_expect(&admission, &(struct outlook){.wake_at_us = now().home_us + 500}, now());
    offer_expect(&admission, &(struct outlook){.wake_at_us = now().home_us + 900}, now());
    assert_int_equal(admission.wake_at_us, rig_now_us() + 500);
    offer_wake(&admission);
    assert_true(offer_make(&admission)->wakes);
    struct outlook overdue = {.wake_at_us = now().home_us - 1, .overdue = true};
    offer_answered(&admission, &(struct answer){.outlook = overdue}, now());
    assert_int_equal(admission.wake_at_us, rig_now_us() + 100 * US_PER_MS);
}

/* Of the rig's group A, which is the first that the node owns. */
static enum release review(struct controls controls, bool served)
{
    struct hand_back pass = hand_back_begin(&admission, rig_core(), now());
    return hand_back_choose(&pass, &(struct review){groups, rig_group("A"), &controls, served});
}

static void a_paused_group_is_handed_back_once_nothing_of_it_runs(void **state)
{
    (void)state;
    own(1, plain, STANDING_BUSY);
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
    own(1, plain, STANDING_BUSY);
    rig_submit("{'key':'A','hold_while':'SELECT','jobs':[{" JOB "}]}");
    own(3, limited, STANDING_BUSY);
    rig_pass_ms(2000);
    assert_int_equal(review((struct controls){0}, true), RELEASE_NONE);
    rig_pass_ms(1);
    assert_int_equal(review((struct controls){0}, true), RELEASE_DEFERRED);
    assert_int_equal(hand_back_rest_us(groups, RELEASE_DEFERRED, 0), US_PER_SECOND);
    groups[0].deferrals = 40;
    assert_int_equal(hand_back_rest_us(groups, RELEASE_DEFERRED, 0), 10 * US_PER_SECOND);
    admission_remove(&admission, &groups[3]);
    assert_int_equal(review((struct controls){0}, true), RELEASE_NONE);
}

static void a_group_in_backoff_waits_for_its_end_in_the_home_once_room_is_short(void **state)
{
    (void)state;
    own(1, plain, STANDING_BUSY);
    rig_submit("{'key':'A','jobs':[{" JOB ",'retry':{'backoff':'1h','max_backoff':'1h'}}]}");
    assert_starts("A0");
    rig_fail("A0", "40001");
    assert_int_equal(review((struct controls){0}, true), RELEASE_NONE);
    own(3, limited, STANDING_BUSY);
    assert_int_equal(review((struct controls){0}, true), RELEASE_RESTING);
    assert_int_equal(hand_back_rest_us(groups, RELEASE_RESTING, rig_now_us()),
                     3600 * US_PER_SECOND);
}

static void a_group_that_is_being_stopped_stays_unless_it_lacks_a_target_for_long(void **state)
{
    (void)state;
    struct controls aborted = {.abort = REASON_ABORTED, .paused = true};
    own(1, plain, STANDING_BUSY);
    rig_adopt("{'key':'A','jobs':[{" JOB "}]}");
    own(3, limited, STANDING_BUSY);
    assert_int_equal(review(aborted, false), RELEASE_NONE);
    rig_pass_ms(2001);
    assert_int_equal(review(aborted, true), RELEASE_NONE);
    assert_int_equal(review(aborted, false), RELEASE_DEFERRED);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(groups_that_run_and_accepts_that_are_out_take_room),
        TEST(groups_that_only_wait_take_none),
        TEST(a_group_that_cannot_start_here_is_left_in_the_home),
        TEST(a_new_group_passes_the_backlog_of_others_and_not_its_own),
        TEST(a_limited_queue_loads_what_it_can_use),
        TEST(an_offer_has_the_highest_priority_first),
        TEST(adopted_groups_start_in_order_whichever_is_read_first),
        TEST(jobs_on_peers_count_against_a_new_limit),
        TEST(a_queue_that_a_glob_limits_starts_nothing_until_it_is_claimed),
        TEST(a_full_node_takes_only_groups_to_stop_and_a_closed_one_none),
        TEST(only_so_many_groups_are_read_at_once),
        TEST(full_memory_keeps_out_big_groups_unless_they_are_being_stopped),
        TEST(the_node_wakes_for_the_earliest_group_and_does_not_spin),
        TEST(a_paused_group_is_handed_back_once_nothing_of_it_runs),
        TEST(a_group_is_deferred_only_when_long_stuck_and_in_the_way),
        TEST(a_group_in_backoff_waits_for_its_end_in_the_home_once_room_is_short),
        TEST(a_group_that_is_being_stopped_stays_unless_it_lacks_a_target_for_long),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
