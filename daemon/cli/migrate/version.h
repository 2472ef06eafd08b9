/* A version is numbers with points between, without leading zeros or a ".0" at its end. That of one
 * of Flyway's repeatable files is "R:" and its name. */
#pragma once

#include <stdbool.h>

#include "base/arena.h"

/* Reads numbers that are parted by single characters of `marks`, and moves `text` on past them.
 * NULL if it does not begin with a digit. */
const char *version_read(struct arena *arena, const char **text, const char *marks);
/* Repeatable files come last. */
int version_compare(const char *one, const char *other);

static inline bool version_repeats(const char *version)
{
    return version[0] == 'R';
}
