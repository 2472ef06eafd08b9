/* Which groups the node takes on: new ones at once, and those that wait in the home without an
 * owner, as room and time allow. The home must have a node. */
#pragma once

#include "runner/runner.h"
#include "store/node.h"

struct adoption *adoption_new(struct runner *runner);
void adoption_free(struct adoption *adoption);

/* Whether a new group that is due can run here at once, without passing others that wait for room.
 * If so, it has that room until adoption_unreserve. */
bool adoption_reserve(struct runner *runner, const struct spec *spec, size_t document_length);
void adoption_unreserve(struct runner *runner);

/* Adds to what is known to wait. */
void adoption_expect(struct runner *runner, struct pending_work pending_work);
/* Looks now, whatever the room: some unowned group may have to be stopped. */
void adoption_hurry(struct runner *runner);
/* There is more room. */
void adoption_review(struct runner *runner);
/* Whether groups wait that only max_groups keeps out. */
bool adoption_lacks_room(const struct runner *runner);
/* Whether no group is known to wait for this node, or is on its way in. */
bool adoption_is_idle(const struct runner *runner);
