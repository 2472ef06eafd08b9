#include "protocol/field.h"

#include <inttypes.h>
#include <stdarg.h>
#include <string.h>

#include "base/buffer.h"
#include "base/duration.h"
#include "base/memory.h"
#include "base/text.h"
#include "model/spec.h"

enum {
    SHOWN_NAME_MAX = 80
};

static const char *const type_names[] = {
    [JSON_ABSENT] = "nothing",   [JSON_NULL] = "null",       [JSON_BOOLEAN] = "a boolean",
    [JSON_NUMBER] = "a number",  [JSON_STRING] = "a string", [JSON_ARRAY] = "an array",
    [JSON_OBJECT] = "an object",
};

static void add_path(struct buffer *out, const struct field *field)
{
    if (field->parent != NULL && field->parent->parent != NULL) {
        add_path(out, field->parent);
        buffer_add_string(out, field->name == NULL ? "" : ".");
    }
    if (field->name == NULL) {
        buffer_add_format(out, "[%zu]", field->index);
    } else {
        text_add_printable(out, field->name, strnlen(field->name, SHOWN_NAME_MAX));
    }
}

bool field_prefix_error(const struct field *field, struct error *error)
{
    CLEANUP(buffer_free) struct buffer path = {0};
    add_path(&path, field);
    return error_prefix(error, "%s: ", buffer_text(&path));
}

bool field_refuse(const struct field *field, struct error *error, const char *format, ...)
{
    CLEANUP(buffer_free) struct buffer message = {0};
    va_list arguments;
    va_start(arguments, format);
    buffer_add_vformat(&message, format, arguments);
    va_end(arguments);
    error_set(error, ERROR_INVALID, "%s", buffer_text(&message));
    return field_prefix_error(field, error);
}

bool field_is_given(const struct field *field)
{
    return field->value.text != NULL;
}

bool field_require(const struct field *field, struct error *error)
{
    return field_is_given(field) || field_refuse(field, error, "is required");
}

bool field_expect(const struct field *field, enum json_type type, struct error *error)
{
    enum json_type found = json_type_of(field->value);
    return found == JSON_ABSENT || found == type ||
           field_refuse(field, error, "must be %s, not %s", type_names[type], type_names[found]);
}

bool field_exclude(const struct field *first, const struct field *second, struct error *error)
{
    return !field_is_given(first) || !field_is_given(second) ||
           field_refuse(second, error, "cannot go with \"%s\"; give one of them", first->name);
}

static size_t find_word(struct json string, const char *const *words, size_t count)
{
    size_t at = 0;
    while (at < count && !json_is_string(string, words[at])) {
        at++;
    }
    return at;
}

static bool refuse_with_words(const struct field *field, const char *lead, const char *const *words,
                              size_t count, struct error *error)
{
    CLEANUP(buffer_free) struct buffer list = {0};
    for (size_t i = 0; i < count; i++) {
        buffer_add_format(&list, "%s\"%s\"", i == 0 ? "" : ", ", words[i]);
    }
    return field_refuse(field, error, "%s %s", lead, buffer_text(&list));
}

bool field_members(const struct field *object, const char *const *names, size_t count,
                   struct field *members, struct error *error)
{
    for (size_t i = 0; i < count; i++) {
        members[i] = (struct field){.parent = object, .name = names[i]};
    }
    if (!field_expect(object, JSON_OBJECT, error)) {
        return false;
    }
    struct json_cursor cursor = json_open(object->value);
    struct json name;
    struct json value;
    while (json_next_member(&cursor, &name, &value)) {
        size_t at = find_word(name, names, count);
        if (at == count) {
            CLEANUP(arena_free) struct arena scratch = {0};
            struct field unknown = {.parent = object, .name = json_string(name, &scratch)};
            return refuse_with_words(&unknown, "unknown member; the known ones are", names, count,
                                     error);
        }
        if (json_is_given(value)) {
            members[at].value = value;
        }
    }
    return true;
}

bool field_count(const struct field *array, uint32_t most, uint32_t *count, struct error *error)
{
    if (!field_expect(array, JSON_ARRAY, error)) {
        return false;
    }
    size_t found = json_count(array->value);
    *count = (uint32_t)found;
    return found <= most ||
           field_refuse(array, error, "has %zu items; the most is %" PRIu32, found, most);
}

struct field_cursor field_open(const struct field *array)
{
    return (struct field_cursor){.item = {.parent = array}, .rest = json_open(array->value)};
}

bool field_next(struct field_cursor *cursor)
{
    cursor->item.index += field_is_given(&cursor->item);
    return json_next_item(&cursor->rest, &cursor->item.value);
}

bool field_boolean(const struct field *field, bool *value, struct error *error)
{
    if (field_is_given(field)) {
        *value = json_is_true(field->value);
    }
    return field_expect(field, JSON_BOOLEAN, error);
}

bool field_integer(const struct field *field, int64_t least, int64_t most, int64_t *value,
                   struct error *error)
{
    if (!field_is_given(field) ||
        (json_integer(field->value, value) && *value >= least && *value <= most)) {
        return true;
    }
    return field_expect(field, JSON_NUMBER, error) &&
           field_refuse(field, error, "must be a whole number from %" PRId64 " to %" PRId64, least,
                        most);
}

bool field_positive(const struct field *field, uint32_t most, uint32_t *value, struct error *error)
{
    int64_t number = *value;
    bool read = field_integer(field, 1, most, &number, error);
    *value = (uint32_t)number;
    return read;
}

bool field_text(const struct field *field, struct arena *arena, const char **text,
                struct error *error)
{
    if (json_type_of(field->value) == JSON_STRING) {
        *text = json_string(field->value, arena);
    }
    return field_expect(field, JSON_STRING, error);
}

bool field_name(const struct field *field, size_t most, struct arena *arena, const char **name,
                struct error *error)
{
    if (json_type_of(field->value) != JSON_STRING) {
        return field_expect(field, JSON_STRING, error);
    }
    *name = json_string(field->value, arena);
    size_t length = strlen(*name);
    return (length >= 1 && length <= most) ||
           field_refuse(field, error, "must have 1 to %zu bytes, not %zu", most, length);
}

bool field_names(const struct field *field, uint32_t most, struct arena *arena,
                 const char *const **names, uint32_t *count, struct error *error)
{
    if (!field_is_given(field)) {
        return true;
    }
    if (!field_count(field, most, count, error)) {
        return false;
    }
    const char **list = arena_array(arena, *count, sizeof *list);
    *names = list;
    for (struct field_cursor at = field_open(field); field_next(&at);) {
        if (!field_name(&at.item, SPEC_NAME_MAX, arena, &list[at.item.index], error)) {
            return false;
        }
    }
    return true;
}

bool field_choice(const struct field *field, const char *const *words, size_t count,
                  unsigned *choice, struct error *error)
{
    if (!field_is_given(field)) {
        return true;
    }
    size_t at = find_word(field->value, words, count);
    if (at == count) {
        return refuse_with_words(field, "must be one of", words, count, error);
    }
    *choice = (unsigned)at;
    return true;
}

bool field_duration(const struct field *field, int64_t *duration_ms, struct error *error)
{
    if (!field_is_given(field)) {
        return true;
    }
    CLEANUP(arena_free) struct arena scratch = {0};
    const char *text = json_string(field->value, &scratch);
    if (text == NULL) {
        return field_refuse(field, error, "must be a string with a unit, such as \"30s\"");
    }
    return duration_parse(text, duration_ms, error) || field_prefix_error(field, error);
}

bool field_time_limit(const struct field *field, int64_t *duration_ms, struct error *error)
{
    return field_duration(field, duration_ms, error) &&
           (!field_is_given(field) || *duration_ms > 0 ||
            field_refuse(field, error, "must be longer than zero; leave it out for no limit"));
}
