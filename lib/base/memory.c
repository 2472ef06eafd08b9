#include "base/memory.h"

#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void *require(void *block)
{
    if (block == NULL) {
        (void)fputs("settle: out of memory\n", stderr);
        abort();
    }
    return block;
}

void *memory_zeroed(size_t count, size_t size)
{
    return require(count > 0 && size > 0 ? calloc(count, size) : calloc(1, 1));
}

void *memory_resize(void *block, size_t count, size_t size)
{
    return require(count > 0 && size > 0 ? reallocarray(block, count, size) : realloc(block, 1));
}

void *memory_grow(void *items, size_t *capacity, size_t needed, size_t size)
{
    if (needed <= *capacity) {
        return items;
    }
    size_t doubled = *capacity < 4 ? 8 : *capacity * 2;
    *capacity = doubled > needed ? doubled : needed;
    return memory_resize(items, *capacity, size);
}

char *memory_string(const char *text)
{
    return text == NULL ? NULL : require(strdup(text));
}

char *memory_bytes(const void *bytes, size_t length)
{
    char *copy = require(malloc(length + 1));
    if (length > 0) {
        memcpy(copy, bytes, length);
    }
    copy[length] = '\0';
    return copy;
}

char *memory_format(const char *format, ...)
{
    char *text = NULL;
    va_list arguments;
    va_start(arguments, format);
    int length = vasprintf(&text, format, arguments);
    va_end(arguments);
    return require(length < 0 ? NULL : text);
}

void memory_release(void *pointer_to_block)
{
    void *block = NULL;
    memcpy((void *)&block, pointer_to_block, sizeof block);
    free(block);
}
