/* Writing JSON on one line into the caller's buffer. Each function adds the comma that it needs.
 * `name` is the member's name inside an object, and NULL elsewhere. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/buffer.h"
#include "json/read.h"

void json_begin_object(struct buffer *out, const char *name);
void json_end_object(struct buffer *out);
void json_begin_array(struct buffer *out, const char *name);
void json_end_array(struct buffer *out);

/* NULL is written as null, and an invalid byte as U+FFFD. */
void json_put_string(struct buffer *out, const char *name, const char *text);
void json_put_bytes(struct buffer *out, const char *name, const char *text, size_t length);
void json_put_integer(struct buffer *out, const char *name, int64_t number);
/* Null unless `given`. */
void json_put_integer_if(struct buffer *out, const char *name, bool given, int64_t number);
void json_put_double(struct buffer *out, const char *name, double number);
void json_put_boolean(struct buffer *out, const char *name, bool value);
void json_put_null(struct buffer *out, const char *name);
/* RFC 3339; zero is written as null. */
void json_put_time(struct buffer *out, const char *name, int64_t time_us);
/* JSON text on one line, as it is. NULL is written as null. */
void json_put_raw(struct buffer *out, const char *name, const char *json);
/* A checked value without its white space; numbers stay as written. Absent is written as null. */
void json_put_value(struct buffer *out, const char *name, struct json value);
