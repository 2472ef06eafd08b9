/* What a group's owner is doing, as JSON that reaches the home a moment later:
 *
 *   {"running": [{job, jobs, name, undo, target, attempt, phase, started_at, pid}],
 *    "waiting_for": [{code, target, message}]}
 *
 * Each item of `running` covers `jobs` jobs from `job` on. `waiting_for` has only what the row
 * does not show: the codes `target` and `hold_while`. */
#pragma once

#include "engine/loaded.h"
#include "json/read.h"

/* The text for an owned group, for the caller to free; NULL if there is nothing to tell. */
char *live_describe(const struct loaded *loaded);
/* Marks the jobs that the snapshot's row shows as running. */
void live_apply(struct loaded *snapshot);
/* Whether the text, which may be NULL, shows a group that runs nothing and is held back. */
bool live_is_stuck(const char *live);
/* One item of `waiting_for`. */
void live_put_wait(struct buffer *out, const char *code, const char *target, const char *message);

/* One item of `running`. */
struct live_steps {
    uint32_t first, last;
    enum step_kind kind;
    uint32_t attempt;
    int64_t started_at_us;
};

/* `live` may be NULL. */
struct json_cursor live_open(const char *live);
bool live_next(struct json_cursor *cursor, struct live_steps *steps);
