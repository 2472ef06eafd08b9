#include "core/heap.h"

#include <stdlib.h>

#include "base/memory.h"

int heap_compare(const struct heap_item *left, const struct heap_item *right)
{
    if (left->key != right->key) {
        return left->key < right->key ? -1 : 1;
    }
    return (left->value > right->value) - (left->value < right->value);
}

static void store(struct heap *heap, size_t position, struct heap_item item)
{
    heap->items[position] = item;
    if (item.place) {
        *item.place = position + 1;
    }
}

static void sift(struct heap *heap, size_t hole, struct heap_item item)
{
    while (hole > 0 && heap_compare(&item, &heap->items[(hole - 1) / 2]) < 0) {
        store(heap, hole, heap->items[(hole - 1) / 2]);
        hole = (hole - 1) / 2;
    }
    for (size_t child = 2 * hole + 1; child < heap->count; child = 2 * hole + 1) {
        if (child + 1 < heap->count &&
            heap_compare(&heap->items[child + 1], &heap->items[child]) < 0) {
            child++;
        }
        if (heap_compare(&heap->items[child], &item) >= 0) {
            break;
        }
        store(heap, hole, heap->items[child]);
        hole = child;
    }
    store(heap, hole, item);
}

void heap_put(struct heap *heap, struct heap_item item)
{
    if (item.place && *item.place) {
        sift(heap, *item.place - 1, item);
        return;
    }
    heap->items = memory_grow(heap->items, &heap->capacity, heap->count + 1, sizeof item);
    sift(heap, heap->count++, item);
}

void heap_remove(struct heap *heap, size_t position)
{
    if (heap->items[position].place) {
        *heap->items[position].place = 0;
    }
    if (position < --heap->count) {
        sift(heap, position, heap->items[heap->count]);
    }
}

void heap_withdraw(struct heap *heap, size_t place)
{
    if (place) {
        heap_remove(heap, place - 1);
    }
}

const struct heap_item *heap_top(const struct heap *heap)
{
    return heap->count > 0 ? heap->items : NULL;
}

void heap_free(struct heap *heap)
{
    free(heap->items);
    *heap = (struct heap){0};
}
