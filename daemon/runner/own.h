/* A private daemon's own groups: which they are, and what the home says of them. The decisions are
 * in core/own_groups.h. In a service no group is own, and none is stalled or refused. */
#pragma once

#include "model/request.h"
#include "runner/runner.h"

/* A call has come to a group that has not settled. */
void own_note_call(struct runner *runner, struct id group, enum method method);
/* Why it is no use waiting for the group, or NULL. */
const char *own_stall(const struct runner *runner, struct id group);
/* Whether this is a private daemon, and has every target of a group that waits in the home. */
bool own_serves(const struct runner *runner, const struct group_row *row);
/* False for a new group that would be stalled from the start. */
bool own_check_new(const struct runner *runner, const struct spec *spec, struct error *error);

/* The own groups' part in an adoption: see store_adopt_own. */
void own_ask(struct runner *runner, struct pg_request *request, uint32_t urgent_room);
void own_hear(struct runner *runner, const struct pg_reply *reply);
