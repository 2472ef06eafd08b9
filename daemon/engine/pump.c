#include "engine/pump.h"

#include <stdlib.h>
#include <utlist.h>

#include "base/memory.h"
#include "base/timestamp.h"
#include "engine/call.h"
#include "engine/disk.h"
#include "engine/dispatch.h"
#include "engine/node.h"
#include "engine/owned.h"
#include "engine/wait.h"
#include "pg/connection.h"

enum {
    TICK_MS = 100,
    RECENT_MS = 5000,
};

struct deferred {
    struct engine *engine;
    struct event *timer;
    void (*task)(void *);
    void *context;
    struct deferred *prev, *next;
};

static void publish(struct node *node, struct action *action)
{
    const struct loaded *loaded = action->owner;
    struct group_event *event = &action->event;
    event->target = event->job_count > 0 ? loaded->spec->targets[action->group_target] : NULL;
    event->sqlstate = action->sqlstate[0] ? action->sqlstate : NULL;
    engine_publish(node->engine, &loaded->row, *event);
}

static void act(struct node *node, struct action *action)
{
    struct loaded *loaded = action->owner;
    switch (action->type) {
    case ACTION_RUN:
        target_wake(node->engine->targets[action->target]);
        break;
    case ACTION_COMMIT:
    case ACTION_STOP:
    case ACTION_FENCE_ATTEMPT:
        dispatch_act(node, action);
        break;
    case ACTION_FENCE_GROUP_TARGET:
        group_target_fence(loaded, action->group_target);
        break;
    case ACTION_ASK_HOLD:
        hold_ask(loaded, action->group_target);
        break;
    case ACTION_ORDER_UNDO:
        undo_order_ask(loaded);
        break;
    case ACTION_RECORD:
        record_ask(loaded);
        break;
    case ACTION_PUBLISH:
        publish(node, action);
        break;
    case ACTION_WAKE_WAITERS:
        waiting_review(loaded);
        break;
    case ACTION_UNLOAD:
        owned_unload(loaded);
        break;
    }
}

static void set_core_timer(struct engine *engine, const struct node *node)
{
    int64_t at_us = core_wake_at_us(node->core);
    if (at_us == 0 || (engine->core_timer_at_us != 0 && engine->core_timer_at_us <= at_us)) {
        return;
    }
    int64_t delay_us = at_us - timestamp_monotonic_us();
    delay_us = delay_us > 0 ? delay_us : 0;
    engine->core_timer_at_us = at_us;
    event_add(engine->core_timer,
              &(struct timeval){delay_us / US_PER_SECOND, delay_us % US_PER_SECOND});
}

static void on_pump(evutil_socket_t socket, short what, void *context)
{
    (void)socket, (void)what;
    struct engine *engine = context;
    if (engine->node && engine->node->lost) {
        node_free(engine->node);
    }
    calls_begin(engine);
    struct node *node = engine_node(engine);
    struct action action;
    while (node && !node->lost && core_next_action(node->core, &action)) {
        act(node, &action);
    }
    stop_review(engine);
    if (node && !node->lost) {
        writer_flush(node->writer);
        set_core_timer(engine, node);
    }
}

void engine_pump(struct engine *engine)
{
    if (!engine->closing) {
        event_active(engine->pump, 0, 0);
    }
}

static void on_core_timer(evutil_socket_t socket, short what, void *context)
{
    (void)socket, (void)what;
    struct engine *engine = context;
    engine->core_timer_at_us = 0;
    if (engine_node(engine)) {
        core_tick(engine->node->core, timestamp_monotonic_us());
        engine_pump(engine);
    }
}

static void on_tick(evutil_socket_t socket, short what, void *context)
{
    (void)socket, (void)what;
    struct engine *engine = context;
    int64_t now_us = timestamp_monotonic_us();
    if (engine->recent && now_us - engine->recent_at_us > RECENT_MS * US_PER_MS) {
        loaded_release(engine->recent);
        engine->recent = NULL;
    }
    targets_tick(engine);
    disk_tick(engine);
    if (engine_node(engine)) {
        owned_review(engine->node, TICK_MS * US_PER_MS);
    } else if (now_us - engine->homeless_since_us > engine->settings.lease_ms * US_PER_MS) {
        struct error error = engine_unavailable(engine);
        waiting_dismiss(engine, &error);
    }
    engine_pump(engine);
}

static void on_join_timer(evutil_socket_t socket, short what, void *context)
{
    (void)socket, (void)what;
    struct engine *engine = context;
    if (!engine->stop) {
        node_join(engine);
    }
}

void pump_start(struct engine *engine)
{
    engine->pump = event_new(engine->base, -1, 0, on_pump, engine);
    engine->core_timer = evtimer_new(engine->base, on_core_timer, engine);
    engine->join_timer = evtimer_new(engine->base, on_join_timer, engine);
    engine->tick = event_new(engine->base, -1, EV_PERSIST, on_tick, engine);
    pg_timer_set(engine->tick, TICK_MS);
    pg_timer_set(engine->join_timer, 0);
}

void pump_free(struct engine *engine)
{
    event_free(engine->pump);
    event_free(engine->core_timer);
    event_free(engine->join_timer);
    event_free(engine->tick);
}

static void on_deferred(evutil_socket_t socket, short what, void *context)
{
    (void)socket, (void)what;
    CLEANUP(memory_release) struct deferred *deferred = context;
    DL_DELETE(deferred->engine->deferred, deferred);
    event_free(deferred->timer);
    deferred->task(deferred->context);
}

void engine_defer(struct engine *engine, int64_t delay_ms, void (*task)(void *), void *context)
{
    struct deferred *deferred = memory_zeroed(1, sizeof *deferred);
    *deferred =
        (struct deferred){engine, evtimer_new(engine->base, on_deferred, deferred), task, context};
    DL_APPEND(engine->deferred, deferred);
    pg_timer_set(deferred->timer, delay_ms);
}

void pump_run_deferred(struct engine *engine)
{
    while (engine->deferred) {
        on_deferred(-1, 0, engine->deferred);
    }
}
