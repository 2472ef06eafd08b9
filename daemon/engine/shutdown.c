/* An orderly end: drain, roll back what is left, hand the groups back, answer the calls. */
#include <stdlib.h>

#include "base/invariant.h"
#include "base/memory.h"
#include "engine/state.h"
#include "home/retried_write.h"
#include "runner/review.h"
#include "store/node.h"

enum {
    /* After the grace: for a terminated backend to go and the last write to be answered. */
    MARGIN_MS = 2000,
    /* For reports that are still being read. */
    LAST_ANSWERS_MS = 500,
};

/* In this order, though any may be skipped. */
enum shutdown_stage {
    SHUTDOWN_DRAINING,  /* running jobs may finish, until the drain timeout */
    SHUTDOWN_HALTING,   /* those that have not are rolled back */
    SHUTDOWN_ANSWERING, /* the node is gone, and some caller still waits for a report */
    SHUTDOWN_OVER,      /* the hook `stopped` has been called */
};

struct shutdown {
    enum shutdown_stage stage;
    struct timer *timer;
    struct retried_write announce;
    struct retried_write leave;
};

static void set_stage(struct shutdown *shutdown, enum shutdown_stage stage)
{
    INVARIANT(stage > shutdown->stage);
    shutdown->stage = stage;
}

static void compose_announcement(void *context, struct pg_request *request)
{
    const struct node *node = context;
    pg_request_query(request, SQL(mark_stopping, .node = pg_bigint(node->id)));
}

static void on_announced(void *context, const struct written *written)
{
    (void)context, (void)written;
}

static void compose_leave(void *context, struct pg_request *request)
{
    const struct node *node = context;
    pg_request_query(request, SQL(mark_stopping, .node = pg_bigint(node->id)));
    pg_request_query(request, SQL(release_node, .node = pg_bigint(node->id)));
}

static void end_node(struct node *node)
{
    struct error error = home_unavailable(node->home);
    node_lose(node, &error);
}

static void on_left(void *context, const struct written *written)
{
    (void)written;
    end_node(context);
}

static void finish(struct engine *engine)
{
    set_stage(engine->shutdown, SHUTDOWN_OVER);
    timer_stop(engine->shutdown->timer);
    calls_dismiss(engine->calls);
    engine->hooks.stopped(engine->hooks.context);
}

void shutdown_review(struct engine *engine)
{
    struct shutdown *shutdown = engine->shutdown;
    struct node *node = home_node(engine->home);
    if (!shutdown || shutdown->stage == SHUTDOWN_OVER) {
        return;
    }
    if (node) {
        if (!shutdown->leave.node && !runner_is_busy(engine->runner)) {
            shutdown->leave = (struct retried_write){node, compose_leave, on_left, node};
            review_rows(engine->runner, 0);
            retried_write_ask(&shutdown->leave);
            /* A write behind it in the same transaction could make this node an owner again, and
             * nobody takes over from a node that has no row. */
            shutdown->leave.write.alone = true;
        }
        return;
    }
    calls_dismiss_waiting(engine->calls);
    if (!calls_owe_an_answer(engine->calls)) {
        finish(engine);
    } else if (shutdown->stage != SHUTDOWN_ANSWERING) {
        set_stage(shutdown, SHUTDOWN_ANSWERING);
        timer_set_ms(shutdown->timer, LAST_ANSWERS_MS);
    }
}

static void on_timer(void *context)
{
    struct engine *engine = context;
    struct shutdown *shutdown = engine->shutdown;
    struct node *node = home_node(engine->home);
    if (shutdown->stage == SHUTDOWN_ANSWERING) {
        finish(engine);
    } else if (node && shutdown->stage == SHUTDOWN_DRAINING) {
        set_stage(shutdown, SHUTDOWN_HALTING);
        runner_halt(engine->runner);
        timer_set_ms(shutdown->timer, engine->home->settings.cancel_grace_ms + MARGIN_MS);
    } else if (node) {
        end_node(node);
    }
    home_wake(engine->home);
}

void engine_stop(struct engine *engine)
{
    struct home *home = engine->home;
    if (engine->shutdown) {
        if (engine->shutdown->stage == SHUTDOWN_DRAINING) {
            timer_set_ms(engine->shutdown->timer, 0);
        }
        return;
    }
    struct shutdown *shutdown = memory_zeroed(1, sizeof *shutdown);
    struct node *node = home_node(home);
    engine->shutdown = shutdown;
    home->stopping = true;
    shutdown->timer = timer_new(home->base, on_timer, engine);
    timer_set_ms(shutdown->timer, home->settings.drain_timeout_ms);
    if (node) {
        runner_drain(engine->runner);
        shutdown->announce = (struct retried_write){node, compose_announcement, on_announced, node};
        retried_write_ask(&shutdown->announce);
    } else if (home->node) {
        end_node(home->node);
    }
    home_wake(home);
}

bool engine_takes_groups(const struct engine *engine)
{
    return home_takes_groups(engine->home);
}

void shutdown_free(struct shutdown *shutdown)
{
    if (shutdown) {
        timer_free(shutdown->timer);
        free(shutdown);
    }
}
