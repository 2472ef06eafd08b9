#include "json/read.h"

#include <string.h>
#include <yajl/yajl_parse.h>

#include "json/scan.h"

#define BYTE_ORDER_MARK "\xef\xbb\xbf"

static int enter(void *depth)
{
    return ++*(int *)depth <= JSON_DEPTH_MAX;
}

static int leave(void *depth)
{
    --*(int *)depth;
    return 1;
}

static bool refuse_at(const char *text, size_t offset, const char *cause, struct error *error)
{
    size_t line = 1;
    size_t column = 1;
    for (size_t i = 0; i < offset; i++) {
        if (text[i] == '\n') {
            line++;
            column = 1;
        } else if (((unsigned char)text[i] & 0xc0) != 0x80) {
            column++;
        }
    }
    return error_set(error, ERROR_INVALID, "not valid JSON at line %zu, column %zu: %.*s", line,
                     column, (int)strcspn(cause, "\n"), cause);
}

static bool check_grammar(const char *text, size_t length, struct error *error)
{
    static const yajl_callbacks callbacks = {
        .yajl_start_map = enter,
        .yajl_end_map = leave,
        .yajl_start_array = enter,
        .yajl_end_array = leave,
    };
    int depth = 0;
    yajl_handle parser = yajl_alloc(&callbacks, NULL, &depth);
    /* json_check_content is stricter about UTF-8, and can name the member. */
    yajl_config(parser, yajl_dont_validate_strings, 1);
    yajl_status status = yajl_parse(parser, (const unsigned char *)text, length);
    size_t offset = yajl_get_bytes_consumed(parser);
    if (status == yajl_status_ok) {
        status = yajl_complete_parse(parser);
        offset = length;
    } else if (offset > 0) {
        offset--;
    }
    if (status == yajl_status_client_canceled) {
        error_set(error, ERROR_TOO_LARGE,
                  "JSON is nested more than %d deep; send a deeper value as a string",
                  JSON_DEPTH_MAX);
    } else if (status != yajl_status_ok) {
        unsigned char *cause = yajl_get_error(parser, 0, NULL, 0);
        refuse_at(text, offset, (const char *)cause, error);
        yajl_free_error(parser, cause);
    }
    yajl_free(parser);
    return status == yajl_status_ok;
}

/* yajl takes these two for white space. JSON does not, and neither does PostgreSQL. */
static const char *find_false_space(const char *text, size_t length)
{
    const char *found = memchr(text, '\f', length);
    return found != NULL ? found : memchr(text, '\v', length);
}

bool json_check(const char *text, size_t length, struct json *value, struct error *error)
{
    *value = (struct json){0};
    if (length >= 3 && memcmp(text, BYTE_ORDER_MARK, 3) == 0) {
        text += 3;
        length -= 3;
    }
    if (length == 0) {
        return refuse_at(text, 0, "the text is empty", error);
    }
    if (!check_grammar(text, length, error)) {
        return false;
    }
    const char *stray = find_false_space(text, length);
    if (stray != NULL) {
        return refuse_at(text, (size_t)(stray - text), "a form feed or vertical tab", error);
    }
    const char *end = text + length;
    const char *start = scan_space(text, end);
    const char *stop = scan_value(start, end);
    /* yajl overlooks a string that is left open after the value. */
    stray = scan_space(stop, end);
    if (stray != end) {
        return refuse_at(text, (size_t)(stray - text), "text after the value", error);
    }
    *value = (struct json){start, (size_t)(stop - start)};
    return true;
}
