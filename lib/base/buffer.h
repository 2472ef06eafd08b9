/* Growing text. A zeroed buffer is empty and ready; `data`, unless NULL, always ends in a NUL. */
#pragma once

#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

struct buffer {
    char *data;
    size_t length;
    size_t capacity;
};

enum {
    DECIMAL_SIZE = sizeof "-9223372036854775808"
};

/* Writes the number at the end of `digits`, and returns where it begins. Quicker than snprintf. */
const char *decimal_form(int64_t number, char digits[DECIMAL_SIZE]);

void buffer_add(struct buffer *buffer, const void *bytes, size_t length);
void buffer_add_string(struct buffer *buffer, const char *text);
void buffer_add_char(struct buffer *buffer, char character);
void buffer_add_integer(struct buffer *buffer, int64_t number);
void buffer_add_format(struct buffer *buffer, const char *format, ...)
    __attribute__((format(printf, 2, 3)));
void buffer_add_vformat(struct buffer *buffer, const char *format, va_list arguments)
    __attribute__((format(printf, 2, 0)));
/* Makes room for `length` more bytes and a NUL, and returns where they go. */
char *buffer_reserve(struct buffer *buffer, size_t length);
/* Shortens the text, or takes in bytes written after buffer_reserve. */
void buffer_set_length(struct buffer *buffer, size_t length);
/* Removes the first `length` bytes. */
void buffer_drop(struct buffer *buffer, size_t length);
/* Never NULL. */
const char *buffer_text(const struct buffer *buffer);
/* Hands the text (never NULL) to the caller to free(), and leaves the buffer empty. */
char *buffer_take(struct buffer *buffer);
void buffer_free(struct buffer *buffer);
