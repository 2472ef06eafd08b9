/* Finding a position by its name. A zeroed table is empty and ready. The names stay the caller's,
 * and must outlive the table. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/arena.h"

struct names {
    struct name *table;
    struct arena arena;
};

/* The name must be new. */
void names_add(struct names *names, const char *name, uint32_t position);
bool names_find(const struct names *names, const char *name, size_t length, uint32_t *position);
void names_free(struct names *names);
