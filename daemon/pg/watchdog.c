/* Tells a long statement from a dead connection, by asking the server about the silent backend. */
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "pg/internal.h"

/* No row: the backend is gone. One that we may not look at counts as at work. A commit goes on
 * waiting for a standby even after a reload has said that none is to, and only its end stops that.
 */
static const char probe_sql[] =
    "SELECT a.wait_event IN ('ClientRead', 'ClientWrite'),"
    " CASE WHEN a.wait_event = 'SyncRep' AND current_setting('synchronous_commit') = 'local'"
    "  THEN pg_terminate_backend(a.pid) END FROM pg_stat_get_activity($1) a"
    " WHERE coalesce(a.backend_start = $2, true) AND a.usesysid = $3";

struct probe {
    struct pg_connection *connection; /* NULL once the answer is of no use */
};

static void declare_lost(struct pg_connection *connection, const char *finding)
{
    struct error error;
    error_set(&error, ERROR_UNAVAILABLE, "the connection went silent, and its backend %s", finding);
    connection_fail(connection, PG_CLOSED_LOST, &error);
}

static void on_answer(void *context, const struct pg_reply *reply)
{
    CLEANUP(memory_release) struct probe *probe = context;
    struct pg_connection *connection = probe->connection;
    if (!connection) {
        return;
    }
    connection->probe = NULL;
    /* A server that is full or slow refuses the question while the backend works on. */
    if (reply->status != PG_OK) {
        return;
    }
    if (PQntuples(reply->results[0]) == 0) {
        declare_lost(connection, "is gone");
        return;
    }
    /* Once is not enough: the backend's answer may have been on its way. */
    bool waits_for_us = strcmp(PQgetvalue(reply->results[0], 0, 0), "t") == 0;
    if (waits_for_us && connection->suspect) {
        declare_lost(connection, "hears nothing either");
        return;
    }
    connection->suspect = waits_for_us;
    connection->quiet_ms =
        waits_for_us ? connection->server->context->limits.silence_timeout_ms / 2 : 0;
}

void watchdog_check(struct pg_connection *connection)
{
    struct pg_server *server = connection->server;
    if (connection->probe || connection->options.unwatched) {
        return;
    }
    if (!server->probes) {
        server->probes = pg_pool_new(server, &(struct pg_pool_options){.purpose = "watchdog",
                                                                       .size = 1,
                                                                       .as_login_role = true,
                                                                       .urgent = true,
                                                                       .unwatched = true});
    }
    connection->probe = memory_zeroed(1, sizeof *connection->probe);
    connection->probe->connection = connection;

    const struct pg_limits *limits = &server->context->limits;
    struct pg_request *request = pg_request_new();
    pg_request_add(request, probe_sql);
    pg_bind_backend(request, &connection->backend);
    pg_request_set_timeout(request, limits->connect_timeout_ms + limits->silence_timeout_ms);
    pg_pool_send(server->probes, request, on_answer, connection->probe);
}

void watchdog_clear(struct pg_connection *connection)
{
    connection->suspect = false;
    if (connection->probe) {
        connection->probe->connection = NULL;
        connection->probe = NULL;
    }
}
