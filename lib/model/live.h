/* What a group's owner is doing at one moment: the jobs that run, and what holds the others back.
 * A zeroed one is empty and ready. It owns its strings. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/arena.h"
#include "model/step.h"

/* Neighbouring jobs of one attempt. */
struct live_steps {
    uint32_t first, count;
    enum step_kind kind;
    uint32_t attempt;
    int64_t started_at_us;
    int pid;          /* or 0 */
    const char *name; /* or NULL */
    const char *target;
    const char *phase;
};

/* One item of a report's `waiting_for`. */
struct live_wait {
    const char *code;
    const char *target; /* or NULL */
    const char *message;
};

struct live {
    struct live_steps *running;
    size_t running_count, running_capacity;
    struct live_wait *waits;
    size_t wait_count, wait_capacity;
    struct arena arena;
};

/* These two copy the strings. */
void live_add_running(struct live *live, struct live_steps steps);
void live_add_wait(struct live *live, struct live_wait wait);
bool live_is_empty(const struct live *live);
/* NULL if the job is not running. */
const struct live_steps *live_find(const struct live *live, uint32_t job);
void live_clear(struct live *live);
