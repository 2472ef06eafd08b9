/* How long to wait before trying again something that keeps failing. */
#pragma once

#include <stdint.h>

/* Twice the previous wait, within the two bounds. The first wait follows a `previous_ms` of 0. */
static inline int64_t backoff_next_ms(int64_t previous_ms, int64_t shortest_ms, int64_t longest_ms)
{
    int64_t next_ms = previous_ms < shortest_ms ? shortest_ms : 2 * previous_ms;
    return next_ms < longest_ms ? next_ms : longest_ms;
}
