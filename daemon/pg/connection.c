/* A connection's life and its socket events. */
#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "base/buffer.h"
#include "base/memory.h"
#include "base/timestamp.h"
#include "pg/internal.h"

enum {
    SWOLLEN_BYTES = 2 * 1024 * 1024
};

struct pg_connection *pg_connection_open(struct pg_server *server,
                                         const struct pg_connection_options *options)
{
    struct pg_connection *connection = memory_zeroed(1, sizeof *connection);
    connection->server = server;
    connection->options = *options;
    connection->options.purpose = memory_string(options->purpose);
    cap_enqueue(connection);
    return connection;
}

void connection_set_state(struct pg_connection *connection, enum connection_state state)
{
    INVARIANT(connection->state != CONNECTION_CLOSED);
    INVARIANT(state == connection->state + 1 || state == CONNECTION_CLOSED ||
              (state == CONNECTION_QUEUED && connection->state == CONNECTION_CONNECTING));
    connection->state = state;
}

static void drop_event(struct event **event)
{
    if (*event) {
        event_free(*event);
        *event = NULL;
    }
}

static void destroy(struct pg_connection *connection)
{
    free((char *)connection->options.purpose);
    free(connection->commands);
    free(connection->prepared);
    free(connection);
}

void pg_connection_close(struct pg_connection *connection)
{
    if (!connection) {
        return;
    }
    cap_release(connection);
    connection_set_state(connection, CONNECTION_CLOSED);
    watchdog_clear(connection);
    connector_free(connection->connector);
    drop_event(&connection->read_event);
    drop_event(&connection->write_event);
    timer_free(connection->drain_timer);
    connection->drain_timer = NULL;
    PQfinish(connection->pq);
    connection->pq = NULL;
    if (!connection->dispatching) {
        destroy(connection);
    }
}

void connection_fail(struct pg_connection *connection, enum pg_closure closure,
                     const struct error *error)
{
    struct pg_connection_options options = connection->options;
    struct error reason = *error;
    pg_connection_close(connection);
    options.hooks->closed(options.owner, closure, &reason);
}

void connection_error(struct error *error, const PGconn *pq)
{
    CLEANUP(buffer_free) struct buffer line = {0};
    for (const char *at = PQerrorMessage(pq); *at; at++) {
        if (!isspace((unsigned char)*at)) {
            buffer_add_char(&line, *at);
        } else if (at[1] && !isspace((unsigned char)at[1])) {
            buffer_add_char(&line, ' ');
        }
    }
    error_set(error, ERROR_UNAVAILABLE, "%s",
              line.length > 0 ? line.data : "the connection was lost");
}

/* libpq closes its socket when it meets an error. The events must go before anything else can be
 * given the same descriptor. */
static void mark_broken(struct pg_connection *connection)
{
    connection->broken = true;
    drop_event(&connection->read_event);
    drop_event(&connection->write_event);
}

static void deliver_notifications(struct pg_connection *connection)
{
    const struct pg_connection_options *options = &connection->options;
    PGnotify *notification;
    while (connection->state == CONNECTION_OPEN && (notification = PQnotifies(connection->pq))) {
        if (options->hooks->notify) {
            options->hooks->notify(options->owner, notification->relname, notification->extra);
        }
        PQfreemem(notification);
    }
}

/* libpq has no code for running out of memory. Its own words are English, as no locale is set. */
static void report_loss(struct pg_connection *connection)
{
    enum pg_closure closure = PG_CLOSED_LOST;
    if (!connection->fatal_error.message[0]) {
        const char *message = PQerrorMessage(connection->pq);
        if (strstr(message, "out of memory") || strstr(message, "cannot allocate memory")) {
            closure = PG_CLOSED_NO_MEMORY;
        }
        connection_error(&connection->fatal_error, connection->pq);
    }
    connection_fail(connection, closure, &connection->fatal_error);
}

static void dispatch(void *context)
{
    struct pg_connection *connection = context;
    connection->dispatching = true;
    bool alive = pipeline_drain(connection);
    /* PQnotifies parses input, and a command's mode must be set before its answer is parsed. */
    if (alive && (connection->command_count == 0 || connection->first_command_begun)) {
        deliver_notifications(connection);
    }
    connection->dispatching = false;

    if (connection->state == CONNECTION_CLOSED) {
        destroy(connection);
    } else if (!alive || connection->broken) {
        report_loss(connection);
    } else if (leave_is_due(connection)) {
        leave_now(connection);
    } else if (connection->command_count == 0) {
        cap_admit_soon(connection->server->context);
    }
}

static void on_socket(evutil_socket_t socket, short what, void *argument)
{
    (void)socket;
    struct pg_connection *connection = argument;
    if (what & (EV_READ | EV_WRITE)) {
        connection->quiet_ms = 0;
        watchdog_clear(connection);
        cap_heard(connection);
    }
    if (what & EV_WRITE) {
        connection_after_send(connection, true, true);
    } else if (!PQconsumeInput(connection->pq)) {
        mark_broken(connection);
    }
    dispatch(connection);
}

void connection_after_send(struct pg_connection *connection, bool queued, bool flush)
{
    if (connection->broken) {
        return;
    }
    int unsent = queued && flush ? PQflush(connection->pq) : 0;
    if (!queued || unsent < 0 || PQsocket(connection->pq) < 0) {
        mark_broken(connection);
    } else if (unsent > 0) {
        event_add(connection->write_event, NULL);
    }
    /* libpq reads when it cannot write, and what it has read will not wake the socket event. */
    if ((flush || connection->broken) && !connection->dispatching) {
        timer_activate(connection->drain_timer);
    }
}

static void on_notice(void *argument, const PGresult *notice)
{
    struct pg_connection *connection = argument;
    const char *function = PQresultErrorField(notice, PG_DIAG_SOURCE_FUNCTION);
    const char *severity = PQresultErrorField(notice, PG_DIAG_SEVERITY_NONLOCALIZED);
    connection_note_size(connection, PQresultMemorySize(notice));
    if (function && strcmp(function, "SyncRepWaitForLSN") == 0) {
        connection->cut_wait = true;
    } else if (function && strcmp(function, "quickdie") == 0 && pg_has_sqlstate(notice, "57P02")) {
        pg_error_from(&connection->fatal_error, notice);
        connection->server->context->crash_heard_at_us = timestamp_monotonic_us();
    } else if (severity && strcmp(severity, "FATAL") == 0) {
        /* An error comes this way when no command is in flight. */
        pg_error_from(&connection->fatal_error, notice);
    } else if (connection->options.hooks->notice && connection->command_count > 0) {
        struct pg_listener *listener = &connection->commands[connection->first_command].listener;
        connection->options.hooks->notice(connection->options.owner, listener->context,
                                          listener->index, notice);
    }
}

void connection_opened(struct pg_connection *connection, PGconn *pq, struct pg_backend backend,
                       const char *login_path)
{
    struct event_base *base = connection->server->context->base;
    connection_set_state(connection, CONNECTION_OPEN);
    cap_heard(connection);
    connection->server->is_full = false;
    connection->pq = pq;
    connection->backend = backend;
    connection->read_event =
        event_new(base, PQsocket(pq), EV_READ | EV_PERSIST, on_socket, connection);
    connection->write_event = event_new(base, PQsocket(pq), EV_WRITE, on_socket, connection);
    connection->drain_timer = timer_new(base, dispatch, connection);
    event_add(connection->read_event, NULL);
    PQsetNoticeReceiver(pq, on_notice, connection);
    connection_after_send(connection, PQenterPipelineMode(pq), true);
    setup_send(connection, login_path);
    leave_other_hosts(connection);
    connection->options.hooks->opened(connection->options.owner);
}

bool pg_connection_queued(const struct pg_connection *connection)
{
    return connection->state == CONNECTION_QUEUED;
}

struct pg_backend pg_connection_backend(const struct pg_connection *connection)
{
    return connection->backend;
}

bool pg_connection_has_login_trigger(const struct pg_connection *connection)
{
    return connection->login_trigger;
}

void connection_note_size(struct pg_connection *connection, size_t bytes)
{
    connection->swollen |= bytes > SWOLLEN_BYTES;
}

bool pg_connection_is_swollen(const struct pg_connection *connection)
{
    return connection->swollen;
}

const char *pg_connection_setting(const struct pg_connection *connection, const char *name)
{
    const char *value = PQparameterStatus(connection->pq, name);
    return value ? value : "";
}

PGTransactionStatusType pg_connection_transaction(const struct pg_connection *connection)
{
    return PQtransactionStatus(connection->pq);
}

bool pg_connection_take_cut_wait(struct pg_connection *connection)
{
    bool cut = connection->cut_wait;
    connection->cut_wait = false;
    return cut;
}

void pg_connection_keep_result(struct pg_connection *connection)
{
    connection->result_kept = true;
}
