/* What a job finds in its session, and what it may not leave there for the next. */
#include <stdio.h>
#include <string.h>
#include <strings.h>

#include "base/text.h"
#include "base/timestamp.h"
#include "exec/internal.h"

enum {
    APPLICATION_NAME_MAX = 63
};

/* These are on every job's path, where each function call or cast in them costs about 1%. */
#define SET(name, value, local)                                                                    \
    "pg_catalog.set_config('" name "', " value ", " local ") IS NOT NULL"
#define SET_IDENTITY(local)                                                                        \
    " WHERE " SET("settle.correlation_id", "$1", local) " AND " SET("application_name", "$2", local)

static const char local_identity_sql[] = "SELECT" SET_IDENTITY("true");
static const char session_identity_sql[] = "SELECT" SET_IDENTITY("false");
static const char unlock_and_identity_sql[] =
    "SELECT pg_catalog.pg_advisory_unlock_all()" SET_IDENTITY("true");
static const char unlock_sql[] = "SELECT pg_catalog.pg_advisory_unlock_all()";
static const char setting_sql[] = "SELECT WHERE pg_catalog.set_config($1, $2, $3) IS NULL";
static const char save_setting_sql[] =
    "SELECT WHERE pg_catalog.set_config('settle.saved_' || $2,"
    " coalesce(pg_catalog.current_setting($1, true), ''), true) IS NULL";
static const char restore_setting_sql[] =
    "SELECT WHERE pg_catalog.set_config($1,"
    " pg_catalog.current_setting('settle.saved_' || $2), true) IS NULL";
static const char discard_temp_sql[] = "DISCARD TEMP";
static const char close_cursors_sql[] = "CLOSE ALL";
static const char unlisten_sql[] = "UNLISTEN *";

/* It follows RESET ALL, which leaves the role alone. A NULL value resets. Only built-in functions
 * will do: the job's role may have no access to ours. The role's time limits are for the job, not
 * for the gate or the journal. */
/* clang-format off */
#define RECLAIM(synchronous_commit, local)                                                         \
    "SELECT pg_catalog.pg_my_temp_schema(),"                                                       \
    " pg_catalog.set_config('synchronous_commit', " synchronous_commit ", true)"                   \
    " WHERE " SET("session_authorization", "NULL", local) " AND " SET("role", "NULL", local)       \
    " AND " SET("application_name", "$1", "true") " AND " SET("lock_timeout", "'5s'", "true")      \
    " AND " SET("statement_timeout", "'0'", "true")                                                \
    " AND CASE WHEN pg_catalog.current_setting('transaction_timeout', true) <> '0'"                \
    "  THEN " SET("transaction_timeout", "'0'", "true") " ELSE true END"
/* clang-format on */

/* A reload can turn synchronous_commit off under a session that began with it on. */
#define NEVER_OFF "coalesce(nullif(pg_catalog.current_setting('synchronous_commit'), 'off'), 'on')"
static const char reclaim_sql[] = RECLAIM(NEVER_OFF, "false");
static const char borrow_sql[] = RECLAIM(NEVER_OFF, "true");
/* Whoever has a synchronous standby counts on seeing nothing that a failover could take back. */
static const char reclaim_unflushed_sql[] = RECLAIM(
    "CASE pg_catalog.current_setting('synchronous_standby_names') WHEN '' THEN 'off' END", "false");

static const char *const begin_sql[] = {
    [ISOLATION_DEFAULT] = "BEGIN",
    [ISOLATION_READ_COMMITTED] = "BEGIN ISOLATION LEVEL READ COMMITTED",
    [ISOLATION_REPEATABLE_READ] = "BEGIN ISOLATION LEVEL REPEATABLE READ",
    [ISOLATION_SERIALIZABLE] = "BEGIN ISOLATION LEVEL SERIALIZABLE",
};

const char *session_correlation_id(struct run *run, uint32_t step)
{
    struct buffer *text = &run->executor->scratch;
    buffer_set_length(text, 0);
    buffer_add_string(text, run->work->spec->correlation_id);
    buffer_add_char(text, '/');
    buffer_add_integer(text, run->work->steps[step].job);
    return text->data;
}

/* A longer one would raise a notice. */
static const char *application_name(char name[APPLICATION_NAME_MAX + 1], const char *id)
{
    *(char *)mempcpy(name, id, text_valid_prefix(id, strnlen(id, APPLICATION_NAME_MAX))) = '\0';
    return name;
}

static void send_identity(struct run *run, const char *sql, uint32_t step)
{
    char name[APPLICATION_NAME_MAX + 1];
    const char *id = session_correlation_id(run, step);
    const char *values[] = {id, application_name(name, id)};
    run_send(run, sql, &(struct pg_values){2, values}, step);
}

void session_send_identity(struct run *run, uint32_t step, bool local)
{
    send_identity(run, local ? local_identity_sql : session_identity_sql, step);
}

/* An error here is the last job's: a cancel that came just too late for its COMMIT. */
static void on_begun(void *context, uint32_t step, PGresult *result)
{
    if (PQresultStatus(result) != PGRES_COMMAND_OK) {
        run_try_again(context);
    }
    run_check(context, step, result);
}

static void on_defaults(void *context, uint32_t step, PGresult *result)
{
    struct run *run = context;
    if (pg_has_sqlstate(result, "55S01")) {
        run->slot->unfit = true;
        run_excuse(run);
    } else if (PQresultStatus(result) == PGRES_FATAL_ERROR) {
        run_try_again(run);
    }
    run_check(run, step, result);
}

/* In a transaction of its own, so that the job's has no snapshot yet. */
void session_check_defaults(struct run *run)
{
    struct slot *slot = run->slot;
    const char *known = slot->defaults;
    if (slot->single_use) {
        return;
    }
    slot->checked_at_us = timestamp_monotonic_us();
    run_ask(run, begin_sql[ISOLATION_READ_COMMITTED], NULL, on_defaults, NO_STEP);
    run_ask(run, "SELECT settle.check_defaults($1)", &(struct pg_values){1, &known}, on_defaults,
            NO_STEP);
    pg_send_unnamed(slot->connection, "END", NULL, (struct pg_listener){on_defaults, run, NO_STEP});
}

/* The attempt's one plain statement, or NULL. Settings such as a role make it another's. */
static const char *sole_statement(const struct run *run)
{
    if (run->work->purpose != WORK_ATTEMPT || run->work->spec->atomic) {
        return NULL;
    }
    const struct entry *entry = run_entry(run, 0);
    const struct statement *statement = run_statement(run, entry);
    return statement->plain && entry->setting_count == 0 ? statement->sql : NULL;
}

/* Cursors, LISTEN and sequence state can only come from inside a function, and are left alone
 * for as long as the same plain statement runs again and again. */
static void reset_if_statement_changes(struct run *run)
{
    struct slot *slot = run->slot;
    const char *sql = sole_statement(run);
    if (slot->used && sql && strcmp(sql, buffer_text(&slot->last_sql)) == 0) {
        return;
    }
    if (slot->used) {
        run_send(run, close_cursors_sql, NULL, NO_STEP);
        run_send(run, unlisten_sql, NULL, NO_STEP);
        run_send(run, "DISCARD SEQUENCES", NULL, NO_STEP);
    }
    slot->used = true;
    buffer_set_length(&slot->last_sql, 0);
    if (sql && strlen(sql) <= CACHE_SQL_MAX) {
        buffer_add_string(&slot->last_sql, sql);
    }
}

void session_begin(struct run *run)
{
    struct slot *slot = run->slot;
    bool is_attempt = run->work->purpose == WORK_ATTEMPT;
    bool follows = run == slot->follower;
    enum isolation isolation = is_attempt ? run_entry(run, 0)->isolation : ISOLATION_DEFAULT;
    run->inherits = slot->used;
    run_ask(run, begin_sql[isolation], NULL, on_begun, NO_STEP);
    reset_if_statement_changes(run);
    if (follows && slot->has_temp_schema) {
        run_send(run, discard_temp_sql, NULL, NO_STEP);
    }
    if (is_attempt) {
        send_identity(run, follows ? unlock_and_identity_sql : local_identity_sql, 0);
    } else if (follows) {
        run_send(run, unlock_sql, NULL, NO_STEP);
    }
}

static void send_setting(struct run *run, const char *name, const char *value, uint32_t step,
                         bool local)
{
    const char *values[] = {name, value, local ? "t" : "f"};
    run_send(run, setting_sql, &(struct pg_values){3, values}, step);
}

/* Whether a later job of the attempt needs values that a reset would not bring back. */
static bool saves_settings(const struct run *run)
{
    return run->slot->single_use && run->work->spec->atomic;
}

static void send_for_setting(struct run *run, const char *sql, const struct entry *entry,
                             uint32_t position, uint32_t step)
{
    char number[16];
    snprintf(number, sizeof number, "%u", position);
    const char *values[] = {entry->settings[position].name, number};
    run_send(run, sql, &(struct pg_values){2, values}, step);
}

void session_send_settings(struct run *run, const struct entry *entry, uint32_t step, bool local)
{
    for (uint32_t i = 0; i < entry->setting_count; i++) {
        const char *name = entry->settings[i].name;
        if (saves_settings(run)) {
            send_for_setting(run, save_setting_sql, entry, i, step);
        }
        /* A new limit takes effect only once the timer of the old one is stopped. */
        if (strcasecmp(name, "transaction_timeout") == 0) {
            send_setting(run, name, "0", step, local);
        }
        send_setting(run, name, entry->settings[i].value, step, local);
    }
}

/* Backwards, so that a role is given up before the settings that it could not have made. */
void session_send_unsettings(struct run *run, const struct entry *entry, uint32_t step)
{
    for (uint32_t i = entry->setting_count; i-- > 0;) {
        if (saves_settings(run)) {
            send_for_setting(run, restore_setting_sql, entry, i, step);
        } else {
            send_setting(run, entry->settings[i].name, NULL, step, true);
        }
    }
}

static void on_reclaimed(void *context, uint32_t step, PGresult *result)
{
    struct run *run = context;
    if (!run_check(run, step, result)) {
        return;
    }
    run->slot->has_temp_schema = strcmp(PQgetvalue(result, 0, 0), "0") != 0;
    run->unflushed = strcmp(PQgetvalue(result, 0, 1), "off") == 0;
}

static void send_reclaim(struct run *run, const char *sql)
{
    char name[APPLICATION_NAME_MAX + 1];
    const char *shown =
        application_name(name, session_correlation_id(run, run->progress.step_count - 1));
    run_ask(run, sql, &(struct pg_values){1, &shown}, on_reclaimed, NO_STEP);
}

void session_borrow(struct run *run)
{
    session_send_unsettings(run, run_entry(run, 0), 0);
    send_reclaim(run, borrow_sql);
}

void session_reclaim(struct run *run)
{
    /* A cursor WITH HOLD would run the job's query during COMMIT, out of reach of a cancel. And
     * the next job's UNLISTEN would take effect only at its own COMMIT. */
    if (run->slot->last_sql.length == 0) {
        run_send(run, close_cursors_sql, NULL, NO_STEP);
        run_send(run, unlisten_sql, NULL, NO_STEP);
    }
    run_send(run, "RESET ALL", NULL, NO_STEP);
    send_reclaim(run, flush_may_defer(run) ? reclaim_unflushed_sql : reclaim_sql);
}

/* Advisory locks go only after COMMIT: a job may be using one to guard what it writes. */
void session_tidy(struct run *run)
{
    if (run->unruly || run->unnamed) {
        session_discard(run);
        return;
    }
    if (run->slot->has_temp_schema) {
        run_send(run, discard_temp_sql, NULL, NO_STEP);
    }
    run_send(run, unlock_sql, NULL, NO_STEP);
}

void session_discard(struct run *run)
{
    struct slot *slot = run->slot;
    /* A run that starts over must still find what the login trigger has set. */
    if (!slot->single_use || !run->again) {
        pg_send_unnamed(slot->connection, "DISCARD ALL", NULL,
                        (struct pg_listener){run_on_answer, run, NO_STEP});
    }
    pg_connection_forget_statements(slot->connection);
    cache_clear(&slot->cache);
    slot->used = false;
}
