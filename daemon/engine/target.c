#include "engine/target.h"

#include <stdlib.h>
#include <string.h>

#include "base/log.h"
#include "base/memory.h"
#include "base/timestamp.h"
#include "engine/dispatch.h"
#include "store/migrations.h"

enum {
    ADMIN_CONNECTIONS = 2,
    BACKOFF_MIN_MS = 25,
    BACKOFF_MAX_MS = 1000,
    /* A failure that nothing has repeated for this long says nothing any more. */
    TROUBLE_STALE_MS = 3000,
};

struct target *target_named(struct engine *engine, const char *name)
{
    for (uint32_t i = 0; i < engine->target_count; i++) {
        if (strcmp(engine->targets[i]->name, name) == 0) {
            return engine->targets[i];
        }
    }
    struct target *target = memory_zeroed(1, sizeof *target);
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

const char *target_trouble(const struct target *target)
{
    if (!target->configured) {
        return "this daemon's configuration has no such target";
    }
    if (target->next_database) {
        return "its connection string has changed, and jobs still run under the old one";
    }
    struct executor_status status = status_of(target);
    if (status.trouble || status.connections > 0) {
        return status.trouble;
    }
    return target->trouble.message[0] ? target->trouble.message : NULL;
}

/* Its database may have been dropped and made again. */
static void notice_missing_schema(struct target *target, const char *sqlstate)
{
    if (target->remote && strcmp(sqlstate, "3F000") == 0) {
        target->migrated = false;
    }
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
    notice_missing_schema(target, error->sqlstate);
    if (now_us >= target->retry_at_us) {
        int64_t doubled_ms = target->backoff_ms ? 2 * target->backoff_ms : BACKOFF_MIN_MS;
        target->backoff_ms = doubled_ms < BACKOFF_MAX_MS ? doubled_ms : BACKOFF_MAX_MS;
        target->retry_at_us = now_us + target->backoff_ms * US_PER_MS;
    }
    return target->backoff_ms;
}

static void on_migrated(void *context, const struct pg_reply *reply)
{
    struct target *target = context;
    struct error error = reply->error;
    uint32_t version;
    target->migrating = false;
    if (reply->status == PG_FAILED) {
        error_prefix(&error, "cannot set up the schema \"settle\": ");
    }
    if (reply->status != PG_OK || !migrations_check(reply, false, &version, &error)) {
        target_fail(target, &error);
        return;
    }
    target->migrated = true;
    target->trouble.message[0] = '\0';
    target_wake(target);
}

void target_wake(struct target *target)
{
    if (!target->configured || !engine_node(target->engine)) {
        return;
    }
    if (target->migrated) {
        executor_wake(target->executor);
    } else if (!target->migrating && timestamp_monotonic_us() >= target->retry_at_us) {
        struct pg_request *request = pg_request_new();
        store_migrate(request, false);
        target->migrating = true;
        pg_pool_send(target->admin, request, on_migrated, target);
    }
}

/* A job's cancel and its fence have to reach the server that runs it, so connections to the old
 * place and to the new one are never open together. */
static void move_when_idle(struct target *target)
{
    if (!target->next_database || status_of(target).busy > 0 || status_of(target).flushing) {
        return;
    }
    pg_server_set_conninfo(target->server, target->next_database);
    pg_server_disconnect(target->server);
    free(target->next_database);
    target->next_database = NULL;
    target->migrated = false;
    target->retry_at_us = 0;
}

static void redirect(struct target *target, const char *database)
{
    bool stays = pg_server_is_at(target->server, database);
    free(target->next_database);
    target->next_database = stays ? NULL : memory_string(database);
    if (stays) {
        pg_server_set_conninfo(target->server, database);
    }
}

void targets_tick(struct engine *engine)
{
    const struct node *node = engine_node(engine);
    int64_t stale_us = timestamp_monotonic_us() - TROUBLE_STALE_MS * US_PER_MS;
    for (uint32_t i = 0; node && i < engine->target_count; i++) {
        struct target *target = engine->targets[i];
        move_when_idle(target);
        if (status_of(target).trouble) {
            notice_missing_schema(target, status_of(target).sqlstate);
        }
        probes_review(target);
        if (!target->migrated &&
            (target->ready || core_demand(node->core, i, 1, timestamp_monotonic_us()) > 0)) {
            target_wake(target);
        } else if (target->migrated && target->retry_at_us < stale_us) {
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
    if (!target->server) {
        target->remote = remote;
        target->migrated = !remote;
        target->server = remote ? pg_server_new(engine->pg, settings->database) : engine->home;
        target->admin = pg_pool_new(target->server, &(struct pg_pool_options){
                                                        .purpose = "admin",
                                                        .size = ADMIN_CONNECTIONS,
                                                    });
    } else if (target->remote) {
        redirect(target, settings->database);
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
        free(target->next_database);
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
