#include "protocol/event_json.h"

#include "protocol/report_json.h"
#include "json/write.h"

void event_put(struct buffer *out, const struct group_event *event, uint32_t job)
{
    bool has_verdict = event->type == EVENT_VERDICT || event->type == EVENT_SETTLED;
    bool has_sqlstate = event->sqlstate != NULL && event->sqlstate[0] != '\0';

    json_begin_object(out, NULL);
    json_put_string(out, "event", event_type_name(event->type));
    json_put_time(out, "at", event->at_us);
    json_put_string(out, "key", event->key);
    report_put_correlation_id(out, event->correlation_id, job);
    json_put_integer(out, "round", event->round);
    json_put_integer_if(out, "job", job != NO_JOB, job);
    json_put_boolean(out, "undo", event->undo);
    json_put_string(out, "target", event->target);
    json_put_integer_if(out, "attempt", event->attempt > 0, event->attempt);
    json_put_string(out, "verdict", has_verdict ? verdict_name(event->verdict) : NULL);
    if (has_verdict) {
        json_put_integer(out, "rejected", event->rejected);
    }
    json_put_string(out, "effect", job != NO_JOB ? effect_name(event->effect) : NULL);
    json_put_string(out, "code", event->code);
    json_put_string(out, "sqlstate", has_sqlstate ? event->sqlstate : NULL);
    json_end_object(out);
}
