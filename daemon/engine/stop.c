/* An orderly end: drain, roll back what is left, hand the groups back, answer the calls. */
#include <stdlib.h>

#include "base/memory.h"
#include "base/timestamp.h"
#include "engine/call.h"
#include "engine/node.h"
#include "engine/owned.h"
#include "engine/pump.h"
#include "engine/wait.h"
#include "pg/connection.h"
#include "store/node.h"

enum {
    /* After the grace: for a terminated backend to go and the last write to be answered. */
    MARGIN_MS = 2000,
    /* For reports that are still being read. */
    LAST_ANSWERS_MS = 500,
};

enum stop_stage {
    STOP_DRAINING,
    STOP_HALTING,
    STOP_ANSWERING,
    STOP_OVER
};

struct stop {
    enum stop_stage stage;
    struct event *timer;
    struct chore announce;
    struct chore leave;
};

static void compose_announcement(struct node *node, struct pg_request *request)
{
    store_stopping(request, node->id);
}

static void on_announced(struct node *node, const struct written *written)
{
    (void)node, (void)written;
}

static void compose_leave(struct node *node, struct pg_request *request)
{
    store_leave(request, node->id);
}

static void on_left(struct node *node, const struct written *written)
{
    (void)written;
    struct error error = engine_unavailable(node->engine);
    node_lose(node, &error);
}

static void finish(struct engine *engine)
{
    struct error error = engine_unavailable(engine);
    engine->stop->stage = STOP_OVER;
    event_del(engine->stop->timer);
    calls_dismiss(engine, &error);
    engine->hooks.stopped(engine->hooks.context);
}

static bool owes_an_answer(const struct engine *engine)
{
    const struct call *call = engine->calls;
    while (call && !call->answer) {
        call = call->next;
    }
    return call != NULL;
}

void stop_review(struct engine *engine)
{
    struct stop *stop = engine->stop;
    struct node *node = engine_node(engine);
    if (!stop || stop->stage == STOP_OVER) {
        return;
    }
    if (node) {
        if (!stop->leave.node && !core_busy(node->core)) {
            stop->leave = (struct chore){node, compose_leave, on_left};
            owned_review(node, 0);
            chore_ask(&stop->leave);
            /* A write behind it in the same transaction could make this node an owner again, and
             * nobody takes over from a node that has no row. */
            stop->leave.write.alone = true;
        }
        return;
    }
    struct error error = engine_unavailable(engine);
    waiting_dismiss(engine, &error);
    if (!owes_an_answer(engine)) {
        finish(engine);
    } else if (stop->stage != STOP_ANSWERING) {
        stop->stage = STOP_ANSWERING;
        pg_timer_set(stop->timer, LAST_ANSWERS_MS);
    }
}

static void on_timer(evutil_socket_t socket, short what, void *context)
{
    (void)socket, (void)what;
    struct engine *engine = context;
    struct stop *stop = engine->stop;
    struct node *node = engine_node(engine);
    if (stop->stage == STOP_ANSWERING) {
        finish(engine);
    } else if (node && stop->stage == STOP_DRAINING) {
        stop->stage = STOP_HALTING;
        core_halt(node->core, timestamp_monotonic_us());
        pg_timer_set(stop->timer, engine->settings.cancel_grace_ms + MARGIN_MS);
    } else if (node) {
        on_left(node, NULL);
    }
    engine_pump(engine);
}

void engine_stop(struct engine *engine)
{
    if (engine->stop) {
        if (engine->stop->stage == STOP_DRAINING) {
            pg_timer_set(engine->stop->timer, 0);
        }
        return;
    }
    struct stop *stop = memory_zeroed(1, sizeof *stop);
    struct node *node = engine_node(engine);
    engine->stop = stop;
    stop->timer = evtimer_new(engine->base, on_timer, engine);
    pg_timer_set(stop->timer, engine->settings.drain_timeout_ms);
    if (node) {
        core_drain(node->core);
        stop->announce = (struct chore){node, compose_announcement, on_announced};
        chore_ask(&stop->announce);
    } else if (engine->node) {
        on_left(engine->node, NULL);
    }
    engine_pump(engine);
}

void stop_free(struct stop *stop)
{
    if (stop) {
        event_free(stop->timer);
        free(stop);
    }
}
