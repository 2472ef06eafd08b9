/* A statement that an attempt runs again and again is parsed only twice: for its first step, and
 * for all the others, as the unnamed statement. That is safe only while a fresh parse would come
 * out the same, which settle.begin_repetition checks before each step. Nothing is kept for another
 * attempt, since a table may be altered in between. */
#include <string.h>

#include "base/memory.h"
#include "exec/run.h"
#include "exec/steps.sql.h"
#include "model/statement.h"

/* A statement that has failed the check once would fail it in each of its group's batches. */
static bool needs_reparse(const struct run *run, const struct entry *entry)
{
    const struct executor *executor = run->executor;
    return executor->reparse_job == entry->first_job &&
           id_equal(executor->reparse_group, run->work->group);
}

/* It may say true of a statement that has none. */
static bool has_literal(const char *sql)
{
    for (const char *at = sql; (at = strchr(at, '$')); at++) {
        if (at[1] < '0' || at[1] > '9') {
            return true;
        }
    }
    return strchr(sql, '\'') || strcasestr(sql, "null");
}

bool repeat_is_prepared(const struct run *run, const struct entry *entry)
{
    return run->cursor.repeated == entry &&
           run->cursor.repeated_number == pg_connection_unnamed_count(run->slot->connection);
}

/* The entry's first step has shown that the statement has just so many parameters. Otherwise a
 * surplus `$n` would read the correlation id. */
bool repeat_prepare(struct run *run, const struct entry *entry, uint32_t step, int param_count)
{
    const struct statement *statement = run_statement(run, entry);
    if (entry != run->cursor.entry || !statement->plain || param_count >= UINT16_MAX ||
        run->unnamed || run->restart.parses_each || needs_reparse(run, entry)) {
        return false;
    }
    const char *level = has_literal(statement->sql) || exact_rows_wanted(run, entry) ? "l" : "n";
    run_query(run, SQL(forget_last_parse, .level = pg_text(level)), run_on_answer, step);

    struct pg_connection *connection = run->slot->connection;
    CLEANUP(memory_release) Oid *types = memory_zeroed((size_t)param_count + 1, sizeof *types);
    types[param_count] = run->slot->identity_type;
    CLEANUP(arena_free) struct arena arena = {0};
    pg_send_prepare(connection, statement_to_send(statement->sql, &arena), param_count + 1, types,
                    (struct pg_listener){run_on_answer, run, step});
    run->cursor.repeated = entry;
    run->cursor.repeated_number = pg_connection_unnamed_count(connection);
    return true;
}

/* Whether it may have been raised while a parameter was read. In every language its context then
 * quotes the value after " = ", or has no value and names no function with its arguments. */
static bool may_be_of_parameter(const PGresult *error)
{
    const char *context = PQresultErrorField(error, PG_DIAG_CONTEXT);
    return context && (strstr(context, " = '") || !strchr(context, '('));
}

/* The job's own parameters are read before the check is made, so an error in any parameter may be
 * due to a stale type. */
void repeat_note_error(struct run *run, uint32_t step, const PGresult *error)
{
    const char *constraint = PQresultErrorField(error, PG_DIAG_CONSTRAINT_NAME);
    if (!may_be_of_parameter(error) || !run_ask_restart(run)) {
        return;
    }
    run->restart.parses_each = true;
    if (constraint && strcmp(constraint, "parse_is_fresh") == 0) {
        run->executor->reparse_group = run->work->group;
        run->executor->reparse_job = run_entry(run, step)->first_job;
    }
    /* A restore has given settle.job_identity another oid, which a new connection looks up. */
    run->slot->must_close |= pg_has_sqlstate(error, "XX000");
}
