#include "exec/bare.h"

#include <stdlib.h>
#include <string.h>
#include <utlist.h>

#include "base/memory.h"
#include "exec/script.h"
#include "exec/session.sql.h"
#include "model/bare_insert.h"
#include "model/statement.h"

enum {
    STATEMENTS_MAX = 16,
    SQL_BYTES_MAX = 4096,
    /* Learning costs about as much as so many jobs save. */
    JOBS_TO_LEARN = 16,
    /* Of one statement. */
    ROWS_MAX = 1024,
    VALUES_BYTES_MAX = 256 * 1024,
};

struct bare_statement {
    char *sql;
    struct bare_insert insert;
    uint32_t jobs;   /* that the session has run before it learned */
    char *checks[2]; /* by whether the commit is unsynced; NULL until it learns */
    bool is_bare;
    int64_t shape;
    struct bare_statement *next;
};

static void statement_free(struct bare_statement *statement)
{
    free(statement->sql);
    free(statement->checks[false]);
    free(statement->checks[true]);
    free(statement);
}

void bare_forget_all(struct bare_statement **statements)
{
    while (*statements) {
        struct bare_statement *first = *statements;
        *statements = first->next;
        statement_free(first);
    }
}

/* Only a statement that has nothing prepared on the server gives way. */
static bool make_room(struct slot *slot)
{
    struct bare_statement *spare = NULL;
    uint32_t count = 0;
    for (struct bare_statement *each = slot->bare_statements; each; each = each->next, count++) {
        spare = each->checks[false] ? spare : each;
    }
    if (count == STATEMENTS_MAX && spare) {
        LL_DELETE(slot->bare_statements, spare);
        statement_free(spare);
    }
    return count < STATEMENTS_MAX || spare;
}

static struct bare_statement *find_or_add(struct slot *slot, const char *sql)
{
    struct bare_statement *statement = slot->bare_statements;
    while (statement && strcmp(statement->sql, sql) != 0) {
        statement = statement->next;
    }
    if (statement || strnlen(sql, SQL_BYTES_MAX) == SQL_BYTES_MAX ||
        !bare_insert_read(sql, &(struct bare_insert){0}) || !make_room(slot)) {
        return statement;
    }
    statement = memory_zeroed(1, sizeof *statement);
    statement->sql = memory_string(sql);
    bare_insert_read(statement->sql, &statement->insert);
    LL_PREPEND(slot->bare_statements, statement);
    return statement;
}

/* Whether the steps are of one entry, and send nothing but their statement. */
static bool may_be_bare(const struct run *run, const struct entry *entry)
{
    return run->work->kind == STEP_DO && entry == run_entry(run, run->step_count - 1) &&
           entry->run.plain && !run->statement.sql && !run->unnamed && !run->restart.parses_each &&
           !run->slot->single_use && !run->slot->times_transactions && entry->setting_count == 0 &&
           !entry->key && !entry->read_only && !entry->uses_results && !entry->migration &&
           entry->isolation <= ISOLATION_READ_COMMITTED && !exact_rows_wanted(run, entry);
}

void bare_choose(struct run *run)
{
    const struct entry *entry = run_entry(run, 0);
    CLEANUP(arena_free) struct arena arena = {0};
    struct bare_statement *statement =
        may_be_bare(run, entry) ? find_or_add(run->slot, statement_to_send(entry->run.sql, &arena))
                                : NULL;
    /* In one statement, steps have neither results nor clocks of their own. */
    if (!statement ||
        (run->step_count > 1 && (!statement->insert.can_merge || entry->timeout_ms > 0))) {
        return;
    }
    if (statement->is_bare) {
        run->bare = statement;
    } else if (!statement->checks[false]) {
        statement->jobs += run->step_count;
        run->learns = statement->jobs >= JOBS_TO_LEARN ? statement : NULL;
    }
}

void bare_send_one(struct run *run, const struct pg_values *values, struct pg_listener listener)
{
    pg_send_kept(run->slot->connection, run->bare->sql, values, listener);
}

/* An error may come of a shape that has changed, and that of many rows blames none of them. But a
 * lone job that has waited too long, or was cancelled, is not to run twice for it. */
void bare_note_error(struct run *run, const PGresult *error)
{
    bool waited = pg_has_sqlstate(error, "55P03") || pg_has_sqlstate(error, "40P01") ||
                  pg_has_sqlstate(error, "57014");
    if (!waited || run->step_count > 1) {
        run_ask_restart(run);
    }
}

static void on_rows(void *context, uint32_t first, PGresult *result)
{
    struct run *run = context;
    if (PQresultStatus(result) == PGRES_FATAL_ERROR) {
        bare_note_error(run, result);
    }
    if (!run_check(run, NO_STEP, result)) {
        return;
    }
    if (strtoul(PQcmdTuples(result), NULL, 10) != run->cursor.sent - first) {
        run_start_over(run);
    }
    for (uint32_t step = first; step < run->cursor.sent; step++) {
        struct detail *detail = capture_detail(run, step);
        memcpy(detail->command, "INSERT", sizeof "INSERT");
        detail->row_count = 1;
    }
    run->cursor.answered = run->cursor.sent;
}

void bare_send_rows(struct run *run)
{
    const struct bare_insert *insert = &run->bare->insert;
    uint32_t first = run->cursor.sent;
    uint32_t most = run->step_count - first < ROWS_MAX ? run->step_count - first : ROWS_MAX;
    if (insert->param_count * most > UINT16_MAX) {
        most = UINT16_MAX / insert->param_count;
    }
    CLEANUP(arena_free) struct arena arena = {0};
    const char **texts = arena_array(&arena, (size_t)most * insert->param_count + 1, sizeof *texts);
    struct pg_values all = {0, texts};
    for (size_t bytes = 0; run->cursor.sent < first + most && bytes < VALUES_BYTES_MAX;) {
        struct pg_values values;
        params_resolve(run, run->cursor.sent++, &arena, &values);
        /* The ordinary way has the server say so. */
        if (values.count != (int)insert->param_count) {
            run_start_over(run);
            return;
        }
        for (int i = 0; i < values.count; i++) {
            texts[all.count++] = values.values[i];
        }
        bytes += pg_values_size(&values);
    }
    CLEANUP(buffer_free) struct buffer sql = {0};
    bare_insert_add_rows(insert, run->cursor.sent - first, &sql);
    pg_send_unnamed(run->slot->connection, sql.data, &all,
                    (struct pg_listener){on_rows, run, first});
}

static char *check_for(const struct bare_insert *insert, const char *query)
{
    static const char stand_in[] = "'pg_class'";
    struct buffer sql = {0};
    const char *rest = query;
    for (const char *at; (at = strstr(rest, stand_in)); rest = at + strlen(stand_in)) {
        buffer_add(&sql, rest, (size_t)(at - rest));
        bare_insert_add_table(insert, &sql);
    }
    buffer_add_string(&sql, rest);
    return buffer_take(&sql);
}

static void on_checked(void *context, uint32_t step, PGresult *result)
{
    struct run *run = context;
    if (PQresultStatus(result) == PGRES_FATAL_ERROR && run_ask_restart(run)) {
        run->restart.parses_each = true;
    }
    if (!run_check(run, step, result)) {
        return;
    }
    struct pg_row row = pg_job_row(result, 0);
    bool is_bare = !pg_read_is_null(&row, "shape");
    int64_t shape = pg_read_integer(&row, "shape");
    run->unsynced = strcmp(pg_read_text_or_empty(&row, "commits"), "off") == 0;
    if (run->learns) {
        run->learns->is_bare = is_bare;
        run->learns->shape = shape;
    } else if (!is_bare || shape != run->bare->shape) {
        run_start_over(run);
    }
}

void bare_send_check(struct run *run)
{
    struct bare_statement *statement = run->bare ? run->bare : run->learns;
    if (!statement->checks[false]) {
        statement->checks[false] = check_for(&statement->insert, sql_check_bare_table.text);
        statement->checks[true] = check_for(&statement->insert, sql_check_bare_table_unsynced.text);
    }
    pg_send_kept(run->slot->connection, statement->checks[wal_sync_may_defer(run)],
                 &(struct pg_values){.binary_result = true},
                 (struct pg_listener){on_checked, run, NO_STEP});
}
