/* The model of settle.adopt and of the queries that say what waits in the home. */
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/timestamp.h"
#include "sim/world.h"

bool waiting_serves(const struct node *node, const struct stored *stored)
{
    for (uint32_t i = 0; i < stored->spec->target_count; i++) {
        if (node->lacks_target[database_target(stored, i)]) {
            return false;
        }
    }
    return true;
}

bool waiting_can_run(const struct node *node, const struct stored *stored)
{
    return waiting_serves(node, stored) &&
           !(node->queue_closed && strcmp(stored->spec->queue, LIMITED_QUEUE) == 0);
}

static bool waits(const struct stored *stored)
{
    return stored->accepted && !stored->owner && !stored->state.settled;
}

static bool is_ready(const struct node *node, const struct stored *stored)
{
    return waits(stored) && stored->due && stored->rests_until_us == 0 &&
           !stored->controls.paused && waiting_can_run(node, stored);
}

/* By the home's clock: when a group that is not due, or rests, may be adopted. Or 0. */
static int64_t due_at_us(const struct stored *stored)
{
    if (stored->rests_until_us != 0) {
        return stored->rests_until_us + stored->world->home_ahead_us;
    }
    return stored->due ? 0 : stored->controls.start_at_us;
}

/* The same for when the node may adopt it to stop it. */
static int64_t stop_at_us(const struct node *node, const struct stored *stored)
{
    if (stored->ticket.deferrals > 0 && stored->rests_until_us != 0 &&
        !waiting_serves(node, stored)) {
        return 0;
    }
    return stored->controls.abort ? clock_of_home(stored->world) : stored->controls.deadline_at_us;
}

static bool has_come(const struct world *world, int64_t home_us)
{
    return home_us != 0 && home_us <= clock_of_home(world);
}

bool waiting_has_to_stop(const struct node *node, const struct stored *stored)
{
    return has_come(node->world, stop_at_us(node, stored));
}

static int64_t sooner(int64_t left_us, int64_t right_us)
{
    return left_us == 0 || (right_us != 0 && right_us < left_us) ? right_us : left_us;
}

static bool share_line(const struct ticket *one, const struct ticket *other)
{
    return strcmp(one->queue, other->queue) == 0 && strcmp(one->targets, other->targets) == 0 &&
           one->deferred == other->deferred;
}

static bool share_rank(const struct ticket *one, const struct ticket *other)
{
    return share_line(one, other) && one->priority == other->priority;
}

struct outlook waiting_outlook(const struct node *node)
{
    struct world *world = node->world;
    struct outlook outlook = {
        arena_array(&world->arena, world->group_count, sizeof(struct ticket))};
    for (uint32_t number = 0; number < world->group_count; number++) {
        struct stored *stored = &world->groups[number];
        size_t known = 0;
        while (known < outlook.rank_count && !share_rank(&outlook.ranks[known], &stored->ticket)) {
            known++;
        }
        if (known == outlook.rank_count && is_ready(node, stored)) {
            outlook.ranks[outlook.rank_count++] = stored->ticket;
        }
        if (waits(stored)) {
            outlook.wake_at_us =
                sooner(outlook.wake_at_us, sooner(due_at_us(stored), stop_at_us(node, stored)));
        }
    }
    outlook.overdue = has_come(world, outlook.wake_at_us);
    return outlook;
}

struct adoption {
    const struct node *node;
    struct stored **taken;
    struct visit *visits;
    struct answer answer;
    uint32_t room;
};

static bool is_taken(const struct adoption *adoption, const struct stored *stored)
{
    for (uint32_t i = 0; i < adoption->answer.count; i++) {
        if (adoption->taken[i] == stored) {
            return true;
        }
    }
    return false;
}

static struct stored *first_of(const struct adoption *adoption, const struct ticket *rank,
                               const char *tenant)
{
    struct stored *first = NULL;
    for (uint32_t number = 0; number < adoption->node->world->group_count; number++) {
        struct stored *stored = &adoption->node->world->groups[number];
        if (is_ready(adoption->node, stored) && share_rank(rank, &stored->ticket) &&
            strcmp(stored->ticket.tenant, tenant) == 0 && !is_taken(adoption, stored) &&
            (!first || stored->ticket.deferrals < first->ticket.deferrals)) {
            first = stored;
        }
    }
    return first;
}

static uint32_t room_of_tenant(const struct rank_offer *offer, const char *tenant)
{
    for (size_t i = 0; i < offer->party_count; i++) {
        if (strcmp(offer->parties[i].tenant, tenant) == 0) {
            return offer->parties[i].room;
        }
    }
    return offer->room_of_each;
}

/* Says whether the rank may have groups left. */
static bool go_round(struct adoption *adoption, const struct rank_offer *offer, uint32_t number)
{
    const char *tenants[TENANTS];
    uint32_t first = 0;
    uint32_t count = 0;
    uint32_t with_room = 0;
    bool whole = true;
    while (offer->ticket.tenant && first < TENANTS &&
           strcmp(turns_tenant_name(first), offer->ticket.tenant) <= 0) {
        first++;
    }
    for (uint32_t i = 0; i < TENANTS && whole; i++) {
        const char *tenant = turns_tenant_name((first + i) % TENANTS);
        if (first_of(adoption, &offer->ticket, tenant)) {
            whole = with_room < MIN(offer->tenants, adoption->room);
            tenants[count] = tenant;
            count += whole;
            with_room += whole && room_of_tenant(offer, tenant) > 0;
        }
    }
    uint32_t share = MAX(MIN(offer->room, adoption->room) / MAX(with_room, 1), 1);
    bool unfinished = !whole;
    for (uint32_t i = 0; i < count; i++) {
        uint32_t left = MIN(share, room_of_tenant(offer, tenants[i]));
        for (struct stored *next;
             left > 0 && (next = first_of(adoption, &offer->ticket, tenants[i])); left--) {
            adoption->taken[adoption->answer.count++] = next;
            adoption->room--;
        }
        adoption->visits[adoption->answer.visit_count++] =
            (struct visit){number, tenants[i], left == 0};
        unfinished |= left == 0;
    }
    if (whole) {
        adoption->visits[adoption->answer.visit_count++] = (struct visit){number};
    }
    return unfinished;
}

static int by_priority(const void *left_item, const void *right_item)
{
    const struct stored *left = *(struct stored *const *)left_item;
    const struct stored *right = *(struct stored *const *)right_item;
    return left->ticket.priority != right->ticket.priority
               ? right->ticket.priority - left->ticket.priority
               : (int)(left - right);
}

struct answer waiting_answer(const struct node *node, struct stored **taken)
{
    struct world *world = node->world;
    const struct offer *offer = node->offer;
    size_t visits_max = offer->rank_count * (TENANTS + 1) + 1;
    struct adoption adoption = {node, taken,
                                arena_array(&world->arena, visits_max, sizeof(struct visit)),
                                .room = offer->room};
    for (uint32_t number = 0; number < world->group_count; number++) {
        struct stored *stored = &world->groups[number];
        if (offer->wakes && waits(stored) && has_come(world, due_at_us(stored))) {
            stored->since_us = stored->due ? stored->since_us : world->now_us;
            stored->due = true;
            stored->rests_until_us = 0;
        }
        if (waits(stored) && waiting_has_to_stop(node, stored) &&
            adoption.answer.count < offer->urgent_room) {
            taken[adoption.answer.count++] = stored;
        }
    }
    bool *unfinished = arena_array(&world->arena, offer->rank_count + 1, sizeof *unfinished);
    for (uint32_t i = 0; i < offer->rank_count && adoption.room > 0; i++) {
        bool yields = false;
        for (uint32_t earlier = 0; earlier < i && offer->ranks[i].yields; earlier++) {
            yields |= unfinished[earlier] &&
                      share_line(&offer->ranks[earlier].ticket, &offer->ranks[i].ticket);
        }
        unfinished[i] = !yields && go_round(&adoption, &offer->ranks[i], i);
    }
    qsort((void *)taken, adoption.answer.count, sizeof(struct stored *), by_priority);
    adoption.answer.visits = adoption.visits;
    return adoption.answer;
}
