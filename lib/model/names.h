/* Finding an item by its name. A zeroed table is empty and ready. The names and the items stay the
 * caller's, and must outlive the table. */
#pragma once

#include <stddef.h>

#include "base/arena.h"

struct names {
    struct name *table;
    struct arena arena;
};

/* The name must be new. */
void names_add(struct names *names, const char *name, void *item);
/* NULL if there is none. */
void *names_find(const struct names *names, const char *name, size_t length);
void names_free(struct names *names);
