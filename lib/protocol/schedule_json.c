#include "protocol/schedule_json.h"

#include <string.h>
#include <strings.h>

#include "base/memory.h"
#include "base/text.h"
#include "base/word.h"
#include "model/follow_up.h"
#include "model/statement.h"
#include "protocol/blanks.h"
#include "protocol/difference.h"
#include "protocol/spec_json.h"
#include "json/write.h"

/* Its text is as long as a slot's can be. */
#define SAMPLE_SLOT_US INT64_C(1000000000000001)

enum {
    DIFFERENCES_SHOWN = 3 /* of the work; more may not fit in a message */
};

static bool put_jobs(const struct blanks *blanks, struct buffer *out, struct json jobs,
                     struct error *error)
{
    struct json_cursor items = json_open(jobs);
    size_t index = 0;
    json_begin_array(out, "jobs");
    for (struct json entry; json_next_item(&items, &entry); index++) {
        if (!blanks_fill_entry(blanks, out, NULL, entry, error)) {
            return error_prefix(error, "jobs[%zu].", index);
        }
    }
    json_end_array(out);
    return true;
}

static bool put_run(struct buffer *out, const char *key, struct json work,
                    const struct blanks *blanks, struct error *error)
{
    CLEANUP(arena_free) struct arena arena = {0};
    struct json_cursor members = json_open(work);
    json_begin_object(out, NULL);
    json_put_string(out, "key", key);
    if (!json_is_given(json_member(work, "correlation_id"))) {
        json_put_string(out, "correlation_id", key);
    }
    for (struct json member, value; json_next_member(&members, &member, &value);) {
        const char *name = json_string(member, &arena);
        if (strcmp(name, "jobs") == 0 && json_type_of(value) == JSON_ARRAY) {
            if (!put_jobs(blanks, out, value, error)) {
                return false;
            }
        } else if (word_find(follow_up_names, FOLLOW_UP_KINDS, name) >= 0) {
            if (!blanks_fill_entry(blanks, out, name, value, error)) {
                return error_prefix(error, "%s.", name);
            }
        } else if (json_is_given(value)) {
            json_put_value(out, name, value);
        }
    }
    json_end_object(out);
    return true;
}

struct request *schedule_run_request(const struct schedule *schedule, int64_t slot_us,
                                     int64_t previous_us, struct error *error)
{
    struct zone zone = schedule->timing.zone;
    char slot[SLOT_TEXT_SIZE], previous[SLOT_TEXT_SIZE];
    const struct setting values[] = {
        {"slot", slot_format_local(slot_us, zone, slot)},
        {"previous_slot",
         previous_us != 0 ? slot_format_local(previous_us, zone, previous) : NULL}};
    CLEANUP(memory_release) char *key = slot_key(schedule->name, slot_us);
    CLEANUP(buffer_free) struct buffer document = {0};
    struct json work;
    if (!json_check(schedule->work, strlen(schedule->work), &work, error) ||
        !json_check_content(work, "group", error) ||
        !put_run(&document, key, work, &(struct blanks){"$schedule", values, COUNT_OF(values)},
                 error)) {
        return NULL;
    }
    /* The name stands in the key and in the correlation id, where a byte can take six. */
    if (document.length > SCHEDULE_WORK_MAX + 2 * 6 * strlen(schedule->name)) {
        error_set(error, ERROR_TOO_LARGE,
                  "a schedule's work has at most %d KiB; put longer SQL in a procedure",
                  SCHEDULE_WORK_MAX / 1024);
        return NULL;
    }
    struct spec *spec = spec_from_json(json_trusted(document.data), error);
    if (!spec) {
        return NULL;
    }
    struct request *request = request_new(METHOD_SUBMIT);
    request_take_spec(request, spec);
    request->until = UNTIL_ACCEPTED;
    request->page.limit = 0;
    request->document_length = document.length;
    request->document = request->message = buffer_take(&document);
    return request;
}

struct request *schedule_sample_run(const char *name, const char *work, struct error *error)
{
    static const struct zone_span ahead = {0, 3600};
    struct schedule sample = {name, {.zone = {&ahead, 1}}, .work = work};
    return schedule_run_request(&sample, SAMPLE_SLOT_US, SAMPLE_SLOT_US, error);
}

/* With such a key, every run but the first would succeed and do nothing. */
static bool check_entries(const struct spec *spec, struct error *error)
{
    for (uint32_t i = 0; i < spec->entry_count; i++) {
        const struct entry *entry = &spec->entries[i];
        bool key_varies = entry->expansion != EXPANSION_NONE && entry->expansion != EXPANSION_RANGE;
        if (entry->migration || (entry->key && !key_varies)) {
            return error_set(error, ERROR_INVALID,
                             "jobs[%u].%s: would be the same in every run, so only the first would "
                             "do anything; each slot has a key of its own",
                             i, entry->migration ? "migration" : "key");
        }
    }
    return true;
}

static bool check_transactions(const struct spec *spec, struct error *error)
{
    for (uint32_t i = 0; i < spec->entry_count; i++) {
        const struct entry *entry = &spec->entries[i];
        const char *command =
            entry->transactional && entry->run.sql && !entry->run.script
                ? statement_cannot_run_in_transaction((struct lexer){entry->run.sql})
                : NULL;
        if (command) {
            return error_set(error, ERROR_INVALID,
                             "jobs[%u].sql: %s cannot run in a transaction, so every run would "
                             "fail; give --no-transaction, or \"transactional\": false",
                             i, command);
        }
    }
    return true;
}

bool schedule_read_work(struct request *request, struct json work, struct error *error)
{
    if (json_type_of(work) != JSON_OBJECT) {
        return error_set(error, ERROR_INVALID, "group: must be an object");
    }
    if (json_is_given(json_member(work, "traceparent"))) {
        return error_set(error, ERROR_INVALID,
                         "traceparent: each run of a schedule is a trace of its own");
    }
    if (json_is_given(json_member(work, "key")) || json_is_given(json_member(work, "run_at"))) {
        return error_set(error, ERROR_INVALID,
                         "group: a schedule's work has no \"key\" and no \"run_at\", as each run "
                         "gets both from its slot");
    }
    char *text = arena_text(&request->arena, work.length);
    json_minify(work, text);
    request->schedule.work = text;
    struct request *sample =
        schedule_sample_run(request->schedule.name ? request->schedule.name : "", text, error);
    if (!sample) {
        return false;
    }
    request_take_spec(request, sample->spec);
    sample->spec = NULL;
    request_free(sample);
    return check_entries(request->spec, error) && check_transactions(request->spec, error);
}

bool schedule_complete(struct schedule *schedule, struct error *error)
{
    struct timing *timing = &schedule->timing;
    if ((timing->expression != NULL) == (timing->every_ms != 0)) {
        return error_set(error, ERROR_INVALID, "give either cron or every");
    }
    if (timing->every_ms % 1000 != 0) {
        return error_set(error, ERROR_INVALID, "every: must be a whole number of seconds");
    }
    if (timing->expression && !cron_parse(timing->expression, &timing->cron, error)) {
        return error_prefix(error, "cron: ");
    }
    if (!timing->zone_name || strcasecmp(timing->zone_name, TIMING_DEFAULT_ZONE) == 0) {
        timing->zone_name = TIMING_DEFAULT_ZONE;
    } else if (!timing->expression) {
        return error_set(error, ERROR_INVALID,
                         "time_zone: has no effect with every, whose slots are counted from 1970 "
                         "UTC; for a time of day, use cron");
    }
    if (schedule->catch_up_window_ms == 0) {
        schedule->catch_up_window_ms = SCHEDULE_DEFAULT_WINDOW_MS;
    } else if (schedule->catch_up == CATCH_UP_NONE) {
        return error_set(error, ERROR_INVALID, "catch_up_window: has no effect with catch_up none");
    }
    return true;
}

static void add_if(struct buffer *out, const char *what, bool differs)
{
    if (differs) {
        buffer_add_format(out, "%s%s", out->length > 0 ? ", " : "", what);
    }
}

static void compare_work(const struct spec *first, const struct spec *asked, struct buffer *out)
{
    CLEANUP(buffer_free) struct buffer text = {0};
    CLEANUP(buffer_free) struct buffer fields = {0};
    if (memcmp(first->fingerprint, asked->fingerprint, SPEC_FINGERPRINT_SIZE) != 0 &&
        !difference_list_work(&text, first, asked, DIFFERENCES_SHOWN)) {
        buffer_add_string(&text, "; and more of the work");
    }
    difference_put_fields(&fields, first, asked);
    add_if(out, buffer_text(&fields), fields.length > 0);
    add_if(out, "correlation_id", !text_equal(first->correlation_id, asked->correlation_id));
    add_if(out, "queue", !text_equal(first->queue, asked->queue));
    add_if(out, "tenant", !text_equal(first->tenant, asked->tenant));
    add_if(out, "sequence", !text_equal(first->sequence, asked->sequence));
    add_if(out, "priority", first->priority != asked->priority);
    add_if(out, "concurrency", first->concurrency != asked->concurrency);
    add_if(out, "rate", first->rate != asked->rate);
    add_if(out, buffer_text(&text), text.length > 0);
}

void schedule_compare(const struct schedule *first, const struct schedule *asked,
                      struct buffer *out)
{
    struct error unused;
    add_if(out, "cron", !text_equal(first->timing.expression, asked->timing.expression));
    add_if(out, "every", first->timing.every_ms != asked->timing.every_ms);
    add_if(out, "time_zone", !text_equal(first->timing.zone_name, asked->timing.zone_name));
    add_if(out, "catch_up", first->catch_up != asked->catch_up);
    add_if(out, "catch_up_window", first->catch_up_window_ms != asked->catch_up_window_ms);
    add_if(out, "overlap", first->overlap != asked->overlap);
    add_if(out, "jitter", first->jitter_ms != asked->jitter_ms);
    add_if(out, "pause_after", first->pause_after != asked->pause_after);
    add_if(out, "expect_every", first->expect_every_ms != asked->expect_every_ms);
    struct request *one = schedule_sample_run("", first->work, &unused);
    struct request *other = schedule_sample_run("", asked->work, &unused);
    if (one && other) {
        compare_work(one->spec, other->spec, out);
    } else {
        add_if(out, "group", true);
    }
    request_free(one);
    request_free(other);
}
