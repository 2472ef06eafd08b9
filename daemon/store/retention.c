#include "store/retention.h"

#include "protocol/fingerprint.h"

/* A common table expression with a row for each of up to `most` rows that it deletes. */
#define DELETION(table, condition, most)                                                           \
    table " AS (DELETE FROM settle." table                                                         \
          " WHERE ctid = ANY (ARRAY(SELECT ctid FROM settle." table " doomed WHERE " condition     \
          " LIMIT " #most ")) RETURNING " #most " AS most)"
#define IS_FULL(table) "coalesce((SELECT count(*) >= min(most) FROM " table "), false)"
#define OF_GROUPS "group_id = ANY ($1::uuid[])"

#define MAY_GO "settled_at IS NOT NULL AND unknown = 0"
#define EXPIRED "expires_at <= $1 AND expires_at <= now() AND " MAY_GO
#define VERSION_OF_FINGERPRINT "(SELECT get_byte(fingerprint, 0) FROM settle.spec WHERE id = p.id)"
#define RECORDED                                                                                   \
    "id, verdict_at, settled_at, expires_at, priority, round, winner, reason_job, total,"          \
    " fulfilled, rejected, cancelled, applied, undone, retain_stated, queue, verdict,"             \
    " reason_code, reason_sqlstate"

/* Ends the reports of the groups that `choice` finds in `progress p`, and locks there: that decides
 * between this and a retry, an undo or a resolve. The key of each that `keeps_key` stays. */
#define MARK(choice, keeps_key, erased, again_at)                                                  \
    "WITH chosen AS MATERIALIZED (SELECT * FROM settle.progress p WHERE " choice "),"              \
    " recorded AS (INSERT INTO settle.key_record (" RECORDED ", erased, target_names)"             \
    "  SELECT " RECORDED ", '" erased "',"                                                         \
    "   to_json(targets)::text"                                                                    \
    "  FROM chosen WHERE NOT pruning AND " keeps_key "),"                                          \
    " marked AS (UPDATE settle.progress SET pruning = true, expires_at = " again_at ","            \
    "  reason_message = NULL, abort_message = NULL, amendment = NULL"                              \
    "  WHERE id = ANY (ARRAY(SELECT id FROM chosen)))"                                             \
    " UPDATE settle.spec s SET document = NULL, bindings = '{}',"                                  \
    "  key = CASE WHEN id NOT IN"                                                                  \
    "  (SELECT id FROM chosen WHERE NOT pruning AND NOT " keeps_key ") THEN key END"               \
    " WHERE id = ANY (ARRAY(SELECT id FROM chosen))"

/* clang-format off */
static const char stale_sql[] =
    "SELECT id FROM (SELECT id, pruning FROM settle.progress WHERE " EXPIRED
    " ORDER BY expires_at LIMIT $2) p WHERE NOT pruning AND " VERSION_OF_FINGERPRINT " < $3";

static const char fresh_sql[] =
    "WITH retained AS (UPDATE settle.progress SET retain_stated = retain_stated OR $4"
    "  WHERE id = $1 RETURNING id)"
    " UPDATE settle.spec SET fingerprint = coalesce($2, set_byte(fingerprint, 0, $3))"
    " WHERE id = (SELECT id FROM retained) AND get_byte(fingerprint, 0) < $3";

static const char mark_expired_sql[] =
    MARK(EXPIRED " AND (pruning OR " VERSION_OF_FINGERPRINT " >= $4)"
         " ORDER BY expires_at LIMIT $3 FOR UPDATE SKIP LOCKED",
         "NOT retain_stated", "expired", "$2")
    " RETURNING id, (SELECT to_json(targets)::text FROM chosen WHERE chosen.id = s.id),"
    " id IN (SELECT id FROM chosen"
    "  WHERE settled_at + coalesce(retain_ms, 0) * interval '1 ms' + interval '30 days' < $1),"
    " EXISTS (SELECT FROM settle.key_record r WHERE r.id = s.id AND erased = 'forgotten')";

static const char mark_forgotten_sql[] =
    MARK("id = $1 AND NOT pruning AND " MAY_GO " FOR UPDATE", "true", "forgotten", "now()");

/* A refused request may be another user's, with work of its own. */
static const char forget_requests_sql[] =
    "WITH forgotten AS (UPDATE settle.key_record SET erased = 'forgotten' WHERE id = $1 RETURNING id)"
    " UPDATE settle.request r SET argument = NULL, error_message = NULL"
    " FROM settle.spec s WHERE s.id = (SELECT id FROM forgotten) AND r.key = s.key"
    " AND r.handled_at IS NOT NULL AND ($2 OR r.error_code IS NULL OR 'role:' || r.role = s.submitter)";
/* clang-format on */

void store_stale_expired(struct pg_request *request, int64_t at_us)
{
    store_add(request, stale_sql);
    bind_time(request, at_us);
    pg_bind_integer(request, EXPIRED_GROUPS_MAX);
    pg_bind_integer(request, FINGERPRINT_VERSION);
}

void store_fresh_fingerprint(struct pg_request *request, struct id group, const struct spec *spec)
{
    store_add(request, fresh_sql);
    bind_id(request, group);
    if (spec) {
        pg_bind_binary(request, spec->fingerprint, sizeof spec->fingerprint);
    } else {
        pg_bind_text(request, NULL);
    }
    pg_bind_integer(request, FINGERPRINT_VERSION);
    bind_boolean(request, spec && spec->retain_stated);
}

void store_mark_expired(struct pg_request *request, int64_t at_us, int64_t again_at_us)
{
    store_add(request, mark_expired_sql);
    bind_time(request, at_us);
    bind_time(request, again_at_us);
    pg_bind_integer(request, EXPIRED_GROUPS_MAX);
    pg_bind_integer(request, FINGERPRINT_VERSION);
}

void store_mark_forgotten(struct pg_request *request, struct id group, bool admin)
{
    store_add(request, mark_forgotten_sql);
    bind_id(request, group);
    store_add(request, forget_requests_sql);
    bind_id(request, group);
    bind_boolean(request, admin);
}

struct expired expired_read(const PGresult *result, int index)
{
    struct row row = row_at(result, index);
    struct expired expired = {row_id(&row)};
    expired.targets = row_text(&row);
    expired.long_ago = row_boolean(&row);
    expired.forgotten = row_boolean(&row);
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
/* A job key loses its result with its group's report, and its parameters if that is forgotten. One
 * that names no installation is found to be ours. */
#define JOB_KEYS                                                                                   \
    "job_key AS (UPDATE settle.job_key SET truncated = truncated OR rows IS NOT NULL,"             \
    " columns = NULL, rows = NULL, installation = coalesce(installation, $3),"                     \
    " params = CASE WHEN group_id <> ALL ($2::uuid[]) THEN params END WHERE ctid = ANY ("          \
    " ARRAY(SELECT ctid FROM settle.job_key WHERE " OF_GROUPS                                      \
    "  AND (columns IS NOT NULL OR installation IS NULL) LIMIT 5000) ||"                           \
    " ARRAY(SELECT ctid FROM settle.job_key WHERE group_id = ANY ($2::uuid[])"                     \
    "  AND params IS NOT NULL LIMIT 5000)) RETURNING 5000 AS most)"

static const char journal_sql[] =
    "WITH " JOB_KEYS ", " DELETION("journal_entry", OF_GROUPS, 5000)
    ", " DELETION("journal_batch", OF_GROUPS, 5000)
    " SELECT " IS_FULL("job_key") " OR " IS_FULL("journal_entry") " OR " IS_FULL("journal_batch");

static const char records_sql[] =
    "WITH " JOB_KEYS ", " DELETION("journal_entry", OF_GROUPS, 5000)
    ", " DELETION("journal_batch", OF_GROUPS, 5000)
    ", " DELETION("outcome", OF_GROUPS, 5000)
    ", " DELETION("attachment", OF_GROUPS, 5000)
    ", " DELETION("past_round", OF_GROUPS, 5000)
    ", " DELETION("spec_part", OF_GROUPS, 8)
    " SELECT " IS_FULL("journal_entry") " OR " IS_FULL("journal_batch") " OR " IS_FULL("outcome")
    " OR " IS_FULL("attachment") " OR " IS_FULL("past_round") " OR " IS_FULL("spec_part")
    " OR " IS_FULL("job_key");

static const char group_rows_sql[] =
    "WITH gone AS (DELETE FROM settle.progress WHERE id = ANY ($1::uuid[]) AND pruning RETURNING id)"
    " DELETE FROM settle.spec WHERE id = ANY (ARRAY(SELECT id FROM gone)) AND key IS NULL";

/* A group whose rows are still being pruned needs its spec. */
#define KEYS_DUE(condition)                                                                        \
    "ARRAY(SELECT id FROM settle.key_record r WHERE expires_at <= now() AND " condition            \
    " AND NOT EXISTS (SELECT FROM settle.progress WHERE id = r.id OFFSET 0) LIMIT 2000)"

static const char sweep_keys_sql[] =
    "WITH freed AS (DELETE FROM settle.key_record WHERE id = ANY (" KEYS_DUE("retain_stated") " || "
    KEYS_DUE("NOT retain_stated AND settled_at < now() - $1::bigint * interval '1 ms'")
    ") RETURNING id), specs AS (DELETE FROM settle.spec WHERE id = ANY (ARRAY(SELECT id FROM freed)))"
    " SELECT count(*) >= 2000 FROM freed";

/* A signal acts for 30 days; the day on top is for a group that was accepted at the last moment. */
static const char sweep_home_sql[] =
    "WITH " DELETION("signal", "aborted_at < now() - interval '31 days'", 5000)
    ", " DELETION("request", "handled_at < now() - $1::bigint * interval '1 ms'", 5000)
    ", " DELETION("spec_part", "group_id IS NOT NULL AND stored_at < now() - interval '1 day'"
                  " AND NOT EXISTS (SELECT FROM settle.spec WHERE id = doomed.group_id OFFSET 0)", 8)
    " SELECT " IS_FULL("signal") " OR " IS_FULL("request") " OR " IS_FULL("spec_part");

/* A fence row is all that keeps a frozen daemon out when it wakes, so it is kept for a year. */
static const char sweep_target_sql[] =
    "WITH " DELETION("job_key", "claimed_at < $1::timestamptz - $2::bigint * interval '1 ms'"
                     " AND installation = $3", 5000)
    ", " DELETION("fence", "retired_at < $1 - interval '1 year'", 5000)
    " SELECT " IS_FULL("job_key") " OR " IS_FULL("fence");
/* clang-format on */

void doomed_add(struct doomed_list *list, struct id group, bool forgotten)
{
    char text[ID_TEXT_SIZE];
    list_add_text(&list->groups, id_format(group, text));
    if (forgotten) {
        list_add_text(&list->forgotten, text);
    }
}

void store_prune_rows(struct pg_request *request, bool home, struct doomed_list *list,
                      struct id installation)
{
    store_add(request, home ? records_sql : journal_sql);
    bind_list(request, &list->groups);
    bind_list(request, &list->forgotten);
    bind_id(request, installation);
}

void store_prune_group_rows(struct pg_request *request, struct doomed_list *list)
{
    store_add(request, group_rows_sql);
    bind_list(request, &list->groups);
    buffer_free(&list->forgotten);
}

void store_sweep_keys(struct pg_request *request, int64_t key_retain_ms)
{
    store_add(request, sweep_keys_sql);
    bind_optional(request, key_retain_ms >= 0, key_retain_ms);
}

void store_sweep_home(struct pg_request *request, int64_t request_retain_ms)
{
    store_add(request, sweep_home_sql);
    pg_bind_integer(request, request_retain_ms);
}

void store_sweep_target(struct pg_request *request, int64_t job_key_retain_ms,
                        struct id installation)
{
    store_add(request, sweep_target_sql);
    bind_time(request, timestamp_now_us());
    bind_optional(request, job_key_retain_ms >= 0, job_key_retain_ms);
    bind_id(request, installation);
}
