/* The seed's random numbers, virtual time, and a schedule from start to end. */
#include "sim/world.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/memory.h"
#include "base/timestamp.h"

#define START_US (1000 * US_PER_SECOND)
#define HOME_AHEAD_US (1700000000 * US_PER_SECOND)
/* Far more than all delays of a schedule, and less than a big step of the home's clock. */
#define DURATION_MAX_US (40000 * US_PER_SECOND)

enum {
    HAPPENINGS_MAX = 200000
};

struct happening {
    int64_t at_us;
    struct node *node;
    happening_function *function;
    void *subject;
};

/* SplitMix64, so that neighbouring seeds have nothing in common. */
uint32_t world_pick(struct world *world, uint32_t choices)
{
    uint64_t bits = world->random += UINT64_C(0x9e3779b97f4a7c15);
    bits = (bits ^ (bits >> 30)) * UINT64_C(0xbf58476d1ce4e5b9);
    bits = (bits ^ (bits >> 27)) * UINT64_C(0x94d049bb133111eb);
    return (uint32_t)((bits ^ (bits >> 31)) % choices);
}

bool world_chance(struct world *world, uint32_t percent)
{
    return world_pick(world, 100) < percent;
}

int64_t world_delay_us(struct world *world)
{
    uint32_t kind = world->backlog_until_us ? UINT32_MAX : world_pick(world, 200);
    return 1 + world_pick(world, kind == 0 ? 8000000 : kind < 30 ? 30000 : 1000);
}

void world_at(struct world *world, int64_t at_us, struct node *node, happening_function *function,
              void *subject)
{
    world->agenda = memory_grow(world->agenda, &world->agenda_capacity, world->agenda_count + 1,
                                sizeof *world->agenda);
    world->agenda[world->agenda_count++] = (struct happening){at_us, node, function, subject};
}

void world_soon(struct world *world, struct node *node, happening_function *function, void *subject)
{
    world_at(world, world->now_us + world_delay_us(world), node, function, subject);
}

void world_trace(const struct world *world, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    printf("%10.3f ms  ", (double)(world->now_us - START_US) / US_PER_MS);
    vprintf(format, arguments);
    putchar('\n');
    va_end(arguments);
}

static void happen_next(struct world *world)
{
    size_t first = 0;
    for (size_t i = 1; i < world->agenda_count; i++) {
        first = world->agenda[i].at_us < world->agenda[first].at_us ? i : first;
    }
    struct happening next = world->agenda[first];
    world->agenda[first] = world->agenda[--world->agenda_count];
    world->now_us = next.at_us > world->now_us ? next.at_us : world->now_us;
    for (size_t i = 0; i < DAEMONS; i++) {
        clock_note_deadlines(world->daemons[i]);
    }
    if (!next.node) {
        next.function(next.subject);
    } else if (next.node->frozen_until_us > world->now_us) {
        world_at(world, next.node->frozen_until_us, next.node, next.function, next.subject);
    } else if (next.node->core) {
        next.function(next.subject);
        node_proceed(next.node);
    }
}

static void accept_group(struct world *world, uint32_t number)
{
    struct stored *stored = &world->groups[number];
    stored->world = world;
    workload_fill(stored, number);
    database_store(
        stored, &(struct group_state){.round = 1, .reason.job = NO_JOB, .winner = NO_JOB}, NULL, 0);
    clients_plan(stored);
}

static void set_up(struct world *world)
{
    world->home_ahead_us = HOME_AHEAD_US;
    world->connections = 1 + world_pick(world, 4);
    world->overlap = world_chance(world, 50);
    world->shared_flush = world_chance(world, 80);
    world->faults_left = world_pick(world, 9);
    world->fault_percent = 2 + world_pick(world, 20);
    world->holds_left = world_pick(world, 4);
    world->contest = world_chance(world, 8);
    world->joins = !world->contest && world_chance(world, 12);
    world->connections = world->joins ? 1 : world->connections;
    world->group_count = world->joins              ? 2 * FEW_GROUPS
                         : world->contest          ? FEW_GROUPS
                         : world_chance(world, 60) ? 1
                                                   : 2 + world_pick(world, FEW_GROUPS - 1);
    if (world_pick(world, 100) == 0) {
        backlog_plan(world);
    }
    world->groups = arena_array(&world->arena, world->group_count, sizeof *world->groups);
    for (size_t i = 0; i < DAEMONS; i++) {
        world->daemons[i] = node_new(world, NULL);
    }
    for (uint32_t i = 0; i < world->group_count; i++) {
        accept_group(world, i);
    }
}

static void check_ended(struct world *world)
{
    for (uint32_t i = 0; i < world->group_count; i++) {
        REQUIRE(&world->groups[i], world->groups[i].state.settled, "Once: it never settles");
    }
    for (size_t i = 0; i < DAEMONS; i++) {
        REQUIRE(world->groups, !core_busy(world->daemons[i]->core),
                "all has settled, but node %u is still busy", world->daemons[i]->number);
    }
}

char *world_run(uint64_t seed, bool tracing, uint64_t cases[CASE_COUNT])
{
    struct world world = {.random = seed, .now_us = START_US, .tracing = tracing, .cases = cases};
    set_up(&world);
    for (size_t i = 0; i < HAPPENINGS_MAX && world.agenda_count > 0 && !world.violation; i++) {
        happen_next(&world);
        faults_inject(&world);
        for (uint32_t k = 0; k < world.group_count && world.now_us > DURATION_MAX_US; k++) {
            const struct stored *stored = &world.groups[k];
            REQUIRE(stored,
                    stored->state.settled || !stored->due ||
                        stored->since_us > world.now_us - DURATION_MAX_US,
                    "Once: it stalls");
        }
    }
    check_ended(&world);

    for (size_t i = 0; i < DAEMONS; i++) {
        node_free(world.daemons[i]);
    }
    for (uint32_t i = 0; i < world.group_count; i++) {
        database_free(&world.groups[i]);
    }
    free(world.agenda);
    free(world.retired);
    arena_free(&world.arena);
    return world.violation;
}
