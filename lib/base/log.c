#include "base/log.h"

#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>

#include "base/memory.h"
#include "base/text.h"
#include "base/timestamp.h"
#include "base/word.h"

static const char *const level_names[] = {
    [LOG_LEVEL_ERROR] = "error",
    [LOG_LEVEL_WARNING] = "warning",
    [LOG_LEVEL_INFO] = "info",
    [LOG_LEVEL_DEBUG] = "debug",
};

static log_sink *current_sink;
static void *sink_context;
static atomic_int threshold = LOG_LEVEL_INFO;

void log_set_sink(log_sink *sink, void *context)
{
    current_sink = sink;
    sink_context = context;
}

void log_set_level(enum log_level level)
{
    threshold = (int)level;
}

bool log_level_parse(const char *name, enum log_level *level)
{
    return word_parse(level_names, COUNT_OF(level_names), name, level);
}

bool log_enabled(enum log_level level)
{
    return (int)level <= threshold;
}

void log_event(enum log_level level, const char *event, const struct log_field *fields,
               size_t count)
{
    if (!log_enabled(level)) {
        return;
    }
    if (current_sink != NULL) {
        current_sink(sink_context, level, event, fields, count);
        return;
    }
    CLEANUP(buffer_free) struct buffer line = {0};
    log_format(&line, level, event, fields, count);
    (void)fwrite(line.data, 1, line.length, stderr);
}

void log_message(enum log_level level, const char *event, const char *format, ...)
{
    if (!log_enabled(level)) {
        return;
    }
    CLEANUP(buffer_free) struct buffer message = {0};
    va_list arguments;
    va_start(arguments, format);
    buffer_add_vformat(&message, format, arguments);
    va_end(arguments);
    log_event(level, event, &(struct log_field){"message", buffer_text(&message)}, 1);
}

static bool needs_quotes(const char *value)
{
    for (const unsigned char *byte = (const unsigned char *)value; *byte != '\0'; byte++) {
        if (*byte <= ' ' || *byte >= 0x7f || *byte == '"' || *byte == '=' || *byte == '\\') {
            return true;
        }
    }
    return *value == '\0';
}

static void add_quoted(struct buffer *out, const char *value)
{
    buffer_add_char(out, '"');
    while (*value != '\0') {
        size_t length = strcspn(value, "\"\\");
        text_add_printable(out, value, length);
        value += length;
        if (*value != '\0') {
            buffer_add_char(out, '\\');
            buffer_add_char(out, *value++);
        }
    }
    buffer_add_char(out, '"');
}

static void add_field(struct buffer *out, const char *name, const char *value)
{
    if (value == NULL) {
        return;
    }
    buffer_add_char(out, ' ');
    buffer_add_string(out, name);
    buffer_add_char(out, '=');
    if (needs_quotes(value)) {
        add_quoted(out, value);
    } else {
        buffer_add_string(out, value);
    }
}

void log_format(struct buffer *out, enum log_level level, const char *event,
                const struct log_field *fields, size_t count)
{
    char now[TIMESTAMP_TEXT_SIZE];
    buffer_add_string(out, "time=");
    buffer_add_string(out, timestamp_format(timestamp_machine_us(), now));
    add_field(out, "level", level_names[level]);
    add_field(out, "event", event);
    for (size_t i = 0; i < count; i++) {
        add_field(out, fields[i].name, fields[i].value);
    }
    buffer_add_char(out, '\n');
}
