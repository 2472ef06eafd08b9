#include "store/retention.h"

#include "store/bindings.h"

/* A common table expression with a row for each of up to `most` rows that it deletes. */
#define DELETION(table, condition, most)                                                           \
    table " AS (DELETE FROM settle." table                                                         \
          " WHERE ctid = ANY (ARRAY(SELECT ctid FROM settle." table " doomed WHERE " condition     \
          " LIMIT " #most ")) RETURNING " #most " AS most)"
#define IS_FULL(table) "coalesce((SELECT count(*) >= min(most) FROM " table "), false)"
#define OF_GROUPS "group_id = ANY ($1::uuid[])"

/* The lock on `progress` decides between this and a retry, an undo or a resolve. */
static const char mark_sql[] =
    "WITH marked AS (UPDATE settle.progress SET pruning = true, expires_at = $2"
    " WHERE id = ANY (ARRAY(SELECT id FROM settle.progress"
    "  WHERE expires_at <= $1 AND settled_at IS NOT NULL AND unknown = 0"
    "  ORDER BY expires_at LIMIT $3 FOR UPDATE SKIP LOCKED))"
    " RETURNING id, settled_at + retain_ms * interval '1 ms' + interval '30 days' < $1 AS long_ago)"
    " UPDATE settle.spec s SET key = NULL, document = NULL"
    " WHERE id = ANY (ARRAY(SELECT id FROM marked))"
    " RETURNING id, " TARGETS_OF_SPEC ", id IN (SELECT id FROM marked WHERE long_ago)";

void store_mark_expired(struct pg_request *request, int64_t at_us, int64_t again_at_us)
{
    store_add(request, mark_sql);
    bind_time(request, at_us);
    bind_time(request, again_at_us);
    pg_bind_integer(request, EXPIRED_GROUPS_MAX);
}

struct expired expired_read(const PGresult *result, int index)
{
    struct row row = row_at(result, index);
    struct expired expired = {row_id(&row)};
    expired.targets = row_text(&row);
    expired.long_ago = row_boolean(&row);
    return expired;
}

/* A bitmap scan would collect all of a big group's rows for each batch of them. */
void store_take_pruning_turn(struct pg_request *request)
{
    store_add(request, "SELECT pg_advisory_xact_lock(1936028788, 13),"
                       " set_config('enable_seqscan', 'off', true),"
                       " set_config('enable_bitmapscan', 'off', true)");
}

/* clang-format off */
static const char journal_sql[] =
    "WITH " DELETION("journal_entry", OF_GROUPS, 5000)
    ", " DELETION("journal_batch", OF_GROUPS, 5000)
    " SELECT " IS_FULL("journal_entry") " OR " IS_FULL("journal_batch");

static const char records_sql[] =
    "WITH " DELETION("journal_entry", OF_GROUPS, 5000)
    ", " DELETION("journal_batch", OF_GROUPS, 5000)
    ", " DELETION("outcome", OF_GROUPS, 5000)
    ", " DELETION("attachment", OF_GROUPS, 5000)
    ", " DELETION("past_round", OF_GROUPS, 5000)
    ", " DELETION("spec_part", OF_GROUPS, 8)
    " SELECT " IS_FULL("journal_entry") " OR " IS_FULL("journal_batch") " OR " IS_FULL("outcome")
    " OR " IS_FULL("attachment") " OR " IS_FULL("past_round") " OR " IS_FULL("spec_part");

static const char heads_sql[] =
    "WITH gone AS (DELETE FROM settle.progress WHERE id = ANY ($1::uuid[]) AND pruning RETURNING id)"
    " DELETE FROM settle.spec WHERE id = ANY (ARRAY(SELECT id FROM gone))";

/* A signal acts for 30 days; the day on top is for a group that was accepted at the last moment. */
static const char sweep_home_sql[] =
    "WITH " DELETION("signal", "aborted_at < now() - interval '31 days'", 5000)
    ", " DELETION("request", "handled_at < now() - $1::bigint * interval '1 ms'", 5000)
    ", " DELETION("spec_part", "group_id IS NOT NULL AND stored_at < now() - interval '1 day'"
                  " AND NOT EXISTS (SELECT FROM settle.spec WHERE id = doomed.group_id OFFSET 0)", 8)
    " SELECT " IS_FULL("signal") " OR " IS_FULL("request") " OR " IS_FULL("spec_part");

/* A fence row is all that keeps a frozen daemon out when it wakes, so it is kept for a year. */
static const char sweep_target_sql[] =
    "WITH " DELETION("job_key", "claimed_at < now() - $1::bigint * interval '1 ms'", 5000)
    ", " DELETION("fence", "retired_at < now() - interval '1 year'", 5000)
    " SELECT " IS_FULL("job_key") " OR " IS_FULL("fence");
/* clang-format on */

void store_prune_journal(struct pg_request *request, struct buffer *groups)
{
    store_add(request, journal_sql);
    bind_list(request, groups);
}

void store_prune_records(struct pg_request *request, struct buffer *groups)
{
    store_add(request, records_sql);
    bind_list(request, groups);
}

void store_prune_heads(struct pg_request *request, struct buffer *groups)
{
    store_add(request, heads_sql);
    bind_list(request, groups);
}

void store_sweep_home(struct pg_request *request, int64_t request_retain_ms)
{
    store_add(request, sweep_home_sql);
    pg_bind_integer(request, request_retain_ms);
}

void store_sweep_target(struct pg_request *request, int64_t job_key_retain_ms)
{
    store_add(request, sweep_target_sql);
    bind_optional(request, job_key_retain_ms >= 0, job_key_retain_ms);
}
