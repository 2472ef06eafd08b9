#include "base/error.h"

#include <stdarg.h>
#include <string.h>

#include "base/buffer.h"
#include "base/memory.h"
#include "base/text.h"
#include "base/word.h"

static const char *const code_names[] = {
    [ERROR_INVALID] = "invalid",       [ERROR_KEY_CONFLICT] = "key_conflict",
    [ERROR_NOT_FOUND] = "not_found",   [ERROR_WRONG_STATE] = "wrong_state",
    [ERROR_FORBIDDEN] = "forbidden",   [ERROR_TOO_LARGE] = "too_large",
    [ERROR_OVERLOADED] = "overloaded", [ERROR_UNAVAILABLE] = "unavailable",
    [ERROR_INTERNAL] = "internal",
};

static void store_message(struct error *error, const struct buffer *text)
{
    CLEANUP(buffer_free) struct buffer valid = {0};
    size_t room = sizeof error->message - 1;
    /* Four bytes more than fit, so that a character which this cut splits is not in the message. */
    text_add_valid(&valid, buffer_text(text), strnlen(buffer_text(text), room + 4));
    size_t length = text_valid_prefix(buffer_text(&valid), strnlen(buffer_text(&valid), room));
    memcpy(error->message, buffer_text(&valid), length);
    error->message[length] = '\0';
}

bool error_set(struct error *error, enum error_code code, const char *format, ...)
{
    CLEANUP(buffer_free) struct buffer text = {0};
    va_list arguments;
    va_start(arguments, format);
    buffer_add_vformat(&text, format, arguments);
    va_end(arguments);
    error->code = code;
    error->sqlstate[0] = '\0';
    store_message(error, &text);
    return false;
}

bool error_prefix(struct error *error, const char *format, ...)
{
    CLEANUP(buffer_free) struct buffer text = {0};
    va_list arguments;
    va_start(arguments, format);
    buffer_add_vformat(&text, format, arguments);
    va_end(arguments);
    buffer_add_string(&text, error->message);
    store_message(error, &text);
    return false;
}

const char *error_code_name(enum error_code code)
{
    return code_names[code];
}

bool error_code_parse(const char *name, enum error_code *code)
{
    return word_parse(code_names, COUNT_OF(code_names), name, code);
}
