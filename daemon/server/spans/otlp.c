#include "server/spans/otlp.h"

#include <string.h>

#include "base/crypto.h"
#include "json/write.h"

enum {
    KIND_CLIENT = 3,
    KIND_CONSUMER = 5,
    STATUS_ERROR = 2,
    NS_PER_US = 1000,
};

bool otlp_ends_span(const struct group_event *event)
{
    switch (event->type) {
    case EVENT_SETTLED:
    case EVENT_RETRYING:
    case EVENT_FULFILLED:
    case EVENT_REJECTED:
    case EVENT_CANCELLED:
    case EVENT_UNDONE:
        return !event->relayed && event->spec != NULL && !event->spec->trace_parent.unsampled;
    default:
        return false;
    }
}

static void put_span_id(struct buffer *out, const char *name, const struct group_event *event,
                        uint32_t job)
{
    int64_t of_job[] = {job, event->undo, event->attempt, event->type, event->at_us};
    uint8_t hash[crypto_generichash_BYTES_MIN];
    char digits[SPAN_ID_DIGITS + 1];
    crypto_generichash_state state;

    crypto_prepare();
    crypto_generichash_init(&state, NULL, 0, sizeof hash);
    crypto_generichash_update(&state, event->group.bytes, sizeof event->group.bytes);
    crypto_generichash_update(&state, (const uint8_t *)&event->round, sizeof event->round);
    crypto_generichash_update(&state, (const uint8_t *)of_job, job != NO_JOB ? sizeof of_job : 0);
    crypto_generichash_final(&state, hash, sizeof hash);
    json_put_string(out, name, sodium_bin2hex(digits, sizeof digits, hash, SPAN_ID_DIGITS / 2));
}

static void put_ids(struct buffer *out, const struct group_event *event, uint32_t job)
{
    const struct trace_parent *parent = &event->spec->trace_parent;
    char own[TRACE_ID_DIGITS + 1];

    sodium_bin2hex(own, sizeof own, event->group.bytes, sizeof event->group.bytes);
    json_put_string(out, "traceId", parent->trace_id[0] ? parent->trace_id : own);
    put_span_id(out, "spanId", event, job);
    if (job != NO_JOB) {
        put_span_id(out, "parentSpanId", event, NO_JOB);
    } else if (parent->span_id[0]) {
        json_put_string(out, "parentSpanId", parent->span_id);
    }
}

/* OTLP writes 64-bit numbers as strings. */
static void put_number(struct buffer *out, const char *name, int64_t number)
{
    char digits[DECIMAL_SIZE];
    json_put_string(out, name, decimal_form(number, digits));
}

static void put_attribute(struct buffer *out, const char *key, const char *type, const char *value)
{
    if (value != NULL) {
        json_begin_object(out, NULL);
        json_put_string(out, "key", key);
        json_begin_object(out, "value");
        json_put_string(out, type, value);
        json_end_object(out);
        json_end_object(out);
    }
}

static void put_text(struct buffer *out, const char *key, const char *text)
{
    put_attribute(out, key, "stringValue", text);
}

static void put_count(struct buffer *out, const char *key, uint32_t count)
{
    char digits[DECIMAL_SIZE];
    put_attribute(out, key, "intValue", decimal_form(count, digits));
}

/* No SQL, parameter, result or message: a collector is not meant to hold users' data. */
static void put_attributes(struct buffer *out, const struct group_event *event, uint32_t job)
{
    json_begin_array(out, "attributes");
    put_text(out, "settle.key", event->key);
    if (job == NO_JOB) {
        put_text(out, "settle.correlation_id", event->correlation_id);
        put_text(out, "settle.queue", event->queue);
        put_text(out, "settle.user", event->user);
        put_count(out, "settle.round", event->round);
        put_text(out, "settle.verdict", verdict_name(event->verdict));
    } else {
        put_count(out, "settle.job", job);
        put_text(out, "settle.target", event->target);
        put_count(out, "settle.attempt", event->attempt);
        put_text(out, "settle.event", event_type_name(event->type));
        put_text(out, "settle.effect", effect_name(event->effect));
    }
    put_text(out, "settle.code", event->code);
    put_text(out, "db.response.status_code", event->sqlstate);
    json_end_array(out);
}

static const char *name_of(const struct group_event *event, uint32_t job)
{
    return job == NO_JOB ? "settle group" : event->undo ? "settle undo" : "settle job";
}

void otlp_put_span(struct buffer *spans, const struct group_event *event, uint32_t job)
{
    int64_t start_us = job == NO_JOB ? event->round_began_at_us : event->at_us - event->duration_us;
    bool failed = job == NO_JOB ? event_is_of_failed_group(event)
                                : event->type == EVENT_REJECTED || event->type == EVENT_RETRYING ||
                                      event->effect == EFFECT_UNKNOWN;

    start_us = start_us > 0 && start_us < event->at_us ? start_us : event->at_us;
    json_begin_object(spans, NULL);
    put_ids(spans, event, job);
    json_put_string(spans, "name", name_of(event, job));
    json_put_integer(spans, "kind", job == NO_JOB ? KIND_CONSUMER : KIND_CLIENT);
    put_number(spans, "startTimeUnixNano", start_us * NS_PER_US);
    put_number(spans, "endTimeUnixNano", event->at_us * NS_PER_US);
    put_attributes(spans, event, job);
    if (failed) {
        json_begin_object(spans, "status");
        json_put_integer(spans, "code", STATUS_ERROR);
        json_end_object(spans);
    }
    json_end_object(spans);
}

void otlp_put_export(struct buffer *out, const struct buffer *spans)
{
    buffer_add_string(out, "{\"resourceSpans\":[{\"resource\":{\"attributes\":[");
    put_text(out, "service.name", "settle");
    put_text(out, "service.version", SETTLE_VERSION);
    buffer_add_string(out, "]},\"scopeSpans\":[{\"scope\":{\"name\":\"settle\"},\"spans\":[");
    buffer_add(out, spans->data, spans->length);
    buffer_add_string(out, "]}]}]}");
}
