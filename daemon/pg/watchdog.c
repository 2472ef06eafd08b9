/* Tells a long statement from a dead connection, by asking the server about the silent backend. */
#include "pg/connection.sql.h"
#include "pg/internal.h"

static void declare_lost(struct pg_connection *connection, const char *finding)
{
    struct error error;
    error_set(&error, ERROR_UNAVAILABLE, "the connection went silent, and its backend %s", finding);
    connection_fail(connection, PG_CLOSED_LOST, &error);
}

static void on_answer(void *context, const struct pg_reply *reply)
{
    struct pg_connection *connection = context;
    connection->liveness_check = NULL;
    /* A server that is full or slow refuses the question while the backend works on. */
    if (reply->status != PG_OK) {
        return;
    }
    struct pg_row row = pg_first_row(reply, &sql_check_liveness);
    if (PQntuples(row.result) == 0) {
        declare_lost(connection, "is gone");
        return;
    }
    /* Once is not enough: the backend's answer may have been on its way. */
    bool waits_for_us = pg_read_boolean(&row, "waits_for_us");
    if (waits_for_us && connection->seemed_deaf) {
        declare_lost(connection, "hears nothing either");
        return;
    }
    connection->seemed_deaf = waits_for_us;
    connection->quiet_ms =
        waits_for_us ? connection->server->context->limits.silence_timeout_ms / 2 : 0;
}

void watchdog_check(struct pg_connection *connection)
{
    struct pg_server *server = connection->server;
    if (connection->liveness_check || connection->options.unwatched) {
        return;
    }
    if (!server->watchdog) {
        server->watchdog = pg_pool_new(server, &(struct pg_pool_options){.purpose = "watchdog",
                                                                         .size = 1,
                                                                         .as_login_role = true,
                                                                         .urgent = true,
                                                                         .unwatched = true});
    }
    const struct pg_limits *limits = &server->context->limits;
    struct pg_request *request = pg_request_new();
    pg_request_query(request, SQL(check_liveness, PG_BACKEND(&connection->backend)));
    pg_request_set_timeout(request, limits->connect_timeout_ms + limits->silence_timeout_ms);
    pg_pool_send(server->watchdog, request, on_answer, connection);
    connection->liveness_check = request;
}

void watchdog_clear(struct pg_connection *connection)
{
    connection->seemed_deaf = false;
    pg_request_abandon(connection->liveness_check);
    connection->liveness_check = NULL;
}
