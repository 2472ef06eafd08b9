/* Leaving a host that has turned read-only, or whose place another has taken. All of a server's
 * connections go together: a cancel, a fence or a read of the journal is right only on the host
 * that runs the jobs. */
#include <string.h>
#include <utlist.h>

#include "base/timestamp.h"
#include "pg/internal.h"

enum {
    LOOK_INTERVAL_MS = 100
};

/* ALTER DATABASE and ALTER ROLE do not reach a session that is open. If a new one would be
 * read-only, this gives a row and keeps the transaction from writing. The conninfo's `options`
 * outrank both. */
static const char look_sql[] =
    "SELECT set_config('transaction_read_only', 'on', true) WHERE CASE WHEN ("
    " SELECT split_part(item, '=', 2)::boolean FROM pg_db_role_setting, unnest(setconfig) item"
    " WHERE setdatabase IN (0, (SELECT oid FROM pg_database WHERE datname = current_database()))"
    "  AND setrole IN (0, quote_ident(session_user)::regrole::oid)"
    "  AND starts_with(item, 'default_transaction_read_only=')"
    " ORDER BY setrole DESC, setdatabase DESC LIMIT 1)"
    " THEN (SELECT source <> 'client' FROM pg_settings WHERE name = "
    "'default_transaction_read_only')"
    " END";

static void leave(struct pg_connection *connection, const char *why)
{
    connection->leaving = why;
    event_active(connection->drain_event, 0, 0);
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
            each->backend.server_started != connection->backend.server_started) {
            leave(each, "another server has taken this one's place");
        }
    }
}

void leave_read_only_host(const struct pg_connection *connection)
{
    struct pg_connection *each;
    DL_FOREACH (connection->server->context->admitted, each) {
        if (is_open_to(each, connection->server) &&
            each->backend.server_started == connection->backend.server_started) {
            leave(each, "the server has turned read-only");
        }
    }
}

void leave_look(struct pg_connection *connection, struct pg_listener listener)
{
    int64_t now_us = timestamp_monotonic_us();
    if (now_us - connection->looked_at_us >= LOOK_INTERVAL_MS * US_PER_MS) {
        connection->looked_at_us = now_us;
        pg_send_static(connection, look_sql, NULL, listener);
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
