/* Each server's write-ahead log, as far as it is not on the disk yet. */
#include <utlist.h>

#include "sim/world.h"

static void write_in_background(void *subject)
{
    const struct backend *backend = subject;
    log_flush(backend->load->node->world, backend_target(backend));
}

void log_append(struct backend *backend)
{
    struct world *world = backend->load->node->world;
    LL_APPEND2(world->unflushed[backend_target(backend)], backend, next_unflushed);
    world_at(world, world->now_us + world_pick(world, 600000), NULL, write_in_background, backend);
}

void log_flush(struct world *world, uint32_t target)
{
    while (world->unflushed[target]) {
        struct backend *backend = world->unflushed[target];
        world->unflushed[target] = backend->next_unflushed;
        backend_apply(backend);
    }
}

void log_crash(struct world *world, uint32_t target)
{
    world->unflushed[target] = NULL;
}
