#include "runner/target.h"

#include <stdlib.h>
#include <string.h>

#include "base/backoff.h"
#include "base/log.h"
#include "base/memory.h"
#include "base/timestamp.h"
#include "runner/routes.h"
#include "runner/state.h"
#include "runner/work_item.h"
#include "store/migrations.h"

enum {
    BACKOFF_MIN_MS = 25,
    BACKOFF_MAX_MS = 1000,
};

struct target *target_find(const struct runner *runner, const char *name)
{
    for (uint32_t i = 0; i < runner->target_count; i++) {
        if (strcmp(runner->targets[i]->name, name) == 0) {
            return runner->targets[i];
        }
    }
    return NULL;
}

struct target *target_named(struct runner *runner, const char *name)
{
    struct target *target = target_find(runner, name);
    if (target) {
        return target;
    }
    target = memory_zeroed(1, sizeof *target);
    *target = (struct target){.runner = runner,
                              .name = memory_string(name),
                              .number = runner->target_count,
                              .remote = true};
    runner->targets =
        memory_resize(runner->targets, runner->target_count + 1, sizeof(struct target *));
    runner->targets[runner->target_count++] = target;
    return target;
}

struct executor_status target_status(const struct target *target)
{
    return target->executor ? executor_status(target->executor) : (struct executor_status){0};
}

const char *target_last_error(const struct target *target)
{
    if (!target->configured) {
        return "this daemon's configuration has no such target";
    }
    if (target->reconnecting && target_status(target).busy > 0) {
        return "its connection string has changed, and jobs still run under the old one";
    }
    if (route_differs(target)) {
        const char *difference = target->route.difference;
        return difference ? difference : "its database is being identified";
    }
    struct executor_status status = target_status(target);
    if (status.last_error || status.connections > 0) {
        return status.last_error;
    }
    return target->last_error.message[0] ? target->last_error.message : NULL;
}

int64_t target_fail(struct target *target, const struct error *error)
{
    int64_t now_us = timestamp_monotonic_us();
    if (!target->last_error.message[0] && !target->runner->home->closing) {
        const struct log_field fields[] = {{"target", target->name}, {"message", error->message}};
        log_event(LOG_LEVEL_WARNING, "unreachable", fields, COUNT_OF(fields));
        target->backoff_ms = 0;
    }
    target->last_error = *error;
    if (now_us >= target->retry_at_us) {
        target->backoff_ms = backoff_next_ms(target->backoff_ms, BACKOFF_MIN_MS, BACKOFF_MAX_MS);
        target->retry_at_us = now_us + target->backoff_ms * US_PER_MS;
    }
    return target->backoff_ms;
}

void target_note_found(struct target *target, const char *identity)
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
    target_note_found(target, migrated.identity);
    target->last_error.message[0] = '\0';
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
    struct route *route = &target->route;
    if (!target->configured || !home_node(target->runner->home) || target->reconnecting) {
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
        routes_refresh(target->runner);
    }
}

bool target_is_needed(const struct target *target)
{
    for (const struct work_item *item = target->ready; item; item = item->next) {
        if (!work_item_is_dry_run(item)) {
            return true;
        }
    }
    return core_demand(target->runner->core, target->number, 1, timestamp_monotonic_us()) > 0;
}

uint32_t target_count(const struct runner *runner)
{
    return runner->target_count;
}

struct target *target_at(const struct runner *runner, uint32_t number)
{
    return number < runner->target_count ? runner->targets[number] : NULL;
}

struct pg_pool *target_reads(const struct target *target)
{
    return target->remote ? target->reads : target->runner->home->reads;
}

const char *target_shown_error(const struct target *target)
{
    const struct home *home = target->runner->home;
    bool disconnected = !target->remote && !home_node(home) && home->last_error.message[0];
    return disconnected ? home->last_error.message : target_last_error(target);
}
