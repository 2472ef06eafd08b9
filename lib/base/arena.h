/* Many allocations with one lifetime. A zeroed arena is empty and ready; it owns all it returns. */
#pragma once

#include <stddef.h>

struct arena {
    struct arena_block *blocks;
    size_t size; /* bytes taken from the system */
};

/* Zeroed and aligned for any type. */
void *arena_array(struct arena *arena, size_t count, size_t size);
/* Returns `items`, or a larger copy of them, with room for one more after the first `count`. */
void *arena_grow(struct arena *arena, void *items, size_t count, size_t *capacity, size_t size);
/* Zeroed room for `length` bytes and a NUL. */
char *arena_text(struct arena *arena, size_t length);
/* NULL gives NULL. */
char *arena_string(struct arena *arena, const char *text);
/* A copy with a NUL after it. */
char *arena_bytes(struct arena *arena, const void *bytes, size_t length);
char *arena_format(struct arena *arena, const char *format, ...)
    __attribute__((format(printf, 2, 3)));
/* Leaves the arena empty and ready. */
void arena_free(struct arena *arena);
