#include "json/read.h"

#include <string.h>

#include "json/scan.h"

struct json json_trusted(const char *text)
{
    if (text == NULL) {
        return (struct json){0};
    }
    const char *end = text + strlen(text);
    text = scan_space(text, end);
    while (end > text && scan_is_space(end[-1])) {
        end--;
    }
    return text == end ? (struct json){0} : (struct json){text, (size_t)(end - text)};
}

enum json_type json_type_of(struct json value)
{
    if (value.text == NULL) {
        return JSON_ABSENT;
    }
    switch (value.text[0]) {
    case 'n':
        return JSON_NULL;
    case 't':
    case 'f':
        return JSON_BOOLEAN;
    case '"':
        return JSON_STRING;
    case '[':
        return JSON_ARRAY;
    case '{':
        return JSON_OBJECT;
    default:
        return JSON_NUMBER;
    }
}

bool json_is_given(struct json value)
{
    return value.text != NULL && value.text[0] != 'n';
}

bool json_is_true(struct json value)
{
    return value.text != NULL && value.text[0] == 't';
}

struct json json_member(struct json object, const char *name)
{
    if (json_type_of(object) != JSON_OBJECT) {
        return (struct json){0};
    }
    struct json_cursor cursor = json_open(object);
    struct json member;
    struct json value;
    while (json_next_member(&cursor, &member, &value)) {
        if (json_is_string(member, name)) {
            return value;
        }
    }
    return (struct json){0};
}

struct json_cursor json_open(struct json container)
{
    enum json_type type = json_type_of(container);
    if (type != JSON_ARRAY && type != JSON_OBJECT) {
        return (struct json_cursor){0};
    }
    return (struct json_cursor){container.text + 1, container.text + container.length - 1};
}

bool json_next_item(struct json_cursor *cursor, struct json *item)
{
    const char *start = cursor->next == NULL ? NULL : scan_separator(cursor->next, cursor->end);
    if (start == NULL || start >= cursor->end) {
        *item = (struct json){0};
        return false;
    }
    cursor->next = scan_value(start, cursor->end);
    *item = (struct json){start, (size_t)(cursor->next - start)};
    return true;
}

bool json_next_member(struct json_cursor *cursor, struct json *name, struct json *value)
{
    return json_next_item(cursor, name) && json_next_item(cursor, value);
}

size_t json_count(struct json container)
{
    struct json_cursor cursor = json_open(container);
    struct json item;
    size_t count = 0;
    while (json_next_item(&cursor, &item)) {
        count++;
    }
    return json_type_of(container) == JSON_OBJECT ? count / 2 : count;
}

size_t json_minify(struct json value, char *out)
{
    const char *end = value.text + value.length;
    size_t length = 0;
    for (const char *at = value.text; at < end;) {
        if (*at == '"') {
            size_t size = (size_t)(scan_string(at, end) - at);
            memcpy(out + length, at, size);
            length += size;
            at += size;
        } else if (scan_is_space(*at)) {
            at++;
        } else {
            out[length++] = *at++;
        }
    }
    return length;
}
