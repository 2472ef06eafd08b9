/* Attempts that take a whole server down. When a backend crashes, the server ends all others, and
 * tells each of them why; only the one that crashed goes without a word. The home may be on that
 * server, so these are counted in the engine, which outlasts the node. */
#pragma once

#include "engine/dispatch.h"

struct suspects *suspects_new(void);
void suspects_free(struct suspects *suspects);
/* The attempt's connection has gone without a word. It counts if a crash is heard of about now. */
void suspects_note(const struct job_work *job);
/* Whether the attempt is to end as one that lost its own backend, without being run: a job that has
 * crashed a server as often as a job may lose its backend, or a batch that has to be halved. */
bool suspects_bar(const struct job_work *job);
