/* Asking `hold_while` for the core. Groups with the same text on a target share one question: it
 * runs with the session's defaults, so nothing else of a group can change its answer. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct target;

enum hold_line {
    HOLD_LINE_QUICK, /* new questions, and those that were last answered quickly with false */
    HOLD_LINE_SLOW,
    HOLD_LINES
};

/* A target's questions. A zeroed one has none. */
struct holds {
    struct hold_question *questions; /* by text */
    struct hold_question *due[HOLD_LINES];
    uint32_t asked[HOLD_LINES];
    int64_t jobs_first_until_us; /* monotonic; only where there is a single connection */
};

/* Asks what has come due, and forgets what no group wants any more. */
void holds_review(struct target *target);
/* The target's probes must have been answered. */
void holds_clear(struct target *target);
/* Why the query holds groups back there. Valid in this pass of the loop. */
const char *holds_reason(const struct target *target, const char *sql);
/* Whether a recent answer to the query holds groups. */
bool holds_are_in_force(const struct target *target, const char *sql);
