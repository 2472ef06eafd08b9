#include "protocol/amendment.h"

#include <string.h>

#include "base/duration.h"
#include "base/memory.h"
#include "base/text.h"
#include "base/word.h"
#include "model/merge.h"
#include "model/validate.h"
#include "json/read.h"
#include "json/write.h"

/* These change only between rounds: the first three decide a round's order of jobs and its undos,
 * and a running attempt reads the last two more than once. */
static const char *const settled_only[] = {"in_order", "on_verdict", "undo_on", "batch",
                                           "settings"};

static void put_timeout(struct buffer *out, const struct entry *entry)
{
    json_put_integer(out, NULL, entry->timeout_ms);
}

static void put_batch(struct buffer *out, const struct entry *entry)
{
    if (entry->batch == SPEC_BATCH_AUTO) {
        json_put_string(out, NULL, "auto");
    } else if (entry->run.call && !(entry->stated & STATED_BATCH)) {
        json_put_null(out, NULL); /* it goes by its named statement */
    } else {
        json_put_integer(out, NULL, entry->batch);
    }
}

static void put_chunk(struct buffer *out, const struct entry *entry)
{
    json_put_integer(out, NULL, entry->table.chunk);
}

static void put_max_passes(struct buffer *out, const struct entry *entry)
{
    json_put_integer(out, NULL, entry->max_passes);
}

static void put_expect_rows(struct buffer *out, const struct entry *entry)
{
    json_begin_object(out, NULL);
    json_put_integer_if(out, "min", entry->expect_rows.given, entry->expect_rows.min);
    json_put_integer_if(out, "max", entry->expect_rows.max < INT64_MAX, entry->expect_rows.max);
    json_end_object(out);
}

static void put_retry(struct buffer *out, const struct entry *entry)
{
    json_begin_object(out, NULL);
    json_put_integer(out, "attempts", entry->retry.attempts);
    json_put_integer(out, "backoff", entry->retry.backoff_ms);
    json_put_integer(out, "max_backoff", entry->retry.max_backoff_ms);
    json_begin_array(out, "on");
    for (uint32_t i = 0; i < entry->retry.on_count; i++) {
        json_put_string(out, NULL, entry->retry.on[i]);
    }
    json_end_array(out);
    json_end_object(out);
}

/* Names and values in turn, since their order counts and jsonb keeps none in an object. */
static void put_settings(struct buffer *out, const struct entry *entry)
{
    json_begin_array(out, NULL);
    for (uint32_t i = 0; i < entry->setting_count; i++) {
        json_put_string(out, NULL, entry->settings[i].name);
        json_put_string(out, NULL, entry->settings[i].value);
    }
    json_end_array(out);
}

static void take_timeout(struct json value, struct arena *arena, struct entry *run, size_t count)
{
    (void)arena;
    for (size_t i = 0; i < count; i++) {
        run[i].timeout_ms = json_integer_or(value, 0);
    }
}

static void take_batch(struct json value, struct arena *arena, struct entry *run, size_t count)
{
    (void)arena;
    for (size_t i = 0; i < count; i++) {
        run[i].batch =
            json_is_string(value, "auto") ? SPEC_BATCH_AUTO : (uint32_t)json_integer_or(value, 1);
        run[i].stated |= json_is_given(value) ? STATED_BATCH : 0;
    }
}

static void take_chunk(struct json value, struct arena *arena, struct entry *run, size_t count)
{
    (void)arena;
    for (size_t i = 0; i < count; i++) {
        run[i].table.chunk = (uint32_t)json_integer_or(value, 0);
    }
}

static void take_max_passes(struct json value, struct arena *arena, struct entry *run, size_t count)
{
    (void)arena;
    for (size_t i = 0; i < count; i++) {
        run[i].max_passes = (uint32_t)json_integer_or(value, 0);
    }
}

static void take_expect_rows(struct json value, struct arena *arena, struct entry *run,
                             size_t count)
{
    (void)arena;
    struct json min = json_member(value, "min");
    for (size_t i = 0; i < count; i++) {
        run[i].expect_rows =
            (struct expected_rows){json_is_given(min), json_integer_or(min, 0),
                                   json_integer_or(json_member(value, "max"), INT64_MAX)};
    }
}

static void take_retry(struct json value, struct arena *arena, struct entry *run, size_t count)
{
    struct json causes = json_member(value, "on");
    const char **on = arena_array(arena, json_count(causes), sizeof *on);
    struct retry_policy retry = {(uint32_t)json_integer_or(json_member(value, "attempts"), 1),
                                 json_integer_or(json_member(value, "backoff"), 0),
                                 json_integer_or(json_member(value, "max_backoff"), 0), on};
    struct json_cursor items = json_open(causes);
    for (struct json cause; json_next_item(&items, &cause);) {
        on[retry.on_count++] = json_string(cause, arena);
    }
    for (size_t i = 0; i < count; i++) {
        run[i].retry = retry;
    }
}

static void take_settings(struct json value, struct arena *arena, struct entry *run, size_t count)
{
    struct setting *settings = arena_array(arena, json_count(value) / 2, sizeof *settings);
    uint32_t setting_count = 0;
    struct json_cursor items = json_open(value);
    for (struct json name, text; json_next_item(&items, &name) && json_next_item(&items, &text);) {
        settings[setting_count++] =
            (struct setting){json_string(name, arena), json_string(text, arena)};
    }
    for (size_t i = 0; i < count; i++) {
        run[i].settings = settings;
        run[i].setting_count = setting_count;
    }
}

static const struct entry_field {
    const char *name;
    void (*put)(struct buffer *out, const struct entry *entry);
    void (*take)(struct json value, struct arena *arena, struct entry *run, size_t count);
} entry_fields[] = {
    {"timeout", put_timeout, take_timeout},
    {"retry", put_retry, take_retry},
    {"batch", put_batch, take_batch},
    {"settings", put_settings, take_settings},
    {"expect_rows", put_expect_rows, take_expect_rows},
    {"chunk", put_chunk, take_chunk},
    {"max_passes", put_max_passes, take_max_passes},
};

static bool has_value(const struct entry *entry, const struct entry_field *field, const char *value)
{
    CLEANUP(buffer_free) struct buffer own = {0};
    field->put(&own, entry);
    return strcmp(own.data, value) == 0;
}

static const char *runs_of(const struct spec *spec, const struct entry_field *field,
                           struct arena *arena)
{
    CLEANUP(buffer_free) struct buffer runs = {0};
    json_begin_array(&runs, NULL);
    for (uint32_t first = 0, end; first < spec->entry_count; first = end) {
        CLEANUP(buffer_free) struct buffer value = {0};
        field->put(&value, &spec->entries[first]);
        end = first + 1;
        while (end < spec->entry_count && has_value(&spec->entries[end], field, value.data)) {
            end++;
        }
        json_begin_array(&runs, NULL);
        json_put_integer(&runs, NULL, end - first);
        json_put_raw(&runs, NULL, value.data);
        json_end_array(&runs);
    }
    json_end_array(&runs);
    return arena_bytes(arena, runs.data, runs.length);
}

static void take_runs(struct spec *spec, struct json runs, const struct entry_field *field)
{
    uint32_t first = 0;
    struct json_cursor items = json_open(runs);
    for (struct json run, length, value; json_next_item(&items, &run);) {
        struct json_cursor parts = json_open(run);
        if (!json_next_item(&parts, &length) || !json_next_item(&parts, &value) ||
            (uint64_t)json_integer_or(length, 0) > spec->entry_count - first) {
            return;
        }
        uint32_t count = (uint32_t)json_integer_or(length, 0);
        field->take(value, &spec->arena, spec->entries + first, count);
        first += count;
    }
}

/* Notes that the field changes, and returns its name. */
static const char *changes(struct amendment *amendment, const char *field)
{
    json_put_string(&amendment->fields, NULL, field);
    for (size_t i = 0; i < COUNT_OF(settled_only) && !amendment->settled_only; i++) {
        amendment->settled_only = strcmp(field, settled_only[i]) == 0 ? field : NULL;
    }
    return field;
}

static void put_group_changes(struct amendment *out, const struct spec *before,
                              const struct spec *spec)
{
    if (spec->deadline_ms != before->deadline_ms) {
        json_put_integer(&out->text, changes(out, "deadline"), spec->deadline_ms);
    }
    if (!text_equal(spec->hold_while, before->hold_while)) {
        json_put_string(&out->text, changes(out, "hold_while"), spec->hold_while);
    }
    if (spec->max_wal_rate != before->max_wal_rate) {
        json_put_integer(&out->text, changes(out, "max_wal_rate"), spec->max_wal_rate);
    }
    if (spec->max_failures != before->max_failures) {
        json_put_integer(&out->text, changes(out, "max_failures"), spec->max_failures);
    }
    if (spec->concurrency != before->concurrency) {
        json_put_integer(&out->text, changes(out, "concurrency"), spec->concurrency);
    }
    if (spec->rate != before->rate) {
        json_put_double(&out->text, changes(out, "rate"), spec->rate);
    }
    if (spec->retain_stated != before->retain_stated || spec->retain_ms != before->retain_ms) {
        json_put_integer(&out->text, changes(out, "retain"), spec->retain_ms);
    }
    if (spec->in_order != before->in_order) {
        json_put_boolean(&out->text, changes(out, "in_order"), spec->in_order);
    }
    if (spec->continues != before->continues) {
        json_put_string(&out->text, changes(out, "on_verdict"),
                        spec->continues ? "continue" : "cancel");
    }
    if (spec->undo_on != before->undo_on) {
        json_put_string(&out->text, changes(out, "undo_on"),
                        spec->undo_on == UNDO_ON_REQUEST ? "request" : "rejected");
    }
}

/* `concurrency` and `rate` are left out: the core takes those from the group's controls. */
void amendment_apply(struct spec *spec, const char *amendment)
{
    if (!amendment) {
        return;
    }
    struct json all = json_trusted(amendment);
    struct json value;
    spec->deadline_ms = json_integer_or(json_member(all, "deadline"), spec->deadline_ms);
    spec->max_failures =
        (uint32_t)json_integer_or(json_member(all, "max_failures"), spec->max_failures);
    spec->max_wal_rate = json_integer_or(json_member(all, "max_wal_rate"), spec->max_wal_rate);
    spec->retain_stated |= json_integer(json_member(all, "retain"), &spec->retain_ms);
    if (json_is_given(value = json_member(all, "hold_while"))) {
        spec->hold_while = json_string(value, &spec->arena);
    }
    if (json_is_given(value = json_member(all, "in_order"))) {
        spec->in_order = json_is_true(value);
    }
    if (json_is_given(value = json_member(all, "on_verdict"))) {
        spec->continues = json_is_string(value, "continue");
    }
    if (json_is_given(value = json_member(all, "undo_on"))) {
        spec->undo_on = json_is_string(value, "request") ? UNDO_ON_REQUEST : UNDO_ON_REJECTED;
    }
    for (size_t i = 0; i < COUNT_OF(entry_fields); i++) {
        take_runs(spec, json_member(all, entry_fields[i].name), &entry_fields[i]);
    }
}

bool amendment_make(struct spec *spec, const struct spec *asked, bool settled,
                    struct amendment *out, struct error *error)
{
    CLEANUP(arena_free) struct arena arena = {0};
    /* The copy shares its entries with `spec`, so their old values are kept as text. */
    const struct spec before = *spec;
    const char *runs_before[COUNT_OF(entry_fields)];
    for (size_t i = 0; i < COUNT_OF(entry_fields); i++) {
        runs_before[i] = runs_of(spec, &entry_fields[i], &arena);
    }
    /* A group that was accepted with a field that has no effect is not refused for it now. */
    bool was_sound = spec_validate_no_unused_fields(spec, error);
    if (!spec_merge(spec, asked, error) || !spec_validate_guards(spec, error) ||
        !spec_validate_bound_statements(spec, error) ||
        (was_sound && !spec_validate_no_unused_fields(spec, error))) {
        return false;
    }
    json_begin_object(&out->text, NULL);
    json_begin_array(&out->fields, NULL);
    put_group_changes(out, &before, spec);
    for (size_t i = 0; i < COUNT_OF(entry_fields); i++) {
        const char *runs = runs_of(spec, &entry_fields[i], &arena);
        if (strcmp(runs, runs_before[i]) != 0) {
            json_put_raw(&out->text, changes(out, entry_fields[i].name), runs);
        }
    }
    json_end_object(&out->text);
    json_end_array(&out->fields);
    if (!settled && out->settled_only) {
        return error_set(error, ERROR_WRONG_STATE,
                         "%s: cannot change until the group has settled; wait for it or abort it, "
                         "or leave this out",
                         out->settled_only);
    }
    return out->text.length <= AMENDMENT_BYTES_MAX ||
           error_set(error, ERROR_TOO_LARGE,
                     "the new values take %zu bytes, and the most is %d; give neighbouring entries "
                     "the same ones",
                     out->text.length, AMENDMENT_BYTES_MAX);
}

static void put_shown(struct buffer *out, const char *name, struct json value)
{
    static const char *const durations[] = {"deadline", "retain", "timeout", "backoff",
                                            "max_backoff"};
    CLEANUP(arena_free) struct arena arena = {0};
    char text[DURATION_TEXT_SIZE];
    int64_t ms;
    if (json_type_of(value) == JSON_OBJECT) {
        struct json_cursor members = json_open(value);
        json_begin_object(out, name);
        for (struct json inner, item; json_next_member(&members, &inner, &item);) {
            put_shown(out, json_string(inner, &arena), item);
        }
        json_end_object(out);
    } else if (word_find(durations, COUNT_OF(durations), name) >= 0 && json_integer(value, &ms)) {
        json_put_string(out, name, ms < 0 ? "forever" : ms > 0 ? duration_format(ms, text) : NULL);
    } else {
        json_put_value(out, name, value);
    }
}

static void put_runs(struct buffer *out, const char *name, struct json runs)
{
    int64_t first = 0;
    struct json_cursor items = json_open(runs);
    for (struct json run, count, value; json_next_item(&items, &run);) {
        struct json_cursor parts = json_open(run);
        if (json_next_item(&parts, &count) && json_next_item(&parts, &value)) {
            json_begin_object(out, NULL);
            json_put_integer(out, "entry", first);
            json_put_value(out, "entries", count);
            put_shown(out, name, value);
            json_end_object(out);
            first += json_integer_or(count, 0);
        }
    }
}

void amendment_put_values(struct buffer *out, const char *amendment)
{
    CLEANUP(arena_free) struct arena arena = {0};
    struct json_cursor members = json_open(json_trusted(amendment));
    json_begin_array(out, "guards");
    for (struct json name, value; json_next_member(&members, &name, &value);) {
        if (json_type_of(value) == JSON_ARRAY) {
            put_runs(out, json_string(name, &arena), value);
        } else {
            json_begin_object(out, NULL);
            put_shown(out, json_string(name, &arena), value);
            json_end_object(out);
        }
    }
    json_end_array(out);
}
