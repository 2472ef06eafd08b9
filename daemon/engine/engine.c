#include "engine/engine.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/timestamp.h"
#include "engine/call.h"
#include "engine/duties.h"
#include "engine/loaded.h"
#include "engine/node.h"
#include "engine/pump.h"
#include "engine/queues.h"
#include "engine/routes.h"
#include "engine/suspects.h"
#include "engine/target.h"
#include "engine/tether.h"
#include "engine/wait.h"
#include "store/node.h"

enum {
    READ_CONNECTIONS = 4
};

bool engine_check_settings(const struct engine_settings *settings, struct error *error)
{
    if (!pg_conninfo_check(settings->database, error)) {
        return error_prefix(error, "database: ");
    }
    for (size_t i = 0; i < settings->target_count; i++) {
        if (!pg_conninfo_check(settings->targets[i].database, error)) {
            return error_prefix(error, "target %s: database: ", settings->targets[i].name);
        }
    }
    return true;
}

static void copy_settings(struct engine *engine, const struct engine_settings *settings)
{
    struct arena arena = {0};
    struct target_settings *targets =
        arena_array(&arena, settings->target_count + 1, sizeof *targets);
    struct queue_settings *queues = arena_array(&arena, settings->queue_count + 1, sizeof *queues);
    for (size_t i = 0; i < settings->target_count; i++) {
        targets[i] = settings->targets[i];
        targets[i].name = arena_string(&arena, targets[i].name);
        targets[i].database = arena_string(&arena, targets[i].database);
    }
    for (size_t i = 0; i < settings->queue_count; i++) {
        queues[i] = settings->queues[i];
        queues[i].name = arena_string(&arena, queues[i].name);
    }
    engine->settings = *settings;
    engine->settings.database = arena_string(&arena, settings->database);
    engine->settings.targets = targets;
    engine->settings.queues = queues;
    arena_free(&engine->settings_arena);
    engine->settings_arena = arena;
}

/* Peers end a frozen daemon's transactions after one lease. With no peer, the server does so. */
static struct pg_limits limits_for(const struct engine_settings *settings)
{
    return (struct pg_limits){.max_connections = settings->max_connections,
                              .connect_timeout_ms = settings->connect_timeout_ms,
                              .silence_timeout_ms = settings->silence_timeout_ms,
                              .idle_timeout_ms = settings->idle_timeout_ms,
                              .frozen_timeout_ms = 2 * settings->lease_ms};
}

struct engine *engine_new(struct event_base *base, const struct engine_settings *settings,
                          const struct engine_hooks *hooks)
{
    struct engine *engine = memory_zeroed(1, sizeof *engine);
    struct pg_limits limits = limits_for(settings);
    engine->base = base;
    engine->hooks = *hooks;
    copy_settings(engine, settings);
    engine->instance = node_random_id();
    engine->started_at_us = timestamp_now_us();
    engine->homeless_since_us = timestamp_monotonic_us();
    engine->pg = pg_context_new(base, &limits);
    engine->home = pg_server_new(engine->pg, settings->database);
    engine->reads = pg_pool_new(engine->home, &(struct pg_pool_options){.purpose = "home",
                                                                        .size = READ_CONNECTIONS,
                                                                        .keep = 1,
                                                                        .settings = HOME_SETTINGS});
    engine->worker = worker_new(base);
    pump_start(engine);
    targets_configure(engine);
    engine->waiting = waiting_new(engine);
    engine->suspects = suspects_new();
    engine->inbox = inbox_new(engine);
    engine->pruner = pruner_new(engine);
    engine->relay = relay_new(engine);
    return engine;
}

void engine_reload(struct engine *engine, const struct engine_settings *settings)
{
    struct pg_limits limits = limits_for(settings);
    bool new_interval = settings->prune_interval_ms != engine->settings.prune_interval_ms;
    copy_settings(engine, settings);
    if (new_interval) {
        pruner_reschedule(engine->pruner);
    }
    pg_context_set_limits(engine->pg, &limits);
    targets_configure(engine);
    if (engine_node(engine)) {
        queues_refresh(engine->node);
        routes_refresh(engine->node);
        inbox_reconsider(engine->inbox);
        heartbeat_hurry(engine->node->heartbeat);
    }
    engine_pump(engine);
}

void engine_free(struct engine *engine)
{
    engine->closing = true;
    struct error error = engine_unavailable(engine);
    for (struct call *call = engine->calls; call; call = call->next) {
        call->answer = NULL;
    }
    if (engine->node) {
        node_lose(engine->node, &error);
        node_free(engine->node);
    }
    calls_dismiss(engine, &error);
    targets_close(engine);
    moves_close(engine);
    pg_pool_free(engine->reads);
    worker_free(engine->worker);
    pump_run_deferred(engine);
    calls_dismiss(engine, &error);

    relay_free(engine->relay);
    pruner_free(engine->pruner);
    inbox_free(engine->inbox);
    suspects_free(engine->suspects);
    waiting_free(engine->waiting);
    tethers_free(engine);
    loaded_release(engine->recent);
    stop_free(engine->stop);
    pump_free(engine);
    targets_free(engine);
    pg_server_free(engine->home);
    pg_context_free(engine->pg);
    arena_free(&engine->settings_arena);
    free(engine->home_identity);
    free(engine);
}

void engine_set_watching(struct engine *engine, bool watching)
{
    engine->watching = watching;
}

struct engine_stats engine_stats(const struct engine *engine)
{
    const struct node *node = engine_node(engine);
    struct engine_stats stats = engine->stats;
    stats.healthy = engine_is_healthy(engine);
    stats.groups_loaded = node ? HASH_COUNT(node->owned) : 0;
    stats.groups_bytes = node ? node->owned_bytes : 0;
    return stats;
}

struct error engine_unavailable(const struct engine *engine)
{
    struct error error = engine->trouble;
    if (engine->stop || engine->closing) {
        error_set(&error, ERROR_UNAVAILABLE, "the daemon is stopping");
    } else if (error.message[0]) {
        error_prefix(&error, "the database is out of reach: ");
    } else {
        error_set(&error, ERROR_UNAVAILABLE, "the daemon is still connecting to the database");
    }
    return error;
}
