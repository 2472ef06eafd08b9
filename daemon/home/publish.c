#include "home/publish.h"

#include <string.h>

#include "base/log.h"
#include "base/memory.h"

enum {
    NUMBER_SIZE = sizeof "4294967295"
};

/* NULL unless it is `shown`. */
static const char *number_text(char text[NUMBER_SIZE], uint32_t number, bool shown)
{
    char *digit = text + NUMBER_SIZE - 1;
    *digit = '\0';
    do {
        *--digit = (char)('0' + number % 10);
    } while ((number /= 10) > 0);
    return shown ? digit : NULL;
}

static void log_group_event(const struct group_event *event)
{
    bool of_job = event->job_count > 0;
    bool failed = event_is_of_failed_group(event);
    bool worrying =
        failed || event->type == EVENT_REJECTED || (of_job && event->effect == EFFECT_UNKNOWN);
    enum log_level level = worrying ? LOG_LEVEL_WARNING : LOG_LEVEL_INFO;
    if (!log_enabled(level)) {
        return;
    }
    char numbers[5][NUMBER_SIZE];
    const char *job = number_text(numbers[1], event->job, of_job);
    char job_id[SPEC_KEY_MAX + sizeof "/" + NUMBER_SIZE];
    if (of_job && event->correlation_id) {
        char *end =
            mempcpy(job_id, event->correlation_id, strnlen(event->correlation_id, SPEC_KEY_MAX));
        stpcpy(stpcpy(end, "/"), job);
    }
    bool has_verdict = event->type == EVENT_VERDICT || event->type == EVENT_SETTLED;
    const struct log_field fields[] = {
        {"correlation_id", of_job && event->correlation_id ? job_id : event->correlation_id},
        {"key", event->key},
        {"round", number_text(numbers[0], event->round, event->round > 1)},
        {"job", job},
        {"jobs", number_text(numbers[2], event->job_count, event->job_count > 1)},
        {"undo", event->undo ? "true" : NULL},
        {"target", event->target},
        {"attempt", number_text(numbers[3], event->attempt, event->attempt > 1)},
        {"effect", of_job && event->type != EVENT_STARTED ? effect_name(event->effect) : NULL},
        {"verdict", has_verdict ? verdict_name(event->verdict) : NULL},
        {"failed", failed ? "true" : NULL},
        {"rejected", number_text(numbers[4], event->rejected, event->rejected > 0)},
        {"code", event->code},
        {"sqlstate", event->sqlstate},
        {"user", event->type == EVENT_ACCEPTED ? event->user : NULL},
    };
    log_event(level, event_type_name(event->type), fields, COUNT_OF(fields));
}

void home_publish(struct home *home, const struct group_row *row, struct group_event event)
{
    event.key = row->key;
    event.correlation_id = row->correlation_id;
    event.user = row->user;
    event.queue = row->queue;
    event.group = row->id;
    event.due_at_us = row->controls.start_at_us;
    event.round_began_at_us = event.round > 1 ? row->controls.start_at_us : row->accepted_at_us;
    log_group_event(&event);
    home->hooks.event(home->hooks.context, &event);
}
