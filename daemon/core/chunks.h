/* The chunks of a `table` on one target: how many rows each gets, which are split, and whether the
 * first have all failed. For any other group these do nothing. Nothing here is stored, so a new
 * owner begins with a small chunk again. */
#pragma once

#include "model/growth.h"
#include "model/step.h"

struct active_group;
struct attempt_state;
struct group_target;

enum {
    /* If so many fail and none is fulfilled, the group stops, unless it has `max_failures`. */
    CHUNKS_FIRST = 20
};

/* A zeroed one is ready. */
struct chunks {
    int64_t size;   /* that the last chunk's time suggests, or 0 */
    int64_t aim_us; /* half of the time after which a chunk last timed out, or 0 */
    uint32_t rejected;
    bool any_fulfilled;
};

/* Fills in what the cut is asked for. */
void chunks_choose_size(const struct group_target *group_target, struct cut *cut);
void chunks_note_commit(const struct attempt_state *attempt, const struct ending *ending);
/* Returns whether the attempt's chunk is to be split, and has then marked it so. */
bool chunks_note_failure(const struct attempt_state *attempt, const struct detail *failure);
/* Whether the attempt is a cut that has timed out, which only a lock makes it do, and has attempts
 * left. */
bool chunks_may_cut_again(const struct attempt_state *attempt, const struct detail *failure);
/* So many jobs have come to this state. */
void chunks_count(struct group_target *group_target, enum job_state state, uint32_t count);
bool chunks_began_badly(const struct active_group *active);
