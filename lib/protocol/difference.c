#include "protocol/difference.h"

#include <inttypes.h>
#include <string.h>
#include <strings.h>

#include "base/memory.h"
#include "base/text.h"
#include "base/word.h"
#include "model/entry.h"
#include "model/follow_up.h"
#include "model/rows.h"
#include "model/work_settings.h"
#include "protocol/fingerprint.h"
#include "json/write.h"

enum {
    EXCERPT_BYTES = 70,
    EXCERPT_LEAD = 25, /* of those, how many come before the first difference */
};

static size_t common_length(const char *one, const char *other)
{
    size_t length = 0;
    while (one[length] != '\0' && one[length] == other[length]) {
        length++;
    }
    return length;
}

static void add_excerpt(struct buffer *out, const char *text, size_t around, const char *quote)
{
    size_t start =
        strlen(text) > EXCERPT_BYTES && around > EXCERPT_LEAD ? around - EXCERPT_LEAD : 0;
    while (((unsigned char)text[start] & 0xc0) == 0x80) {
        start--;
    }
    size_t length = text_valid_prefix(text + start, strnlen(text + start, EXCERPT_BYTES));
    buffer_add_format(out, "%s%s%.*s%s%s", quote, start > 0 ? "..." : "", (int)length, text + start,
                      text[start + length] != '\0' ? "..." : "", quote);
}

/* One side of a difference. */
struct side {
    const char *text;
    bool quoted;
};

static struct side word(const char *text)
{
    return (struct side){text, false};
}

static struct side quoted(const char *text)
{
    return text ? (struct side){text, true} : word("not given");
}

static void add_change(struct buffer *out, struct side first, struct side asked)
{
    /* The message may end up in a log. */
    if (text_may_hold_password(first.text) || text_may_hold_password(asked.text)) {
        buffer_add_string(out, " differs");
        return;
    }
    size_t around = common_length(first.text, asked.text);
    buffer_add_string(out, " was ");
    add_excerpt(out, first.text, around, first.quoted ? "\"" : "");
    buffer_add_string(out, " and is now ");
    add_excerpt(out, asked.text, around, asked.quoted ? "\"" : "");
}

static struct side truth(bool value)
{
    return word(value ? "true" : "false");
}

static struct side side_of(const struct param *param)
{
    switch (param->type) {
    case PARAM_NULL:
        return word("null");
    case PARAM_RESULT:
        return word("a $result");
    case PARAM_OWN:
        return word("a $param");
    default:
        return (struct side){param->text, param->type == PARAM_STRING};
    }
}

static const char *member_of(const struct statement *statement)
{
    if (statement->call) {
        return "call";
    }
    return statement->script ? "script" : "sql";
}

static void describe_statement(struct buffer *out, const struct statement *first,
                               const struct statement *asked)
{
    if (strcmp(member_of(first), member_of(asked)) != 0) {
        buffer_add_format(out, "%s was a %s", member_of(asked), member_of(first));
        return;
    }
    const char *before = first->call ? first->call : first->sql;
    const char *now = asked->call ? asked->call : asked->sql;
    size_t line = 1 + text_count(now, common_length(before, now), '\n');
    buffer_add_string(out, member_of(asked));
    if (line > 1) {
        buffer_add_format(out, " in line %zu", line);
    }
    add_change(out, quoted(before), quoted(now));
}

/* `count` if there is none. */
static uint32_t first_other_param(const struct param *first, const struct param *asked,
                                  uint32_t count)
{
    uint32_t i = 0;
    while (i < count && fingerprint_same_param(&first[i], &asked[i])) {
        i++;
    }
    return i;
}

static void add_counts(struct buffer *out, const char *what, uint32_t first, uint32_t asked)
{
    buffer_add_format(out, "%s: there were %" PRIu32 " and are now %" PRIu32, what, first, asked);
}

static void describe_params(struct buffer *out, const struct statement *first,
                            const struct statement *asked)
{
    if (first->param_count != asked->param_count) {
        add_counts(out, "params", first->param_count, asked->param_count);
        return;
    }
    uint32_t i = first_other_param(first->params, asked->params, asked->param_count);
    buffer_add_format(out, "params[%" PRIu32 "]", i);
    add_change(out, side_of(&first->params[i]), side_of(&asked->params[i]));
}

static void describe_rows(struct buffer *out, const struct rows *first, const struct rows *asked)
{
    uint32_t width = asked->width;
    if (first->count != asked->count) {
        add_counts(out, "each, rows", first->count, asked->count);
        return;
    }
    if (first->width != width) {
        add_counts(out, "each, values in a row", first->width, width);
        return;
    }
    CLEANUP(memory_release) struct param *before = memory_zeroed(width, sizeof *before);
    CLEANUP(memory_release) struct param *now = memory_zeroed(width, sizeof *now);
    for (uint32_t row = 0; row < asked->count; row++) {
        rows_get(first, row, before);
        rows_get(asked, row, now);
        uint32_t i = first_other_param(before, now, width);
        if (i < width) {
            buffer_add_format(out, "each[%" PRIu32 "][%" PRIu32 "]", row, i);
            add_change(out, side_of(&before[i]), side_of(&now[i]));
            return;
        }
    }
}

static struct side range_of(struct arena *arena, const struct entry *entry)
{
    const struct range *range = &entry->range;
    const struct dates *dates = &entry->dates;
    if (entry->expansion == EXPANSION_DATES) {
        return word(arena_format(arena, "%s..%s by %s", dates->from, dates->to, dates->step));
    }
    return entry->expansion != EXPANSION_RANGE
               ? quoted(NULL)
               : word(arena_format(arena, "%" PRId64 "..%" PRId64 " by %" PRId64, range->from,
                                   range->to, range->step));
}

static bool has_range(const struct entry *entry)
{
    return entry->expansion == EXPANSION_RANGE || entry->expansion == EXPANSION_DATES;
}

static void describe_expansion(struct buffer *out, const struct entry *first,
                               const struct entry *asked)
{
    CLEANUP(arena_free) struct arena arena = {0};
    if (has_range(first) || has_range(asked)) {
        buffer_add_string(out, "range");
        add_change(out, range_of(&arena, first), range_of(&arena, asked));
    } else if (first->expansion != asked->expansion) {
        buffer_add_format(out, "%s is given in only one of the two",
                          entry_expansion_name(asked->expansion != EXPANSION_NONE ? asked : first));
    } else if (asked->expansion == EXPANSION_EACH) {
        describe_rows(out, first->each, asked->each);
    } else if (asked->expansion == EXPANSION_QUERY) {
        buffer_add_string(out, "query");
        add_change(out, quoted(first->query), quoted(asked->query));
    } else if (text_equal(first->table.name, asked->table.name)) {
        buffer_add_string(out, "table.by");
        add_change(out, quoted(first->table.by), quoted(asked->table.by));
    } else {
        buffer_add_string(out, "table.name");
        add_change(out, quoted(first->table.name), quoted(asked->table.name));
    }
}

static struct side targets_of(struct arena *arena, const struct entry *entry)
{
    CLEANUP(buffer_free) struct buffer list = {0};
    for (uint32_t i = 0; i < entry->target_pattern_count; i++) {
        buffer_add_format(&list, "%s%s", i > 0 ? ", " : "", entry->target_patterns[i]);
    }
    return word(arena_string(arena, buffer_text(&list)));
}

/* The first setting that only one side has, or that has two values. False if there is none. */
static bool find_other_setting(struct chosen_settings first, struct chosen_settings asked,
                               const struct setting **before, const struct setting **now)
{
    for (uint32_t i = 0; i < first.count || i < asked.count; i++) {
        *before = i < first.count ? first.items[i] : NULL;
        *now = i < asked.count ? asked.items[i] : NULL;
        if (!*before || !*now) {
            return true;
        }
        int order = strcasecmp((*before)->name, (*now)->name);
        if (order != 0) {
            *(order < 0 ? now : before) = NULL;
            return true;
        }
        if (strcmp((*before)->value, (*now)->value) != 0) {
            return true;
        }
    }
    return false;
}

static void describe_settings(struct buffer *out, const struct entry *first,
                              const struct entry *asked)
{
    const struct setting *before;
    const struct setting *now;
    if (find_other_setting(settings_of_work(first), settings_of_work(asked), &before, &now) &&
        (before || now)) {
        buffer_add_format(out, "settings.%s", (now ? now : before)->name);
        add_change(out, quoted(before ? before->value : NULL), quoted(now ? now->value : NULL));
    }
}

static void describe_part(struct buffer *out, enum work_part part, const struct entry *first,
                          const struct entry *asked)
{
    CLEANUP(arena_free) struct arena arena = {0};
    switch (part) {
    case PART_STATEMENT:
        describe_statement(out, &first->run, &asked->run);
        break;
    case PART_PARAMS:
        describe_params(out, &first->run, &asked->run);
        break;
    case PART_EXPANSION:
        describe_expansion(out, first, asked);
        break;
    case PART_KEY:
        if (!text_equal(first->migration, asked->migration)) {
            buffer_add_string(out, "migration differs");
            break;
        }
        buffer_add_string(out, "key");
        add_change(out, quoted(first->key), quoted(asked->key));
        break;
    case PART_UNDO:
        buffer_add_string(out, "undo differs");
        break;
    case PART_AFTER:
        buffer_add_string(out, "after differs");
        break;
    case PART_TARGETS:
        buffer_add_string(out, asked->targets_listed ? "targets" : "target");
        add_change(out, targets_of(&arena, first), targets_of(&arena, asked));
        break;
    case PART_TRANSACTIONAL:
        buffer_add_string(out, "transactional");
        add_change(out, truth(first->transactional), truth(asked->transactional));
        break;
    case PART_SETTINGS:
        describe_settings(out, first, asked);
        break;
    }
}

/* The phrases that have been added to `out`. */
struct phrases {
    struct buffer *out;
    size_t count, most;
};

/* Counts a difference, and says whether there is room for its phrase. */
static bool begin_phrase(struct phrases *phrases)
{
    if (phrases->count++ >= phrases->most) {
        return false;
    }
    buffer_add_string(phrases->out, phrases->count > 1 ? "; " : "");
    return true;
}

static void describe_entry(struct phrases *phrases, uint32_t index, const struct entry *first,
                           const struct entry *asked)
{
    for (enum work_part part = PART_STATEMENT; part <= PART_SETTINGS; part++) {
        if (fingerprint_part_differs(first, asked, part) && begin_phrase(phrases)) {
            buffer_add_format(phrases->out, "jobs[%" PRIu32 "].", index);
            describe_part(phrases->out, part, first, asked);
        }
    }
}

bool difference_list_work(struct buffer *out, const struct spec *first, const struct spec *asked,
                          size_t most)
{
    struct phrases phrases = {out, 0, most};
    bool same_count = first->entry_count == asked->entry_count;
    if (!same_count && begin_phrase(&phrases)) {
        add_counts(out, "entries of jobs", first->entry_count, asked->entry_count);
    }
    for (uint32_t i = 0; same_count && i < asked->entry_count && phrases.count <= most; i++) {
        describe_entry(&phrases, i, &first->entries[i], &asked->entries[i]);
    }
    for (enum follow_up_kind kind = 0; kind < FOLLOW_UP_KINDS; kind++) {
        const struct spec *one = first->follow_ups[kind].spec;
        const struct spec *other = asked->follow_ups[kind].spec;
        bool differs =
            one && other ? memcmp(one->fingerprint, other->fingerprint, SPEC_FINGERPRINT_SIZE) != 0
                         : one != other;
        if (differs && begin_phrase(&phrases)) {
            buffer_add_format(out, "the follow-up \"%s\"", follow_up_names[kind]);
        }
    }
    if (first->mode != asked->mode && begin_phrase(&phrases)) {
        buffer_add_string(out, "mode");
        add_change(out, word(mode_name(first->mode)), word(mode_name(asked->mode)));
    }
    if (first->atomic != asked->atomic && begin_phrase(&phrases)) {
        buffer_add_string(out, "atomic");
        add_change(out, truth(first->atomic), truth(asked->atomic));
    }
    if (phrases.count == 0) {
        buffer_add_string(out, "on_verdict differs");
    }
    return phrases.count <= most;
}

void difference_of_work(struct buffer *out, const struct spec *first, const struct spec *asked)
{
    difference_list_work(out, first, asked, 1);
}

static bool same_names(const char *const *one, uint32_t count, const char *const *other,
                       uint32_t other_count)
{
    return word_find_all(one, count, other, other_count) &&
           word_find_all(other, other_count, one, count);
}

static bool same_retry(const struct retry_policy *one, const struct retry_policy *other)
{
    return one->attempts == other->attempts && one->backoff_ms == other->backoff_ms &&
           one->max_backoff_ms == other->max_backoff_ms &&
           same_names(one->on, one->on_count, other->on, other->on_count);
}

static void put_if(struct buffer *out, const char *field, bool differs)
{
    if (differs) {
        json_put_string(out, NULL, field);
    }
}

static void put_entry_fields(struct buffer *out, const struct spec *first, const struct spec *asked)
{
    struct {
        bool statements, name, batch, timeout, retry, isolation, read_only, settings, expect_rows,
            chunk, max_passes;
    } differs = {0};
    for (uint32_t i = 0; i < asked->entry_count && i < first->entry_count; i++) {
        const struct entry *one = &first->entries[i];
        const struct entry *other = &asked->entries[i];
        const struct setting *before;
        const struct setting *now;
        differs.statements |=
            first->revised && (fingerprint_part_differs(one, other, PART_STATEMENT) ||
                               fingerprint_part_differs(one, other, PART_UNDO));
        differs.name |= !text_equal(one->name, other->name);
        differs.batch |= one->batch != other->batch;
        differs.timeout |= one->timeout_ms != other->timeout_ms;
        differs.retry |= !same_retry(&one->retry, &other->retry);
        differs.isolation |= one->isolation != other->isolation;
        differs.read_only |= one->read_only != other->read_only;
        differs.expect_rows |= one->expect_rows.min != other->expect_rows.min ||
                               one->expect_rows.max != other->expect_rows.max;
        differs.chunk |= one->table.chunk != other->table.chunk;
        differs.max_passes |= one->max_passes != other->max_passes;
        differs.settings |=
            find_other_setting(settings_of_tuning(one), settings_of_tuning(other), &before, &now);
    }
    put_if(out, "statements", differs.statements);
    put_if(out, "name", differs.name);
    put_if(out, "batch", differs.batch);
    put_if(out, "timeout", differs.timeout);
    put_if(out, "retry", differs.retry);
    put_if(out, "isolation", differs.isolation);
    put_if(out, "read_only", differs.read_only);
    put_if(out, "settings", differs.settings);
    put_if(out, "expect_rows", differs.expect_rows);
    put_if(out, "chunk", differs.chunk);
    put_if(out, "max_passes", differs.max_passes);
}

void difference_put_fields(struct buffer *out, const struct spec *first, const struct spec *asked)
{
    put_if(out, "deadline", first->deadline_ms != asked->deadline_ms);
    put_if(out, "signals",
           !same_names(first->signals, first->signal_count, asked->signals, asked->signal_count));
    put_if(out, "after",
           !same_names(first->after, first->after_count, asked->after, asked->after_count));
    put_if(
        out, "webhooks",
        !same_names(first->webhooks, first->webhook_count, asked->webhooks, asked->webhook_count));
    for (enum follow_up_kind kind = 0; kind < FOLLOW_UP_KINDS; kind++) {
        CLEANUP(buffer_free) struct buffer own = {0};
        if (first->follow_ups[kind].spec && asked->follow_ups[kind].spec) {
            put_entry_fields(&own, first->follow_ups[kind].spec, asked->follow_ups[kind].spec);
        }
        put_if(out, follow_up_names[kind], own.length > 0);
    }
    put_if(out, "hold_while", !text_equal(first->hold_while, asked->hold_while));
    put_if(out, "max_wal_rate", first->max_wal_rate != asked->max_wal_rate);
    put_if(out, "max_failures", first->max_failures != asked->max_failures);
    put_if(out, "in_order", first->in_order != asked->in_order);
    put_if(out, "on_verdict",
           first->in_order == asked->in_order && first->continues != asked->continues);
    put_if(out, "undo_on", first->undo_on != asked->undo_on);
    put_if(out, "on_failure", first->on_failure != asked->on_failure);
    put_if(out, "retain",
           first->retain_ms != asked->retain_ms || first->retain_stated != asked->retain_stated);
    put_entry_fields(out, first, asked);
}
