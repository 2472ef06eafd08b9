#include "runner/move.h"

#include <stdlib.h>
#include <string.h>
#include <utlist.h>

#include "base/log.h"
#include "base/memory.h"
#include "base/timestamp.h"
#include "runner/routes.h"
#include "runner/state.h"
#include "store/journal.h"
#include "store/migrations.h"
#include "store/routes.h"

enum {
    LOOK_EVERY_MS = 1000,
    STEP_TIMEOUT_MS = 60000,
    /* Daemons that have just been reloaded or killed let go of the old database by themselves. */
    PAUSE_MS = 100,
    TRIES_MAX = 30,
};

struct move {
    struct target *target;
    struct move_request request; /* zeroed for the daemon's own look */
    struct pg_server *server;
    struct pg_pool *pool;
    struct destination destination;
    bool moved;
    uint32_t tries;
    struct move *prev, *next;
};

static void move_free(void *context)
{
    struct move *move = context;
    DL_DELETE(move->target->runner->moves, move);
    pg_pool_free(move->pool);
    pg_server_free(move->server);
    free(move->destination.identity);
    free(move);
}

/* A pool cannot be freed from one of its own callbacks. */
static void end(struct move *move)
{
    if (!move->request.done) {
        move->target->route.look_at_us = timestamp_monotonic_us() + LOOK_EVERY_MS * US_PER_MS;
    }
    home_defer(move->target->runner->home, 0, move_free, move);
}

static void note_difference(struct target *target, const char *difference)
{
    struct route *route = &target->route;
    if (!route->difference || strcmp(route->difference, difference) != 0) {
        const struct log_field fields[] = {{"target", target->name}, {"message", difference}};
        log_event(LOG_LEVEL_WARNING, "wrong_database", fields, COUNT_OF(fields));
        free(route->difference);
        route->difference = memory_string(difference);
    }
}

static void fail(struct move *move, const struct error *error)
{
    if (move->request.done) {
        move->request.done(move->request.context, false, error);
    }
    end(move);
}

static void refuse(struct move *move, struct move_row row)
{
    const char *name = move->target->name;
    struct error error;
    if (row.outcome == MOVE_DIFFERS) {
        error_set(&error, ERROR_WRONG_STATE,
                  "%s; correct the configuration or, if this is meant, run `settle move %s`",
                  row.reason, name);
    } else if (row.outcome == MOVE_IN_USE) {
        error_set(&error, ERROR_WRONG_STATE,
                  "%s; give it the new connection string, and let its jobs there end or stop it",
                  row.reason);
    } else if (row.outcome == MOVE_STALE) {
        error_set(&error, ERROR_WRONG_STATE,
                  "%s; make the copy again, or run `settle move --force %s` to go on without that",
                  row.reason, name);
    } else {
        error_set(&error, ERROR_WRONG_STATE,
                  "%s; let it end there, or run `settle move --force %s` if the new database has "
                  "all that is left of its work",
                  row.reason, name);
    }
    if (!move->request.done) {
        note_difference(move->target, error.message);
    }
    fail(move, &error);
}

/* The caller's next request must not meet connections that are about to be replaced. */
static void answer_once_in_force(void *context)
{
    struct move *move = context;
    const struct target *target = move->target;
    const char *bound = target->route.identity;
    bool in_force = !target->reconnecting && !route_differs(target) &&
                    (!bound || strcmp(bound, move->destination.identity) == 0);
    if (!in_force && !target->runner->home->closing && ++move->tries < TRIES_MAX) {
        home_defer(target->runner->home, PAUSE_MS, answer_once_in_force, move);
        return;
    }
    move->request.done(move->request.context, move->moved, NULL);
    end(move);
}

static void succeed(struct move *move, bool moved)
{
    struct target *target = move->target;
    if (moved) {
        const struct log_field fields[] = {
            {"target", target->name},
            {"message", move->destination.address},
            {"user", move->request.user},
        };
        log_event(LOG_LEVEL_INFO, "moved", fields, COUNT_OF(fields) - !move->request.done);
    }
    if (target->remote && route_differs(target)) {
        target->reconnecting = true;
    }
    if (home_node(target->runner->home)) {
        routes_refresh(target->runner);
    }
    move->moved = moved;
    move->tries = 0;
    if (move->request.done) {
        answer_once_in_force(move);
    } else {
        end(move);
    }
}

static void ask_home(void *context);

static void on_judged(void *context, const struct pg_reply *reply)
{
    struct move *move = context;
    if (reply->status != PG_OK) {
        fail(move, &reply->error);
        return;
    }
    struct move_row row = move_row_read(reply);
    if (!row.reason) {
        succeed(move, row.outcome == MOVE_MOVED);
    } else if (row.outcome == MOVE_IN_USE && ++move->tries < TRIES_MAX) {
        home_defer(move->target->runner->home, PAUSE_MS, ask_home, move);
    } else {
        refuse(move, row);
    }
}

static void ask_home(void *context)
{
    struct move *move = context;
    const struct runner *runner = move->target->runner;
    if (runner->home->closing || !home_node(runner->home)) {
        struct error error = home_unavailable(runner->home);
        fail(move, &error);
        return;
    }
    enum move_manner manner = MOVE_FOLLOW;
    if (move->request.done) {
        manner = move->request.force ? MOVE_FORCED : MOVE_ASKED;
    }
    struct pg_request *request = pg_request_new();
    store_move_target(request, move->target->name, &move->destination, manner);
    pg_request_set_timeout(request, STEP_TIMEOUT_MS);
    pg_pool_send(runner->home->reads, request, on_judged, move);
}

static void on_looked(void *context, const struct pg_reply *reply)
{
    struct move *move = context;
    if (reply->status == PG_OK) {
        struct pg_row row = pg_first_row(reply, &sql_describe_destination);
        move->destination.identity = memory_string(pg_read_text(&row, "identity"));
        move->destination.newest_group = pg_read_id(&row, "newest_group");
    } else if (move->request.done ||
               (!journal_is_absent(reply) && strcmp(reply->error.sqlstate, "42883") != 0)) {
        if (!move->request.done && !move->target->runner->home->closing) {
            note_difference(move->target, reply->error.message);
        }
        fail(move, &reply->error);
        return;
    }
    ask_home(move);
}

static void send_there(struct move *move, struct pg_request *request, pg_done *done)
{
    pg_request_set_timeout(request, STEP_TIMEOUT_MS);
    pg_pool_send(move->pool, request, done, move);
}

static void look(struct move *move)
{
    struct pg_request *request = pg_request_new();
    pg_request_query(request, SQL(describe_destination));
    send_there(move, request, on_looked);
}

static void on_migrated(void *context, const struct pg_reply *reply)
{
    struct move *move = context;
    struct migrated migrated;
    struct error error;
    if (!migrations_check(reply, false, &migrated, &error)) {
        error.code = reply->status == PG_FAILED ? ERROR_WRONG_STATE : error.code;
        fail(move, &error);
        return;
    }
    look(move);
}

static struct move *move_new(struct target *target, const struct move_request *request)
{
    struct move *move = memory_zeroed(1, sizeof *move);
    *move =
        (struct move){target, *request, pg_server_new(target->runner->home->pg, target->database)};
    move->pool = pg_pool_new(move->server, &(struct pg_pool_options){.purpose = "move", .size = 1});
    move->destination.address = pg_server_address(move->server);
    DL_APPEND(target->runner->moves, move);
    return move;
}

/* Only an operator can confirm a route, so one look is enough to say why. */
void move_consider(struct target *target)
{
    struct route *route = &target->route;
    if (timestamp_monotonic_us() < route->look_at_us || (!route->confirmed && route->difference)) {
        return;
    }
    route->look_at_us = INT64_MAX;
    look(move_new(target, &(struct move_request){0}));
}

void move_target(struct target *target, const struct move_request *request)
{
    send_there(move_new(target, request), target_migration(target), on_migrated);
}

void moves_close(struct runner *runner)
{
    for (struct move *move = runner->moves; move; move = move->next) {
        struct pg_pool *pool = move->pool;
        move->pool = NULL;
        pg_pool_free(pool);
    }
}
