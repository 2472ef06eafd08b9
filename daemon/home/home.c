#include "home/home.h"

#include <stdlib.h>
#include <utlist.h>

#include "base/invariant.h"
#include "base/memory.h"
#include "store/node.h"

enum {
    READ_CONNECTIONS = 4,
    OWN_READ_CONNECTIONS = 3,
    PRIVATE_READ_CONNECTIONS = 1, /* in place of each */
};

struct deferred {
    struct home *home;
    struct timer *timer;
    timer_callback *task;
    void *context;
    struct deferred *prev, *next;
};

const char *const webhook_event_names[] = {
    "group.settled",    "group.failed",    "group.unknown",   "group.undo_failed",
    "schedule.overdue", "schedule.paused", "schedule.refused"};

static struct webhook_settings *copy_webhooks(const struct engine_settings *settings,
                                              struct arena *arena)
{
    struct webhook_settings *copies =
        arena_array(arena, settings->webhook_count + 1, sizeof *copies);
    for (size_t i = 0; i < settings->webhook_count; i++) {
        copies[i] = settings->webhooks[i];
        copies[i].name = arena_string(arena, copies[i].name);
        copies[i].url = arena_string(arena, copies[i].url);
        copies[i].secret = arena_string(arena, copies[i].secret);
    }
    return copies;
}

static void copy_settings(struct home *home, const struct engine_settings *settings)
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
    home->settings = *settings;
    home->settings.database = arena_string(&arena, settings->database);
    home->settings.role_owners = arena_string(&arena, settings->role_owners);
    home->settings.targets = targets;
    home->settings.queues = queues;
    home->settings.webhooks = copy_webhooks(settings, &arena);
    arena_free(&home->settings_arena);
    home->settings_arena = arena;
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

static struct pg_pool *new_reads(const struct home *home, const char *purpose, uint32_t size)
{
    size = home->settings.is_private ? PRIVATE_READ_CONNECTIONS : size;
    return pg_pool_new(home->server,
                       &(struct pg_pool_options){
                           .purpose = purpose, .size = size, .keep = 1, .settings = HOME_SETTINGS});
}

struct home *home_new(struct event_base *base, const struct engine_settings *settings,
                      const struct home_hooks *hooks)
{
    struct home *home = memory_zeroed(1, sizeof *home);
    struct pg_limits limits = limits_for(settings);
    home->base = base;
    home->hooks = *hooks;
    copy_settings(home, settings);
    home->starting = settings->is_private;
    home->instance = node_random_id();
    home->started_at_us = timestamp_now_us();
    home->disconnected_since_us = timestamp_monotonic_us();
    home->pg = pg_context_new(base, &limits);
    home->server = pg_server_new(home->pg, settings->database);
    home->reads = new_reads(home, "home", READ_CONNECTIONS);
    home->own_reads = new_reads(home, "groups", OWN_READ_CONNECTIONS);
    home->worker = worker_new(base);
    home->own_worker = worker_new(base);
    home->wake = timer_new(base, hooks->woken, hooks->context);
    return home;
}

void home_configure(struct home *home, const struct engine_settings *settings)
{
    struct pg_limits limits = limits_for(settings);
    copy_settings(home, settings);
    pg_context_set_limits(home->pg, &limits);
}

bool home_takes_groups(const struct home *home)
{
    return !home->stopping || (home_node(home) && home->node->has_peers);
}

struct error home_unavailable(const struct home *home)
{
    struct error error = home->last_error;
    if (home->stopping || home->closing) {
        error_set(&error, ERROR_UNAVAILABLE, "the daemon is stopping");
    } else if (error.message[0] && error.code != ERROR_UNAVAILABLE) {
        return error;
    } else if (error.message[0]) {
        error_prefix(&error, "the database is out of reach: ");
    } else {
        error_set(&error, ERROR_UNAVAILABLE, "the daemon is still connecting to the database");
    }
    return error;
}

void home_wake(struct home *home)
{
    if (!home->closing) {
        timer_activate(home->wake);
    }
}

static void run_deferred(void *context)
{
    CLEANUP(memory_release) struct deferred *deferred = context;
    DL_DELETE(deferred->home->deferred, deferred);
    timer_free(deferred->timer);
    deferred->task(deferred->context);
}

void home_defer(struct home *home, int64_t delay_ms, timer_callback *task, void *context)
{
    struct deferred *deferred = memory_zeroed(1, sizeof *deferred);
    *deferred =
        (struct deferred){home, timer_new(home->base, run_deferred, deferred), task, context};
    DL_APPEND(home->deferred, deferred);
    timer_set_ms(deferred->timer, delay_ms);
}

void home_close(struct home *home)
{
    INVARIANT(home->closing && !home->node);
    pg_pool_free(home->reads);
    pg_pool_free(home->own_reads);
    worker_free(home->worker);
    worker_free(home->own_worker);
    while (home->deferred) {
        run_deferred(home->deferred);
    }
}

void home_free(struct home *home)
{
    timer_free(home->wake);
    pg_server_free(home->server);
    pg_context_free(home->pg);
    arena_free(&home->settings_arena);
    free(home->identity);
    free(home);
}
