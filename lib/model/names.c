#include "model/names.h"

#include <string.h>

#include "base/hash.h"

struct name {
    uint32_t position;
    UT_hash_handle hh;
};

void names_add(struct names *names, const char *name, uint32_t position)
{
    struct name *item = arena_array(&names->arena, 1, sizeof *item);
    item->position = position;
    HASH_ADD_KEYPTR(hh, names->table, name, strlen(name), item);
}

bool names_find(const struct names *names, const char *name, size_t length, uint32_t *position)
{
    struct name *item = NULL;
    HASH_FIND(hh, names->table, name, length, item);
    if (item != NULL) {
        *position = item->position;
    }
    return item != NULL;
}

void names_free(struct names *names)
{
    HASH_CLEAR(hh, names->table);
    arena_free(&names->arena);
}
