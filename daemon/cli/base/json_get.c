#include "cli/base/json_get.h"

#include "base/memory.h"
#include "base/timestamp.h"
#include "json/write.h"

const char *json_text(struct arena *arena, struct json value)
{
    if (json_type_of(value) == JSON_STRING) {
        return json_string(value, arena);
    }
    return json_is_given(value) ? arena_bytes(arena, value.text, value.length) : "";
}

const char *json_list_text(struct arena *arena, struct json array)
{
    CLEANUP(buffer_free) struct buffer list = {0};
    struct json_cursor items = json_open(array);
    const char *separator = "";
    for (struct json item; json_next_item(&items, &item); separator = ", ") {
        buffer_add_format(&list, "%s%s", separator,
                          json_type_of(item) == JSON_NULL ? "NULL" : json_text(arena, item));
    }
    return arena_string(arena, buffer_text(&list));
}

const char *json_get_text(struct arena *arena, struct json object, const char *name)
{
    return json_text(arena, json_member(object, name));
}

const char *json_get_unless_default(struct arena *arena, struct json object, const char *name)
{
    return json_has_text(object, name, "default") ? "" : json_get_text(arena, object, name);
}

bool json_has(struct json object, const char *name)
{
    return json_is_given(json_member(object, name));
}

bool json_get_flag(struct json object, const char *name)
{
    return json_is_true(json_member(object, name));
}

bool json_has_text(struct json object, const char *name, const char *text)
{
    return json_is_string(json_member(object, name), text);
}

int64_t json_get_integer(struct json object, const char *name)
{
    return json_integer_or(json_member(object, name), 0);
}

int64_t json_get_time_us(struct json object, const char *name)
{
    CLEANUP(arena_free) struct arena arena = {0};
    struct error unused;
    int64_t time_us;
    return timestamp_parse(json_get_text(&arena, object, name), &time_us, &unused) ? time_us : 0;
}

struct json_cursor json_get_items(struct json object, const char *name)
{
    return json_open(json_member(object, name));
}

void json_copy_members(struct buffer *out, struct json object, struct json except)
{
    CLEANUP(arena_free) struct arena arena = {0};
    struct json_cursor members = json_open(object);
    for (struct json name, value; json_next_member(&members, &name, &value);) {
        const char *text = json_string(name, &arena);
        if (json_type_of(json_member(except, text)) == JSON_ABSENT) {
            json_put_value(out, text, value);
        }
    }
}

void json_put_if_given(struct buffer *out, const char *name, const char *text)
{
    if (text) {
        json_put_string(out, name, text);
    }
}
