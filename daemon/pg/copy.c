/* COPY FROM STDIN. libpq has no COPY in pipeline mode, so the connection leaves that mode for one
 * command. The command is a simple query: in the extended protocol, an error before the first row
 * gets one ReadyForQuery more than libpq expects. */
#include "base/invariant.h"
#include "pg/internal.h"

enum {
    CHUNK_BYTES = 64 * 1024
};

void copy_set_stage(struct copy *copy, enum copy_stage stage)
{
    INVARIANT(stage == COPY_STAGE_NONE ? copy->stage != stage : stage == copy->stage + 1);
    copy->stage = stage;
}

bool copy_begin(struct pg_connection *connection, const char *sql, const char *rows, size_t length)
{
    copy_set_stage(&connection->copy, COPY_STAGE_ASKED);
    connection->copy.rows = rows;
    connection->copy.left = length;
    return PQexitPipelineMode(connection->pq) && PQsendQuery(connection->pq, sql);
}

/* libpq reads no error while it copies. Once it has given that up, it hands the backend's fatal
 * error to the notice receiver. */
static void read_fatal_error(PGconn *pq)
{
    PQclear(PQgetResult(pq));
    PQisBusy(pq);
}

static void send_chunk(struct pg_connection *connection)
{
    struct copy *copy = &connection->copy;
    int taken = 0;
    if (PQflush(connection->pq) == 0) {
        size_t size = copy->left < CHUNK_BYTES ? copy->left : CHUNK_BYTES;
        taken = size > 0 ? PQputCopyData(connection->pq, copy->rows, (int)size)
                         : PQputCopyEnd(connection->pq, NULL);
        if (taken > 0 && size > 0) {
            copy->rows += size;
            copy->left -= size;
        } else if (taken > 0) {
            copy_set_stage(copy, COPY_STAGE_DONE);
        }
    }
    /* It takes in the notices that have arrived meanwhile. */
    PQisBusy(connection->pq);
    connection_after_send(connection, taken >= 0, true);
}

/* One chunk for each turn of the loop, and only once the last has left libpq's buffer. */
bool copy_send_rows(struct pg_connection *connection)
{
    if (!connection->broken) {
        send_chunk(connection);
    }
    if (connection->copy.stage == COPY_STAGE_DONE) {
        return true;
    }
    if (connection->broken) {
        read_fatal_error(connection->pq);
    } else {
        event_add(connection->write_event, NULL);
    }
    return false;
}

void copy_end(struct pg_connection *connection)
{
    copy_set_stage(&connection->copy, COPY_STAGE_NONE);
    connection_after_send(
        connection, PQenterPipelineMode(connection->pq) && PQpipelineSync(connection->pq), true);
}
