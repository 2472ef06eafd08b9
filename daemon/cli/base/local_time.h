/* Times for people, in the zone that TZ names. Each shows its offset, since a zone's abbreviation
 * can stand for several zones, and a TZ that is not known would lend its name to UTC. Results
 * belong to the caller's arena. */
#pragma once

#include <stdint.h>

#include "base/arena.h"

/* Such as 2026-03-01 10:00:00 +01:00 and 2026-03-01 09:00:00 UTC; empty for 0. */
const char *time_text(struct arena *arena, int64_t time_us);
/* The same with microseconds. */
const char *precise_time_text(struct arena *arena, int64_t time_us);
/* The daemon's message with the RFC 3339 time that follows `start` as time_text has it. A message
 * that begins otherwise stays as it is: a time elsewhere in it may be a user's own text. */
const char *with_local_time(struct arena *arena, const char *message, const char *start);

/* By how many seconds the local zone is ahead of UTC at that time. */
int64_t local_offset_s(int64_t time_s);
/* Such as +05:45. */
const char *offset_text(struct arena *arena, int64_t offset_s);
