/* Allocation that cannot fail: out of memory ends the process, which recovery treats as a crash.
 * The caller releases what it gets with free(). */
#pragma once

#include <stddef.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define CLEANUP(function) __attribute__((cleanup(function)))

void *memory_zeroed(size_t count, size_t size);
void *memory_resize(void *block, size_t count, size_t size);
/* Returns `items` with room for at least `needed` of them, doubling `*capacity` as required. */
void *memory_grow(void *items, size_t *capacity, size_t needed, size_t size);
/* NULL gives NULL. */
char *memory_string(const char *text);
/* A copy with a NUL after it. */
char *memory_bytes(const void *bytes, size_t length);
char *memory_format(const char *format, ...) __attribute__((format(printf, 1, 2)));
/* For `CLEANUP(memory_release) char *text = ...`. */
void memory_release(void *pointer_to_block);
