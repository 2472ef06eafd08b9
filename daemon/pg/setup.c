/* Sets a new session up, after the role, the database and any login trigger have had their say. */
#include "pg/connection.sql.h"
#include "pg/internal.h"

static void on_answer(void *connection, uint32_t index, PGresult *result)
{
    (void)index;
    if (PQresultStatus(result) == PGRES_FATAL_ERROR) {
        struct error error;
        pg_error_from(&error, result);
        error_prefix(&error, "cannot set up the session: ");
        connection_fail(connection, PG_CLOSED_LOST, &error);
    }
}

void setup_send(struct pg_connection *connection, const char *login_path)
{
    struct pg_listener listener = {on_answer, connection};
    if (connection->options.class == PG_CLASS_JOB) {
        pg_send_query_unnamed(connection, SQL(set_up_job_session), listener);
    } else {
        const char *role = connection->options.as_login_role ? "none" : NULL;
        pg_send_unnamed(connection, "RESET ALL", NULL, listener);
        pg_send_query_unnamed(
            connection,
            SQL(set_up_own_session, .login_path = pg_text(login_path), .role = pg_text(role)),
            listener);
    }
    pg_send_sync(connection, listener);
}
