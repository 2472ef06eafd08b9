/* How many jobs share a transaction. With `batch: "auto"` that follows the time which the entry's
 * last batches took on the target. Nothing here is stored, so a new owner begins with one job. */
#pragma once

#include "model/spec.h"

struct attempt_state;
struct group_target;

/* A zeroed one is ready. */
struct batch_size {
    uint32_t first_job; /* of the entry that it is for */
    uint32_t jobs;
};

uint32_t batch_size_of(const struct group_target *group_target, const struct entry *entry);
void batch_size_note_commit(const struct attempt_state *attempt);
/* The attempt has failed, or has lost its backend. */
void batch_size_note_failure(const struct attempt_state *attempt);
