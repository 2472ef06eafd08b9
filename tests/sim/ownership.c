/* Who owns a group: the accept, the wait in the home, adoption, hand-back and takeover. The
 * decisions are those of core/admission.h and core/hand_back.h. The checks here count for
 * themselves, and their messages begin with "Room".
 *
 * A node hears what waits only when that changes. It has no heartbeat to fall back on, so that a
 * wake-up which admission forgets leaves a group unsettled. */
#include <string.h>

#include "base/timestamp.h"
#include "core/hand_back.h"
#include "sim/world.h"

#define REVIEW_INTERVAL_US (100 * US_PER_MS)
#define STUCK_BEFORE_DEFERRAL_US (2 * US_PER_SECOND)
#define DEFERRAL_US (10 * US_PER_SECOND)
/* One big group fills a node's max_groups_mb. */
#define BIG_GROUP_BYTES ((size_t)1024 * 1024)

static struct moment moment_of(const struct node *node)
{
    return (struct moment){clock_of_node(node), node->world->now_us + node->home_ahead_us};
}

static bool may_write(const struct node *node)
{
    return node->core && !node->lease_expired;
}

static bool is_limited(const struct stored *stored)
{
    return strcmp(stored->spec->queue, LIMITED_QUEUE) == 0;
}

static bool serves(const struct node *node, const struct stored *stored)
{
    for (uint32_t i = 0; i < stored->spec->target_count; i++) {
        if (node->lacks_target[database_target(stored, i)]) {
            return false;
        }
    }
    return true;
}

static bool can_run(const struct node *node, const struct stored *stored)
{
    return serves(node, stored) && !(is_limited(stored) && node->queue_closed);
}

struct holdings {
    uint32_t groups; /* with those whose accept is out */
    uint32_t limited;
    bool big;
};

static struct holdings holdings_of(const struct node *node)
{
    struct holdings holdings = {0};
    for (const struct load *load = node->loads; load; load = load->next) {
        holdings.groups += load->counted;
        holdings.limited += load->counted && is_limited(load->stored);
        holdings.big |= load->group && load->stored->big;
    }
    for (uint32_t i = 0; i < node->world->group_count; i++) {
        holdings.groups += node->world->groups[i].accepter == node;
    }
    return holdings;
}

static bool waits(const struct stored *stored)
{
    return stored->accepted && !stored->owner && !stored->state.settled;
}

static bool is_ready(const struct node *node, const struct stored *stored)
{
    return waits(stored) && stored->due && stored->deferred_until_us == 0 &&
           !stored->controls.paused && can_run(node, stored);
}

/* By the home's clock: when a group that is not due, or is deferred, may be adopted. Or 0. */
static int64_t due_at_us(const struct stored *stored)
{
    if (stored->deferred_until_us != 0) {
        return stored->deferred_until_us + stored->world->home_ahead_us;
    }
    return stored->due ? 0 : stored->controls.start_at_us;
}

/* The same for when the node may adopt it to stop it. */
static int64_t stop_at_us(const struct node *node, const struct stored *stored)
{
    if (stored->deferred_until_us != 0 && !serves(node, stored)) {
        return 0;
    }
    return stored->controls.abort ? clock_of_home(stored->world) : stored->controls.deadline_at_us;
}

static bool has_come(const struct world *world, int64_t home_us)
{
    return home_us != 0 && home_us <= clock_of_home(world);
}

static int64_t sooner(int64_t left_us, int64_t right_us)
{
    return left_us == 0 || (right_us != 0 && right_us < left_us) ? right_us : left_us;
}

static struct pending_work pending_for(const struct node *node)
{
    struct pending_work work = {0};
    for (uint32_t i = 0; i < node->world->group_count; i++) {
        const struct stored *stored = &node->world->groups[i];
        if (waits(stored)) {
            work.backlog |= is_ready(node, stored);
            work.wake_at_us =
                sooner(work.wake_at_us, sooner(due_at_us(stored), stop_at_us(node, stored)));
        }
    }
    return work;
}

static void adopt_if_wanted(struct node *node)
{
    if (admission_wants_more(&node->admission)) {
        ownership_adopt(node);
    }
}

static void wake(void *subject)
{
    struct node *node = subject;
    if (node->admission.wake_at_us != 0 && node->admission.wake_at_us <= clock_of_node(node)) {
        admission_wake(&node->admission);
        ownership_adopt(node);
    }
}

static void set_timer(struct node *node)
{
    world_at(node->world, node->admission.wake_at_us - node->skew_us, node, wake, node);
}

static void hear_news(void *subject)
{
    struct node *node = subject;
    struct pending_work work = pending_for(node);
    clock_read(node);
    node->heard_backlog |= work.backlog;
    if (admission_expect(&node->admission, work, moment_of(node))) {
        set_timer(node);
    }
    adopt_if_wanted(node);
}

void ownership_announce(struct world *world)
{
    for (size_t i = 0; i < DAEMONS; i++) {
        world_soon(world, world->daemons[i], hear_news, world->daemons[i]);
    }
}

void ownership_forget(struct load *load)
{
    if (load->counted) {
        load->counted = false;
        admission_remove(&load->node->admission, &load->admitted);
    }
    if (load->node->core) {
        adopt_if_wanted(load->node);
    }
}

void ownership_release(struct load *load, enum release how)
{
    struct stored *stored = load->stored;
    bool deferred = how == RELEASE_DEFERRED;
    TRACE(stored->world, "node %u %s %s", load->node->number, deferred ? "defers" : "hands back",
          stored->spec->key);
    stored->owner = NULL;
    stored->deferred_until_us = deferred ? stored->world->now_us + DEFERRAL_US : 0;
    stored->left_stuck = deferred && load->stuck;
    ownership_announce(stored->world);
}

static bool is_stuck(const struct load *load)
{
    bool held_back = false;
    for (uint32_t i = 0; i < load->stored->spec->target_count; i++) {
        enum group_target_wait wait = core_group_target_wait(load->group, i);
        held_back |= wait == GROUP_TARGET_HELD || wait == GROUP_TARGET_UNFENCED;
    }
    return held_back && load->attempts_out == 0;
}

static void check_hand_back(const struct load *load, enum release how)
{
    const struct node *node = load->node;
    const struct stored *stored = load->stored;
    bool stopping = load->controls.abort || clock_is_past_deadline(load);
    bool cannot_run = !stopping && (load->controls.paused || !can_run(node, stored));
    if (how == RELEASE_NONE) {
        REQUIRE(stored, !cannot_run || !core_release(node->core, load->group),
                "Room: node %u keeps an idle group that cannot run there", node->number);
    } else if (how == RELEASE_PLAIN) {
        REQUIRE(stored, cannot_run, "Room: a group is handed back for no reason");
        node->world->cases[CASE_HANDED_BACK]++;
    } else {
        bool crowded = node->heard_backlog && holdings_of(node).groups >= node->max_groups;
        REQUIRE(stored, stopping ? !serves(node, stored) : crowded,
                "Room: a group is deferred for nobody's sake");
        REQUIRE(stored,
                load->stuck && (stored->left_stuck || node->world->now_us - load->admitted_at_us >
                                                          STUCK_BEFORE_DEFERRAL_US),
                "Room: a group is deferred that has not waited long");
        node->world->cases[CASE_DEFERRED]++;
    }
}

static void review(void *subject)
{
    struct node *node = subject;
    struct hand_back pass = hand_back_begin(&node->admission, node->core, moment_of(node));
    node->reviewing = may_write(node) && node->admission.group_count > 0;
    for (struct load *load = node->loads; load && node->reviewing; load = load->next) {
        if (!load->group || load->stored->owner != load) {
            continue;
        }
        load->stuck = is_stuck(load);
        hand_back_observe(&load->admitted, load->stuck, clock_of_node(node));
        enum release how = hand_back_try(&pass, &load->admitted, load->group, &load->controls,
                                         serves(node, load->stored));
        check_hand_back(load, how);
        if (how != RELEASE_NONE) {
            ownership_release(load, how);
        }
    }
    if (node->reviewing) {
        world_at(node->world, node->world->now_us + REVIEW_INTERVAL_US, node, review, node);
    }
}

static void read_group(void *subject)
{
    struct load *load = subject;
    struct node *node = load->node;
    struct stored *stored = load->stored;
    if (!may_write(node)) {
        return;
    }
    bool fits = !stored->big || !holdings_of(node).big;
    bool loads = !stored->big || admission_may_load_big(&node->admission, &stored->controls,
                                                        clock_of_home(node->world));
    REQUIRE(stored, loads == (fits || has_come(node->world, stop_at_us(node, stored))),
            "Room: max_groups_mb is %s", loads ? "exceeded" : "no reason to refuse this group");
    if (!loads) {
        node->world->cases[CASE_MEMORY_FULL]++;
        ownership_release(load, RELEASE_DEFERRED);
        ownership_forget(load);
        return;
    }
    admission_loaded(&node->admission, &load->admitted, stored->big ? BIG_GROUP_BYTES : 1);
    hand_back_observe(&load->admitted, stored->left_stuck, clock_of_node(node));
    load_start(load);
    adopt_if_wanted(node);
}

static void make_due(struct stored *stored)
{
    stored->since_us = stored->due ? stored->since_us : stored->world->now_us;
    stored->due = true;
    stored->deferred_until_us = 0;
}

static void own(struct node *node, struct stored *stored)
{
    struct world *world = node->world;
    struct load *load = arena_array(&world->arena, 1, sizeof *load);
    TRACE(world, "home: node %u owns %s", node->number, stored->spec->key);
    *load = (struct load){.node = node, .stored = stored, .counted = true, .next = node->loads};
    node->loads = stored->owner = load;
    make_due(stored);
    admission_add(&node->admission, &load->admitted, stored->spec->queue);
    world_soon(world, node, read_group, load);
    if (!node->reviewing) {
        node->reviewing = true;
        world_at(world, world->now_us + world_pick(world, REVIEW_INTERVAL_US), node, review, node);
    }
}

/* As settle.adopt does, but for the priorities. */
static void answer_offer(void *subject)
{
    struct node *node = subject;
    struct world *world = node->world;
    uint32_t count = 0;
    if (!may_write(node)) {
        return;
    }
    for (struct stored *stored = world->groups; stored < world->groups + world->group_count;
         stored++) {
        if (waits(stored) && has_come(world, due_at_us(stored))) {
            make_due(stored);
        }
        if (waits(stored) && has_come(world, stop_at_us(node, stored)) &&
            node->offer.urgent_room > 0) {
            world->cases[CASE_STOPPED_WITHOUT_ROOM] += holdings_of(node).groups >= node->max_groups;
            node->offer.urgent_room--;
        } else if (is_ready(node, stored) && node->offer.room > 0 &&
                   (!is_limited(stored) || node->limited_room > 0)) {
            node->offer.room--;
            node->limited_room -= is_limited(stored);
        } else {
            continue;
        }
        own(node, stored);
        count++;
    }
    struct pending_work left = pending_for(node);
    clock_read(node);
    node->heard_backlog = left.backlog;
    world->cases[CASE_LEFT_FOR_ROOM] += left.backlog && node->offer.room == 0;
    if (admission_answered(&node->admission, count, left, moment_of(node))) {
        set_timer(node);
    }
    node->adopting = false;
    if (node->adopts_again) {
        ownership_adopt(node);
    }
}

void ownership_adopt(struct node *node)
{
    node->adopts_again = node->adopting;
    if (node->adopting) {
        return;
    }
    node->adopting = true;
    node->offer = admission_offer(&node->admission);
    const struct known_queue *queue = queue_table_find(&node->admission.queues, LIMITED_QUEUE);
    if (!queue || !admission_queue_room(&node->admission, queue, &node->limited_room)) {
        node->limited_room = UINT32_MAX;
    }
    struct holdings held = holdings_of(node);
    const struct stored *any = node->world->groups;
    REQUIRE(any,
            node->offer.room == 0 ||
                (held.groups + node->offer.room <= node->max_groups && !node->draining),
            "Room: node %u offers room that it lacks", node->number);
    REQUIRE(any, node->offer.urgent_room > 0 || node->draining,
            "Room: node %u would not take a group that has to be stopped", node->number);
    REQUIRE(any,
            !node->queue_limited || node->limited_room == 0 ||
                2 * ((uint64_t)held.limited + node->limited_room) <= node->max_groups + 1,
            "Room: node %u offers a limited queue more than half", node->number);
    world_soon(node->world, node, answer_offer, node);
}

static void store_accept(void *subject)
{
    struct stored *stored = subject;
    struct node *node = stored->accepter;
    stored->accepted = true;
    stored->accepter = NULL;
    if (node) {
        admission_unreserve(&node->admission);
    }
    if (node && may_write(node)) {
        own(node, stored);
    } else {
        ownership_announce(stored->world);
    }
}

static void check_accept(const struct node *node, const struct stored *stored, bool owns)
{
    struct holdings held = holdings_of(node);
    bool could_run = stored->due && can_run(node, stored) && !node->draining;
    if (!owns) {
        REQUIRE(stored, !could_run || held.groups > 0 || node->heard_backlog || node->adopting,
                "Room: idle node %u leaves a new group in the home", node->number);
        return;
    }
    REQUIRE(stored, could_run && held.groups < node->max_groups && !(stored->big && held.big),
            "Room: node %u takes a new group that it cannot run", node->number);
    REQUIRE(stored, !is_limited(stored) || !node->queue_limited || !node->heard_backlog,
            "Room: a new group passes those that wait for its limited queue");
}

void ownership_submit(void *subject)
{
    struct stored *stored = subject;
    struct world *world = stored->world;
    struct node *node = world->daemons[world_pick(world, DAEMONS)];
    struct new_group group = {stored->spec->queue, stored->due, stored->big, serves(node, stored)};
    bool owns = admission_reserve(&node->admission, group, node->adopting);
    check_accept(node, stored, owns);
    stored->accepter = owns ? node : NULL;
    world_soon(world, NULL, store_accept, stored);
}

void ownership_take_over(void *subject)
{
    struct load *load = subject;
    struct stored *stored = load->stored;
    if (stored->owner == load) {
        database_retire(load->node);
        stored->owner = NULL;
        stored->taken_over = true;
        stored->world->cases[CASE_TAKEOVER]++;
        ownership_announce(stored->world);
    }
}
