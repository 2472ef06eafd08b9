#include "model/live.h"

#include <stdlib.h>

#include "base/memory.h"

void live_add_running(struct live *live, struct live_steps steps)
{
    steps.name = arena_string(&live->arena, steps.name);
    steps.target = arena_string(&live->arena, steps.target);
    steps.phase = arena_string(&live->arena, steps.phase);
    live->running =
        memory_grow(live->running, &live->running_capacity, live->running_count + 1, sizeof steps);
    live->running[live->running_count++] = steps;
}

void live_add_wait(struct live *live, struct live_wait wait)
{
    wait.code = arena_string(&live->arena, wait.code);
    wait.target = arena_string(&live->arena, wait.target);
    wait.message = arena_string(&live->arena, wait.message);
    live->waits = memory_grow(live->waits, &live->wait_capacity, live->wait_count + 1, sizeof wait);
    live->waits[live->wait_count++] = wait;
}

bool live_is_empty(const struct live *live)
{
    return live->running_count == 0 && live->wait_count == 0;
}

const struct live_steps *live_find(const struct live *live, uint32_t job)
{
    for (size_t i = 0; i < live->running_count; i++) {
        const struct live_steps *steps = &live->running[i];
        if (job >= steps->first && job - steps->first < steps->count) {
            return steps;
        }
    }
    return NULL;
}

void live_clear(struct live *live)
{
    free(live->running);
    free(live->waits);
    arena_free(&live->arena);
    *live = (struct live){0};
}
