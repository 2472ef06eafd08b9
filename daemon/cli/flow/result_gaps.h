/* The jobs whose rows are missing from what was printed, by cause. All are counted, and the first
 * few named. A zeroed struct has none; its text is in the arena that is given. */
#pragma once

#include "json/read.h"

enum gap {
    GAP_FAILED,
    GAP_NOT_ENDED,
    GAP_UNDONE,
    GAP_NO_RESULT,
    GAP_EXPIRED,
    GAP_TRUNCATED,
    GAP_OTHER_COLUMNS,
    GAP_CAUSES
};

struct gaps {
    int64_t counts[GAP_CAUSES];
    const char *jobs[GAP_CAUSES];
};

void gaps_add(struct gaps *gaps, struct arena *arena, enum gap cause, struct json job);
/* Adds the job if its result is `truncated`. */
void gaps_add_if_truncated(struct gaps *gaps, struct arena *arena, struct json job);
/* Says a line for each cause that has jobs. False if none has. */
bool gaps_tell(const struct gaps *gaps, struct arena *arena);
