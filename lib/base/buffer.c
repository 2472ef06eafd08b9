#include "base/buffer.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"

enum {
    CAPACITY_MIN = 120
};

char *buffer_reserve(struct buffer *buffer, size_t length)
{
    size_t needed = buffer->length + length + 1;
    if (buffer->data == NULL || needed > buffer->capacity) {
        buffer->data = memory_grow(buffer->data, &buffer->capacity,
                                   needed < CAPACITY_MIN ? CAPACITY_MIN : needed, 1);
        buffer->data[buffer->length] = '\0';
    }
    return buffer->data + buffer->length;
}

void buffer_set_length(struct buffer *buffer, size_t length)
{
    if (buffer->data != NULL) {
        buffer->length = length;
        buffer->data[length] = '\0';
    }
}

void buffer_drop(struct buffer *buffer, size_t length)
{
    if (length > 0) {
        memmove(buffer->data, buffer->data + length, buffer->length - length);
        buffer_set_length(buffer, buffer->length - length);
    }
}

void buffer_add(struct buffer *buffer, const void *bytes, size_t length)
{
    char *end = buffer_reserve(buffer, length);
    if (length > 0) {
        memcpy(end, bytes, length);
    }
    buffer_set_length(buffer, buffer->length + length);
}

void buffer_add_string(struct buffer *buffer, const char *text)
{
    buffer_add(buffer, text, strlen(text));
}

void buffer_add_char(struct buffer *buffer, char character)
{
    *buffer_reserve(buffer, 1) = character;
    buffer_set_length(buffer, buffer->length + 1);
}

const char *decimal_form(int64_t number, char digits[DECIMAL_SIZE])
{
    char *at = digits + DECIMAL_SIZE - 1;
    uint64_t rest = number < 0 ? -(uint64_t)number : (uint64_t)number;
    *at = '\0';
    do {
        *--at = (char)('0' + rest % 10);
        rest /= 10;
    } while (rest > 0);
    if (number < 0) {
        *--at = '-';
    }
    return at;
}

void buffer_add_integer(struct buffer *buffer, int64_t number)
{
    char digits[DECIMAL_SIZE];
    buffer_add_string(buffer, decimal_form(number, digits));
}

void buffer_add_vformat(struct buffer *buffer, const char *format, va_list arguments)
{
    va_list again;
    va_copy(again, arguments);
    char *end = buffer_reserve(buffer, 0);
    size_t room = buffer->capacity - buffer->length;
    int written = vsnprintf(end, room, format, arguments);
    size_t length = written < 0 ? 0 : (size_t)written;
    if (length >= room) {
        (void)vsnprintf(buffer_reserve(buffer, length), length + 1, format, again);
    }
    va_end(again);
    buffer_set_length(buffer, buffer->length + length);
}

void buffer_add_format(struct buffer *buffer, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    buffer_add_vformat(buffer, format, arguments);
    va_end(arguments);
}

const char *buffer_text(const struct buffer *buffer)
{
    return buffer->data == NULL ? "" : buffer->data;
}

char *buffer_take(struct buffer *buffer)
{
    char *text = buffer->data == NULL ? memory_string("") : buffer->data;
    *buffer = (struct buffer){0};
    return text;
}

void buffer_free(struct buffer *buffer)
{
    free(buffer->data);
    *buffer = (struct buffer){0};
}
