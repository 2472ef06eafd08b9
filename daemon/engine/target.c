#include "engine/target.h"

#include <stdlib.h>
#include <string.h>

#include "base/log.h"
#include "base/memory.h"
#include "base/timestamp.h"
#include "engine/dispatch.h"
#include "engine/routes.h"
#include "store/migrations.h"

enum {
    ADMIN_CONNECTIONS = 2,
    BACKOFF_MIN_MS = 25,
    BACKOFF_MAX_MS = 1000,
    /* A failure that nothing has repeated for this long says nothing any more. */
    TROUBLE_STALE_MS = 3000,
};

struct target *target_find(const struct engine *engine, const char *name)
{
    for (uint32_t i = 0; i < engine->target_count; i++) {
        if (strcmp(engine->targets[i]->name, name) == 0) {
            return engine->targets[i];
        }
    }
    return NULL;
}

struct target *target_named(struct engine *engine, const char *name)
{
    struct target *target = target_find(engine, name);
    if (target) {
        return target;
    }
    target = memory_zeroed(1, sizeof *target);
    *target = (struct target){.engine = engine,
                              .name = memory_string(name),
                              .number = engine->target_count,
                              .remote = true};
    engine->targets =
        memory_resize(engine->targets, engine->target_count + 1, sizeof(struct target *));
    engine->targets[engine->target_count++] = target;
    return target;
}

static struct executor_status status_of(const struct target *target)
{
    return target->executor ? executor_status(target->executor) : (struct executor_status){0};
}

uint32_t target_connections(const struct target *target)
{
    return status_of(target).connections;
}

const char *target_trouble(const struct target *target)
{
    if (!target->configured) {
        return "this daemon's configuration has no such target";
    }
    if (target->reconnecting && status_of(target).busy > 0) {
        return "its connection string has changed, and jobs still run under the old one";
    }
    if (route_differs(target)) {
        const char *difference = target->route.difference;
        return difference ? difference : "its database is being identified";
    }
    struct executor_status status = status_of(target);
    if (status.trouble || status.connections > 0) {
        return status.trouble;
    }
    return target->trouble.message[0] ? target->trouble.message : NULL;
}

int64_t target_fail(struct target *target, const struct error *error)
{
    int64_t now_us = timestamp_monotonic_us();
    if (!target->trouble.message[0] && !target->engine->closing) {
        const struct log_field fields[] = {{"target", target->name}, {"message", error->message}};
        log_event(LOG_LEVEL_WARNING, "unreachable", fields, COUNT_OF(fields));
        target->backoff_ms = 0;
    }
    target->trouble = *error;
    if (now_us >= target->retry_at_us) {
        int64_t doubled_ms = target->backoff_ms ? 2 * target->backoff_ms : BACKOFF_MIN_MS;
        target->backoff_ms = doubled_ms < BACKOFF_MAX_MS ? doubled_ms : BACKOFF_MAX_MS;
        target->retry_at_us = now_us + target->backoff_ms * US_PER_MS;
    }
    return target->backoff_ms;
}

static void note_found(struct target *target, const char *identity)
{
    struct route *route = &target->route;
    free(route->found);
    free(route->found_at);
    route->found = memory_string(identity);
    route->found_at = memory_string(pg_server_address(target->server));
}

static void on_migrated(void *context, const struct pg_reply *reply)
{
    struct target *target = context;
    struct migrated migrated;
    struct error error;
    target->migrating = false;
    if (!migrations_check(reply, false, &migrated, &error)) {
        target_fail(target, &error);
        return;
    }
    note_found(target, migrated.identity);
    target->trouble.message[0] = '\0';
    target_wake(target);
}

struct pg_request *target_migration(const struct target *target)
{
    struct pg_request *request = pg_request_new();
    store_migrate(request, &(struct migration_options){
                               .subscribers_ready = target->subscribers_ready,
                               .is_new_target = !target->route.identity,
                           });
    return request;
}

static void migrate(struct target *target)
{
    if (target->migrating || timestamp_monotonic_us() < target->retry_at_us) {
        return;
    }
    target->migrating = true;
    pg_pool_send(target->admin, target_migration(target), on_migrated, target);
}

void target_wake(struct target *target)
{
    struct node *node = engine_node(target->engine);
    struct route *route = &target->route;
    if (!target->configured || !node || target->reconnecting) {
        return;
    }
    if (route->granted) {
        executor_wake(target->executor);
    } else if (route_differs(target)) {
        return;
    } else if (!route->found) {
        migrate(target);
    } else if (!route->wanted) {
        route->wanted = true;
        routes_refresh(node);
    }
}

void target_reconnect(struct target *target)
{
    target->reconnecting = true;
}

/* A job's cancel has to reach the server that runs it, so connections to the old place and to the
 * new one are never open together. A commit in doubt does not hold this up: the new connections are
 * made only to the database that the name stands for, and the name cannot be moved meanwhile. */
static void reconnect_when_idle(struct target *target)
{
    if (!target->reconnecting || status_of(target).busy > 0 || status_of(target).flushing) {
        return;
    }
    pg_server_set_conninfo(target->server, target->database);
    pg_server_disconnect(target->server);
    target->reconnecting = false;
    target->retry_at_us = 0;
    target->route.look_at_us = target->route.look_at_us == INT64_MAX ? INT64_MAX : 0;
    if (target->attempts == 0 || !target->route.granted) {
        free(target->route.found);
        target->route.found = NULL;
        target->route.granted = false;
    }
}

bool target_is_needed(const struct target *target)
{
    for (const struct job_work *job = target->ready; job; job = job->next) {
        if (!job_work_is_dry_run(job)) {
            return true;
        }
    }
    return core_demand(target->engine->node->core, target->number, 1, timestamp_monotonic_us()) > 0;
}

void targets_tick(struct engine *engine)
{
    struct node *node = engine_node(engine);
    int64_t stale_us = timestamp_monotonic_us() - TROUBLE_STALE_MS * US_PER_MS;
    if (!node) {
        return;
    }
    routes_tick(node);
    for (uint32_t i = 0; i < engine->target_count; i++) {
        struct target *target = engine->targets[i];
        bool was_reconnecting = target->reconnecting;
        reconnect_when_idle(target);
        probes_review(target);
        dispatch_recall(target);
        if (target->configured && (was_reconnecting || !target->route.granted) &&
            target_is_needed(target)) {
            target_wake(target);
        } else if (target->retry_at_us < stale_us) {
            target->trouble.message[0] = '\0';
        }
    }
}

static void set_up_executor(struct node *node, struct target *target)
{
    const struct engine *engine = node->engine;
    int64_t grace_ms = engine->settings.cancel_grace_ms;
    if (target->executor) {
        executor_configure(target->executor, target->connections, grace_ms);
    } else if (target->server) {
        struct executor_hooks hooks = dispatch_hooks(target);
        struct executor_options options = {.target = target->name,
                                           .node = node->id,
                                           .installation = engine->installation,
                                           .connections = target->connections,
                                           .keep_warm = !target->remote,
                                           .cancel_grace_ms = grace_ms,
                                           .server = target->server,
                                           .admin = target->admin};
        target->executor = executor_new(engine->base, &options, &hooks);
    }
    core_set_target(node->core, target->number, target->connections);
}

static void configure(struct engine *engine, const struct target_settings *settings)
{
    struct target *target = target_named(engine, settings->name);
    bool remote = strcmp(settings->name, SPEC_DEFAULT_TARGET) != 0 ||
                  strcmp(settings->database, engine->settings.database) != 0;
    target->configured = true;
    target->connections =
        settings->connections ? settings->connections : engine->settings.connections;
    target->subscribers_ready = settings->subscribers_ready;
    if (!target->server || target->remote) {
        free(target->database);
        target->database = memory_string(settings->database);
    }
    if (!target->server) {
        target->remote = remote;
        target->server = remote ? pg_server_new(engine->pg, settings->database) : engine->home;
        target->admin = pg_pool_new(target->server, &(struct pg_pool_options){
                                                        .purpose = "admin",
                                                        .size = ADMIN_CONNECTIONS,
                                                    });
        route_require(target);
    } else if (target->remote && !pg_server_is_at(target->server, target->database)) {
        target_reconnect(target);
    } else if (target->remote) {
        pg_server_set_conninfo(target->server, target->database);
    } else if (remote) {
        log_message(LOG_LEVEL_WARNING, "restart_needed",
                    "the target \"default\" stays the home until the daemon is restarted");
    }
}

void targets_configure(struct engine *engine)
{
    const struct engine_settings *settings = &engine->settings;
    struct target_settings fallback = {SPEC_DEFAULT_TARGET, settings->database};
    for (uint32_t i = 0; i < engine->target_count; i++) {
        engine->targets[i]->configured = false;
    }
    struct target *first = target_named(engine, SPEC_DEFAULT_TARGET);
    for (size_t i = 0; i < settings->target_count; i++) {
        configure(engine, &settings->targets[i]);
    }
    if (!first->configured) {
        configure(engine, &fallback);
    }
    if (engine_node(engine)) {
        targets_join(engine->node);
    }
}

void targets_find_home(struct engine *engine)
{
    struct target *target = target_named(engine, SPEC_DEFAULT_TARGET);
    if (!target->remote) {
        note_found(target, engine->home_identity);
    }
}

void targets_join(struct node *node)
{
    for (uint32_t i = 0; i < node->engine->target_count; i++) {
        set_up_executor(node, node->engine->targets[i]);
    }
}

void targets_leave(struct engine *engine)
{
    for (uint32_t i = 0; i < engine->target_count; i++) {
        executor_free(engine->targets[i]->executor);
        engine->targets[i]->executor = NULL;
    }
}

void targets_close(struct engine *engine)
{
    for (uint32_t i = 0; i < engine->target_count; i++) {
        pg_pool_free(engine->targets[i]->admin);
        engine->targets[i]->admin = NULL;
    }
}

void targets_free(struct engine *engine)
{
    for (uint32_t i = 0; i < engine->target_count; i++) {
        struct target *target = engine->targets[i];
        if (target->remote) {
            pg_server_free(target->server);
        }
        route_clear(&target->route);
        free(target->database);
        free(target->name);
        free(target);
    }
    free(engine->targets);
}

bool engine_target_stats(const struct engine *engine, size_t index, struct target_stats *stats)
{
    for (uint32_t i = 0; i < engine->target_count; i++) {
        const struct target *target = engine->targets[i];
        if (target->configured && index-- == 0) {
            struct executor_status status = status_of(target);
            bool homeless = !target->remote && !engine_node(engine) && engine->trouble.message[0];
            *stats = (struct target_stats){
                target->name, target->connections, status.connections, status.busy,
                homeless ? engine->trouble.message : target_trouble(target)};
            return true;
        }
    }
    return false;
}
