#include "protocol/spec_json.h"

#include "base/memory.h"
#include "base/size.h"
#include "base/timestamp.h"
#include "base/word.h"
#include "model/validate.h"
#include "protocol/fingerprint.h"
#include "protocol/spec_reader.h"

#define DEFAULT_RETAIN_MS (INT64_C(30) * 24 * 3600 * 1000)

enum member {
    KEY,
    JOBS,
    CORRELATION_ID,
    TRACEPARENT,
    MODE,
    ON_VERDICT,
    DEADLINE,
    SIGNALS,
    CONCURRENCY,
    RATE,
    HOLD_WHILE,
    MAX_WAL_RATE,
    MAX_FAILURES,
    ATOMIC,
    IN_ORDER,
    UNDO_ON,
    QUEUE,
    TENANT,
    SEQUENCE,
    ON_FAILURE,
    PRIORITY,
    RUN_AT,
    RETAIN,
    AFTER,
    WEBHOOKS,
    THEN, /* these three as in enum follow_up_kind */
    CATCH,
    FINALLY,
    MEMBER_COUNT
};

static const char *const member_names[MEMBER_COUNT] = {
    [KEY] = "key",
    [JOBS] = "jobs",
    [CORRELATION_ID] = "correlation_id",
    [TRACEPARENT] = "traceparent",
    [MODE] = "mode",
    [ON_VERDICT] = "on_verdict",
    [DEADLINE] = "deadline",
    [SIGNALS] = "signals",
    [CONCURRENCY] = "concurrency",
    [RATE] = "rate",
    [HOLD_WHILE] = "hold_while",
    [MAX_WAL_RATE] = "max_wal_rate",
    [MAX_FAILURES] = "max_failures",
    [ATOMIC] = "atomic",
    [IN_ORDER] = "in_order",
    [UNDO_ON] = "undo_on",
    [QUEUE] = "queue",
    [TENANT] = "tenant",
    [SEQUENCE] = "sequence",
    [ON_FAILURE] = "on_failure",
    [PRIORITY] = "priority",
    [RUN_AT] = "run_at",
    [RETAIN] = "retain",
    [AFTER] = "after",
    [WEBHOOKS] = "webhooks",
    [THEN] = "then",
    [CATCH] = "catch",
    [FINALLY] = "finally",
};

static bool read_trace_parent(struct spec *spec, const struct field *field, struct error *error)
{
    const char *text = json_string(field->value, &spec->arena);
    return !field_is_given(field) ||
           (text && (text[0] == '\0' || trace_parent_parse(text, &spec->trace_parent))) ||
           field_refuse(field, error,
                        "must be a W3C traceparent: 2, 32, 16 and 2 lower-case hex digits with "
                        "dashes between, and no id all zeros");
}

/* An empty correlation id or traceparent counts as none: a service passes that on when its own
 * caller gave none. */
static bool read_identity(struct spec *spec, const struct field *members, struct error *error)
{
    return field_require(&members[KEY], error) &&
           field_name(&members[KEY], SPEC_KEY_MAX, &spec->arena, &spec->key, error) &&
           read_trace_parent(spec, &members[TRACEPARENT], error) &&
           (json_is_string(members[CORRELATION_ID].value, "") ||
            field_name(&members[CORRELATION_ID], SPEC_KEY_MAX, &spec->arena, &spec->correlation_id,
                       error));
}

static bool read_decision(struct spec *spec, const struct field *members, struct error *error)
{
    const char *const modes[] = {mode_name(MODE_ALL), mode_name(MODE_ALL_SETTLED),
                                 mode_name(MODE_RACE), mode_name(MODE_ANY)};
    static const char *const on_verdicts[] = {
        [ON_VERDICT_CANCEL] = "cancel", [ON_VERDICT_CONTINUE] = "continue"};
    static const char *const undo_ons[] = {
        [UNDO_ON_REJECTED] = "rejected", [UNDO_ON_REQUEST] = "request"};
    spec->mode = MODE_ALL;
    spec->on_verdict = ON_VERDICT_CANCEL;
    spec->undo_on = UNDO_ON_REJECTED;
    bool read =
        field_choice(&members[MODE], modes, COUNT_OF(modes), &spec->mode, error) &&
        field_choice(&members[ON_VERDICT], on_verdicts, COUNT_OF(on_verdicts), &spec->on_verdict,
                     error) &&
        field_choice(&members[UNDO_ON], undo_ons, COUNT_OF(undo_ons), &spec->undo_on, error) &&
        field_boolean(&members[ATOMIC], &spec->atomic, error) &&
        field_boolean(&members[IN_ORDER], &spec->in_order, error);
    spec->continues = field_is_given(&members[ON_VERDICT]) ? spec->on_verdict == ON_VERDICT_CONTINUE
                                                           : spec->in_order;
    spec->stated |= spec_stated(&members[ON_VERDICT], STATED_ON_VERDICT) |
                    spec_stated(&members[IN_ORDER], STATED_IN_ORDER) |
                    spec_stated(&members[UNDO_ON], STATED_UNDO_ON);
    return read;
}

static bool read_stops(struct spec *spec, const struct field *members, struct error *error)
{
    return field_time_limit(&members[DEADLINE], &spec->deadline_ms, error) &&
           field_positive(&members[MAX_FAILURES], INT32_MAX, &spec->max_failures, error) &&
           field_names(&members[SIGNALS], SPEC_SIGNALS_MAX, &spec->arena, &spec->signals,
                       &spec->signal_count, error);
}

static bool read_rate(struct spec *spec, const struct field *rate, struct error *error)
{
    if (!field_is_given(rate) ||
        (json_double(rate->value, &spec->rate) && spec_rate_is_valid(spec->rate))) {
        return true;
    }
    return field_refuse(rate, error,
                        "must be a number of starts a second, " SPEC_RATE_RANGE
                        "; leave it out for no limit");
}

static bool read_wal_rate(struct spec *spec, const struct field *rate, struct error *error)
{
    const char *text = json_string(rate->value, &spec->arena);
    return !field_is_given(rate) || (text && size_parse(text, &spec->max_wal_rate)) ||
           field_refuse(rate, error,
                        "must be the size to write in a second, with the unit kB, MB or GB, such "
                        "as \"20MB\"");
}

static bool read_run_at(struct spec *spec, const struct field *run_at, struct error *error)
{
    const char *text = NULL;
    return field_text(run_at, &spec->arena, &text, error) &&
           (text == NULL || timestamp_parse(text, &spec->run_at_us, error) ||
            field_prefix_error(run_at, error));
}

static bool read_start(struct spec *spec, const struct field *members, struct error *error)
{
    int64_t priority = 0;
    spec->queue = SPEC_DEFAULT_QUEUE;
    bool read = field_name(&members[QUEUE], SPEC_QUEUE_MAX, &spec->arena, &spec->queue, error) &&
                field_name(&members[TENANT], SPEC_TENANT_MAX, &spec->arena, &spec->tenant, error) &&
                field_integer(&members[PRIORITY], INT32_MIN, INT32_MAX, &priority, error) &&
                read_run_at(spec, &members[RUN_AT], error) &&
                field_positive(&members[CONCURRENCY], INT32_MAX, &spec->concurrency, error) &&
                read_rate(spec, &members[RATE], error) &&
                read_wal_rate(spec, &members[MAX_WAL_RATE], error) &&
                field_text(&members[HOLD_WHILE], &spec->arena, &spec->hold_while, error);
    spec->priority = (int32_t)priority;
    spec->stated |= spec_stated(&members[QUEUE], STATED_QUEUE) |
                    spec_stated(&members[PRIORITY], STATED_PRIORITY);
    return read;
}

static bool read_sequence(struct spec *spec, const struct field *members, struct error *error)
{
    static const char *const on_failures[] = {
        [ON_FAILURE_HOLD] = "hold", [ON_FAILURE_CONTINUE] = "continue"};
    spec->stated |= spec_stated(&members[ON_FAILURE], STATED_ON_FAILURE);
    return field_name(&members[SEQUENCE], SPEC_SEQUENCE_MAX, &spec->arena, &spec->sequence,
                      error) &&
           field_choice(&members[ON_FAILURE], on_failures, COUNT_OF(on_failures), &spec->on_failure,
                        error);
}

static bool read_retain(struct spec *spec, const struct field *retain, struct error *error)
{
    spec->retain_stated = field_is_given(retain);
    if (json_is_string(retain->value, "forever")) {
        spec->retain_ms = SPEC_RETAIN_FOREVER;
        return true;
    }
    spec->retain_ms = DEFAULT_RETAIN_MS;
    return field_duration(retain, &spec->retain_ms, error) ||
           error_set(error, ERROR_INVALID, "%s, or \"forever\"", error->message);
}

static bool read_links(struct spec *spec, const struct field *members, struct error *error)
{
    return field_names(&members[AFTER], SPEC_AWAITED_MAX, &spec->arena, &spec->after,
                       &spec->after_count, error) &&
           (word_find(spec->after, spec->after_count, spec->key) < 0 ||
            field_refuse(&members[AFTER], error, "a group cannot wait for itself")) &&
           field_names(&members[WEBHOOKS], SPEC_WEBHOOKS_MAX, &spec->arena, &spec->webhooks,
                       &spec->webhook_count, error);
}

static bool read_group(struct spec_reader *reader, struct json value)
{
    struct spec *spec = reader->spec;
    struct error *error = reader->error;
    struct field group = {.name = "group", .value = value};
    struct field members[MEMBER_COUNT];
    return field_require(&group, error) &&
           field_members(&group, member_names, MEMBER_COUNT, members, error) &&
           read_identity(spec, members, error) && read_decision(spec, members, error) &&
           read_stops(spec, members, error) && read_start(spec, members, error) &&
           read_sequence(spec, members, error) && read_retain(spec, &members[RETAIN], error) &&
           field_require(&members[JOBS], error) && spec_read_entries(reader, &members[JOBS]) &&
           read_links(spec, members, error) && spec_read_follow_ups(spec, &members[THEN], error);
}

struct spec *spec_read(struct json group, struct error *error)
{
    struct spec *spec = memory_zeroed(1, sizeof *spec);
    spec->revision = 1;
    struct spec_reader reader = {.spec = spec, .arena = &spec->arena, .error = error};
    bool read = read_group(&reader, group);
    names_free(&reader.entry_names);
    buffer_free(&reader.text);
    if (!read) {
        spec_free(spec);
        return NULL;
    }
    fingerprint_compute(spec, spec->fingerprint);
    return spec;
}

struct spec *spec_from_json(struct json group, struct error *error)
{
    struct spec *spec = spec_read(group, error);
    if (spec != NULL && !(spec_validate(spec, error) && spec_validate_follow_ups(spec, error))) {
        spec_free(spec);
        return NULL;
    }
    return spec;
}
