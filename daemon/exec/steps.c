/* The first flight of a transactional attempt: its steps, a window at a time. */
#include <stdio.h>
#include <string.h>
#include <strings.h>

#include "base/memory.h"
#include "exec/internal.h"

/* A window bounds what is buffered here, how long one turn of the loop takes, and how much the
 * backend still has before it when a stop arrives. */
enum {
    WINDOW_STEPS = 256,
    WINDOW_BYTES = 256 * 1024,
};

static bool is_replayed(const struct run *run, uint32_t step)
{
    struct detail *const *details = run->progress.details;
    return details && details[step] && details[step]->replayed;
}

static bool is_read_only(const struct run *run, const struct entry *entry)
{
    return entry->read_only && run->work->kind == STEP_DO;
}

/* A procedure is no likelier to leave things behind than a function is. */
static bool is_unruly(const struct statement *statement)
{
    return statement->script || (!statement->plain && strncasecmp(statement->sql, "call", 4) != 0);
}

/* Errors that a prepared statement can raise before it runs, where a fresh one might not. */
static bool may_be_stale(const PGresult *error)
{
    const char *context = PQresultErrorField(error, PG_DIAG_CONTEXT);
    if (context) {
        return strcasestr(context, "portal") && strchr(context, '$');
    }
    return strncmp(pg_sqlstate(error), "42", 2) == 0 || pg_has_sqlstate(error, "0A000");
}

static bool is_transaction_control(const PGresult *error)
{
    const char *function = PQresultErrorField(error, PG_DIAG_SOURCE_FUNCTION);
    const char *message = PQresultErrorField(error, PG_DIAG_MESSAGE_PRIMARY);
    return pg_has_sqlstate(error, "0A000") && function && message &&
           strcmp(function, "exec_stmt_dynexecute") == 0 && strcasestr(message, "transa");
}

static void on_step_error(struct run *run, uint32_t step, const PGresult *error)
{
    if (run->progress.used_old_plan && may_be_stale(error) && run_try_again(run)) {
        run->unnamed = true;
    }
    if (run_statement(run, run_entry(run, step))->script && is_transaction_control(error)) {
        run_fail(run, step, FAILURE_SQL, pg_sqlstate(error),
                 "the script controls the transaction: remove its BEGIN, COMMIT, ROLLBACK and"
                 " SAVEPOINT statements (a script already runs as one transaction)");
    }
}

/* The steps before `step` are done, and the clock of the next one that runs begins. The last
 * step's clock goes on through the deferred triggers. */
static void move_on_to(struct run *run, uint32_t step)
{
    struct progress *progress = &run->progress;
    while (step < progress->step_count && is_replayed(run, step)) {
        step++;
    }
    bool moved = step != progress->answered;
    progress->answered = step;
    if (moved && step < progress->step_count) {
        stop_watch_timeout(run);
    }
}

static void on_step(void *context, uint32_t step, PGresult *result)
{
    struct run *run = context;
    if (PQresultStatus(result) == PGRES_FATAL_ERROR) {
        on_step_error(run, step, result);
    }
    if (run_check(run, step, result) && capture_result(run, step, result)) {
        move_on_to(run, step + 1);
    }
}

/* PL/pgSQL's EXECUTE takes several statements and refuses transaction control. A DO block needs no
 * privilege and shows the script in pg_stat_activity. */
static void write_script(struct buffer *out, const char *script)
{
    CLEANUP(buffer_free) struct buffer tag = {0};
    buffer_add_string(&tag, "$settle");
    for (const char *at = script; (at = strstr(at, tag.data)); at++) {
        buffer_add_char(&tag, at[tag.length] == 'x' ? 'y' : 'x');
    }
    buffer_add_format(out, "DO %s_do$BEGIN EXECUTE %s$%s%s$; END%s_do$", tag.data, tag.data, script,
                      tag.data, tag.data);
}

static const struct cache_entry *find_plan(struct run *run, const struct entry *entry,
                                           uint32_t step, int param_count, bool with_identity)
{
    const struct statement *statement = run_statement(run, entry);
    /* Settings such as search_path can give the same text another meaning. */
    if (run->unnamed || !statement->plain || entry->setting_count > 0) {
        return NULL;
    }
    struct cache_query query = {.sql = statement->sql,
                                .extra_type = with_identity ? run->slot->identity_type : 0,
                                .param_count = param_count,
                                .repeats = entry->row_count > 1,
                                .now_us = run->started_at_us,
                                .epoch = run->executor->schema_epoch,
                                .listener = {run_on_answer, run, step}};
    return cache_prepare(&run->slot->cache, run->slot->connection, &query);
}

/* Returns about how many bytes it sent. */
static size_t send_statement(struct run *run, const struct entry *entry, uint32_t step,
                             const struct cache_entry *plan, const struct pg_values *values)
{
    struct pg_connection *connection = run->slot->connection;
    const struct statement *statement = run_statement(run, entry);
    struct pg_listener listener = {on_step, run, step, .row_by_row = true};
    if (plan) {
        run->progress.used_old_plan |= plan->prepared_at_us != run->started_at_us;
        pg_send_prepared(connection, plan->name, values, listener);
    } else if (statement->script) {
        CLEANUP(buffer_free) struct buffer block = {0};
        write_script(&block, statement->sql);
        pg_send_unnamed(connection, block.data, NULL, listener);
    } else {
        pg_send_unnamed(connection, statement->sql, values, listener);
    }
    if (!statement->plain) {
        run->executor->schema_epoch++;
        run->unruly |= is_unruly(statement);
    }
    size_t bytes = plan ? 0 : strlen(statement->sql);
    for (int i = 0; i < values->count; i++) {
        bytes += values->values[i] ? strlen(values->values[i]) : 0;
    }
    return bytes;
}

/* Releasing the savepoint makes the transaction writable again, for the journal. */
static void leave_read_only(struct run *run, uint32_t step)
{
    if (run->progress.entry && is_read_only(run, run->progress.entry)) {
        run_send(run, "RELEASE SAVEPOINT settle_read_only", NULL, step);
    }
}

static void enter_entry(struct run *run, const struct entry *entry, uint32_t step)
{
    if (run->progress.entry) {
        leave_read_only(run, step);
        session_send_unsettings(run, run->progress.entry, step);
    }
    run->progress.entry = entry;
    session_send_settings(run, entry, step, true);
    if (is_read_only(run, entry)) {
        run_send(run, "SAVEPOINT settle_read_only", NULL, step);
        run_send(run, "SET TRANSACTION READ ONLY", NULL, step);
    }
}

/* An earlier step of the entry must have shown that the statement has just so many parameters, or a
 * stray `$n` would read the id. */
static bool can_carry_identity(const struct run *run, const struct entry *entry,
                               const struct pg_values *values)
{
    return entry == run->progress.entry && values->count < UINT16_MAX;
}

static size_t send_step(struct run *run, uint32_t step, struct arena *arena,
                        struct pg_values *values)
{
    const struct entry *entry = run_entry(run, step);
    const struct entry *previous = run->progress.entry;
    /* A step's clock starts at the answer before it, which the server would otherwise hold back. */
    if (previous && (previous->timeout_ms > 0 || entry->timeout_ms > 0)) {
        pg_send_flush(run->slot->connection);
    }
    params_note_step(run, entry, step);
    const struct cache_entry *plan = can_carry_identity(run, entry, values)
                                         ? find_plan(run, entry, step, values->count, true)
                                         : NULL;
    if (plan) {
        params_add_identity(run, step, arena, values);
        return send_statement(run, entry, step, plan, values);
    }
    if (step > 0) {
        session_send_identity(run, step, true);
    }
    if (!previous || entry != previous) {
        enter_entry(run, entry, step);
    }
    return send_statement(run, entry, step, find_plan(run, entry, step, values->count, false),
                          values);
}

/* Deferred triggers fire here, as the job's role, under its timeout and within reach of a cancel.
 */
static void send_ending(struct run *run)
{
    leave_read_only(run, NO_STEP);
    run_send(run, "SET CONSTRAINTS ALL IMMEDIATE", NULL, NO_STEP);
    session_reclaim(run);
    run_end_flight(run, commit_approach);
}

void steps_send(struct run *run)
{
    struct progress *progress = &run->progress;
    CLEANUP(arena_free) struct arena arena = {0};
    uint32_t count = 0;
    size_t bytes = 0;
    move_on_to(run, progress->answered);
    for (; progress->sent < progress->step_count && count < WINDOW_STEPS && bytes < WINDOW_BYTES;
         progress->sent++) {
        if (is_replayed(run, progress->sent)) {
            continue;
        }
        struct pg_values values;
        const char *problem;
        if (!params_resolve(run, progress->sent, &arena, &values, &problem)) {
            /* The steps before it go first: one may give the result, or fail ahead of it. */
            if (count == 0) {
                run_fail(run, progress->sent, FAILURE_RESULT, "", "%s", problem);
            }
            break;
        }
        bytes += send_step(run, progress->sent, &arena, &values);
        count++;
    }
    if (progress->sent < progress->step_count) {
        run_end_flight(run, steps_send);
    } else {
        send_ending(run);
    }
}

void steps_begin(struct run *run)
{
    const struct entry *entry = run_entry(run, 0);
    const struct statement *statement = run_statement(run, entry);
    /* Nothing prepared would outlast it, and it may well deallocate on its own. */
    run->unnamed |= run->work->step_count == 1 && is_unruly(statement);
    session_begin(run);
    if (entry->key && run->work->kind == STEP_DO) {
        keys_claim(run);
    } else {
        steps_send(run);
    }
}
