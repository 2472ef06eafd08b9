/* What a group's owner is doing, as JSON that reaches the home a moment later:
 *
 *   {"running": [{job, jobs, name, undo, target, attempt, phase, started_at, pid}],
 *    "waiting_for": [{code, target, message}]}
 *
 * Each item of `running` covers `jobs` jobs from `job` on. `waiting_for` has only what the head does
 * not show: the codes `target` and `hold_while`. */
#pragma once

#include "engine/loaded.h"

/* The text for an owned group, for the caller to free; NULL if there is nothing to tell. */
char *live_describe(const struct loaded *loaded);
/* Marks the jobs that the snapshot's head shows as running. */
void live_apply(struct loaded *snapshot);
