#include "store/snapshot.h"

#include <endian.h>
#include <string.h>

#include "base/memory.h"
#include "store/details.h"

/* Commits are read as ranges below, so only the cancel request of one is needed here. */
static const char outcomes_sql[] =
    "SELECT first, last, kind, generation, attempts, state, effect, losses, cancel_requested"
    " FROM settle.outcome WHERE group_id = $1 AND (state <> 'fulfilled' OR cancel_requested)"
    " ORDER BY seq";

#define AS_COMMIT "'fulfilled'::text, 'applied'::text, 0, false"

static const char commits_sql[] =
    "SELECT lower(jobs), upper(jobs) - 1, kind, generation, attempts, " AS_COMMIT " FROM ("
    " SELECT kind, generation, attempts, unnest(range_agg(int4range(first, last + 1))) AS jobs"
    " FROM settle.known_commit WHERE group_id = $1 GROUP BY 1, 2, 3) alike"
    " ORDER BY generation, kind";

static const char first_commit_sql[] =
    "SELECT first FROM settle.known_commit WHERE group_id = $1 AND kind = 'd'"
    " AND (SELECT mode IN ('race', 'any') FROM settle.spec WHERE id = $1)"
    " ORDER BY generation DESC, ended_at LIMIT 1";

/* One value rather than a row a job, of which there may be a million. */
static const char commit_order_sql[] =
    "SELECT string_agg(int4send(job), '' ORDER BY ended_at DESC, job DESC)"
    " FROM settle.known_commit, generate_series(first, last) job"
    " WHERE group_id = $1 AND kind = 'd'";

static const char journal_rows_sql[] =
    "SELECT job, job, kind, generation, attempts, " AS_COMMIT ", " JOURNAL_DETAIL
    " FROM settle.journal_entry WHERE group_id = $1 AND generation >= $4"
    " AND job <@ CASE kind WHEN 'u' THEN $3::int4multirange ELSE $2::int4multirange END"
    " ORDER BY ended_at, job";

static void add_for_group(struct pg_request *request, const char *sql, struct id group)
{
    store_add(request, sql);
    bind_id(request, group);
}

void store_snapshot(struct pg_request *request, struct id group)
{
    store_add(request, "BEGIN ISOLATION LEVEL REPEATABLE READ");
    store_head_by_id(request, group);
    add_for_group(request, "SELECT format, bindings, document FROM settle.spec WHERE id = $1",
                  group);
    add_for_group(request, outcomes_sql, group);
    add_for_group(request, commits_sql, group);
    add_for_group(request, first_commit_sql, group);
    store_journal_barrier(request, group);
    store_add(request, "COMMIT");
}

struct stored_document document_read(const PGresult *result)
{
    struct row row = row_at(result, 0);
    struct stored_document document = {0};
    document.format = (int)row_integer(&row);
    document.bindings = row_text(&row);
    if (!row_is_null(&row)) {
        document.text = row_bytes(&row, &document.length);
    }
    return document;
}

struct fact fact_read(struct row *row)
{
    struct fact fact = {0};
    fact.first = (uint32_t)row_integer(row);
    fact.last = (uint32_t)row_integer(row);
    char kind = *row_text(row);
    fact.kind = kind == 'd' ? FACT_DO : kind == 'u' ? FACT_UNDO : FACT_START;
    fact.generation = (uint32_t)row_integer(row);
    fact.attempts = (uint32_t)row_integer(row);
    job_state_parse(row_text(row), &fact.state);
    effect_parse(row_text(row), &fact.effect);
    fact.losses = (uint32_t)row_integer(row);
    fact.cancel_requested = row_boolean(row);
    return fact;
}

void store_read_part(struct pg_request *request, struct id group, uint32_t part)
{
    add_for_group(request, "SELECT bytes FROM settle.spec_part WHERE group_id = $1 AND part = $2",
                  group);
    pg_bind_integer(request, part);
}

void store_commit_order(struct pg_request *request, struct id group)
{
    add_for_group(request, commit_order_sql, group);
}

uint32_t *commit_order_read(const PGresult *result, size_t *count)
{
    struct row row = row_at(result, 0);
    size_t length;
    const char *bytes = row_bytes(&row, &length);
    *count = length / sizeof(uint32_t);
    uint32_t *jobs = memory_zeroed(*count + 1, sizeof *jobs);
    memcpy(jobs, bytes, *count * sizeof *jobs);
    for (size_t i = 0; i < *count; i++) {
        jobs[i] = be32toh(jobs[i]);
    }
    return jobs;
}

void store_retire(struct pg_request *request, const char *nodes, const char *target)
{
    store_add(request, "SELECT settle.retire($1, $2)");
    pg_bind_text(request, nodes);
    pg_bind_text(request, target);
}

void store_evict(struct pg_request *request, const char *nodes, const char *target)
{
    store_add(request, "SELECT settle.evict($1, $2)");
    pg_bind_text(request, nodes);
    pg_bind_text(request, target);
}

void store_unheard_rows(struct pg_request *request, struct id group,
                        const struct journal_filter *filter)
{
    add_for_group(request, journal_rows_sql, group);
    pg_bind_text(request, filter->unended);
    pg_bind_text(request, filter->undoable);
    pg_bind_integer(request, filter->least_generation);
    store_add(request, "SELECT settle.barrier()");
}
