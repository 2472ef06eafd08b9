#include "store/search.h"

#include "base/timestamp.h"
#include "store/group_row.h"

/* An id begins with the time of its making, which is never this far from the group's acceptance
 * unless the group is `astray`. */
#define ID_SLACK_US (3600 * US_PER_SECOND)

/* A plan made for the values at hand drops the filters that are not given, and can then choose the
 * index that suits the rest. */
static const char custom_plan_sql[] =
    "SELECT set_config('plan_cache_mode', 'force_custom_plan', true)";

#define LOWEST                                                                                     \
    "least($11, (SELECT id FROM settle.spec WHERE astray AND accepted_at >= $10 ORDER BY id "      \
    "LIMIT 1))"
#define HIGHEST                                                                                    \
    "greatest($13, (SELECT id FROM settle.spec WHERE astray AND accepted_at < $12 ORDER BY id "    \
    "DESC LIMIT 1))"

/* Being unsettled is spelled so that the partial indexes on `owner` cover it. */
static const char list_sql[] = SELECT_GROUP_ROWS
    " WHERE ($1::text IS NULL OR p.verdict = $1)"
    " AND ($2::bool IS NULL OR (p.settled_at IS NOT NULL) = $2)"
    " AND ($3::bool IS NULL OR (p.paused IS NOT NULL AND p.settled_at IS NULL) = $3)"
    " AND ($4::bool IS NULL OR (p.unknown > 0) = $4)"
    " AND (($1 = 'pending' OR NOT $2 OR $3) IS NOT TRUE"
    "  OR p.owner IS NOT NULL OR (p.owner IS NULL AND p.settled_at IS NULL))"
    " AND ($5::text IS NULL OR p.queue = $5)"
    " AND ($6::text IS NULL OR s.key LIKE"
    "  replace(replace(replace($6, '\\', '\\\\'), '%', '\\%'), '_', '\\_') || '%')"
    " AND ($7::text IS NULL OR s.correlation_id = $7 OR s.id = ANY (ARRAY("
    "  SELECT group_id FROM settle.attachment WHERE correlation_id = $7)))"
    " AND ($8::text IS NULL OR s.submitter = $8) AND ($9::text IS NULL OR s.submitter = $9)"
    " AND ($10::timestamptz IS NULL OR (s.accepted_at >= $10 AND s.id >= " LOWEST
    " AND p.id >= " LOWEST "))"
    " AND ($12::timestamptz IS NULL OR (s.accepted_at < $12 AND s.id <= " HIGHEST
    " AND p.id <= " HIGHEST "))"
    " AND ($14::uuid IS NULL OR (s.id < $14 AND p.id < $14))"
    " AND ($16::bool IS NULL OR (p.verdict = 'rejected'"
    "  OR (s.mode = 'all_settled' AND p.winner IS NULL"
    "   AND (p.rejected > 0 OR p.cancelled > 0))) = $16)"
    " ORDER BY s.id DESC LIMIT $15";

static void bind_tristate(struct pg_request *request, enum tristate value)
{
    if (value == TRISTATE_ANY) {
        pg_bind_text(request, NULL);
    } else {
        bind_boolean(request, value == TRISTATE_YES);
    }
}

/* A bound on the time, and the bound on ids that follows from it. */
static void bind_bound(struct pg_request *request, int64_t time_us, int64_t slack_us)
{
    int64_t time_ms = time_us + slack_us > 0 ? (time_us + slack_us) / US_PER_MS : 0;
    struct id id = {0};
    for (size_t i = 0; i < 6; i++) {
        id.bytes[i] = (uint8_t)(time_ms >> (40 - 8 * i));
    }
    bind_time(request, time_us);
    bind_id(request, id);
}

void store_list(struct pg_request *request, const struct list_filter *filter, const char *owner,
                const struct id *before)
{
    store_read_barrier(request);
    store_add(request, custom_plan_sql);
    store_add(request, list_sql);
    pg_bind_text(request, filter->by_verdict ? verdict_name(filter->verdict) : NULL);
    bind_tristate(request, filter->settled);
    bind_tristate(request, filter->paused);
    bind_tristate(request, filter->unknown);
    pg_bind_text(request, filter->queue);
    pg_bind_text(request, filter->key_prefix);
    pg_bind_text(request, filter->correlation_id);
    pg_bind_text(request, filter->user);
    pg_bind_text(request, owner);
    bind_bound(request, filter->since_us, -ID_SLACK_US);
    bind_bound(request, filter->until_us, ID_SLACK_US);
    if (before) {
        bind_id(request, *before);
    } else {
        pg_bind_text(request, NULL);
    }
    pg_bind_integer(request, (int64_t)filter->limit + 1);
    bind_tristate(request, filter->failed);
}

/* Each id is read as a group's, and also as a job's if it ends like one. */
#define READINGS                                                                                   \
    "unnest($1::text[]) WITH ORDINALITY asked (id, place) CROSS JOIN LATERAL ("                    \
    " SELECT asked.id AS name, -1 AS job UNION ALL SELECT part[1], part[2]::int"                   \
    " FROM regexp_match(asked.id, '^(.*)/(0|[1-9][0-9]{0,6})$') part WHERE part IS NOT NULL) r"
#define GROUPS_OF_READING                                                                          \
    "SELECT s.id FROM ("                                                                           \
    " SELECT id FROM settle.spec WHERE correlation_id = r.name COLLATE \"C\" UNION ALL"            \
    " SELECT group_id FROM settle.attachment WHERE correlation_id = r.name COLLATE \"C\") named"   \
    " CROSS JOIN LATERAL (SELECT id FROM settle.spec JOIN settle.progress p USING (id)"            \
    "  WHERE id = named.id AND NOT p.pruning AND r.job < p.total"                                  \
    "  AND ($2::text IS NULL OR submitter = $2) OFFSET 0) s"

static const char matches_sql[] =
    "SELECT id, job FROM (SELECT found.id, r.job FROM " READINGS
    " CROSS JOIN LATERAL (" GROUPS_OF_READING " OFFSET 0) found LIMIT $3) matches ORDER BY id, job";

static const char unmatched_sql[] =
    "SELECT asked.id FROM " READINGS " LEFT JOIN LATERAL (" GROUPS_OF_READING
    " LIMIT 1) found ON true GROUP BY asked.id HAVING count(found.id) = 0 ORDER BY min(place)";

static void add_lookup(struct pg_request *request, const char *sql, const char *const *ids,
                       size_t count, const char *owner)
{
    struct buffer list = {0};
    for (size_t i = 0; i < count; i++) {
        list_add_text(&list, ids[i]);
    }
    store_add(request, sql);
    bind_list(request, &list);
    pg_bind_text(request, owner);
}

void store_matches(struct pg_request *request, const char *const *ids, size_t count,
                   const char *owner, int64_t limit)
{
    add_lookup(request, matches_sql, ids, count, owner);
    pg_bind_integer(request, limit);
    add_lookup(request, unmatched_sql, ids, count, owner);
}

struct match match_read(const PGresult *result, int index)
{
    struct row row = row_at(result, index);
    struct match match = {row_id(&row)};
    int64_t job = row_integer(&row);
    match.job = job < 0 ? NO_JOB : (uint32_t)job;
    return match;
}

void store_retained_since(struct pg_request *request)
{
    store_add(request, "SELECT (SELECT accepted_at FROM settle.spec WHERE id ="
                       " (SELECT id FROM settle.progress WHERE NOT pruning ORDER BY id LIMIT 1))");
}
