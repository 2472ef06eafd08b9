/* Leaving a host that has turned read-only, or whose place another has taken. All of a server's
 * connections go together: a cancel, a fence or a read of the journal is right only on the host
 * that runs the jobs. */
#include <string.h>
#include <utlist.h>

#include "base/timestamp.h"
#include "pg/connection.sql.h"
#include "pg/internal.h"

enum {
    CHECK_INTERVAL_MS = 100
};

static void leave(struct pg_connection *connection, const char *why)
{
    connection->leaving = why;
    timer_activate(connection->drain_timer);
}

static bool is_open_to(const struct pg_connection *connection, const struct pg_server *server)
{
    return connection->server == server && connection->state == CONNECTION_OPEN;
}

void leave_other_hosts(const struct pg_connection *connection)
{
    struct pg_connection *each;
    DL_FOREACH (connection->server->context->admitted, each) {
        if (is_open_to(each, connection->server) &&
            each->backend.server_started_us != connection->backend.server_started_us) {
            leave(each, "another server has taken this one's place");
        }
    }
}

void leave_read_only_host(const struct pg_connection *connection)
{
    struct pg_connection *each;
    DL_FOREACH (connection->server->context->admitted, each) {
        if (is_open_to(each, connection->server) &&
            each->backend.server_started_us == connection->backend.server_started_us) {
            leave(each, "the server has turned read-only");
        }
    }
}

void leave_check_read_only(struct pg_connection *connection, struct pg_listener listener)
{
    int64_t now_us = timestamp_monotonic_us();
    if (now_us - connection->checked_at_us >= CHECK_INTERVAL_MS * US_PER_MS) {
        connection->checked_at_us = now_us;
        pg_send_query(connection, SQL(find_read_only_default), listener);
    }
}

bool pg_connection_check_host(struct pg_connection *connection)
{
    const char *read_only = PQparameterStatus(connection->pq, "default_transaction_read_only");
    if (!connection->leaving && read_only && strcmp(read_only, "on") == 0) {
        leave_read_only_host(connection);
    }
    return !connection->leaving;
}

bool leave_is_due(const struct pg_connection *connection)
{
    const struct pg_connection_options *options = &connection->options;
    return connection->leaving &&
           !(options->hooks->is_finishing && options->hooks->is_finishing(options->owner));
}

void leave_now(struct pg_connection *connection)
{
    struct error error;
    error_set(&error, ERROR_UNAVAILABLE, "%s", connection->leaving);
    connection_fail(connection, PG_CLOSED_LOST, &error);
}
