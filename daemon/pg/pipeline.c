/* Commands on their way out, and their results matched to them on the way back. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "pg/internal.h"

enum {
    FIRST_RING_SIZE = 32
};

static const struct pg_values no_values;

static struct command *command_at(const struct pg_connection *connection, size_t position)
{
    size_t mask = connection->command_capacity - 1;
    return &connection->commands[(connection->first_command + position) & mask];
}

static void grow_ring(struct pg_connection *connection)
{
    size_t capacity = connection->command_count ? 2 * connection->command_count : FIRST_RING_SIZE;
    struct command *commands = memory_zeroed(capacity, sizeof *commands);
    for (size_t i = 0; i < connection->command_count; i++) {
        commands[i] = *command_at(connection, i);
    }
    free(connection->commands);
    connection->commands = commands;
    connection->command_capacity = capacity;
    connection->first_command = 0;
}

static void expect(struct pg_connection *connection, int queued, struct command command)
{
    if (queued) {
        if (connection->command_count == connection->command_capacity) {
            grow_ring(connection);
        }
        if (connection->command_count == 0) {
            connection->quiet_ms = 0;
        }
        *command_at(connection, connection->command_count++) = command;
    }
    connection_after_send(connection, queued, command.sync);
}

/* Once one command is refused, none after it may go out: a COMMIT would commit the wrong thing. */
static bool can_send(const struct pg_connection *connection)
{
    return !connection->broken;
}

size_t pg_values_size(const struct pg_values *values)
{
    size_t size = 0;
    for (int i = 0; i < values->count; i++) {
        if (values->values[i]) {
            bool binary = values->formats && values->formats[i];
            size += binary ? (size_t)values->lengths[i] : strlen(values->values[i]);
        }
    }
    return size;
}

/* A busy server may leave all of a flight in libpq's buffer. */
static void note_sent(struct pg_connection *connection, size_t bytes)
{
    connection->flight_bytes += bytes;
    connection_note_size(connection, connection->flight_bytes);
}

void pg_send_unnamed(struct pg_connection *connection, const char *sql,
                     const struct pg_values *values, struct pg_listener listener)
{
    values = values ? values : &no_values;
    connection->unnamed_count++;
    note_sent(connection, strlen(sql) + pg_values_size(values));
    int queued = can_send(connection) &&
                 PQsendQueryParams(connection->pq, sql, values->count, NULL, values->values,
                                   values->lengths, values->formats, values->binary_result);
    expect(connection, queued, (struct command){.listener = listener});
}

void pg_send_prepare(struct pg_connection *connection, const char *sql, int type_count,
                     const Oid *types, struct pg_listener listener)
{
    connection->unnamed_count++;
    note_sent(connection, strlen(sql));
    int queued = can_send(connection) && PQsendPrepare(connection->pq, "", sql, type_count, types);
    expect(connection, queued, (struct command){.listener = listener});
}

static void send_prepared(struct pg_connection *connection, const char *name,
                          const struct pg_values *values, struct pg_listener listener)
{
    values = values ? values : &no_values;
    note_sent(connection, pg_values_size(values));
    int queued = can_send(connection) &&
                 PQsendQueryPrepared(connection->pq, name, values->count, values->values,
                                     values->lengths, values->formats, values->binary_result);
    expect(connection, queued, (struct command){.listener = listener});
}

void pg_send_prepared(struct pg_connection *connection, const struct pg_values *values,
                      struct pg_listener listener)
{
    send_prepared(connection, "", values, listener);
}

void pg_send_describe(struct pg_connection *connection, struct pg_listener listener)
{
    int queued = can_send(connection) && PQsendDescribePrepared(connection->pq, "");
    expect(connection, queued, (struct command){.listener = listener});
}

void pg_send_copy(struct pg_connection *connection, const char *sql, const char *rows,
                  size_t length, struct pg_listener listener)
{
    connection->unnamed_count++;
    int queued = can_send(connection) && copy_begin(connection, sql, rows, length);
    expect(connection, queued, (struct command){.listener = listener});
}

void pg_send_flush(struct pg_connection *connection)
{
    connection_after_send(connection, can_send(connection) && PQsendFlushRequest(connection->pq),
                          false);
}

void pg_send_sync(struct pg_connection *connection, struct pg_listener listener)
{
    connection->flight_bytes = 0;
    int queued = can_send(connection) &&
                 (connection->copy.stage != COPY_STAGE_NONE || PQpipelineSync(connection->pq));
    expect(connection, queued, (struct command){.listener = listener, .sync = true});
}

static struct prepared *find_prepared(const struct pg_connection *connection, const char *sql)
{
    for (size_t i = 0; i < connection->prepared_count; i++) {
        if (connection->prepared[i].sql == sql) {
            return &connection->prepared[i];
        }
    }
    return NULL;
}

void pg_send_kept(struct pg_connection *connection, const char *sql, const struct pg_values *values,
                  struct pg_listener listener)
{
    struct prepared *prepared = find_prepared(connection, sql);
    if (!prepared) {
        connection->prepared = memory_grow(connection->prepared, &connection->prepared_capacity,
                                           connection->prepared_count + 1, sizeof *prepared);
        prepared = &connection->prepared[connection->prepared_count++];
        prepared->sql = sql;
        snprintf(prepared->name, sizeof prepared->name, "settle_%" PRIx64,
                 ++connection->prepared_serial);
        int queued =
            can_send(connection) && PQsendPrepare(connection->pq, prepared->name, sql, 0, NULL);
        struct command command = {.listener = listener, .preparing = sql};
        command.listener.row_by_row = false;
        expect(connection, queued, command);
    }
    send_prepared(connection, prepared->name, values, listener);
}

void pg_send_command(struct pg_connection *connection, const char *command,
                     struct pg_listener listener)
{
    pg_send_kept(connection, command, NULL, listener);
}

void pg_send_query(struct pg_connection *connection, struct pg_statement statement,
                   struct pg_listener listener)
{
    struct encoding encoding;
    struct pg_values values = query_encode(statement, &encoding);
    pg_send_kept(connection, statement.query->text, &values, listener);
}

void pg_send_query_unnamed(struct pg_connection *connection, struct pg_statement statement,
                           struct pg_listener listener)
{
    struct encoding encoding;
    struct pg_values values = query_encode(statement, &encoding);
    pg_send_unnamed(connection, statement.query->text, &values, listener);
}

uint64_t pg_connection_unnamed_count(const struct pg_connection *connection)
{
    return connection->unnamed_count;
}

void pg_connection_forget_statements(struct pg_connection *connection)
{
    connection->prepared_count = 0;
}

static void forget_statement(struct pg_connection *connection, const char *sql)
{
    struct prepared *prepared = find_prepared(connection, sql);
    if (prepared) {
        *prepared = connection->prepared[--connection->prepared_count];
    }
}

static void pop_command(struct pg_connection *connection)
{
    connection->first_command =
        (connection->first_command + 1) & (connection->command_capacity - 1);
    INVARIANT(connection->command_count > 0);
    connection->command_count--;
    connection->first_command_begun = false;
}

/* An error without a severity is libpq's own, and says nothing of what the server did. */
static bool ends_session(struct pg_connection *connection, const PGresult *result)
{
    ExecStatusType status = PQresultStatus(result);
    if (status == PGRES_COPY_IN || status == PGRES_COPY_BOTH) {
        /* The server takes the commands that follow for a breach of the COPY protocol. */
        error_set(&connection->fatal_error, ERROR_UNAVAILABLE, "COPY FROM STDIN cannot be run");
        memcpy(connection->fatal_error.sqlstate, "0A000", sizeof "0A000");
        return true;
    }
    if (status != PGRES_FATAL_ERROR && status != PGRES_BAD_RESPONSE) {
        return false;
    }
    const char *severity = PQresultErrorField(result, PG_DIAG_SEVERITY_NONLOCALIZED);
    if (severity && strcmp(severity, "ERROR") == 0) {
        return false;
    }
    if (severity) {
        pg_error_from(&connection->fatal_error, result);
    }
    return true;
}

/* libpq's buffer holds one whole row at a time, however many the result has. */
static void note_received(struct pg_connection *connection, const PGresult *result)
{
    if (PQntuples(result) == 0) {
        connection_note_size(connection, PQresultMemorySize(result));
    }
    for (int row = 0; row < PQntuples(result); row++) {
        size_t size = 0;
        for (int i = 0; i < PQnfields(result); i++) {
            size += (size_t)PQgetlength(result, row, i);
        }
        connection_note_size(connection, size);
    }
}

static void deliver(struct pg_connection *connection, PGresult *result)
{
    struct command command = *command_at(connection, 0);
    ExecStatusType status = PQresultStatus(result);
    if (status == PGRES_PIPELINE_SYNC) {
        pop_command(connection);
    }
    if (command.preparing && status != PGRES_COMMAND_OK) {
        forget_statement(connection, command.preparing);
    }
    note_received(connection, result);
    connection->copying = status == PGRES_COPY_OUT;
    connection->result_kept = false;
    bool silent = connection->copying || (command.preparing && status != PGRES_FATAL_ERROR);
    if (command.listener.answer && !silent) {
        command.listener.answer(command.listener.context, command.listener.index, result);
    }
    if (!connection->result_kept) {
        PQclear(result);
    }
}

/* Returns whether the data has ended. */
static bool discard_copy_data(struct pg_connection *connection)
{
    char *data;
    int length;
    while ((length = PQgetCopyData(connection->pq, &data, true)) > 0) {
        connection_note_size(connection, (size_t)length);
        PQfreemem(data);
    }
    connection->copying = length == 0;
    return !connection->copying;
}

bool pipeline_drain(struct pg_connection *connection)
{
    while (connection->state == CONNECTION_OPEN && connection->command_count > 0) {
        const struct command *command = command_at(connection, 0);
        /* The mode applies to the command at the head, and only before its answer is parsed. */
        if (!connection->first_command_begun && command->listener.row_by_row) {
            PQsetSingleRowMode(connection->pq);
        }
        connection->first_command_begun = true;
        if (connection->copy.stage == COPY_STAGE_SENDING && !copy_send_rows(connection)) {
            break;
        }
        if ((connection->copying && !discard_copy_data(connection)) || PQisBusy(connection->pq)) {
            break;
        }
        PGresult *result = PQgetResult(connection->pq);
        if (!result && PQstatus(connection->pq) == CONNECTION_BAD && command->sync) {
            return false;
        }
        if (!result) {
            /* An error at a Sync is followed by a NULL, and then by the Sync's own result. */
            if (!command->sync) {
                pop_command(connection);
            }
            if (connection->copy.stage != COPY_STAGE_NONE) {
                copy_end(connection);
            }
        } else if (connection->copy.stage == COPY_STAGE_ASKED &&
                   PQresultStatus(result) == PGRES_COPY_IN) {
            copy_set_stage(&connection->copy, COPY_STAGE_SENDING);
            PQclear(result);
        } else if (ends_session(connection, result)) {
            PQclear(result);
            return false;
        } else {
            deliver(connection, result);
        }
    }
    return true;
}
