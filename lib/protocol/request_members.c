#include "protocol/request_members.h"

#include "base/duration.h"
#include "base/timestamp.h"
#include "protocol/spec_json.h"

enum {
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

static bool name_or_empty(const struct member_reading *member, size_t most, const char **out)
{
    return json_is_string(member->field.value, "") || name(member, most, out);
}

static bool number(const struct member_reading *member, uint32_t least, uint32_t most,
                   uint32_t *out)
{
    int64_t value = 0;
    bool read = field_integer(&member->field, least, most, &value, member->error);
    *out = (uint32_t)value;
    return read;
}

static bool flag(const struct member_reading *member, bool *out)
{
    return field_boolean(&member->field, out, member->error);
}

static bool tristate(const struct member_reading *member, enum tristate *out)
{
    *out = json_is_true(member->field.value) ? TRISTATE_YES : TRISTATE_NO;
    return field_expect(&member->field, JSON_BOOLEAN, member->error);
}

static bool instant(const struct member_reading *member, int64_t *out)
{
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

static bool read_key(const struct member_reading *member)
{
    return name(member, SPEC_KEY_MAX, &member->request->key);
}

static bool read_target(const struct member_reading *member)
{
    return name(member, SPEC_NAME_MAX, &member->request->target);
}

static bool read_force(const struct member_reading *member)
{
    return flag(member, &member->request->force);
}

static bool read_signal(const struct member_reading *member)
{
    return name(member, SPEC_NAME_MAX, &member->request->signal);
}

static bool read_reason(const struct member_reading *member)
{
    return name_or_empty(member, REQUEST_REASON_MAX, &member->request->reason);
}

static bool read_queue(const struct member_reading *member)
{
    struct request *request = member->request;
    return name(member, SPEC_QUEUE_MAX,
                request->method == METHOD_LIST ? &request->filter.queue : &request->queue);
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

static bool read_abort_on_disconnect(const struct member_reading *member)
{
    return flag(member, &member->request->abort_on_disconnect);
}

static bool read_money(const struct member_reading *member)
{
    return flag(member, &member->request->money);
}

static bool read_prepare(const struct member_reading *member)
{
    return flag(member, &member->request->prepare);
}

static bool read_activity(const struct member_reading *member)
{
    return flag(member, &member->request->activity);
}

static bool read_offset(const struct member_reading *member)
{
    return number(member, 0, INT32_MAX, &member->request->page.offset);
}

static bool read_page_limit(const struct member_reading *member)
{
    return number(member, 0, PAGE_LIMIT_MAX, &member->request->page.limit);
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

static bool read_round(const struct member_reading *member)
{
    return number(member, 1, INT32_MAX, &member->request->round);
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

static bool read_settled(const struct member_reading *member)
{
    return tristate(member, &member->request->filter.settled);
}

static bool read_paused(const struct member_reading *member)
{
    return tristate(member, &member->request->filter.paused);
}

static bool read_unknown(const struct member_reading *member)
{
    return tristate(member, &member->request->filter.unknown);
}

static bool read_failed(const struct member_reading *member)
{
    return tristate(member, &member->request->filter.failed);
}

static bool read_key_prefix(const struct member_reading *member)
{
    return name_or_empty(member, SPEC_KEY_MAX, &member->request->filter.key_prefix);
}

static bool read_correlation_id(const struct member_reading *member)
{
    return name(member, REQUEST_CORRELATION_ID_MAX, &member->request->filter.correlation_id);
}

static bool read_user(const struct member_reading *member)
{
    return name(member, SPEC_NAME_MAX, &member->request->filter.user);
}

static bool read_cursor(const struct member_reading *member)
{
    return name(member, SPEC_NAME_MAX, &member->request->filter.cursor);
}

static bool read_since(const struct member_reading *member)
{
    return instant(member, &member->request->filter.since_us);
}

static bool read_list_until(const struct member_reading *member)
{
    return instant(member, &member->request->filter.until_us);
}

static bool read_list_limit(const struct member_reading *member)
{
    return number(member, 1, LIST_LIMIT_MAX, &member->request->filter.limit);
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
};

const struct request_member request_members[] = {
    {"group", WITH_GROUP, WITH_GROUP, read_group},
    {"key", TAKES_KEY | METHOD_BIT(WATCH), NEEDS_KEY, read_key},
    {"signal", METHOD_BIT(ABORT), 0, read_signal},
    {"reason", METHOD_BIT(ABORT), 0, read_reason},
    {"queue", PAUSING | FINDING, 0, read_queue},
    {"round", NEW_ROUND, 0, read_round},
    {"wait", METHOD_BIT(SUBMIT) | NEW_ROUND, 0, read_wait},
    {"until", METHOD_BIT(WAIT), 0, read_until},
    {"timeout", METHOD_BIT(SUBMIT) | METHOD_BIT(WAIT) | NEW_ROUND, 0, read_timeout},
    {"abort_on_disconnect", METHOD_BIT(SUBMIT), 0, read_abort_on_disconnect},
    {"prepare", METHOD_BIT(CHECK), 0, read_prepare},
    {"money", METHOD_BIT(CHECK), 0, read_money},
    {"activity", METHOD_BIT(INFO), 0, read_activity},
    {"target", METHOD_BIT(MOVE), METHOD_BIT(MOVE), read_target},
    {"force", METHOD_BIT(MOVE), 0, read_force},
    {"indexes", METHOD_BIT(RESOLVE), METHOD_BIT(RESOLVE), read_indexes},
    {"effect", METHOD_BIT(RESOLVE), METHOD_BIT(RESOLVE), read_resolution},
    {"concurrency", METHOD_BIT(RESUME), 0, read_concurrency, .reads_null = true},
    {"rate", METHOD_BIT(RESUME), 0, read_rate, .reads_null = true},
    {"offset", REPORTING, 0, read_offset, .needs_report = true},
    {"limit", REPORTING, 0, read_page_limit, .needs_report = true},
    {"state", REPORTING, 0, read_state, .needs_report = true},
    {"effect", REPORTING & ~METHOD_BIT(RESOLVE), 0, read_effect_filter, .needs_report = true},
    {"correlation_ids", METHOD_BIT(RECONCILE), 0, read_correlation_ids},
    {"correlation_id", FINDING, 0, read_correlation_id},
    {"events", METHOD_BIT(WATCH), 0, read_events},
    {"verdict", METHOD_BIT(LIST), 0, read_verdict},
    {"settled", METHOD_BIT(LIST), 0, read_settled},
    {"paused", METHOD_BIT(LIST), 0, read_paused},
    {"unknown", METHOD_BIT(LIST), 0, read_unknown},
    {"failed", METHOD_BIT(LIST), 0, read_failed},
    {"key_prefix", METHOD_BIT(LIST), 0, read_key_prefix},
    {"user", METHOD_BIT(LIST), 0, read_user},
    {"since", METHOD_BIT(LIST), 0, read_since},
    {"until", METHOD_BIT(LIST), 0, read_list_until},
    {"limit", METHOD_BIT(LIST), 0, read_list_limit},
    {"cursor", METHOD_BIT(LIST), 0, read_cursor},
    {0},
};
