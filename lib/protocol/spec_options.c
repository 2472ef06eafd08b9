#include <ctype.h>
#include <string.h>

#include "base/memory.h"
#include "base/word.h"
#include "protocol/spec_reader.h"

static const char *const default_retry_on[] = {"40001", "40P01", "55P03"};

static const struct retry_policy default_retry = {
    .attempts = 5,
    .backoff_ms = 100,
    .max_backoff_ms = 30000,
    .on = default_retry_on,
    .on_count = COUNT_OF(default_retry_on),
};

static bool is_retry_cause(const char *cause)
{
    size_t length = strspn(cause, "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ");
    return strcmp(cause, "timeout") == 0 || (cause[length] == '\0' && (length == 2 || length == 5));
}

static bool read_retry_on(struct spec_reader *reader, const struct field *on,
                          struct retry_policy *retry)
{
    if (!field_names(on, SPEC_RETRY_ON_MAX, reader->arena, &retry->on, &retry->on_count,
                     reader->error)) {
        return false;
    }
    for (struct field_cursor at = field_open(on); field_next(&at);) {
        if (!is_retry_cause(retry->on[at.item.index])) {
            return field_refuse(&at.item, reader->error,
                                "must be a SQLSTATE in capitals (\"40P01\"), the two characters of "
                                "a class (\"40\"), or \"timeout\"");
        }
    }
    return true;
}

bool spec_read_retry(struct spec_reader *reader, const struct field *retry, struct entry *entry)
{
    enum {
        ATTEMPTS,
        BACKOFF,
        MAX_BACKOFF,
        ON,
        MEMBER_COUNT
    };
    static const char *const names[MEMBER_COUNT] = {"attempts", "backoff", "max_backoff", "on"};
    struct field members[MEMBER_COUNT];
    struct retry_policy *policy = &entry->retry;
    *policy = default_retry;
    if (!field_members(retry, names, MEMBER_COUNT, members, reader->error) ||
        !field_positive(&members[ATTEMPTS], SPEC_ATTEMPTS_MAX, &policy->attempts, reader->error) ||
        !field_duration(&members[BACKOFF], &policy->backoff_ms, reader->error)) {
        return false;
    }
    entry->stated |= spec_stated(&members[ATTEMPTS], STATED_ATTEMPTS) |
                     spec_stated(&members[BACKOFF], STATED_BACKOFF) |
                     spec_stated(&members[MAX_BACKOFF], STATED_MAX_BACKOFF) |
                     spec_stated(&members[ON], STATED_RETRY_ON);
    /* A default must not cut short a wait that was asked for. */
    if (policy->max_backoff_ms < policy->backoff_ms) {
        policy->max_backoff_ms = policy->backoff_ms;
    }
    return field_duration(&members[MAX_BACKOFF], &policy->max_backoff_ms, reader->error) &&
           read_retry_on(reader, &members[ON], policy);
}

bool spec_read_expect_rows(struct spec_reader *reader, const struct field *field,
                           struct entry *entry)
{
    static const char *const names[] = {"min", "max"};
    struct field members[COUNT_OF(names)];
    struct expected_rows *rows = &entry->expect_rows;
    struct error *error = reader->error;
    *rows = (struct expected_rows){field_is_given(field), 0, INT64_MAX};
    if (json_type_of(field->value) != JSON_OBJECT) {
        return field_integer(field, 0, INT64_MAX, &rows->min, error) &&
               field_integer(field, 0, INT64_MAX, &rows->max, error);
    }
    return field_members(field, names, COUNT_OF(names), members, error) &&
           field_integer(&members[0], 0, INT64_MAX, &rows->min, error) &&
           field_integer(&members[1], rows->min, INT64_MAX, &rows->max, error) &&
           (field_is_given(&members[0]) || field_require(&members[1], error));
}

bool spec_read_isolation(struct spec_reader *reader, const struct field *isolation,
                         struct entry *entry)
{
    static const char *const levels[] = {
        [ISOLATION_READ_COMMITTED] = "read committed",
        [ISOLATION_REPEATABLE_READ] = "repeatable read",
        [ISOLATION_SERIALIZABLE] = "serializable",
    };
    if (!field_is_given(isolation)) {
        return true;
    }
    char *text = json_string(isolation->value, reader->arena);
    for (char *at = text; at != NULL && *at != '\0'; at++) {
        *at = (char)(*at == '_' ? ' ' : tolower((unsigned char)*at));
    }
    return word_parse(levels, COUNT_OF(levels), text, &entry->isolation) ||
           field_refuse(isolation, reader->error,
                        "must be \"read committed\", \"repeatable read\" or \"serializable\"");
}

static bool read_setting(struct spec_reader *reader, const struct field *field,
                         struct setting *setting)
{
    enum json_type type = json_type_of(field->value);
    if (type != JSON_STRING && type != JSON_NUMBER && type != JSON_BOOLEAN) {
        return field_refuse(field, reader->error, "must be a string, a number or a boolean");
    }
    setting->name = field->name;
    setting->value = type == JSON_STRING
                         ? json_string(field->value, reader->arena)
                         : arena_bytes(reader->arena, field->value.text, field->value.length);
    if (setting->name[0] == '\0' || strlen(setting->name) > SPEC_NAME_MAX) {
        return field_refuse(field->parent, reader->error, "a name must have 1 to %d bytes",
                            SPEC_NAME_MAX);
    }
    return strlen(setting->value) <= SPEC_SETTING_VALUE_MAX ||
           field_refuse(field, reader->error, "must have at most %d bytes", SPEC_SETTING_VALUE_MAX);
}

bool spec_read_settings(struct spec_reader *reader, const struct field *settings,
                        struct entry *entry)
{
    if (!field_expect(settings, JSON_OBJECT, reader->error)) {
        return false;
    }
    size_t count = json_count(settings->value);
    if (count > SPEC_SETTINGS_MAX) {
        return field_refuse(settings, reader->error, "has %zu members; the most is %d", count,
                            SPEC_SETTINGS_MAX);
    }
    struct setting *list =
        arena_array(reader->arena, count + (entry->dates.time_zone != NULL), sizeof *list);
    entry->settings = list;
    struct json_cursor cursor = json_open(settings->value);
    struct field member = {.parent = settings};
    struct json name;
    while (json_next_member(&cursor, &name, &member.value)) {
        member.name = json_string(name, reader->arena);
        if (!read_setting(reader, &member, &list[entry->setting_count++])) {
            return false;
        }
    }
    /* Casts and date_trunc in the statement must see the days that its bounds stand for. */
    if (entry->dates.time_zone) {
        list[entry->setting_count++] = (struct setting){"TimeZone", entry->dates.time_zone};
    }
    return entry->setting_count <= SPEC_SETTINGS_MAX ||
           field_refuse(settings, reader->error, "with the \"time_zone\" there would be over %d",
                        SPEC_SETTINGS_MAX);
}
