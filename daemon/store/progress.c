#include "store/progress.h"

#include "base/memory.h"
#include "json/write.h"

#define SET_COUNTS                                                                                 \
    "waiting = $3, running = $4, fulfilled = $5, rejected = $6, cancelled = $7, applied = $8,"     \
    " undone = $9, unknown = $10"
#define SET_STATE                                                                                  \
    "verdict = $11, reason_code = $12, reason_job = $13, reason_sqlstate = $14,"                   \
    " reason_message = $15, winner = $16, stopped = $17, verdict_at = $18, settled_at = $19"
#define FACT_COLUMNS                                                                               \
    "first, last, kind, generation, state, effect, attempts, losses, cancel_requested,"            \
    " started_at, ended_at, cancel_requested_at, command, row_count, columns, rows, notices,"      \
    " replayed, truncated, failure, sqlstate, message, detail, hint, backoff_us, resume_at"
/* `changed` is the group's row. The facts get their numbers in the order of the array. */
#define INSERT_FACTS(parameter, commit_order)                                                      \
    "INSERT INTO settle.outcome (group_id, round, commit_order, " FACT_COLUMNS ")"                 \
    " SELECT $1, (SELECT round FROM changed), " commit_order ", " FACT_COLUMNS                     \
    " FROM json_populate_recordset(NULL::settle.outcome, " parameter ")"                           \
    " WHERE EXISTS (SELECT FROM changed)"

static const char facts_sql[] =
    "WITH changed AS (SELECT round FROM settle.progress"
    " WHERE id = $1 AND round = $2 AND owner + 0 = $3) " INSERT_FACTS("$4", "commit_order");

/* `owner + 0` keeps the planner from the index of owners, where one value has thousands of rows. */
static const char progress_sql[] =
    "UPDATE settle.progress SET " SET_COUNTS ", " SET_STATE ", live = $21"
    " WHERE id = $1 AND round = $2 AND owner + 0 = $20 RETURNING id";

#define SET_SETTLED                                                                                \
    "UPDATE settle.progress SET waiting = 0, running = 0, live = NULL, owner = NULL,"              \
    " ordered = false, paused = NULL, tethers = NULL, past_owners = NULL,"                         \
    " (fulfilled, rejected, cancelled, applied, undone, unknown, verdict, reason_code,"            \
    "  reason_job, reason_sqlstate, reason_message, winner, stopped, verdict_at, settled_at,"      \
    "  expires_at) ="

/* Not a join: its plan, made while the table was small, could read the whole table. */
static const struct rowset_sql settlement_sql = {
    .for_one = SET_SETTLED " ($4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14, $15, $16, $17, $18,"
                           "  now() + retain_ms * interval '1 ms')"
                           " WHERE id = $1 AND round = $2 AND owner + 0 = $3 RETURNING id",
    .for_many = SET_SETTLED
    " (SELECT ($4::int[])[i], ($5::int[])[i], ($6::int[])[i], ($7::int[])[i], ($8::int[])[i],"
    "  ($9::int[])[i], ($10::text[])[i], ($11::text[])[i], ($12::int[])[i], ($13::text[])[i],"
    "  ($14::text[])[i], ($15::int[])[i], ($16::bool[])[i], ($17::timestamptz[])[i],"
    "  ($18::timestamptz[])[i], now() + retain_ms * interval '1 ms'"
    " FROM (SELECT array_position($1::uuid[], id) AS i OFFSET 0) placed)"
    " WHERE id = ANY ($1::uuid[]) AND round = ($2::int[])[array_position($1, id)]"
    " AND owner + 0 = ($3::bigint[])[1] RETURNING id",
};

#define REST_ENDS "clock_timestamp() + interval '10 s'"

/* A group that has had an owner is past its start, even if the clock has been set back since. */
static const char release_sql[] =
    "UPDATE settle.progress SET owner = NULL, ordered = false, live = CASE WHEN $4 THEN live END,"
    " due = NOT $4, rests_until = CASE WHEN $4 THEN " REST_ENDS " END,"
    " start_at = least(start_at, now()),"
    " paused = CASE WHEN $3 THEN 'crashes' ELSE paused END,"
    " crashes = CASE WHEN $3 THEN 6 ELSE crashes END"
    " WHERE id = $1 AND owner + 0 = $2 RETURNING id, pg_notify('settle', '')";

static const char long_rests_sql[] =
    "UPDATE settle.progress SET due = true, rests_until = NULL WHERE id = ANY (ARRAY("
    " SELECT id FROM settle.progress WHERE rests_until > (SELECT " REST_ENDS ")"
    " ORDER BY rests_until LIMIT 1000 FOR UPDATE SKIP LOCKED))";

/* Its facts only start steps afresh, and may be half a million: too many to send as JSON. */
static const char next_round_sql[] =
    "WITH ended AS (SELECT * FROM settle.progress WHERE id = $1 AND round = $2"
    "  AND settled_at IS NOT NULL AND unknown = $20 AND NOT pruning FOR UPDATE),"
    " kept AS (INSERT INTO settle.past_round"
    "  SELECT id, round, start_at, verdict_at, settled_at, verdict, reason_code FROM ended),"
    " changed AS (UPDATE settle.progress SET " SET_COUNTS ", " SET_STATE ","
    "  round = round + 1, start_at = greatest($21, now()), due = greatest($21, now()) = now(),"
    "  stop_at = greatest($21, now()) + $22::bigint * interval '1 ms', expires_at = NULL,"
    "  abort_code = NULL, abort_message = NULL, crashes = 0"
    "  WHERE id = (SELECT id FROM ended) RETURNING round),"
    " facts AS (INSERT INTO settle.outcome (group_id, round, first, last, generation, kind, effect,"
    "  state, attempts, losses, cancel_requested, replayed, truncated)"
    "  SELECT $1, round, unnest($23::int[]), unnest($24::int[]), unnest($25::int[]),"
    "   unnest($26::\"char\"[]), unnest($27::text[]), 'waiting', 0, 0, false, false, false"
    "  FROM changed)"
    " SELECT $1, pg_notify('settle', '') FROM changed";

/* Retention starts over, or a group that was kept for its unknown effects would go at once. A job
 * that is resolved as applied takes its place among the commits now, in a term of its own. */
static const char resolution_sql[] =
    "WITH changed AS (UPDATE settle.progress SET " SET_COUNTS ", term = term + 1,"
    "  expires_at = now() + retain_ms * interval '1 ms'"
    "  WHERE id = $1 AND round = $2 AND settled_at IS NOT NULL AND unknown = $11 AND NOT pruning"
    "  RETURNING round, term),"
    " facts AS (" INSERT_FACTS(
        "$12", "(SELECT term::bigint << 32 FROM changed)") ") SELECT $1 FROM changed";

static void put_text(struct buffer *out, const char *name, const char *text)
{
    if (text) {
        json_put_string(out, name, text);
    }
}

static void put_time(struct buffer *out, const char *name, int64_t time_us)
{
    if (time_us != 0) {
        json_put_time(out, name, time_us);
    }
}

static void put_detail(struct buffer *out, const struct detail *detail)
{
    put_time(out, "started_at", detail->started_at_us);
    put_time(out, "ended_at", detail->ended_at_us);
    put_time(out, "cancel_requested_at", detail->cancel_requested_at_us);
    if (detail->commit_order != 0) {
        json_put_integer(out, "commit_order", detail->commit_order);
    }
    if (detail->backoff_us != 0) {
        json_put_integer(out, "backoff_us", detail->backoff_us);
        json_put_time(out, "resume_at", detail->resume_at_us);
    }
    put_text(out, "command", detail->command[0] ? detail->command : NULL);
    if (detail->row_count >= 0) {
        json_put_integer(out, "row_count", detail->row_count);
    }
    put_text(out, "columns", detail->columns);
    put_text(out, "rows", detail->rows);
    put_text(out, "notices", detail->notices);
    json_put_boolean(out, "replayed", detail->replayed);
    json_put_boolean(out, "truncated", detail->truncated);
    put_text(out, "failure", failure_code_name(detail->failure));
    put_text(out, "sqlstate", detail->sqlstate[0] ? detail->sqlstate : NULL);
    put_text(out, "message", detail->message);
    put_text(out, "detail", detail->error_detail);
    put_text(out, "hint", detail->hint);
}

static void bind_facts(struct pg_request *request, const struct progress_row *progress)
{
    static const struct detail no_detail = {.row_count = -1};
    CLEANUP(buffer_free) struct buffer out = {0};
    json_begin_array(&out, NULL);
    for (size_t i = 0; i < progress->fact_count; i++) {
        const struct fact *fact = &progress->facts[i];
        json_begin_object(&out, NULL);
        json_put_integer(&out, "first", fact->first);
        json_put_integer(&out, "last", fact->last);
        json_put_string(&out, "kind", fact->kind == FACT_UNDO ? "u" : "d");
        json_put_integer(&out, "generation", fact->generation);
        json_put_string(&out, "state", job_state_name(fact->state));
        json_put_string(&out, "effect", effect_name(fact->effect));
        json_put_integer(&out, "attempts", fact->attempts);
        json_put_integer(&out, "losses", fact->losses);
        json_put_boolean(&out, "cancel_requested", fact->cancel_requested);
        put_detail(&out, fact->detail ? fact->detail : &no_detail);
        json_end_object(&out);
    }
    json_end_array(&out);
    pg_bind_text(request, out.data);
}

/* The parameters 1 to 10. */
static void bind_counts(struct pg_request *request, const struct progress_row *progress,
                        uint32_t round)
{
    const struct counts *counts = progress->counts;
    const uint32_t numbers[] = {round,
                                counts->waiting,
                                counts->running,
                                counts->fulfilled,
                                counts->rejected,
                                counts->cancelled,
                                counts->applied,
                                counts->undone,
                                counts->unknown};
    bind_id(request, progress->group);
    for (size_t i = 0; i < COUNT_OF(numbers); i++) {
        pg_bind_integer(request, numbers[i]);
    }
}

/* The parameters 11 to 19. */
static void bind_state(struct pg_request *request, const struct group_state *state)
{
    const struct reason *reason = &state->reason;
    pg_bind_text(request, verdict_name(state->verdict));
    pg_bind_text(request, reason_code_name(reason->code));
    bind_optional(request, reason->code == REASON_JOB_REJECTED, reason->job);
    pg_bind_text(request, reason->sqlstate[0] ? reason->sqlstate : NULL);
    pg_bind_text(request, reason->message);
    bind_optional(request, state->winner != NO_JOB, state->winner);
    bind_boolean(request, state->stopped);
    bind_time(request, state->verdict_at_us);
    bind_time(request, state->settled_at_us);
}

void store_facts(struct pg_request *request, const struct progress_row *progress, int64_t owner)
{
    if (progress->fact_count > 0) {
        store_add(request, facts_sql);
        bind_id(request, progress->group);
        pg_bind_integer(request, progress->state->round);
        pg_bind_integer(request, owner);
        bind_facts(request, progress);
    }
}

void store_progress(struct pg_request *request, const struct progress_row *progress, int64_t owner,
                    const char *live)
{
    store_add(request, progress_sql);
    bind_counts(request, progress, progress->state->round);
    bind_state(request, progress->state);
    pg_bind_integer(request, owner);
    pg_bind_text(request, live);
}

void store_settlement(struct rowset *set, const struct progress_row *progress, int64_t owner)
{
    const struct group_state *state = progress->state;
    const struct reason *reason = &state->reason;
    const struct counts *counts = progress->counts;
    const uint32_t numbers[] = {counts->fulfilled, counts->rejected, counts->cancelled,
                                counts->applied,   counts->undone,   counts->unknown};
    rowset_begin_row(set, &settlement_sql);
    rowset_id(set, progress->group);
    rowset_integer(set, true, (int32_t)state->round);
    rowset_bigint(set, true, owner);
    for (size_t i = 0; i < COUNT_OF(numbers); i++) {
        rowset_integer(set, true, (int32_t)numbers[i]);
    }
    rowset_text(set, verdict_name(state->verdict));
    rowset_text(set, reason_code_name(reason->code));
    rowset_integer(set, reason->code == REASON_JOB_REJECTED, (int32_t)reason->job);
    rowset_text(set, reason->sqlstate[0] ? reason->sqlstate : NULL);
    rowset_text(set, reason->message);
    rowset_integer(set, state->winner != NO_JOB, (int32_t)state->winner);
    rowset_boolean(set, state->stopped);
    rowset_time(set, state->verdict_at_us);
    rowset_time(set, state->settled_at_us);
}

void store_release(struct pg_request *request, struct id group, int64_t owner, enum release why)
{
    store_add(request, release_sql);
    bind_id(request, group);
    pg_bind_integer(request, owner);
    bind_boolean(request, why == RELEASE_UNREADABLE);
    bind_boolean(request, why == RELEASE_TO_REST);
}

void store_end_long_rests(struct pg_request *request)
{
    store_add(request, long_rests_sql);
}

static void bind_fresh_starts(struct pg_request *request, const struct progress_row *progress)
{
    struct buffer lists[5] = {0};
    for (size_t i = 0; i < progress->fact_count; i++) {
        const struct fact *fact = &progress->facts[i];
        list_add_integer(&lists[0], fact->first);
        list_add_integer(&lists[1], fact->last);
        list_add_integer(&lists[2], fact->generation);
        list_add_text(&lists[3], fact->kind == FACT_UNDO ? "u" : "d");
        list_add_text(&lists[4], effect_name(fact->effect));
    }
    for (size_t i = 0; i < COUNT_OF(lists); i++) {
        bind_list(request, &lists[i]);
    }
}

void store_next_round(struct pg_request *request, const struct progress_row *progress,
                      const struct group_row *before, int64_t run_at_us, int64_t deadline_ms)
{
    store_add(request, next_round_sql);
    bind_counts(request, progress, before->state.round);
    bind_state(request, progress->state);
    pg_bind_integer(request, before->counts.unknown);
    bind_time(request, run_at_us);
    bind_optional(request, deadline_ms != 0, deadline_ms);
    bind_fresh_starts(request, progress);
}

void store_resolution(struct pg_request *request, const struct progress_row *progress,
                      const struct group_row *before)
{
    store_add(request, resolution_sql);
    bind_counts(request, progress, before->state.round);
    pg_bind_integer(request, before->counts.unknown);
    bind_facts(request, progress);
}
