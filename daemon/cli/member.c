#include "cli/member.h"

#include "base/memory.h"
#include "base/timestamp.h"
#include "json/write.h"

const char *value_text(struct arena *arena, struct json value)
{
    switch (json_type_of(value)) {
    case JSON_ABSENT:
    case JSON_NULL:
        return "";
    case JSON_STRING:
        return json_string(value, arena);
    default:
        return arena_bytes(arena, value.text, value.length);
    }
}

const char *value_list(struct arena *arena, struct json array)
{
    CLEANUP(buffer_free) struct buffer list = {0};
    struct json_cursor items = json_open(array);
    const char *separator = "";
    for (struct json item; json_next_item(&items, &item); separator = ", ") {
        buffer_add_format(&list, "%s%s", separator,
                          json_type_of(item) == JSON_NULL ? "NULL" : value_text(arena, item));
    }
    return arena_string(arena, buffer_text(&list));
}

const char *member_text(struct arena *arena, struct json object, const char *name)
{
    return value_text(arena, json_member(object, name));
}

const char *member_unless_default(struct arena *arena, struct json object, const char *name)
{
    return member_is(object, name, "default") ? "" : member_text(arena, object, name);
}

bool member_present(struct json object, const char *name)
{
    return json_is_given(json_member(object, name));
}

bool member_true(struct json object, const char *name)
{
    return json_is_true(json_member(object, name));
}

bool member_is(struct json object, const char *name, const char *text)
{
    return json_is_string(json_member(object, name), text);
}

int64_t member_integer(struct json object, const char *name)
{
    int64_t number;
    return json_integer(json_member(object, name), &number) ? number : 0;
}

int64_t member_time_us(struct json object, const char *name)
{
    CLEANUP(arena_free) struct arena arena = {0};
    struct error unused;
    int64_t time_us;
    return timestamp_parse(member_text(&arena, object, name), &time_us, &unused) ? time_us : 0;
}

struct json_cursor member_items(struct json object, const char *name)
{
    return json_open(json_member(object, name));
}

void members_copy(struct buffer *out, struct json object, struct json except)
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
