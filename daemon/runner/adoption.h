/* Taking on groups: new ones at once, and those that wait in the home without an owner. The
 * decisions are in core/admission.h. The home must have a node. */
#pragma once

#include "runner/runner.h"
#include "store/node.h"

struct adoption *adoption_new(struct runner *runner);
void adoption_free(struct adoption *adoption);

/* Whether the node is to own a new group from its accept on. If so, the group has room until
 * adoption_unreserve. `needs_peer`: it could start now, but only on another node. */
bool adoption_reserve(struct runner *runner, const struct spec *spec, size_t document_length,
                      bool *needs_peer);
void adoption_unreserve(struct runner *runner);

/* Adds to what is known to wait. */
void adoption_expect(struct runner *runner, struct pending_work pending_work);
/* Looks now, whatever the room: some unowned group may have to be stopped. */
void adoption_hurry(struct runner *runner);
/* There is more room. */
void adoption_review(struct runner *runner);
