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

struct holdings {
    uint32_t groups; /* with those whose accept is out */
    bool big;
};

static struct holdings holdings_of(const struct node *node)
{
    struct holdings holdings = {0};
    for (const struct load *load = node->loads; load; load = load->next) {
        holdings.groups += load->counted;
        holdings.big |= load->group && load->stored->big;
    }
    for (uint32_t i = 0; i < node->world->group_count; i++) {
        const struct stored *stored = &node->world->groups[i];
        holdings.groups += stored->accepter == node && stored->room.party;
    }
    return holdings;
}

static struct load *load_of(struct admitted *admitted)
{
    return (struct load *)((char *)admitted - offsetof(struct load, admitted));
}

static void wake(void *subject)
{
    struct node *node = subject;
    if (node->admission.wake_at_us != 0 && node->admission.wake_at_us <= clock_of_node(node)) {
        offer_wake(&node->admission);
    }
}

static void set_timer(struct node *node)
{
    world_at(node->world, node->admission.wake_at_us - node->skew_us, node, wake, node);
}

static void expect(struct node *node, struct outlook outlook)
{
    if (offer_expect(&node->admission, &outlook, moment_of(node))) {
        set_timer(node);
    }
}

static void hear_news(void *subject)
{
    clock_read(subject);
    expect(subject, waiting_outlook(subject));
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
}

void ownership_release(struct load *load, enum release how)
{
    struct stored *stored = load->stored;
    int64_t rest_us = hand_back_rest_us(&load->admitted, how, clock_of_node(load->node));
    TRACE(stored->world, "node %u hands back %s for %.3f s", load->node->number, stored->spec->key,
          (double)rest_us / US_PER_SECOND);
    stored->owner = NULL;
    stored->rests_until_us = rest_us > 0 ? stored->world->now_us + rest_us : 0;
    stored->ticket.deferrals = how == RELEASE_DEFERRED ? stored->ticket.deferrals + 1 : 0;
    stored->ticket.deferred = stored->ticket.deferrals > 0;
    ownership_announce(stored->world);
}

static bool is_outranked(const struct load *load)
{
    const struct spec *spec = load->stored->spec;
    for (const struct load *other = load->node->loads; other; other = other->next) {
        const struct spec *higher = other->stored->spec;
        if (other->counted && higher->priority > spec->priority &&
            strcmp(higher->queue, spec->queue) == 0) {
            return true;
        }
    }
    return false;
}

static void check_hand_back(const struct load *load, enum release how)
{
    const struct node *node = load->node;
    const struct stored *stored = load->stored;
    uint64_t *cases = node->world->cases;
    bool stopping = load->controls.abort || clock_is_past_deadline(load);
    bool cannot_run = load->controls.outdated ||
                      (!stopping && (load->controls.paused || !waiting_can_run(node, stored)));
    bool must_go = node->draining ? core_busy(node->core) : cannot_run;
    bool crowded = holdings_of(node).groups > node->max_groups * 3 / 4;
    if (how == RELEASE_NONE) {
        REQUIRE(stored, !must_go || !core_release(node->core, load->group),
                "Room: node %u keeps an idle group that cannot run there", node->number);
    } else if (how == RELEASE_DEFERRED) {
        REQUIRE(stored, stopping ? !waiting_serves(node, stored) : crowded,
                "Room: a group is deferred for nobody's sake");
        cases[CASE_DEFERRED]++;
    } else {
        REQUIRE(stored, must_go || node->draining || ((crowded || is_outranked(load)) && !stopping),
                "Room: a group is handed back for no reason");
        cases[CASE_OUTDATED] += load->controls.outdated;
        cases[how == RELEASE_RESTING ? CASE_RESTED
              : node->draining       ? CASE_HANDED_OVER
              : cannot_run           ? CASE_HANDED_BACK
                                     : CASE_SURPLUS]++;
    }
}

static bool has_silent_target(const struct stored *stored)
{
    for (uint32_t i = 0; i < stored->spec->target_count; i++) {
        if (backlog_silences(stored->world, database_target(stored, i))) {
            return true;
        }
    }
    return false;
}

static void hand_back(struct node *node)
{
    struct hand_back pass = hand_back_begin(&node->admission, node->core, moment_of(node));
    for (struct admitted *admitted; may_write(node) && (admitted = hand_back_next(&pass));) {
        struct load *load = load_of(admitted);
        struct review review = {admitted, load->group, &load->controls,
                                waiting_serves(node, load->stored),
                                has_silent_target(load->stored)};
        if (load->stored->owner != load) {
            continue;
        }
        enum release how = hand_back_choose(&pass, &review);
        check_hand_back(load, how);
        if (how != RELEASE_NONE) {
            hand_back_release(&pass, &review, how);
            ownership_release(load, how);
        }
    }
}

static void review(void *subject)
{
    struct node *node = subject;
    hand_back(node);
    node->reviewing = may_write(node) && node->admission.lines.groups > 0;
    if (node->reviewing) {
        world_at(node->world, node->world->now_us + REVIEW_INTERVAL_US, node, review, node);
    }
}

static void start(struct load *load)
{
    struct node *node = load->node;
    admission_loaded(&node->admission, &load->admitted, load->stored->big ? BIG_GROUP_BYTES : 1,
                     node->core, clock_of_node(node));
    load_start(load);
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
    REQUIRE(stored, loads == (fits || waiting_has_to_stop(node, stored)),
            "Room: max_groups_mb is %s", loads ? "exceeded" : "no reason to refuse this group");
    if (!loads) {
        node->world->cases[CASE_MEMORY_FULL]++;
        ownership_release(load, RELEASE_DEFERRED);
        ownership_forget(load);
    } else if (load->admitted.adoption != 0) {
        admission_note_read(&node->admission, &load->admitted);
    } else {
        start(load);
    }
}

static struct load *own(struct node *node, struct stored *stored)
{
    struct world *world = node->world;
    struct load *load = arena_array(&world->arena, 1, sizeof *load);
    TRACE(world, "home: node %u owns %s", node->number, stored->spec->key);
    *load = (struct load){.node = node, .stored = stored, .counted = true, .next = node->loads};
    node->loads = stored->owner = load;
    stored->since_us = stored->due ? stored->since_us : world->now_us;
    stored->due = true;
    stored->rests_until_us = 0;
    REQUIRE(stored,
            holdings_of(node).groups <= MAX_GROUPS_MOST + ROOM_BEYOND ||
                waiting_has_to_stop(node, stored),
            "Room: node %u has too many groups", node->number);
    world_soon(world, node, read_group, load);
    if (!node->reviewing) {
        node->reviewing = true;
        world_at(world, world->now_us + world_pick(world, REVIEW_INTERVAL_US), node, review, node);
    }
    return load;
}

static void answer_offer(void *subject)
{
    struct node *node = subject;
    struct world *world = node->world;
    if (!may_write(node)) {
        return;
    }
    struct stored **taken = arena_array(&world->arena, world->group_count, sizeof(struct stored *));
    struct answer answer = waiting_answer(node, taken);
    for (uint32_t i = 0; i < answer.count; i++) {
        bool urgent = waiting_has_to_stop(node, taken[i]);
        world->cases[CASE_STOPPED_WITHOUT_ROOM] +=
            urgent && holdings_of(node).groups >= node->max_groups;
        admission_add_adopted(&node->admission, &own(node, taken[i])->admitted, &taken[i]->ticket,
                              urgent);
    }
    answer.outlook = waiting_outlook(node);
    clock_read(node);
    world->cases[CASE_LEFT_FOR_ROOM] += answer.count > 0 && answer.outlook.rank_count > 0;
    node->offer = NULL;
    if (offer_answered(&node->admission, &answer, moment_of(node))) {
        set_timer(node);
    }
}

static void do_nothing(void *subject)
{
    (void)subject;
}

void ownership_hurry(struct node *node)
{
    offer_hurry(&node->admission);
    world_soon(node->world, node, do_nothing, NULL);
}

void ownership_step(struct node *node)
{
    for (struct admitted *next;
         may_write(node) && (next = admission_next_arrival(&node->admission));) {
        start(load_of(next));
    }
    if (node->draining) {
        hand_back(node);
    }
}

void ownership_adopt(struct node *node)
{
    if (offer_is_due(&node->admission)) {
        node->offer = offer_make(&node->admission);
        REQUIRE(node->world->groups, node->offer->urgent_room > 0,
                "Room: node %u would not take a group that has to be stopped", node->number);
        world_soon(node->world, node, answer_offer, node);
    }
}

static struct new_group as_new(const struct node *node, const struct stored *stored)
{
    return (struct new_group){stored->ticket, stored->due, stored->big,
                              waiting_serves(node, stored)};
}

/* Peers hear of a new group only if its accepter says that they have to, or is gone. */
static void store_accept(void *subject)
{
    struct stored *stored = subject;
    struct node *node = stored->accepter;
    bool owns = stored->room.party != NULL;
    stored->accepted = true;
    stored->accepter = NULL;
    if (owns) {
        admission_remove(&node->admission, &stored->room);
    }
    if (!node || !may_write(node)) {
        ownership_announce(stored->world);
    } else if (owns) {
        admission_add_new(&node->admission, &own(node, stored)->admitted, &stored->ticket);
    } else {
        struct new_group group = as_new(node, stored);
        admission_leave_out(&node->admission, &group);
        world_soon(stored->world, node, do_nothing, NULL);
        if (!stored->due || stored->controls.deadline_at_us || stored->controls.abort ||
            admission_needs_peer(&node->admission, &group)) {
            ownership_announce(stored->world);
        }
    }
}

void ownership_submit(void *subject)
{
    struct stored *stored = subject;
    struct world *world = stored->world;
    struct node *node = world->daemons[world_pick(world, DAEMONS)];
    struct holdings held = holdings_of(node);
    struct new_group group = as_new(node, stored);
    bool could_run = stored->due && waiting_can_run(node, stored) && !node->draining;
    if (admission_reserve(&node->admission, &group, &stored->room)) {
        REQUIRE(stored, could_run && !(stored->big && held.big),
                "Room: node %u takes a new group that it cannot run", node->number);
    } else {
        REQUIRE(stored, !could_run || held.groups > 0 || node->admission.lines.stored,
                "Room: idle node %u leaves a new group in the home", node->number);
    }
    stored->accepter = node;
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
