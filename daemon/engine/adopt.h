/* Taking on groups that wait in the home without an owner, as room and time allow. */
#pragma once

#include "engine/state.h"
#include "store/node.h"

struct adoption *adoption_new(struct node *node);
void adoption_free(struct adoption *adoption);
/* Adds to what is known to wait. */
void adoption_expect(struct adoption *adoption, struct pending_work pending_work);
/* Looks now, whatever the room: some unowned group may have to be stopped. */
void adoption_hurry(struct adoption *adoption);
/* There is more room. */
void adoption_review(struct adoption *adoption);
/* Whether groups wait that only max_groups keeps out. */
bool adoption_lacks_room(const struct adoption *adoption);
/* Whether no group is known to wait for this node, or is on its way in. */
bool adoption_is_idle(const struct adoption *adoption);
/* Whether a new group can be run at once, without passing others that wait for room. */
bool adoption_has_room(const struct adoption *adoption);
