/* A `read_only` job runs in a savepoint that is rolled back. READ ONLY alone would let through
 * NOTIFY, on older servers writes to large objects, and whatever follows a RESET of it. */
#include <stdlib.h>

#include "exec/run.h"
#include "model/lexer.h"

/* The rollback gives up the job's locks, on which later jobs of an atomic group may count. So this
 * takes its advisory locks again for the session, which keeps them until after COMMIT. For locks
 * on tables there is no such way, and they are counted. */
static const char locks_sql[] =
    "SELECT pg_catalog.count(*) FILTER (WHERE locktype = 'relation'"
    "  AND mode NOT IN ('AccessShareLock', 'RowShareLock', 'RowExclusiveLock')),"
    " pg_catalog.count(CASE WHEN locktype <> 'advisory' THEN NULL"
    "  WHEN objsubid = 1 AND mode = 'ShareLock' THEN pg_catalog.pg_advisory_lock_shared(whole)"
    "  WHEN objsubid = 1 THEN pg_catalog.pg_advisory_lock(whole)"
    "  WHEN mode = 'ShareLock' THEN pg_catalog.pg_advisory_lock_shared(classid::int, objid::int)"
    "  ELSE pg_catalog.pg_advisory_lock(classid::int, objid::int) END)"
    " FROM (SELECT *, (classid::bigint << 32) | objid::bigint AS whole FROM pg_catalog.pg_locks"
    "  WHERE pid = pg_catalog.pg_backend_pid()) held";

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
        run_send(run, "SAVEPOINT settle_read_only", NULL, step);
        run_send(run, "SET TRANSACTION READ ONLY", NULL, step);
    }
}

static void on_locks_before(void *context, uint32_t step, PGresult *result)
{
    struct run *run = context;
    if (run_check(run, step, result)) {
        run->cursor.table_locks = strtoll(PQgetvalue(result, 0, 0), NULL, 10);
    }
}

static void on_locks_after(void *context, uint32_t step, PGresult *result)
{
    struct run *run = context;
    if (run_check(run, step, result) &&
        strtoll(PQgetvalue(result, 0, 0), NULL, 10) < run->cursor.table_locks) {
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
        run_ask(run, locks_sql, NULL, on_locks_before, last_step);
    }
    run_send(run, "ROLLBACK TO SAVEPOINT settle_read_only", NULL, last_step);
    run_send(run, "RELEASE SAVEPOINT settle_read_only", NULL, last_step);
    if (guards) {
        run_ask(run, locks_sql, NULL, on_locks_after, last_step);
    }
}
