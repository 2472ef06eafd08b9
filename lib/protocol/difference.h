/* How a submit differs from the group that has its key. Safe to call from any thread. */
#pragma once

#include "base/buffer.h"
#include "model/spec.h"

/* For specs with different fingerprints: adds a phrase that shows the first difference. */
void difference_of_work(struct buffer *out, const struct spec *first, const struct spec *asked);
/* The same for up to `most` differences. Returns whether those were all. */
bool difference_list_work(struct buffer *out, const struct spec *first, const struct spec *asked,
                          size_t most);
/* Adds, to a JSON array that has been begun, the names of the fields outside the fingerprint
 * that differ. It leaves out those that are in a group's row: `queue`, `tenant`, `sequence`,
 * `priority`, `run_at`, `concurrency` and `rate`. */
void difference_put_fields(struct buffer *out, const struct spec *first, const struct spec *asked);
