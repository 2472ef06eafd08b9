#include "protocol/request_members.h"

#include "base/duration.h"
#include "base/memory.h"
#include "base/timestamp.h"
#include "protocol/schedule_json.h"
#include "protocol/spec_json.h"

enum {
    SCHEMA_GLOBS_MAX = 100,
    EVENT_NAMES_MAX = 64 /* in one `watch`, repeats included */
};

static bool expect(const struct member_reading *member, const char *what)
{
    return field_refuse(&member->field, member->error, "must be %s", what);
}

/* NULL for any other type, which no parser of words accepts. */
static const char *word(const struct member_reading *member)
{
    return json_string(member->field.value, &member->request->arena);
}

static bool name(const struct member_reading *member, size_t most, const char **out)
{
    return field_name(&member->field, most, &member->request->arena, out, member->error);
}

static void *destination(const struct member_reading *member)
{
    return (char *)member->request + member->row->offset;
}

static bool read_text(const struct member_reading *member)
{
    return (member->row->least == 0 && json_is_string(member->field.value, "")) ||
           name(member, member->row->most, destination(member));
}

static bool number(const struct member_reading *member, uint32_t least, uint32_t most,
                   uint32_t *out)
{
    int64_t value = 0;
    bool read = field_integer(&member->field, least, most, &value, member->error);
    *out = (uint32_t)value;
    return read;
}

static bool read_number(const struct member_reading *member)
{
    return number(member, member->row->least, member->row->most, destination(member));
}

static bool read_flag(const struct member_reading *member)
{
    return field_boolean(&member->field, destination(member), member->error);
}

static bool read_tristate(const struct member_reading *member)
{
    enum tristate *out = destination(member);
    *out = json_is_true(member->field.value) ? TRISTATE_YES : TRISTATE_NO;
    return field_expect(&member->field, JSON_BOOLEAN, member->error);
}

static bool read_instant(const struct member_reading *member)
{
    int64_t *out = destination(member);
    if (json_type_of(member->field.value) != JSON_STRING) {
        return expect(member, "a time such as \"2026-03-01T09:00:00Z\", or a duration");
    }
    int64_t ago_ms;
    if (duration_parse(word(member), &ago_ms, member->error)) {
        *out = timestamp_now_us() - ago_ms * US_PER_MS;
    } else if (!timestamp_parse(word(member), out, member->error)) {
        return field_prefix_error(&member->field, member->error);
    }
    /* Zero would lift the filter. */
    *out = *out > 0 ? *out : 1;
    return true;
}

static bool array(const struct member_reading *member, uint32_t most, uint32_t *count)
{
    if (field_count(&member->field, most, count, member->error)) {
        return true;
    }
    member->error->code = *count > most ? ERROR_TOO_LARGE : ERROR_INVALID;
    return false;
}

/* Calls `read` with each item in the member's place. */
static bool items(const struct member_reading *member, void *out,
                  bool (*read)(const struct member_reading *item, void *out))
{
    struct member_reading item = *member;

    for (struct field_cursor at = field_open(&member->field); field_next(&at);) {
        item.field = at.item;
        if (!read(&item, out)) {
            return false;
        }
    }
    return true;
}

static bool read_group(const struct member_reading *member)
{
    struct request *request = member->request;
    request->document = member->field.value.text;
    request->document_length = member->field.value.length;
    struct spec *spec = spec_from_json(member->field.value, member->error);
    if (spec != NULL) {
        request_take_spec(request, spec);
    }
    return spec != NULL;
}

static bool read_work(const struct member_reading *member)
{
    return schedule_read_work(member->request, member->field.value, member->error);
}

static bool read_filed_id(const struct member_reading *member)
{
    return field_integer(&member->field, 1, INT64_MAX, &member->request->filed_id, member->error);
}

static bool read_length(const struct member_reading *member)
{
    return field_time_limit(&member->field, destination(member), member->error);
}

static bool read_jitter(const struct member_reading *member)
{
    return field_duration(&member->field, &member->request->schedule.jitter_ms, member->error);
}

static bool read_catch_up(const struct member_reading *member)
{
    return field_choice(&member->field, catch_up_names, COUNT_OF(catch_up_names),
                        &member->request->schedule.catch_up, member->error);
}

static bool read_overlap(const struct member_reading *member)
{
    return field_choice(&member->field, overlap_names, COUNT_OF(overlap_names),
                        &member->request->schedule.overlap, member->error);
}

static bool read_targets(const struct member_reading *member)
{
    const char *const *names;
    uint32_t count;
    CLEANUP(buffer_free) struct buffer group = {0};
    if (!field_names(&member->field, SPEC_PATTERNS_MAX, &member->request->arena, &names, &count,
                     member->error)) {
        return false;
    }
    buffer_add_format(&group, "{\"key\":\"k\",\"jobs\":[{\"sql\":\"SELECT\",\"targets\":%.*s}]}",
                      (int)member->field.value.length, member->field.value.text);
    member->request->spec = spec_from_json(json_trusted(group.data), member->error);
    return member->request->spec != NULL;
}

static bool read_schemas(const struct member_reading *member)
{
    struct request *request = member->request;
    return field_names(&member->field, SCHEMA_GLOBS_MAX, &request->arena, &request->schemas,
                       &request->schema_count, member->error) &&
           (request->schema_count > 0 || expect(member, "an array of at least one name or glob"));
}

static bool read_tables(const struct member_reading *member)
{
    struct request *request = member->request;
    return field_names(&member->field, REQUEST_TABLES_MAX, &request->arena, &request->tables,
                       &request->table_count, member->error);
}

static bool read_until(const struct member_reading *member)
{
    if (json_is_string(member->field.value, "verdict")) {
        member->request->until = UNTIL_VERDICT;
        return true;
    }
    return json_is_string(member->field.value, "settled") || expect(member, "verdict or settled");
}

static bool read_wait(const struct member_reading *member)
{
    if (json_is_string(member->field.value, "accepted")) {
        member->request->until = UNTIL_ACCEPTED;
        return true;
    }
    return read_until(member) || expect(member, "accepted, verdict or settled");
}

static bool read_timeout(const struct member_reading *member)
{
    return field_duration(&member->field, &member->request->timeout_ms, member->error);
}

static bool read_state(const struct member_reading *member)
{
    member->request->page.by_state = true;
    return job_state_parse(word(member), &member->request->page.state) ||
           expect(member, "waiting, running, fulfilled, rejected or cancelled");
}

static bool read_effect_filter(const struct member_reading *member)
{
    member->request->page.by_effect = true;
    return effect_parse(word(member), &member->request->page.effect) ||
           expect(member, "none, pending, applied, undone or unknown");
}

static bool read_resolution(const struct member_reading *member)
{
    bool applied = json_is_string(member->field.value, "applied");
    member->request->effect = applied ? EFFECT_APPLIED : EFFECT_NONE;
    return applied || json_is_string(member->field.value, "none") ||
           expect(member, "applied or none");
}

static bool read_index(const struct member_reading *item, void *out)
{
    return number(item, 0, SPEC_JOBS_MAX - 1, (uint32_t *)out + item->field.index);
}

static bool read_indexes(const struct member_reading *member)
{
    struct request *request = member->request;
    if (!array(member, SPEC_JOBS_MAX, &request->index_count)) {
        return false;
    }
    if (request->index_count == 0) {
        return expect(member, "an array of at least one job's index");
    }
    uint32_t *indexes = arena_array(&request->arena, request->index_count, sizeof *indexes);
    request->indexes = indexes;
    return items(member, indexes, read_index);
}

static bool read_concurrency(const struct member_reading *member)
{
    member->request->limits.sets_concurrency = true;
    return json_type_of(member->field.value) == JSON_NULL ||
           number(member, 0, INT32_MAX, &member->request->limits.concurrency);
}

static bool read_rate(const struct member_reading *member)
{
    double *rate = &member->request->limits.rate;
    member->request->limits.sets_rate = true;
    return json_type_of(member->field.value) == JSON_NULL ||
           (json_double(member->field.value, rate) && (*rate == 0 || spec_rate_is_valid(*rate))) ||
           expect(member, "a number " SPEC_RATE_RANGE ", or 0");
}

static bool read_listed_id(const struct member_reading *item, void *out)
{
    return name(item, REQUEST_CORRELATION_ID_MAX, (const char **)out + item->field.index);
}

static bool read_correlation_ids(const struct member_reading *member)
{
    struct request *request = member->request;
    if (!array(member, REQUEST_CORRELATION_IDS_MAX, &request->correlation_id_count)) {
        return false;
    }
    /* One more, so that an empty list is not NULL, which asks for the audit. */
    const char **ids = arena_array(&request->arena, request->correlation_id_count + 1, sizeof *ids);
    request->correlation_ids = ids;
    return items(member, ids, read_listed_id);
}

static bool read_event(const struct member_reading *item, void *out)
{
    enum event_type type;
    if (!event_type_parse(word(item), &type)) {
        return expect(item, "accepted, started, fulfilled, rejected, retrying, cancel_requested, "
                            "cancelled, undone, reconciled, verdict or settled");
    }
    *(uint32_t *)out |= UINT32_C(1) << type;
    return true;
}

static bool read_events(const struct member_reading *member)
{
    uint32_t count = 0;
    if (!array(member, EVENT_NAMES_MAX, &count)) {
        return false;
    }
    *member->events = 0;
    return count > 0 ? items(member, member->events, read_event)
                     : expect(member, "an array of at least one event's name");
}

static bool read_verdict(const struct member_reading *member)
{
    member->request->filter.by_verdict = true;
    return verdict_parse(word(member), &member->request->filter.verdict) ||
           expect(member, "pending, fulfilled or rejected");
}

enum {
    WITH_GROUP = METHOD_BIT(SUBMIT) | METHOD_BIT(AMEND) | METHOD_BIT(CHECK),
    NEW_ROUND = METHOD_BIT(RETRY) | METHOD_BIT(UNDO),
    PAUSING = METHOD_BIT(PAUSE) | METHOD_BIT(RESUME),
    NEEDS_KEY = METHOD_BIT(WAIT) | METHOD_BIT(STATUS) | NEW_ROUND | METHOD_BIT(RESOLVE) |
                METHOD_BIT(TRACE) | METHOD_BIT(FORGET),
    TAKES_KEY = NEEDS_KEY | METHOD_BIT(ABORT) | PAUSING,
    REPORTING = TAKES_KEY | METHOD_BIT(SUBMIT) | METHOD_BIT(AMEND),
    FINDING = METHOD_BIT(LIST) | METHOD_BIT(WATCH),
    ADDING = METHOD_BIT(SCHEDULE_ADD),
    TIMED = ADDING | METHOD_BIT(SCHEDULE_NEXT),
    BACKFILLING = METHOD_BIT(SCHEDULE_BACKFILL),
    LISTING = METHOD_BIT(LIST) | METHOD_BIT(SCHEDULE_LIST),
    NAMED = ADDING | BACKFILLING | METHOD_BIT(SCHEDULE_SHOW) | METHOD_BIT(SCHEDULE_PAUSE) |
            METHOD_BIT(SCHEDULE_RESUME) | METHOD_BIT(SCHEDULE_RUN) | METHOD_BIT(SCHEDULE_REMOVE),
};

/* A shared reader, and the request's field that it fills. A field of another type does not compile.
 */
#define OFFSET(field, type)                                                                        \
    _Generic(((struct request *)0)->field, typeof(type) : offsetof(struct request, field))
#define TEXT(field, least, most) read_text, OFFSET(field, const char *), least, most
#define NUMBER(field, least, most) read_number, OFFSET(field, uint32_t), least, most
#define FLAG(field) read_flag, OFFSET(field, bool)
#define TRISTATE(field) read_tristate, OFFSET(field, enum tristate)
#define LENGTH(field) read_length, OFFSET(field, int64_t)
#define INSTANT(field) read_instant, OFFSET(field, int64_t)

const struct request_member request_members[] = {
    {"group", WITH_GROUP, WITH_GROUP, read_group},
    {"key", TAKES_KEY | METHOD_BIT(WATCH) | METHOD_BIT(SHOW) | METHOD_BIT(ACTIONS),
     NEEDS_KEY | METHOD_BIT(SHOW), TEXT(key, 1, SPEC_KEY_MAX)},
    {"signal", METHOD_BIT(ABORT), 0, TEXT(signal, 1, SPEC_NAME_MAX)},
    {"reason", METHOD_BIT(ABORT), 0, TEXT(reason, 0, REQUEST_REASON_MAX)},
    {"queue", PAUSING | METHOD_BIT(WATCH) | METHOD_BIT(ACTIONS), 0, TEXT(queue, 1, SPEC_QUEUE_MAX)},
    {"queue", METHOD_BIT(LIST), 0, TEXT(filter.queue, 1, SPEC_QUEUE_MAX)},
    {"tenant", METHOD_BIT(LIST), 0, TEXT(filter.tenant, 1, SPEC_TENANT_MAX)},
    {"sequence", METHOD_BIT(RESUME), 0, TEXT(sequence, 1, SPEC_SEQUENCE_MAX)},
    {"sequence", METHOD_BIT(LIST), 0, TEXT(filter.sequence, 1, SPEC_SEQUENCE_MAX)},
    {"round", NEW_ROUND | METHOD_BIT(RESOLVE), 0, NUMBER(round, 1, INT32_MAX)},
    {"wait", METHOD_BIT(SUBMIT) | NEW_ROUND, 0, read_wait},
    {"until", METHOD_BIT(WAIT), 0, read_until},
    {"request", METHOD_BIT(WAIT), 0, read_filed_id},
    {"filed", METHOD_BIT(WAIT), 0, FLAG(after_filed)},
    {"timeout", METHOD_BIT(SUBMIT) | METHOD_BIT(WAIT) | NEW_ROUND, 0, read_timeout},
    {"abort_on_disconnect", METHOD_BIT(SUBMIT), 0, FLAG(abort_on_disconnect)},
    {"prepare", METHOD_BIT(CHECK), 0, FLAG(prepare)},
    {"only_jobs", METHOD_BIT(CHECK), 0, FLAG(only_jobs)},
    {"money", METHOD_BIT(CHECK), 0, FLAG(money)},
    {"revision", METHOD_BIT(AMEND) | NEW_ROUND, 0, NUMBER(revision, 1, INT32_MAX)},
    {"refresh_statements", METHOD_BIT(AMEND), 0, FLAG(refresh_statements)},
    {"without_group", METHOD_BIT(SHOW), 0, FLAG(without_group)},
    {"without_rows", METHOD_BIT(SHOW), 0, FLAG(without_rows)},
    {"activity", METHOD_BIT(INFO), 0, FLAG(activity)},
    {"tenants", METHOD_BIT(INFO), 0, FLAG(tenants)},
    {"target", METHOD_BIT(MOVE), METHOD_BIT(MOVE), TEXT(target, 1, SPEC_NAME_MAX)},
    {"targets", METHOD_BIT(MIGRATIONS), METHOD_BIT(MIGRATIONS), read_targets},
    {"schemas", METHOD_BIT(MIGRATIONS), 0, read_schemas},
    {"tables", METHOD_BIT(MIGRATIONS), 0, read_tables},
    {"history", METHOD_BIT(MIGRATIONS), 0, TEXT(history, 1, SPEC_NAME_MAX)},
    {"force", METHOD_BIT(MOVE), 0, FLAG(force)},
    {"indexes", METHOD_BIT(RESOLVE), METHOD_BIT(RESOLVE), read_indexes},
    {"effect", METHOD_BIT(RESOLVE), METHOD_BIT(RESOLVE), read_resolution},
    {"concurrency", METHOD_BIT(RESUME), 0, read_concurrency, .reads_null = true},
    {"rate", METHOD_BIT(RESUME), 0, read_rate, .reads_null = true},
    {"offset", REPORTING, 0, NUMBER(page.offset, 0, INT32_MAX), .needs_report = true},
    {"limit", REPORTING, 0, NUMBER(page.limit, 0, PAGE_LIMIT_MAX), .needs_report = true},
    {"state", REPORTING, 0, read_state, .needs_report = true},
    {"effect", REPORTING & ~METHOD_BIT(RESOLVE), 0, read_effect_filter, .needs_report = true},
    {"correlation_ids", METHOD_BIT(RECONCILE), 0, read_correlation_ids},
    {"correlation_id", FINDING, 0, TEXT(filter.correlation_id, 1, REQUEST_CORRELATION_ID_MAX)},
    {"events", METHOD_BIT(WATCH), 0, read_events},
    {"verdict", METHOD_BIT(LIST), 0, read_verdict},
    {"settled", METHOD_BIT(LIST), 0, TRISTATE(filter.settled)},
    {"paused", METHOD_BIT(LIST), 0, TRISTATE(filter.paused)},
    {"unknown", METHOD_BIT(LIST), 0, TRISTATE(filter.unknown)},
    {"failed", METHOD_BIT(LIST), 0, TRISTATE(filter.failed)},
    {"holds_sequence", METHOD_BIT(LIST), 0, TRISTATE(filter.holds_sequence)},
    {"applied", METHOD_BIT(LIST), 0, TRISTATE(filter.applied)},
    {"undo_failed", METHOD_BIT(LIST), 0, TRISTATE(filter.undo_failed)},
    {"key_prefix", METHOD_BIT(LIST), 0, TEXT(filter.key_prefix, 0, SPEC_KEY_MAX)},
    {"user", METHOD_BIT(LIST), 0, TEXT(filter.user, 1, SPEC_NAME_MAX)},
    {"since", METHOD_BIT(LIST), 0, INSTANT(filter.since_us)},
    {"until", METHOD_BIT(LIST), 0, INSTANT(filter.until_us)},
    {"limit", LISTING | METHOD_BIT(SCHEDULE_SHOW) | METHOD_BIT(ACTIONS), 0,
     NUMBER(filter.limit, 1, LIST_LIMIT_MAX)},
    {"cursor", LISTING, 0, TEXT(filter.cursor, 1, SPEC_NAME_MAX)},
    {"name", NAMED, NAMED, TEXT(schedule.name, 1, SCHEDULE_NAME_MAX)},
    {"group", ADDING, ADDING, read_work},
    {"cron", TIMED, 0, TEXT(schedule.timing.expression, 1, CRON_TEXT_MAX)},
    {"every", TIMED, 0, LENGTH(schedule.timing.every_ms)},
    {"time_zone", TIMED, 0, TEXT(schedule.timing.zone_name, 1, SPEC_NAME_MAX)},
    {"catch_up", ADDING, 0, read_catch_up},
    {"catch_up_window", ADDING, 0, LENGTH(schedule.catch_up_window_ms)},
    {"overlap", ADDING, 0, read_overlap},
    {"jitter", ADDING, 0, read_jitter},
    {"pause_after", ADDING, 0, NUMBER(schedule.pause_after, 1, INT32_MAX)},
    {"expect_every", ADDING, 0, LENGTH(schedule.expect_every_ms)},
    {"replace", ADDING, 0, FLAG(replace)},
    {"dry_run", ADDING | BACKFILLING, 0, FLAG(dry_run)},
    {"note", METHOD_BIT(SCHEDULE_PAUSE), 0, TEXT(note, 0, SCHEDULE_NOTE_MAX)},
    {"discard", METHOD_BIT(SCHEDULE_PAUSE), 0, FLAG(discard)},
    {"request_id", METHOD_BIT(SCHEDULE_RUN), 0, TEXT(request_id, 1, SPEC_KEY_MAX)},
    {"from", BACKFILLING | METHOD_BIT(SCHEDULE_NEXT), BACKFILLING, INSTANT(from_us)},
    {"to", BACKFILLING, 0, INSTANT(to_us)},
    {"count", TIMED | METHOD_BIT(SCHEDULE_SHOW) | METHOD_BIT(COUNTS), 0,
     NUMBER(count, 1, SCHEDULE_TIMES_MAX)},
    {"step", METHOD_BIT(COUNTS), 0, LENGTH(step_ms)},
    {"schedule", METHOD_BIT(ACTIONS), 0, TEXT(schedule.name, 1, SCHEDULE_NAME_MAX)},
    {"overdue", METHOD_BIT(SCHEDULE_LIST), 0, TRISTATE(filter.overdue)},
    {0},
};
