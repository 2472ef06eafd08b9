/* A time as a person types it. One without an offset is in the local zone, and a day stands for its
 * first moment. */
#pragma once

#include <stdint.h>

#include "base/error.h"

/* Whether the text is `today` or `yesterday`, the only ones for which `now_us` matters. */
bool time_input_needs_now(const char *text);
/* Whether the text names a whole day. */
bool time_input_is_day(const char *text);
/* Takes those two words, 2026-03-01, 2026-03-01 09:00[:00] with a space or a T, RFC 3339, and a
 * time as the command prints it. Refuses a local time that the zone skips or has twice. */
bool time_input_parse(const char *text, int64_t now_us, int64_t *time_us, struct error *error);
