/* The layers that the engine wires together, and its own three jobs: joining, the main step and
 * shutting down. */
#pragma once

#include "duties/heartbeat.h"
#include "duties/pruner.h"
#include "duties/tallies.h"
#include "engine/engine.h"

struct engine {
    struct engine_hooks hooks;
    struct home *home;
    struct runner *runner;
    struct calls *calls;
    struct relay *relay;
    struct inbox *inbox;
    struct pruner *pruner;
    struct tallies *tallies;
    struct scheduler *scheduler;
    struct webhooks *webhooks;
    struct takeover_duty takeover;
    struct heartbeat *heartbeat; /* from a join until that node is freed */
    struct join *join;
    struct shutdown *shutdown; /* from engine_stop on */
    struct timer *tick;
    uint64_t rejoins;
};

/* Starts to join the home, and keeps trying. */
struct join *join_new(struct engine *engine);
void join_free(struct join *join);
/* Frees the lost node and, unless the daemon is ending, has the next one join. */
void join_drop_node(struct engine *engine);

/* The main step, which follows every event; see home_wake. The context is the engine. */
void step_run(void *context);
/* What is done ten times a second. It sets `tick` again. */
void step_tick(void *context);

/* Takes a shutdown as far as it can go. */
void shutdown_review(struct engine *engine);
/* Accepts NULL. */
void shutdown_free(struct shutdown *shutdown);
