/* What becomes of each slot of a schedule: it runs, waits in the schedule's queue, or is skipped.
 */
#pragma once

#include "model/slot.h"

enum {
    /* A slot that a running daemon comes to later than this was missed. */
    SLOT_GRACE_MS = 60000,
    /* The zone must be known this far ahead. A plan is made anew before then. */
    SLOT_HORIZON_DAYS = 400,
    /* A plan from further in the future than this shows that the clock has been set back. */
    SLOT_CLOCK_STEP_MS = 5000,
};

/* `joined_at_us`: since when this daemon has been there to start a slot. */
void slots_plan(const struct schedule *schedule, const struct slot_state *state, int64_t now_us,
                int64_t joined_at_us, struct slot_plan *plan);
/* The slot's time with its jitter, which is the same on every daemon and ends before `next_us`. */
int64_t slots_due_us(const struct schedule *schedule, int64_t slot_us, int64_t next_us);
