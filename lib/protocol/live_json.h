/* The stored form of a group's live state, which peers and the SQL views read:
 *
 *   {"running": [{job, jobs, name, undo, target, attempt, phase, started_at, pid}],
 *    "waiting_for": [{code, target, message}]} */
#pragma once

#include "base/buffer.h"
#include "model/live.h"

/* The caller frees the text. An empty state is NULL. */
char *live_to_json(const struct live *live);
struct live live_from_json(const char *text);

/* The members of one item of `running`, into an object that has been begun. */
void live_put_steps(struct buffer *out, const struct live_steps *steps);
/* The member `waiting_for`. */
void live_put_waits(struct buffer *out, const struct live *live);
