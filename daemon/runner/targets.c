#include "runner/targets.h"

#include <stdlib.h>
#include <string.h>

#include "base/log.h"
#include "base/memory.h"
#include "home/disk.h"
#include "runner/dispatch.h"
#include "runner/probe.h"
#include "runner/routes.h"
#include "runner/state.h"

enum {
    ADMIN_CONNECTIONS = 2,
    READ_CONNECTIONS = 2,
    /* A failure that nothing has repeated for this long says nothing any more. */
    ERROR_STALE_MS = 3000,
};

/* A job's cancel has to reach the server that runs it, so connections to the old place and to the
 * new one are never open together. A commit in doubt does not hold this up: the new connections are
 * made only to the database that the name stands for, and the name cannot be moved meanwhile. */
static void reconnect_when_idle(struct target *target)
{
    if (!target->reconnecting || target_status(target).busy > 0 || target_status(target).syncing) {
        return;
    }
    pg_server_set_conninfo(target->server, target->database);
    pg_server_disconnect(target->server);
    target->reconnecting = false;
    target->retry_at_us = 0;
    target->route.look_at_us = target->route.look_at_us == INT64_MAX ? INT64_MAX : 0;
    if (target->work_items == 0 || !target->route.granted) {
        free(target->route.found);
        target->route.found = NULL;
        target->route.granted = false;
    }
}

void targets_tick(struct runner *runner)
{
    int64_t stale_us = timestamp_monotonic_us() - ERROR_STALE_MS * US_PER_MS;
    routes_tick(runner);
    for (uint32_t i = 0; i < runner->target_count; i++) {
        struct target *target = runner->targets[i];
        bool was_reconnecting = target->reconnecting;
        reconnect_when_idle(target);
        probes_review(target);
        holds_review(target);
        dispatch_recall(target);
        if (target->configured && (was_reconnecting || !target->route.granted) &&
            target_is_needed(target)) {
            target_wake(target);
        } else if (target->retry_at_us < stale_us) {
            target->last_error.message[0] = '\0';
        }
    }
    const struct target *first = target_named(runner, SPEC_DEFAULT_TARGET);
    const struct error *failure = first->remote ? NULL : target_status(first).disk_failure;
    if (failure) {
        disk_note(runner->home, failure);
    }
}

static void set_up_executor(struct runner *runner, struct target *target)
{
    int64_t grace_ms = runner->home->settings.cancel_grace_ms;
    if (target->executor) {
        executor_configure(target->executor, target->connections, grace_ms);
    } else if (target->server) {
        struct executor_hooks hooks = dispatch_hooks(target);
        struct executor_options options = {.target = target->name,
                                           .node = runner->home->node->id,
                                           .installation = runner->home->installation,
                                           .connections = target->connections,
                                           .keep_warm = !target->remote,
                                           .cancel_grace_ms = grace_ms,
                                           .server = target->server,
                                           .admin = target->admin};
        target->executor = executor_new(runner->home->base, &options, &hooks);
    }
    probes_tell_core(target);
}

static void configure(struct runner *runner, const struct target_settings *settings)
{
    struct target *target = target_named(runner, settings->name);
    bool remote = strcmp(settings->name, SPEC_DEFAULT_TARGET) != 0 ||
                  strcmp(settings->database, runner->home->settings.database) != 0;
    target->configured = true;
    target->connections =
        settings->connections ? settings->connections : runner->home->settings.connections;
    target->subscribers_ready = settings->subscribers_ready;
    if (!target->server || target->remote) {
        free(target->database);
        target->database = memory_string(settings->database);
    }
    if (!target->server) {
        target->remote = remote;
        target->server =
            remote ? pg_server_new(runner->home->pg, settings->database) : runner->home->server;
        target->admin = pg_pool_new(target->server, &(struct pg_pool_options){
                                                        .purpose = "admin",
                                                        .size = ADMIN_CONNECTIONS,
                                                    });
        struct pg_pool_options reads = {.purpose = "reads", .size = READ_CONNECTIONS};
        target->reads = remote ? pg_pool_new(target->server, &reads) : NULL;
        route_require(target);
    } else if (target->remote && !pg_server_is_at(target->server, target->database)) {
        target->reconnecting = true;
    } else if (target->remote) {
        pg_server_set_conninfo(target->server, target->database);
    } else if (remote) {
        log_message(LOG_LEVEL_WARNING, "restart_needed",
                    "the target \"default\" stays the home until the daemon is restarted");
    }
}

void targets_configure(struct runner *runner)
{
    const struct engine_settings *settings = &runner->home->settings;
    struct target_settings fallback = {SPEC_DEFAULT_TARGET, settings->database};
    for (uint32_t i = 0; i < runner->target_count; i++) {
        runner->targets[i]->configured = false;
    }
    struct target *first = target_named(runner, SPEC_DEFAULT_TARGET);
    for (size_t i = 0; i < settings->target_count; i++) {
        configure(runner, &settings->targets[i]);
    }
    if (!first->configured) {
        configure(runner, &fallback);
    }
}

void targets_find_home(struct runner *runner)
{
    struct target *target = target_named(runner, SPEC_DEFAULT_TARGET);
    if (!target->remote) {
        target_note_found(target, runner->home->identity);
    }
}

void targets_join(struct runner *runner)
{
    for (uint32_t i = 0; i < runner->target_count; i++) {
        set_up_executor(runner, runner->targets[i]);
    }
}

void targets_leave(struct runner *runner)
{
    for (uint32_t i = 0; i < runner->target_count; i++) {
        executor_free(runner->targets[i]->executor);
        runner->targets[i]->executor = NULL;
    }
}

void targets_close(struct runner *runner)
{
    for (uint32_t i = 0; i < runner->target_count; i++) {
        pg_pool_free(runner->targets[i]->admin);
        pg_pool_free(runner->targets[i]->reads);
        runner->targets[i]->admin = runner->targets[i]->reads = NULL;
    }
}

void targets_free(struct runner *runner)
{
    for (uint32_t i = 0; i < runner->target_count; i++) {
        struct target *target = runner->targets[i];
        if (target->remote) {
            pg_server_free(target->server);
        }
        route_clear(&target->route);
        free(target->database);
        free(target->name);
        free(target);
    }
    free(runner->targets);
}
