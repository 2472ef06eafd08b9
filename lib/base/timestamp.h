/* Points in time, as microseconds since 1970 UTC. Zero stands for "not set". */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/error.h"

#define US_PER_MS INT64_C(1000)
#define US_PER_SECOND INT64_C(1000000)

enum {
    TIMESTAMP_TEXT_SIZE = 32
};

int64_t timestamp_now_us(void);
/* For measuring intervals: never steps, and has no fixed origin. */
int64_t timestamp_monotonic_us(void);
/* Writes `2026-03-01T09:00:00.000120Z` and returns `text`. */
char *timestamp_format(int64_t time_us, char text[TIMESTAMP_TEXT_SIZE]);
/* RFC 3339; the offset is required. */
bool timestamp_parse(const char *text, int64_t *time_us, struct error *error);
