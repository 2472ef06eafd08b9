#include "store/snapshot.h"

#include <endian.h>
#include <string.h>

#include "base/memory.h"
#include "store/details.h"

#define AS_COMMIT "'fulfilled'::text, 'applied'::text, 0, false"

/* There may be millions of facts, so they come packed into a few values: see fact_unpack. */
#define PACKED(first, last, losses, cancel_requested, state, effect)                               \
    "int4send(" first ") || int4send(" last ") || int4send(generation) || int4send(attempts)"      \
    " || int4send(" losses ") || boolsend(" cancel_requested ") || charsend(kind)"                 \
    " || textsend(" state ") || '\\x00'::bytea || textsend(" effect ") || '\\x00'::bytea"
#define PACKED_OUTCOME PACKED("first", "last", "losses", "cancel_requested", "state", "effect")
#define PACKED_COMMIT                                                                              \
    PACKED("lower(jobs)", "upper(jobs) - 1", "0", "false", "'fulfilled'", "'applied'")

/* Commits are read as ranges below, so only the cancel request of one is needed here. */
static const char outcomes_sql[] =
    "SELECT string_agg(" PACKED_OUTCOME ", '' ORDER BY seq)"
    " FROM settle.outcome WHERE group_id = $1 AND (state <> 'fulfilled' OR cancel_requested)"
    " GROUP BY seq / 16384 ORDER BY seq / 16384";

static const char commits_sql[] =
    "SELECT string_agg(" PACKED_COMMIT ", '') FROM ("
    " SELECT kind, generation, attempts, unnest(range_agg(int4range(first, last + 1))) AS jobs"
    " FROM settle.known_commit WHERE group_id = $1 GROUP BY 1, 2, 3) alike"
    " GROUP BY generation, kind ORDER BY generation, kind";

/* Release 0.1.0 did not number commits, so only their times are left to order those by. */
static const char first_commit_sql[] =
    "SELECT term, c.* FROM settle.progress LEFT JOIN ("
    " SELECT first, min(commit_order) FROM settle.known_commit WHERE group_id = $1 AND kind <> 's'"
    " AND (SELECT mode IN ('race', 'any') FROM settle.spec WHERE id = $1)"
    " GROUP BY first, generation HAVING bool_and(kind = 'd')"
    " ORDER BY 2 NULLS FIRST, min(ended_at), first LIMIT 1) c ON true WHERE id = $1";

enum {
    PACKED_BACKOFF_SIZE = 4 * sizeof(int64_t) + 1
};

static const char backoffs_sql[] =
    "SELECT string_agg(int8send(first) || int8send(attempts) || int8send(backoff_us)"
    "  || int8send((extract(epoch FROM resume_at) * 1000000)::bigint) || charsend(kind), '')"
    " FROM settle.outcome WHERE group_id = $1 AND resume_at > now()"
    " AND round = (SELECT round FROM settle.progress WHERE id = $1)";

/* One value rather than a row a job, of which there may be a million. */
static const char commit_order_sql[] =
    "SELECT string_agg(int4send(job), ''"
    "  ORDER BY commit_order DESC NULLS LAST, ended_at DESC, job DESC)"
    " FROM settle.known_commit, generate_series(first, last) job"
    " WHERE group_id = $1 AND kind = 'd'";

static const char journal_rows_sql[] =
    "SELECT job, job, kind, generation, attempts, " AS_COMMIT ", commit_order, " JOURNAL_DETAIL
    " FROM settle.journal_range, generate_series(first, last) job,"
    " LATERAL (SELECT CASE kind WHEN 'u' THEN $3::int4multirange ELSE $2::int4multirange END"
    "  AS jobs) wanted WHERE group_id = $1 AND generation >= $4"
    " AND int4range(first, last + 1) && jobs AND job <@ jobs"
    " ORDER BY commit_order NULLS FIRST, ended_at, job";

static void add_for_group(struct pg_request *request, const char *sql, struct id group)
{
    store_add(request, sql);
    bind_id(request, group);
}

void store_snapshot(struct pg_request *request, struct id group, bool to_run)
{
    store_add(request, "BEGIN ISOLATION LEVEL REPEATABLE READ");
    store_group_row_by_id(request, group);
    add_for_group(request, "SELECT format, bindings, document FROM settle.spec WHERE id = $1",
                  group);
    add_for_group(request, outcomes_sql, group);
    add_for_group(request, commits_sql, group);
    if (to_run) {
        add_for_group(request, first_commit_sql, group);
        add_for_group(request, backoffs_sql, group);
    }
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

static enum fact_kind kind_of(char letter)
{
    if (letter == 'd') {
        return FACT_DO;
    }
    return letter == 'u' ? FACT_UNDO : FACT_START;
}

static struct backoff backoff_unpack(const char *packed)
{
    uint64_t numbers[4];
    memcpy(numbers, packed, sizeof numbers);
    return (struct backoff){.job = (uint32_t)be64toh(numbers[0]),
                            .attempts = (uint32_t)be64toh(numbers[1]),
                            .length_us = (int64_t)be64toh(numbers[2]),
                            .resume_at_us = (int64_t)be64toh(numbers[3]),
                            .kind = kind_of(packed[sizeof numbers])};
}

struct legacy legacy_read(PGresult *const *results)
{
    struct row row = row_at(results[0], 0);
    struct legacy legacy = {(uint32_t)row_integer(&row)};
    legacy.first_fulfilled = (uint32_t)row_integer_or(&row, NO_JOB);
    legacy.first_commit_order = row_integer(&row);

    row = row_at(results[1], 0);
    size_t length;
    const char *packed = row_bytes(&row, &length);
    legacy.backoff_count = length / PACKED_BACKOFF_SIZE;
    legacy.backoffs = memory_zeroed(legacy.backoff_count + 1, sizeof *legacy.backoffs);
    for (size_t i = 0; i < legacy.backoff_count; i++) {
        legacy.backoffs[i] = backoff_unpack(packed + i * PACKED_BACKOFF_SIZE);
    }
    return legacy;
}

void facts_collect(struct buffer *packed, const PGresult *result)
{
    for (int i = 0; i < PQntuples(result); i++) {
        struct row row = row_at(result, i);
        size_t length;
        const char *bytes = row_bytes(&row, &length);
        buffer_add(packed, bytes, length);
    }
}

bool fact_unpack(const struct buffer *packed, size_t *offset, struct fact *fact)
{
    if (*offset >= packed->length) {
        return false;
    }
    uint32_t numbers[5];
    const char *at = packed->data + *offset;
    memcpy(numbers, at, sizeof numbers);
    at += sizeof numbers;
    *fact = (struct fact){.first = be32toh(numbers[0]),
                          .last = be32toh(numbers[1]),
                          .generation = be32toh(numbers[2]),
                          .attempts = be32toh(numbers[3]),
                          .losses = be32toh(numbers[4]),
                          .cancel_requested = at[0] != 0,
                          .kind = kind_of(at[1])};
    const char *state = at + 2;
    const char *effect = state + strlen(state) + 1;
    job_state_parse(state, &fact->state);
    effect_parse(effect, &fact->effect);
    *offset = (size_t)(effect - packed->data) + strlen(effect) + 1;
    return true;
}

struct fact fact_read(struct row *row)
{
    struct fact fact = {0};
    fact.first = (uint32_t)row_integer(row);
    fact.last = (uint32_t)row_integer(row);
    fact.kind = kind_of(*row_text(row));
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
