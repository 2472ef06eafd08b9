#include "model/names.h"

#include <string.h>

#include "base/hash.h"

struct name {
    void *item;
    UT_hash_handle hh;
};

void names_add(struct names *names, const char *name, void *item)
{
    struct name *added = arena_array(&names->arena, 1, sizeof *added);
    added->item = item;
    HASH_ADD_KEYPTR(hh, names->table, name, strlen(name), added);
}

void *names_find(const struct names *names, const char *name, size_t length)
{
    struct name *found = NULL;
    HASH_FIND(hh, names->table, name, length, found);
    return found == NULL ? NULL : found->item;
}

void names_free(struct names *names)
{
    HASH_CLEAR(hh, names->table);
    arena_free(&names->arena);
}
