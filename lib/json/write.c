#include "json/write.h"

#include <string.h>

#include "base/text.h"
#include "base/timestamp.h"

static void add_escape(struct buffer *out, char character)
{
    static const char characters[] = "\"\\\n\r\t";
    static const char letters[] = "\"\\nrt";
    const char *found = memchr(characters, character, sizeof characters - 1);
    if (found != NULL) {
        buffer_add(out, (char[]){'\\', letters[found - characters]}, 2);
    } else {
        buffer_add_format(out, "\\u%04x", (unsigned)character);
    }
}

static void add_quoted(struct buffer *out, const char *text, size_t length)
{
    buffer_add_char(out, '"');
    size_t start = 0;
    for (size_t i = 0; i < length; i++) {
        if ((unsigned char)text[i] < 0x20 || text[i] == '"' || text[i] == '\\') {
            text_add_valid(out, text + start, i - start);
            add_escape(out, text[i]);
            start = i + 1;
        }
    }
    text_add_valid(out, text + start, length - start);
    buffer_add_char(out, '"');
}

static bool follows_a_value(const struct buffer *out)
{
    if (out->length == 0) {
        return false;
    }
    char last = out->data[out->length - 1];
    return last != '{' && last != '[' && last != ':' && last != ',' && last != '\n';
}

static void begin_value(struct buffer *out, const char *name)
{
    if (follows_a_value(out)) {
        buffer_add_char(out, ',');
    }
    if (name != NULL) {
        add_quoted(out, name, strlen(name));
        buffer_add_char(out, ':');
    }
}

void json_begin_object(struct buffer *out, const char *name)
{
    begin_value(out, name);
    buffer_add_char(out, '{');
}

void json_end_object(struct buffer *out)
{
    buffer_add_char(out, '}');
}

void json_begin_array(struct buffer *out, const char *name)
{
    begin_value(out, name);
    buffer_add_char(out, '[');
}

void json_end_array(struct buffer *out)
{
    buffer_add_char(out, ']');
}

void json_put_string(struct buffer *out, const char *name, const char *text)
{
    json_put_bytes(out, name, text, text == NULL ? 0 : strlen(text));
}

void json_put_bytes(struct buffer *out, const char *name, const char *text, size_t length)
{
    if (text == NULL) {
        json_put_null(out, name);
        return;
    }
    begin_value(out, name);
    add_quoted(out, text, length);
}

void json_put_integer(struct buffer *out, const char *name, int64_t number)
{
    begin_value(out, name);
    buffer_add_integer(out, number);
}

void json_put_integer_if(struct buffer *out, const char *name, bool given, int64_t number)
{
    if (given) {
        json_put_integer(out, name, number);
    } else {
        json_put_null(out, name);
    }
}

void json_put_boolean(struct buffer *out, const char *name, bool value)
{
    json_put_raw(out, name, value ? "true" : "false");
}

void json_put_null(struct buffer *out, const char *name)
{
    json_put_raw(out, name, NULL);
}

void json_put_time(struct buffer *out, const char *name, int64_t time_us)
{
    char text[TIMESTAMP_TEXT_SIZE];
    json_put_string(out, name, time_us == 0 ? NULL : timestamp_format(time_us, text));
}

void json_put_raw(struct buffer *out, const char *name, const char *json)
{
    begin_value(out, name);
    buffer_add_string(out, json == NULL ? "null" : json);
}

void json_put_value(struct buffer *out, const char *name, struct json value)
{
    if (value.text == NULL) {
        json_put_null(out, name);
        return;
    }
    begin_value(out, name);
    size_t length = json_minify(value, buffer_reserve(out, value.length));
    buffer_set_length(out, out->length + length);
}
