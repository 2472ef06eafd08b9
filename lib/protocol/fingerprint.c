#include "protocol/fingerprint.h"

#include <ctype.h>
#include <endian.h>
#include <stdlib.h>
#include <string.h>

#include "base/buffer.h"
#include "base/crypto.h"
#include "base/memory.h"
#include "base/text.h"
#include "model/rows.h"
#include "model/work_settings.h"
#include "json/read.h"

/* The name comes first, for json_order_strings. */
struct member {
    struct json name;
    struct json value;
};

struct digest {
    crypto_generichash_blake2b_state state;
    struct buffer decoded;
    struct member *members; /* of all open objects, outermost first */
    size_t member_count;
    size_t member_capacity;
};

static void add_bytes(struct digest *digest, const void *bytes, size_t length)
{
    crypto_generichash_blake2b_update(&digest->state, bytes, length);
}

static void add_byte(struct digest *digest, uint8_t byte)
{
    add_bytes(digest, &byte, 1);
}

static void add_count(struct digest *digest, uint32_t count)
{
    uint32_t little = htole32(count);
    add_bytes(digest, &little, sizeof little);
}

static void add_bound(struct digest *digest, int64_t bound)
{
    uint64_t little = htole64((uint64_t)bound);
    add_bytes(digest, &little, sizeof little);
}

static void add_slice(struct digest *digest, const char *text, size_t length)
{
    add_count(digest, (uint32_t)length);
    add_bytes(digest, text, length);
}

static void add_text(struct digest *digest, const char *text)
{
    add_slice(digest, text, strlen(text));
}

static void add_value(struct digest *digest, struct json value);

static void add_members(struct digest *digest, struct json object)
{
    size_t first = digest->member_count;
    struct json_cursor cursor = json_open(object);
    struct member member;
    while (json_next_member(&cursor, &member.name, &member.value)) {
        digest->members = memory_grow(digest->members, &digest->member_capacity,
                                      digest->member_count + 1, sizeof member);
        digest->members[digest->member_count++] = member;
    }
    size_t end = digest->member_count;
    if (end - first > 1) {
        qsort(digest->members + first, end - first, sizeof member, json_order_strings);
    }
    for (size_t i = first; i < end; i++) {
        add_value(digest, digest->members[i].name);
        add_value(digest, digest->members[i].value);
    }
    digest->member_count = first;
}

static void add_items(struct digest *digest, struct json array)
{
    struct json_cursor cursor = json_open(array);
    struct json item;
    while (json_next_item(&cursor, &item)) {
        add_value(digest, item);
    }
}

/* Recurses at most JSON_DEPTH_MAX deep. */
static void add_value(struct digest *digest, struct json value)
{
    enum json_type type = json_type_of(value);
    if (type == JSON_OBJECT) {
        add_byte(digest, '{');
        add_members(digest, value);
        add_byte(digest, '}');
    } else if (type == JSON_ARRAY) {
        add_byte(digest, '[');
        add_items(digest, value);
        add_byte(digest, ']');
    } else if (type == JSON_STRING) {
        char *text = buffer_reserve(&digest->decoded, value.length);
        add_byte(digest, 's');
        add_slice(digest, text, json_decode(value, text));
    } else if (type == JSON_NULL) {
        add_byte(digest, 'n');
    } else {
        add_byte(digest, type == JSON_NUMBER ? '#' : 'b');
        add_slice(digest, value.text, value.length);
    }
}

static void add_param(struct digest *digest, const struct param *param)
{
    if (param->type == PARAM_STRING) {
        add_byte(digest, 's');
        add_text(digest, param->text);
    } else if (param->type == PARAM_RESULT) {
        add_byte(digest, 'r');
        add_count(digest, param->source);
        add_text(digest, param->text);
    } else if (param->type == PARAM_OWN) {
        add_byte(digest, 'p');
        add_count(digest, param->source);
    } else {
        add_value(digest, json_trusted(param->type == PARAM_NULL ? "null" : param->text));
    }
}

static void add_params(struct digest *digest, const struct param *params, uint32_t count)
{
    for (uint32_t i = 0; i < count; i++) {
        add_param(digest, &params[i]);
    }
}

/* A file must be the same work wherever it was saved, or a key would conflict with itself. */
static void add_sql(struct digest *digest, const char *sql, bool from_file)
{
    CLEANUP(buffer_free) struct buffer plain = {0};
    if (from_file && strchr(sql, '\r')) {
        buffer_add_string(&plain, sql);
        text_make_line_ends_plain(&plain);
    }
    add_text(digest, plain.data ? plain.data : sql);
}

static void add_statement(struct digest *digest, const struct statement *statement, bool from_file)
{
    if (statement->call != NULL) {
        add_byte(digest, 'c');
        add_text(digest, statement->call);
    } else {
        add_byte(digest, statement->script ? 'p' : 'q');
        add_sql(digest, statement->sql, from_file);
    }
}

static void add_own_params(struct digest *digest, const struct statement *statement)
{
    add_count(digest, statement->param_count);
    add_params(digest, statement->params, statement->param_count);
}

static void add_rows(struct digest *digest, const struct rows *rows)
{
    add_count(digest, rows->count);
    add_count(digest, rows->width);
    struct param *params = memory_zeroed(rows->width, sizeof *params);
    for (uint32_t row = 0; row < rows->count; row++) {
        rows_get(rows, row, params);
        add_params(digest, params, rows->width);
    }
    free(params);
}

static void add_expansion(struct digest *digest, const struct entry *entry)
{
    switch (entry->expansion) {
    case EXPANSION_NONE:
        add_byte(digest, '1');
        break;
    case EXPANSION_EACH:
        add_byte(digest, 'e');
        add_rows(digest, entry->each);
        break;
    case EXPANSION_RANGE:
        add_byte(digest, 'r');
        add_bound(digest, entry->range.from);
        add_bound(digest, entry->range.to);
        add_bound(digest, entry->range.step);
        break;
    case EXPANSION_DATES:
        add_byte(digest, 'd');
        add_text(digest, entry->dates.from);
        add_text(digest, entry->dates.to);
        add_text(digest, entry->dates.step);
        break;
    case EXPANSION_QUERY:
        add_byte(digest, 'q');
        add_text(digest, entry->query);
        break;
    case EXPANSION_TABLE:
        add_byte(digest, 't');
        add_text(digest, entry->table.name);
        add_text(digest, entry->table.by ? entry->table.by : "");
        break;
    case EXPANSION_REPEAT:
        add_byte(digest, 'u');
        break;
    }
}

static void add_settings(struct digest *digest, const struct entry *entry)
{
    struct chosen_settings settings = settings_of_work(entry);
    for (uint32_t i = 0; i < settings.count; i++) {
        add_byte(digest, 's');
        add_count(digest, (uint32_t)strlen(settings.items[i]->name));
        for (const char *at = settings.items[i]->name; *at != '\0'; at++) {
            add_byte(digest, (uint8_t)tolower((unsigned char)*at));
        }
        add_text(digest, settings.items[i]->value);
    }
}

static void add_part(struct digest *digest, const struct entry *entry, enum work_part part)
{
    switch (part) {
    case PART_STATEMENT:
        add_statement(digest, &entry->run, entry->file != NULL);
        break;
    case PART_PARAMS:
        add_own_params(digest, &entry->run);
        break;
    case PART_EXPANSION:
        add_expansion(digest, entry);
        break;
    case PART_KEY:
        if (entry->migration != NULL) {
            add_byte(digest, 'm');
            add_text(digest, entry->migration);
        }
        add_byte(digest, entry->key != NULL);
        if (entry->key != NULL) {
            add_text(digest, entry->key);
        }
        break;
    case PART_UNDO:
        add_byte(digest, entry->undo != NULL);
        if (entry->undo != NULL) {
            add_statement(digest, entry->undo, false);
            add_own_params(digest, entry->undo);
        }
        break;
    case PART_AFTER:
        add_count(digest, entry->after_count);
        for (uint32_t i = 0; i < entry->after_count; i++) {
            add_count(digest, entry->after[i]);
        }
        break;
    case PART_TARGETS:
        add_count(digest, entry->target_pattern_count);
        for (uint32_t i = 0; i < entry->target_pattern_count; i++) {
            add_text(digest, entry->target_patterns[i]);
        }
        break;
    case PART_TRANSACTIONAL:
        add_byte(digest, entry->transactional);
        break;
    case PART_SETTINGS:
        add_settings(digest, entry);
        break;
    }
}

static void begin(struct digest *digest, size_t size)
{
    *digest = (struct digest){0};
    crypto_prepare();
    crypto_generichash_blake2b_init(&digest->state, NULL, 0, size);
}

static void finish(struct digest *digest, uint8_t *bytes, size_t size)
{
    crypto_generichash_blake2b_final(&digest->state, bytes, size);
    buffer_free(&digest->decoded);
    free(digest->members);
}

void fingerprint_compute(const struct spec *spec, uint8_t fingerprint[SPEC_FINGERPRINT_SIZE])
{
    struct digest digest;
    begin(&digest, SPEC_FINGERPRINT_SIZE - 1);
    add_text(&digest, mode_name(spec->mode));
    add_byte(&digest, spec->on_verdict == ON_VERDICT_CONTINUE);
    add_byte(&digest, spec->atomic);
    add_count(&digest, spec->entry_count);
    for (uint32_t i = 0; i < spec->entry_count; i++) {
        for (enum work_part part = PART_STATEMENT; part <= PART_SETTINGS; part++) {
            add_part(&digest, &spec->entries[i], part);
        }
    }
    for (enum follow_up_kind kind = 0; kind < FOLLOW_UP_KINDS; kind++) {
        if (spec->follow_ups[kind].spec) {
            add_byte(&digest, 'f');
            add_byte(&digest, (uint8_t)kind);
            add_bytes(&digest, spec->follow_ups[kind].spec->fingerprint, SPEC_FINGERPRINT_SIZE);
        }
    }
    fingerprint[0] = FINGERPRINT_VERSION;
    finish(&digest, fingerprint + 1, SPEC_FINGERPRINT_SIZE - 1);
}

struct part_digest fingerprint_part(const struct entry *entry, enum work_part part)
{
    struct digest digest;
    struct part_digest result;
    begin(&digest, sizeof result.bytes);
    add_part(&digest, entry, part);
    finish(&digest, result.bytes, sizeof result.bytes);
    return result;
}

bool fingerprint_part_differs(const struct entry *one, const struct entry *other,
                              enum work_part part)
{
    struct part_digest left = fingerprint_part(one, part);
    struct part_digest right = fingerprint_part(other, part);
    return memcmp(&left, &right, sizeof left) != 0;
}

static struct part_digest digest_param(const struct param *param)
{
    struct digest digest;
    struct part_digest result;
    begin(&digest, sizeof result.bytes);
    add_param(&digest, param);
    finish(&digest, result.bytes, sizeof result.bytes);
    return result;
}

bool fingerprint_same_param(const struct param *one, const struct param *other)
{
    struct part_digest left = digest_param(one);
    struct part_digest right = digest_param(other);
    return memcmp(&left, &right, sizeof left) == 0;
}
