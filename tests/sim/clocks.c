/* The world's time is the true one. Each daemon's monotonic clock has an origin of its own, and the
 * home's wall clock steps. */
#include <inttypes.h>

#include "base/timestamp.h"
#include "sim/world.h"

int64_t clock_of_home(const struct world *world)
{
    return world->now_us + world->home_ahead_us;
}

int64_t clock_of_node(const struct node *node)
{
    return node->world->now_us + node->skew_us;
}

bool clock_is_past_deadline(const struct load *load)
{
    int64_t deadline_us = load->controls.deadline_at_us;
    return deadline_us && deadline_us <= load->node->world->now_us + load->node->home_ahead_us;
}

void clock_note_deadlines(const struct node *node)
{
    for (struct load *load = node->loads; load; load = load->next) {
        load->late |= clock_is_past_deadline(load);
        load->stored->late |= load->late && load->round == load->stored->state.round;
    }
}

void clock_read(struct node *node)
{
    node->home_ahead_us = node->world->home_ahead_us;
    clock_note_deadlines(node);
    core_set_clock(node->core, node->home_ahead_us - node->skew_us, clock_of_node(node));
}

void clock_step_home(struct world *world)
{
    int64_t step_us =
        world_chance(world, 50) ? 1 + world_pick(world, 100 * US_PER_MS) : 86400 * US_PER_SECOND;
    step_us = world_chance(world, 50) ? step_us : -step_us;
    TRACE(world, "the home's clock steps by %" PRId64 " us", step_us);
    world->home_ahead_us += step_us;
    world->home_stepped = true;
    world->cases[CASE_CLOCK_STEP]++;
    ownership_announce(world); /* each node reads the clock with that */
}
