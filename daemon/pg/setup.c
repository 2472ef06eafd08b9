/* Sets a new session up, after the role, the database and any login trigger have had their say. */
#include "pg/internal.h"

/* A job finds what a login trigger has set, apart from what Settle depends on. NULL returns a
 * setting to its value at startup. */
static const char job_sql[] =
    "SELECT pg_catalog.set_config(name, NULL, false) FROM pg_catalog.unnest("
    "'{client_encoding, client_min_messages, client_connection_check_interval, exit_on_error,"
    " idle_in_transaction_session_timeout, idle_session_timeout, synchronous_commit}'"
    "::pg_catalog.text[]) name";

/* These cannot be startup settings. A login trigger needs the usual search path, libpq's
 * PGDATESTYLE and PGTZ outrank `options`, and a server before 17 refuses transaction_timeout.
 * Migrations read settle.login_path. */
static const char own_sql[] =
    "SELECT pg_catalog.set_config(name, value, false) FROM (VALUES ('settle.login_path', $1),"
    " ('search_path', 'pg_catalog'), ('DateStyle', 'ISO, YMD'), ('TimeZone', 'UTC'),"
    " ('session_authorization', NULL), ('role', $2),"
    " (CASE WHEN pg_catalog.current_setting('transaction_timeout', true) IS NOT NULL"
    "  THEN 'transaction_timeout' END, '0')) setting (name, value) WHERE name IS NOT NULL";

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
        pg_send_unnamed(connection, job_sql, NULL, listener);
    } else {
        const char *values[] = {login_path, connection->options.as_login_role ? "none" : NULL};
        pg_send_unnamed(connection, "RESET ALL", NULL, listener);
        pg_send_unnamed(connection, own_sql, &(struct pg_values){2, values}, listener);
    }
    pg_send_sync(connection, listener);
}
