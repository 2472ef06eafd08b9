#include "pg/server.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <utlist.h>

#include "base/memory.h"
#include "pg/conninfo.h"
#include "pg/internal.h"
#include "pg/lookup.h"

enum {
    TICK_MIN_MS = 10,
    TICK_MAX_MS = 1000,
    TICKS_PER_TIMEOUT = 4,
};

static void age(struct pg_connection *connection, const struct pg_context *context)
{
    connection->quiet_ms += context->tick_ms;
    if (connection->command_count == 0) {
        return;
    }
    /* TLS can hold decrypted input that libpq has not fetched, with the socket itself empty. */
    if (connection->read_event && PQsslInUse(connection->pq)) {
        event_active(connection->read_event, EV_TIMEOUT, 0);
    }
    int64_t overdue_ms = connection->quiet_ms - context->limits.silence_timeout_ms;
    if (overdue_ms <= 0) {
        return;
    }
    if (connection->server->contact == CONTACT_SILENT ||
        (connection->liveness_check && overdue_ms > cap_patience_ms(connection->server))) {
        cap_set_aside(connection);
    }
    watchdog_check(connection);
}

static struct pg_connection *find_expired(const struct pg_context *context)
{
    struct pg_connection *each;
    DL_FOREACH (context->admitted, each) {
        if (each->state == CONNECTION_OPEN && each->command_count == 0 &&
            each->quiet_ms > context->limits.idle_timeout_ms &&
            each->options.hooks->need(each->options.owner) == PG_SPARE) {
            return each;
        }
    }
    return NULL;
}

static void on_tick(void *argument)
{
    struct pg_context *context = argument;
    timer_set_ms(context->tick_timer, context->tick_ms);
    struct pg_connection *connection;
    DL_FOREACH (context->admitted, connection) {
        if (connection->state == CONNECTION_OPEN) {
            age(connection, context);
        }
    }
    while ((connection = find_expired(context))) {
        connection_fail(connection, PG_CLOSED_IDLE, &(struct error){.code = ERROR_UNAVAILABLE});
    }
    context->stalled_ms = context->queued ? context->stalled_ms + context->tick_ms : 0;
    cap_admit(context);
}

struct pg_context *pg_context_new(struct event_base *base, const struct pg_limits *limits)
{
    struct pg_context *context = memory_zeroed(1, sizeof *context);
    context->base = base;
    context->admit_timer = timer_new(base, cap_admit, context);
    context->tick_timer = timer_new(base, on_tick, context);
    pg_context_set_limits(context, limits);
    return context;
}

void pg_context_set_limits(struct pg_context *context, const struct pg_limits *limits)
{
    int64_t tick_ms = MIN(limits->silence_timeout_ms, limits->idle_timeout_ms) / TICKS_PER_TIMEOUT;
    context->tick_ms = MAX(TICK_MIN_MS, MIN(tick_ms, TICK_MAX_MS));
    context->limits = *limits;
    timer_set_ms(context->tick_timer, context->tick_ms);
}

void pg_context_free(struct pg_context *context)
{
    if (!context) {
        return;
    }
    resolvers_free(context->resolvers);
    timer_free(context->admit_timer);
    timer_free(context->tick_timer);
    free(context);
}

int64_t pg_context_crash_heard_at_us(const struct pg_context *context)
{
    return context->crash_heard_at_us;
}

struct pg_server *pg_server_new(struct pg_context *context, const char *conninfo)
{
    struct pg_server *server = memory_zeroed(1, sizeof *server);
    server->context = context;
    pg_server_set_conninfo(server, conninfo);
    return server;
}

void pg_server_set_conninfo(struct pg_server *server, const char *conninfo)
{
    char *copy = memory_string(conninfo);
    free(server->conninfo);
    server->conninfo = copy;
    free(server->address);
    server->address = conninfo_address(copy);
    free(server->options);
    server->options = conninfo_options(copy);
}

const char *pg_server_options(const struct pg_server *server)
{
    return server->options;
}

bool pg_server_is_at(const struct pg_server *server, const char *conninfo)
{
    CLEANUP(memory_release) char *address = conninfo_address(conninfo);
    return strcmp(server->address, address) == 0;
}

const char *pg_server_address(const struct pg_server *server)
{
    return server->address;
}

void pg_server_require(struct pg_server *server, const char *test, const char *value,
                       const char *reason)
{
    free(server->required);
    server->required = memory_string(value);
    server->test = test;
    server->wrong_reason = reason;
    server->is_wrong = false;
}

bool pg_server_is_wrong(const struct pg_server *server)
{
    return server->is_wrong;
}

static struct pg_connection *find_marked(const struct pg_context *context)
{
    struct pg_connection *each = context->admitted;
    while (each && !each->unwanted) {
        each = each->next;
    }
    return each;
}

/* An owner that hears of a loss may close other connections, or open new ones. */
void pg_server_disconnect(struct pg_server *server)
{
    struct error error;
    error_set(&error, ERROR_UNAVAILABLE, "the connection string has changed");
    server->is_wrong = false;
    struct pg_connection *each;
    DL_FOREACH (server->context->admitted, each) {
        each->unwanted = each->server == server;
    }
    while ((each = find_marked(server->context))) {
        bool open = each->state == CONNECTION_OPEN;
        connection_fail(each, open ? PG_CLOSED_LOST : PG_CLOSED_UNREACHABLE, &error);
    }
}

void pg_server_free(struct pg_server *server)
{
    if (!server) {
        return;
    }
    pg_pool_free(server->watchdog);
    free(server->options);
    free(server->conninfo);
    free(server->address);
    free(server->required);
    free(server);
}

uint32_t pg_server_connections(const struct pg_server *server)
{
    uint32_t count = 0;
    const struct pg_connection *each;
    DL_FOREACH (server->context->admitted, each) {
        count += each->server == server && each->state == CONNECTION_OPEN;
    }
    return count;
}
