/* Deletes what has expired, one short transaction at a time. An expired group is first marked,
 * which hides it and frees or records its key. Its journal rows go next, and its own row last:
 * while that remains, any daemon's later pass can finish the work, and the audit does not take the
 * journal rows for orphans. */
#pragma once

#include "calls/calls.h"
#include "runner/runner.h"

struct pruner *pruner_new(struct home *home, struct runner *runner, const struct calls *calls);
/* The interval has changed. */
void pruner_reschedule(struct pruner *pruner);
/* After home_close. */
void pruner_free(struct pruner *pruner);
