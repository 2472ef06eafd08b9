#include "store/journal.h"

#include <string.h>

#include "store/bindings.h"

bool journal_is_absent(const struct pg_reply *reply)
{
    return reply->status == PG_FAILED && (strcmp(reply->error.sqlstate, "42P01") == 0 ||
                                          strcmp(reply->error.sqlstate, "3F000") == 0);
}

bool journal_is_outdated(const struct pg_reply *reply)
{
    return reply->status == PG_FAILED && strcmp(reply->error.sqlstate, "42703") == 0;
}

static const char rows_sql[] =
    "SELECT job, generation, kind::text, attempts, committed_at,"
    " started_at, ended_at, NULL::timestamptz, command, row_count,"
    " CASE WHEN short THEN columns END, CASE WHEN short THEN rows END, truncated OR NOT short,"
    " replayed, CASE WHEN short THEN notices END, NULL, NULL, NULL, NULL, NULL"
    " FROM settle.journal_range, generate_series(greatest(first, $2), least(last, $3)) job,"
    " LATERAL (SELECT $4 AND coalesce(octet_length(columns), 0) + coalesce(octet_length(rows), 0)"
    "  + coalesce(octet_length(notices), 0) <= 8192 AS short) size"
    " WHERE group_id = $1 AND " JOURNAL_HAS("$2", "$3");

/* A commit can be visible before it is flushed or replicated. */
static const char barrier_sql[] = "SELECT settle.barrier()";

void store_journal_rows(struct pg_request *request, struct id group, uint32_t first, uint32_t last,
                        bool details)
{
    store_add(request, rows_sql);
    bind_id(request, group);
    pg_bind_integer(request, first);
    pg_bind_integer(request, last);
    bind_boolean(request, details);
    store_add(request, barrier_sql);
}

struct journal_row journal_row_read(struct row *row)
{
    struct journal_row found = {.fact = {.state = JOB_FULFILLED, .effect = EFFECT_APPLIED}};
    found.fact.first = found.fact.last = (uint32_t)row_integer(row);
    found.fact.generation = (uint32_t)row_integer(row);
    char kind = *row_text(row);
    if (kind != 'd') {
        found.fact.kind = kind == 'u' ? FACT_UNDO : FACT_START;
    }
    found.fact.attempts = (uint32_t)row_integer(row);
    found.committed_at_us = row_time(row);
    return found;
}

/* Only a walk along the index can stop at the limit. */
static const char in_order_sql[] = "SELECT set_config('enable_sort', 'off', true)";

static const char tallies_sql[] =
    "SELECT group_id, coalesce(sum(last - first + 1) FILTER (WHERE kind = 'd'), 0),"
    " count(*) FILTER (WHERE kind = 'u'),"
    " (sum((first + last)::bigint * (last - first + 1) / 2) FILTER (WHERE kind = 'd'))::bigint,"
    " sum(last - first + 1), min(correlation_id COLLATE \"C\")"
    " FROM settle.journal_range WHERE group_id BETWEEN $1 AND $2"
    " GROUP BY group_id ORDER BY group_id LIMIT $3";

void store_journal_tallies(struct pg_request *request, struct id first, struct id last,
                           int64_t limit)
{
    store_add(request, in_order_sql);
    store_add(request, tallies_sql);
    bind_id(request, first);
    bind_id(request, last);
    pg_bind_integer(request, limit);
}

static struct tally read_tally(struct row *row)
{
    struct tally tally;
    tally.commits = row_integer(row);
    tally.undos = row_integer(row);
    tally.index_sum = row_integer(row);
    return tally;
}

struct journal_tally journal_tally_read(const PGresult *result, int index)
{
    struct row row = row_at(result, index);
    struct journal_tally found = {row_id(&row)};
    found.tally = read_tally(&row);
    found.rows = row_integer(&row);
    found.correlation_id = row_text(&row);
    return found;
}

/* In a first round each job that is not fulfilled has one outcome that ends it. After a retry the
 * sum may be off, which only costs the group a closer look. */
static const char expectations_sql[] =
    "SELECT p.id, fulfilled, undone, total::bigint * (total - 1) / 2"
    " - CASE WHEN fulfilled = total THEN 0 ELSE ("
    "  SELECT coalesce(sum((first + last)::bigint * (last - first + 1) / 2), 0)::bigint"
    "  FROM settle.outcome WHERE group_id = p.id AND kind = 'd'"
    "  AND state IN ('rejected', 'cancelled')) END,"
    " total, settled_at IS NOT NULL, pruning,"
    " (SELECT " TARGETS_OF_SPEC " FROM settle.spec s WHERE s.id = p.id)"
    " FROM (SELECT *, sum(total) OVER (ORDER BY id) - total AS jobs_before FROM ("
    "  SELECT id, total, fulfilled, undone, settled_at, pruning FROM settle.progress"
    "  WHERE id >= $1 ORDER BY id LIMIT $2) page) p WHERE jobs_before < $3::bigint ORDER BY p.id";

void store_expectations(struct pg_request *request, struct id first, int64_t limit, int64_t jobs)
{
    store_add(request, expectations_sql);
    bind_id(request, first);
    pg_bind_integer(request, limit);
    pg_bind_integer(request, jobs);
}

struct expectation expectation_read(const PGresult *result, int index)
{
    struct row row = row_at(result, index);
    struct expectation expected = {row_id(&row)};
    expected.tally = read_tally(&row);
    expected.jobs = row_integer(&row);
    expected.settled = row_boolean(&row);
    expected.pruning = row_boolean(&row);
    expected.targets = row_text(&row);
    return expected;
}
