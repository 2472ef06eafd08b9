/* Ending dead nodes. The stages are in the SQL function settle.take_over; this only repeats it
 * until they are done. */
#pragma once

#include "home/home.h"

/* It must last until after home_close. */
struct takeover_duty {
    struct home *home;
    uint32_t turns;     /* 0 unless a takeover is under way */
    uint64_t takeovers; /* since the start */
};

/* Fences the dead nodes in the home and releases their groups, unless that is under way. */
void takeover_begin(struct takeover_duty *duty);
