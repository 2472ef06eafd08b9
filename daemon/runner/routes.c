#include "runner/routes.h"

#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/timestamp.h"
#include "home/retried_write.h"
#include "runner/move.h"
#include "runner/state.h"
#include "store/routes.h"

enum {
    /* A peer's move, or a restore of the home, is noticed within this time. */
    REFRESH_MS = 1000
};

static const char wrong_reason[] = "this is not the database and role that the target stands for";
/* No database has it. */
static const char no_identity[] = "none";

struct routes {
    struct retried_write refresh;
    int64_t refreshed_at_us; /* monotonic */
};

bool route_differs(const struct target *target)
{
    const struct route *route = &target->route;
    return route->identity &&
           (!route->confirmed || (route->found && strcmp(route->found, route->identity) != 0) ||
            (target->remote && target->server && pg_server_is_wrong(target->server)));
}

static bool is_served(const struct target *target)
{
    return target->configured && !route_differs(target);
}

bool routes_serve(const struct runner *runner, const struct spec *spec)
{
    for (uint32_t i = 0; i < runner->target_count; i++) {
        const struct target *target = runner->targets[i];
        for (uint32_t group_target = 0; !is_served(target) && group_target < spec->target_count;
             group_target++) {
            if (strcmp(spec->targets[group_target], target->name) == 0) {
                return false;
            }
        }
    }
    return true;
}

static bool names_target(const struct entry *entry, const char *name)
{
    for (uint32_t i = 0; i < entry->target_pattern_count; i++) {
        if (fnmatch(entry->target_patterns[i], name, 0) == 0) {
            return true;
        }
    }
    return false;
}

bool routes_cover_globs(const struct runner *runner, struct spec *spec, struct error *error)
{
    for (uint32_t i = 0; i < runner->target_count; i++) {
        const struct target *target = runner->targets[i];
        for (uint32_t e = 0; target->route.of_peer && !target->configured && e < spec->entry_count;
             e++) {
            if (names_target(&spec->entries[e], target->name)) {
                spec->names_unknown = true;
                return error_set(error, ERROR_INVALID,
                                 "jobs[%u]: a glob also matches the target \"%s\", which only "
                                 "another daemon has; ask one that has them all, or list the names",
                                 e, target->name);
            }
        }
    }
    return true;
}

void routes_take_peers_targets(struct runner *runner, const PGresult *result)
{
    for (int i = 0; i < PQntuples(result); i++) {
        struct pg_row row = pg_row(result, i);
        target_named(runner, pg_read_text(&row, "name"))->route.of_peer = true;
    }
}

void routes_ask(void *context, struct pg_request *request)
{
    const struct runner *runner = context;
    struct declaration declaration = {0};
    for (uint32_t i = 0; i < runner->target_count; i++) {
        struct target *target = runner->targets[i];
        target->route.offered = is_served(target);
        if (target->route.offered) {
            pg_array_add(&declaration.offered, pg_text(target->name));
        }
        if (target->route.found && (target->route.wanted || !target->remote)) {
            pg_array_add(&declaration.names, pg_text(target->name));
            pg_array_add(&declaration.identities, pg_text(target->route.found));
            pg_array_add(&declaration.addresses, pg_text(target->route.found_at));
        }
    }
    store_declare_targets(request, runner->home->node->id, &declaration);
}

void route_require(struct target *target)
{
    const struct route *route = &target->route;
    if (target->remote && target->server) {
        pg_server_require(target->server, IDENTITY_TEST,
                          route->identity && !route->confirmed ? no_identity : route->identity,
                          wrong_reason);
    }
}

void route_clear(struct route *route)
{
    free(route->identity);
    free(route->found);
    free(route->found_at);
    free(route->difference);
}

static void take_route(struct target *target, const struct route_row *row)
{
    struct route *route = &target->route;
    bool was_bound = route->identity != NULL;
    bool is_same = was_bound && row->identity && route->confirmed == row->confirmed &&
                   strcmp(route->identity, row->identity) == 0;
    if (!is_same) {
        free(route->identity);
        route->identity = memory_string(row->identity);
        route->confirmed = row->confirmed;
        route_require(target);
    }
    /* Connections that were made before are not known to lead to this database. */
    bool is_found =
        !was_bound && route->found && row->identity && strcmp(route->found, row->identity) == 0;
    if (!is_same && !is_found && target->remote && target->server &&
        (was_bound || (row->identity && pg_server_connections(target->server) > 0))) {
        target->reconnecting = true;
    }
    route->of_peer = row->of_peer;
    bool was_granted = route->granted;
    route->granted = row->granted && route->found && strcmp(route->found, route->identity) == 0 &&
                     (route->wanted || !target->remote);
    if (route->granted && !was_granted) {
        target_wake(target);
    }
}

static void on_refreshed(void *context, const struct written *written)
{
    routes_update(context, written->reply);
}

void routes_update(struct runner *runner, const struct pg_reply *reply)
{
    runner->routes->refreshed_at_us = timestamp_monotonic_us();
    struct pg_row declared = pg_first_row(reply, &sql_declare_targets);
    if (!pg_read_boolean(&declared, "accepted")) {
        struct error error;
        error_set(&error, ERROR_UNAVAILABLE, "the home has been restored");
        node_lose(runner->home->node, &error);
        return;
    }
    int count = PQntuples(pg_result(reply, &sql_target_routes));
    CLEANUP(memory_release)
    struct route_row *rows = memory_zeroed(runner->target_count + (size_t)count, sizeof *rows);
    for (int i = 0; i < count; i++) {
        struct route_row row = route_row_read(pg_result(reply, &sql_target_routes), i);
        rows[target_named(runner, row.name)->number] = row;
    }
    for (uint32_t i = 0; i < runner->target_count; i++) {
        take_route(runner->targets[i], &rows[i]);
    }
}

void routes_refresh(struct runner *runner)
{
    retried_write_ask(&runner->routes->refresh);
}

/* The grant keeps the name from being moved, so it is held for as long as a job could start there
 * or has yet to be heard of. */
static bool can_give_up(const struct target *target)
{
    return target->remote && target->work_items == 0 &&
           (!is_served(target) || target->reconnecting ||
            (target_status(target).connections == 0 && !target_is_needed(target)));
}

void routes_tick(struct runner *runner)
{
    bool stale =
        timestamp_monotonic_us() - runner->routes->refreshed_at_us > REFRESH_MS * US_PER_MS;
    for (uint32_t i = 0; i < runner->target_count; i++) {
        struct target *target = runner->targets[i];
        struct route *route = &target->route;
        if (route->wanted && can_give_up(target)) {
            route->wanted = route->granted = false;
            stale = true;
        }
        if (route->offered != is_served(target)) {
            stale = true;
        }
        if (target->configured && route_differs(target)) {
            move_consider(target);
        } else {
            free(route->difference);
            route->difference = NULL;
        }
    }
    if (stale) {
        routes_refresh(runner);
    }
}

struct routes *routes_new(struct runner *runner)
{
    struct routes *routes = memory_zeroed(1, sizeof *routes);
    routes->refresh = (struct retried_write){runner->home->node, routes_ask, on_refreshed, runner};
    return routes;
}

void routes_free(struct runner *runner)
{
    for (uint32_t i = 0; i < runner->target_count; i++) {
        runner->targets[i]->route.granted = false;
    }
    free(runner->routes);
}
