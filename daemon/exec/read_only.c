/* A `read_only` job runs in a savepoint that is rolled back. READ ONLY alone would let through
 * NOTIFY, on older servers writes to large objects, and whatever follows a RESET of it. */
#include "exec/run.h"
#include "exec/steps.sql.h"
#include "model/lexer.h"

static bool is_lone(const struct entry *entry, const char *command)
{
    return !entry->run.script && lexer_take(&(struct lexer){entry->run.sql}, command);
}

/* LOCK can leave nothing but its lock, which is to last. */
static bool needs_savepoint(const struct run *run, const struct entry *entry)
{
    return entry->read_only && run->work->kind == STEP_DO && !is_lone(entry, "LOCK");
}

void read_only_enter(struct run *run, const struct entry *entry, uint32_t step)
{
    if (needs_savepoint(run, entry)) {
        run_send(run, "SAVEPOINT settle_read_only", step);
        run_send(run, "SET TRANSACTION READ ONLY", step);
    }
}

static void on_locks_before(void *context, uint32_t step, PGresult *result)
{
    struct run *run = context;
    struct pg_row row = pg_job_row(result, 0);
    if (run_check(run, step, result)) {
        run->cursor.table_locks = pg_read_integer(&row, "table_locks");
    }
}

static void on_locks_after(void *context, uint32_t step, PGresult *result)
{
    struct run *run = context;
    struct pg_row row = pg_job_row(result, 0);
    if (run_check(run, step, result) &&
        pg_read_integer(&row, "table_locks") < run->cursor.table_locks) {
        run_fail(run, step, FAILURE_SQL, "25006",
                 "a \"read_only\" job is rolled back, so it cannot keep a table locked for the"
                 " jobs after it; remove \"read_only\", or make LOCK TABLE a job of its own");
    }
}

void read_only_leave(struct run *run, const struct entry *entry, uint32_t last_step)
{
    if (!needs_savepoint(run, entry)) {
        return;
    }
    /* SET takes no lock, and looking for one would take a snapshot. */
    bool guards = last_step != NO_STEP && !is_lone(entry, "SET");
    if (guards) {
        run_query(run, SQL(keep_locks), on_locks_before, last_step);
    }
    RUN_UNDO_SAVEPOINT(run, "settle_read_only", last_step);
    if (guards) {
        run_query(run, SQL(keep_locks), on_locks_after, last_step);
    }
}
