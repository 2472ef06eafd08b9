/* How many waiting groups a node keeps of each rank and party (core/lines.h). Lines share half of
 * max_groups equally, a line's higher ranks come first, and a rank's parties share equally again. A
 * party that has no group waiting gets one even when the node is full, since that one might run. */
#pragma once

#include "core/lines.h"

/* What a rank may have, as things stand. */
struct room {
    uint32_t groups;   /* that wait */
    uint32_t of_party; /* the same for one party; at least 1 */
    uint32_t places; /* its waiting parties and the groups that stand aside; 0 if it is outranked */
};

/* How many groups a node keeps beyond max_groups, so that those which only wait shut out none that
 * can run. */
uint32_t room_spare(const struct lines *lines);
/* Whether a higher rank of its line has groups waiting both here and in the home, or RANKS_MAX
 * have some in either place. */
bool room_is_outranked(const struct rank *rank);
/* `joining`: for a party that has no group waiting yet. */
struct room room_of(const struct rank *rank, bool joining);
/* How many of the room's places are free. */
uint32_t room_places_left(const struct rank *rank, struct room room);
/* How many groups the party, which may be NULL, can add to have `most` waiting. */
uint32_t room_left(const struct lines *lines, const struct party *party, uint32_t most);
/* Adoption fills less than all of the room: what it leaves in the home costs nothing. */
struct room room_to_fetch(const struct rank *rank);
/* Whether it is time to fetch more of the party. */
bool room_runs_low(const struct party *party);
/* Whether it is time to fetch more of the rank. */
bool room_is_wanted(const struct rank *rank);
