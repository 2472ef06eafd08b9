/* Taking on groups: new ones at once, and those that wait in the home without an owner. The
 * decisions are in core/admission.h and core/offer.h. The home must have a node. */
#pragma once

#include "core/lines.h"
#include "runner/runner.h"
#include "store/adoption.h"

struct adoption *adoption_new(struct runner *runner);
void adoption_free(struct adoption *adoption);

/* Whether the node is to own a new group from its accept on. If so, `room` stands for the group
 * until adoption_unreserve. `needs_peer`: it could start now, but only on another node. */
bool adoption_reserve(struct runner *runner, const struct spec *spec, size_t document_length,
                      struct admitted *room, bool *needs_peer);
/* Does nothing if `room` is not reserved. */
void adoption_unreserve(struct runner *runner, struct admitted *room);
/* A new group has been stored without an owner. */
void adoption_leave_out(struct runner *runner, const struct spec *spec,
                        const struct group_row *row);

/* Adds to what is known to wait. */
void adoption_expect(struct runner *runner, const struct outlook *outlook);
/* Looks now, whatever the room: some unowned group may have to be stopped, or has become ready. */
void adoption_hurry(struct runner *runner);

/* The main step calls these two. */

/* Starts the adopted groups that have been read, as far as their order allows. Says whether that
 * has brought in the last of them. */
bool adoption_start_arrivals(struct runner *runner);
/* Adopts if there is room for what waits. */
void adoption_review(struct runner *runner);
