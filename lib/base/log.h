/* Structured log lines. Callers never pass parameters, results, passwords, or a server's message
 * about a job, which may quote parameters. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "base/buffer.h"

enum log_level {
    LOG_LEVEL_ERROR,
    LOG_LEVEL_WARNING,
    LOG_LEVEL_INFO,
    LOG_LEVEL_DEBUG
};

struct log_field {
    const char *name;  /* lower case with underscores */
    const char *value; /* NULL leaves the field out */
};

/* `event` is one word, such as `started`. */
typedef void log_sink(void *context, enum log_level level, const char *event,
                      const struct log_field *fields, size_t count);

/* Until a sink is set, and after it is set to NULL, lines go straight to standard error. */
void log_set_sink(log_sink *sink, void *context);
void log_set_level(enum log_level level);
bool log_level_parse(const char *name, enum log_level *level);
bool log_enabled(enum log_level level);
void log_event(enum log_level level, const char *event, const struct log_field *fields,
               size_t count);
/* An event with the one field `message`. */
void log_message(enum log_level level, const char *event, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
/* Adds `time=… level=… event=… name=value…` and a newline, quoting values as logfmt does. */
void log_format(struct buffer *out, enum log_level level, const char *event,
                const struct log_field *fields, size_t count);
