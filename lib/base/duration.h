/* Lengths of time as users write them: `250ms`, `30s`, `1.5m`, `2h`, `7d`. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/error.h"

/* A hundred years, so that no sum with a timestamp overflows. */
#define DURATION_MAX_MS (INT64_C(36500) * 24 * 3600 * 1000)

enum {
    DURATION_TEXT_SIZE = 32
};

/* Refuses a missing unit, a sign, and more than DURATION_MAX_MS. */
bool duration_parse(const char *text, int64_t *duration_ms, struct error *error);
/* Writes the shortest exact form and returns `text`. */
char *duration_format(int64_t duration_ms, char text[DURATION_TEXT_SIZE]);
