#include "store/progress.h"

#include "base/memory.h"
#include "json/write.h"

/* The counts that a settled group keeps. */
#define ENDED_COUNT_VALUES(counts)                                                                 \
    .fulfilled = pg_integer((counts)->fulfilled), .rejected = pg_integer((counts)->rejected),      \
    .cancelled = pg_integer((counts)->cancelled), .applied = pg_integer((counts)->applied),        \
    .undone = pg_integer((counts)->undone), .unknown = pg_integer((counts)->unknown),              \
    .uncounted = pg_integer((counts)->uncounted),                                                  \
    .rows_changed = pg_bigint((counts)->rows_changed)

#define COUNT_VALUES(counts)                                                                       \
    ENDED_COUNT_VALUES(counts), .waiting = pg_integer((counts)->waiting),                          \
                                .running = pg_integer((counts)->running)

#define STATE_VALUES(state)                                                                        \
    .verdict = pg_text(verdict_name((state)->verdict)),                                            \
    .reason_code = pg_text(reason_code_name((state)->reason.code)),                                \
    .reason_job =                                                                                  \
        pg_if((state)->reason.code == REASON_JOB_REJECTED, pg_integer((state)->reason.job)),       \
    .reason_sqlstate = pg_if((state)->reason.sqlstate[0], pg_text((state)->reason.sqlstate)),      \
    .reason_message = pg_text((state)->reason.message),                                            \
    .winner = pg_if((state)->winner != NO_JOB, pg_integer((state)->winner)),                       \
    .stopped = pg_boolean((state)->stopped), .verdict_at = pg_time((state)->verdict_at_us),        \
    .holds = pg_boolean((state)->holds_sequence), .settled_at = pg_time((state)->settled_at_us)

#define AS_READ_VALUES(before)                                                                     \
    .id = pg_id((before)->id), .round = pg_integer((before)->state.round),                         \
    .unknown_before = pg_integer((before)->counts.unknown),                                        \
    .held_before = pg_boolean((before)->state.holds_sequence)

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
    if (detail->revision > 1) {
        json_put_integer(out, "revision", detail->revision);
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

static const char *kind_letter(const struct fact *fact)
{
    return fact->kind == FACT_UNDO ? "u" : "d";
}

/* The caller frees it. */
static char *facts_to_json(const struct progress_row *progress)
{
    static const struct detail no_detail = {.row_count = -1};
    struct buffer out = {0};
    json_begin_array(&out, NULL);
    for (size_t i = 0; i < progress->fact_count; i++) {
        const struct fact *fact = &progress->facts[i];
        json_begin_object(&out, NULL);
        json_put_integer(&out, "first", fact->first);
        json_put_integer(&out, "last", fact->last);
        json_put_string(&out, "kind", kind_letter(fact));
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
    return buffer_take(&out);
}

void store_facts(struct pg_request *request, const struct progress_row *progress, int64_t owner)
{
    if (progress->fact_count > 0) {
        CLEANUP(memory_release) char *facts = facts_to_json(progress);
        pg_request_query(request,
                         SQL(write_facts, OWNED_VALUES(progress, owner), .facts = pg_text(facts)));
    }
}

void store_progress(struct pg_request *request, const struct progress_row *progress, int64_t owner,
                    const char *live)
{
    pg_request_query(request, SQL(write_progress, OWNED_VALUES(progress, owner),
                                  COUNT_VALUES(progress->counts), STATE_VALUES(progress->state),
                                  .live = pg_text(live)));
}

void store_settlement(struct pg_rowset *set, const struct progress_row *progress, int64_t owner)
{
    pg_rowset_add(set, &sql_settle_groups,
                  SQL(settle_group, OWNED_VALUES(progress, owner),
                      ENDED_COUNT_VALUES(progress->counts), STATE_VALUES(progress->state)));
}

void store_release(struct pg_request *request, const struct group_row *row, enum release why,
                   int64_t rest_us)
{
    pg_request_query(request,
                     SQL(release_group, .id = pg_id(row->id), .owner = pg_bigint(row->owner),
                         .rate = pg_double(row->controls.rate),
                         .concurrency = pg_integer(row->controls.concurrency),
                         .unreadable = pg_boolean(why == RELEASE_UNREADABLE),
                         .deferred = pg_boolean(why == RELEASE_DEFERRED),
                         .rest_us = pg_bigint(rest_us)));
}

void store_next_round(struct pg_request *request, const struct progress_row *progress,
                      const struct group_row *before, int64_t run_at_us, int64_t deadline_ms)
{
    CLEANUP(buffer_free) struct buffer firsts = {0};
    CLEANUP(buffer_free) struct buffer lasts = {0};
    CLEANUP(buffer_free) struct buffer generations = {0};
    CLEANUP(buffer_free) struct buffer kinds = {0};
    CLEANUP(buffer_free) struct buffer effects = {0};
    for (size_t i = 0; i < progress->fact_count; i++) {
        const struct fact *fact = &progress->facts[i];
        pg_array_add(&firsts, pg_integer(fact->first));
        pg_array_add(&lasts, pg_integer(fact->last));
        pg_array_add(&generations, pg_integer(fact->generation));
        pg_array_add(&kinds, pg_text(kind_letter(fact)));
        pg_array_add(&effects, pg_text(effect_name(fact->effect)));
    }
    pg_request_query(request,
                     SQL(begin_next_round, AS_READ_VALUES(before), COUNT_VALUES(progress->counts),
                         STATE_VALUES(progress->state), .run_at = pg_time(run_at_us),
                         .deadline_ms = pg_if(deadline_ms != 0, pg_bigint(deadline_ms)),
                         .firsts = pg_array(&firsts), .lasts = pg_array(&lasts),
                         .generations = pg_array(&generations), .kinds = pg_array(&kinds),
                         .effects = pg_array(&effects)));
}

void store_resolution(struct pg_request *request, const struct progress_row *progress,
                      const struct group_row *before)
{
    CLEANUP(memory_release) char *facts = facts_to_json(progress);
    pg_request_query(request,
                     SQL(resolve_jobs, AS_READ_VALUES(before), COUNT_VALUES(progress->counts),
                         .holds = pg_boolean(progress->state->holds_sequence),
                         .facts = pg_text(facts)));
}

bool progress_was_written(const struct pg_reply *reply, struct id group)
{
    const PGresult *result =
        pg_result(reply, &sql_release_group, &sql_write_progress, &sql_settle_group,
                  &sql_settle_groups, &sql_begin_next_round, &sql_resolve_jobs);
    struct pg_row row;
    return pg_row_find(result, group, &row);
}
