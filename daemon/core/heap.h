/* A binary min-heap, ordered by key and then by value. A zeroed heap is empty and ready. */
#pragma once

#include <stddef.h>
#include <stdint.h>

struct heap_item {
    int64_t key;
    uint64_t value;
    /* Unless NULL, kept at the item's position plus one, and at zero once it has left. */
    size_t *place;
};

struct heap {
    struct heap_item *items;
    size_t count;
    size_t capacity;
};

/* The struct whose `member` is an item's place. */
#define HEAP_OWNER(item, type, member) ((type *)((char *)(item)->place - offsetof(type, member)))

/* Adds the item, or moves it if its place says that it is in the heap already. */
void heap_put(struct heap *heap, struct heap_item item);
void heap_remove(struct heap *heap, size_t position);
/* Removes the item whose place has this value, unless that says it is not in the heap. */
void heap_withdraw(struct heap *heap, size_t place);
/* The least item, or NULL. */
const struct heap_item *heap_top(const struct heap *heap);
int heap_compare(const struct heap_item *left, const struct heap_item *right);
/* Leaves the heap empty and ready. It does not touch the places. */
void heap_free(struct heap *heap);
