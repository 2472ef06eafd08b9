#include "base/arena.h"

#include <stdalign.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include "base/buffer.h"
#include "base/memory.h"

enum {
    BLOCK_SIZE_MIN = 960,
    BLOCK_SIZE_MAX = 64 * 1024,
};

struct arena_block {
    struct arena_block *next;
    size_t capacity;
    size_t used;
    alignas(max_align_t) char bytes[];
};

static size_t next_block_size(const struct arena *arena)
{
    if (arena->size < BLOCK_SIZE_MIN) {
        return BLOCK_SIZE_MIN;
    }
    return arena->size < BLOCK_SIZE_MAX ? arena->size : BLOCK_SIZE_MAX;
}

/* A large request gets a block of its own behind the current one, which stays open. */
static void *take_from_new_block(struct arena *arena, size_t size)
{
    size_t usual = next_block_size(arena);
    int alone = size > usual / 2;
    size_t capacity = alone ? size : usual;
    struct arena_block *block = memory_zeroed(1, sizeof *block + capacity);
    struct arena_block **link =
        alone && arena->blocks != NULL ? &arena->blocks->next : &arena->blocks;
    block->next = *link;
    block->capacity = capacity;
    block->used = size;
    *link = block;
    arena->size += sizeof *block + capacity;
    return block->bytes;
}

static void *take(struct arena *arena, size_t size, size_t alignment)
{
    struct arena_block *block = arena->blocks;
    if (block != NULL) {
        size_t start = (block->used + alignment - 1) & ~(alignment - 1);
        if (start + size <= block->capacity) {
            block->used = start + size;
            return block->bytes + start;
        }
    }
    return take_from_new_block(arena, size);
}

void *arena_array(struct arena *arena, size_t count, size_t size)
{
    size_t total = 0;
    if (__builtin_mul_overflow(count, size, &total) || total > PTRDIFF_MAX) {
        abort();
    }
    return take(arena, total, alignof(max_align_t));
}

void *arena_grow(struct arena *arena, void *items, size_t count, size_t *capacity, size_t size)
{
    if (count < *capacity) {
        return items;
    }
    *capacity = 2 * count + 1;
    void *larger = arena_array(arena, *capacity, size);
    return count > 0 ? memcpy(larger, items, count * size) : larger;
}

char *arena_text(struct arena *arena, size_t length)
{
    return take(arena, length + 1, 1);
}

char *arena_string(struct arena *arena, const char *text)
{
    return text == NULL ? NULL : arena_bytes(arena, text, strlen(text));
}

char *arena_bytes(struct arena *arena, const void *bytes, size_t length)
{
    char *copy = arena_text(arena, length);
    if (length > 0) {
        memcpy(copy, bytes, length);
    }
    return copy;
}

char *arena_format(struct arena *arena, const char *format, ...)
{
    CLEANUP(buffer_free) struct buffer text = {0};
    va_list arguments;
    va_start(arguments, format);
    buffer_add_vformat(&text, format, arguments);
    va_end(arguments);
    return arena_bytes(arena, text.data, text.length);
}

void arena_free(struct arena *arena)
{
    while (arena->blocks != NULL) {
        struct arena_block *block = arena->blocks;
        arena->blocks = block->next;
        free(block);
    }
    arena->size = 0;
}
