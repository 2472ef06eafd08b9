/* Which job is to blame when a whole server crashes.
 *
 * When a backend crashes, the server ends all others and tells each of them why. Only the one that
 * crashed goes without a word, so a silent loss at about the time of such news counts against its
 * attempt. The home may be on that server, so the counts must outlast the node and its core. Times
 * are monotonic. */
#pragma once

#include "base/id.h"
#include "model/step.h"

enum {
    SUSPECTS_MAX = 64
};

/* An attempt's steps, named so that a later attempt at them is recognised. */
struct suspect {
    struct id group;
    uint32_t round;
    enum step_kind kind;
    uint32_t first, last;
};

struct crash_count {
    struct suspect suspect;
    uint32_t crashes;
    int64_t lost_at_us; /* of a silent loss that may yet turn out to be a crash; or 0 */
};

/* A zeroed one is ready, and it holds nothing to free. */
struct crashes {
    struct crash_count counts[SUSPECTS_MAX];
    size_t length;
    int64_t heard_at_us;
};

/* The latest news of a crash came at `heard_at_us`; 0 if there has been none. */
void crashes_hear(struct crashes *crashes, int64_t heard_at_us, int64_t now_us);
/* The attempt's connection has gone without a word. */
void crashes_note_silent_loss(struct crashes *crashes, struct suspect attempt, int64_t now_us);
/* Whether the attempt is not to run, but to end as if it had lost its own backend. The core then
 * halves a batch, which takes one crash, or rejects a job, which takes LOSSES_MAX of them. An
 * atomic group cannot be halved, and counts as a job. */
bool crashes_bar(const struct crashes *crashes, struct suspect attempt, bool atomic);
