/* Attempts that take a whole server down. When a backend crashes, the server ends all others, and
 * tells each of them why; only the one that crashed goes without a word. The home may be on that
 * server, so these are counted in the runner, which outlasts the node. */
#pragma once

#include "runner/work_item.h"

struct crash_tracker *crash_tracker_new(void);
void crash_tracker_free(struct crash_tracker *crash_tracker);
/* The attempt's connection has gone without a word. It counts if a crash is heard of about now. */
void crash_tracker_note(const struct work_item *item);
/* Whether the attempt is to end as one that lost its own backend, without being run: a job that has
 * crashed a server as often as a job may lose its backend, or a batch that has to be halved. */
bool crash_tracker_bar(const struct work_item *item);
