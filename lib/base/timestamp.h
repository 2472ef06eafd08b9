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

/* For times that are stored or shown. It is the machine's clock until timestamp_follow is called,
 * and may step either way. */
int64_t timestamp_now_us(void);
int64_t timestamp_machine_us(void);
/* From now on timestamp_now_us is another machine's clock, which is this far ahead of the monotonic
 * one. */
void timestamp_follow(int64_t offset_us);
/* What was last given to timestamp_follow, or 0. */
int64_t timestamp_offset_us(void);
/* For measuring intervals: never steps, and has no fixed origin. */
int64_t timestamp_monotonic_us(void);
/* Writes `2026-03-01T09:00:00.000120Z` and returns `text`. */
char *timestamp_format(int64_t time_us, char text[TIMESTAMP_TEXT_SIZE]);
/* RFC 3339; the offset is required. */
bool timestamp_parse(const char *text, int64_t *time_us, struct error *error);
