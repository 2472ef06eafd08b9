#include "core/room.h"

#include <sys/param.h>

enum {
    /* Enough for the quickest jobs to go on while more groups are fetched. */
    FETCH_GROUPS = 256,
    LIMITED_GROUPS_MIN = 64,
    TENANT_GROUPS_MIN = 32,
    GROUPS_PER_TRANSACTION = 4,
    PARTIES_ENOUGH = 64,
    PLACES_MIN = 8,
    SPARE_MIN = 16,
    SPARE_MAX = 128,
};

static uint32_t minus(uint32_t from, uint32_t taken)
{
    return from > taken ? from - taken : 0;
}

/* A few for each transaction that may run, and no more than start in a second. */
static uint32_t within_limits(uint32_t most, uint32_t least, uint32_t concurrency, double rate)
{
    if (concurrency > 0) {
        most = (uint32_t)MIN(most, least + (uint64_t)GROUPS_PER_TRANSACTION * concurrency);
    }
    return rate > 0 && rate + 2 < most ? (uint32_t)rate + 2 : most;
}

uint32_t room_spare(const struct lines *lines)
{
    return MIN(MAX(lines->max_groups, SPARE_MIN), SPARE_MAX);
}

static uint32_t share_among(uint32_t groups, uint32_t parties)
{
    return MAX(1, groups / MAX(1, parties));
}

bool room_is_outranked(const struct rank *rank)
{
    uint32_t ranks = 0;
    bool limits_tenants = queue_limits_tenants(rank->line->state);
    for (const struct rank *higher = rank->line->ranks; higher != rank; higher = higher->next) {
        ranks += higher->stored || higher->waiting > 0;
        if (ranks == RANKS_MAX ||
            (higher->stored && higher->leading_parties > 0 && !limits_tenants)) {
            return true;
        }
    }
    return false;
}

struct room room_of(const struct rank *rank, bool joining)
{
    const struct line *line = rank->line;
    const struct lines *lines = line->lines;
    const struct queue_state *state = &line->state;
    uint32_t share = share_among(lines->max_groups / 2, lines->waiting_lines + !line->waiting);
    struct room room = {within_limits(share, LIMITED_GROUPS_MIN, state->concurrency, state->rate),
                        .places = MAX(share, PLACES_MIN)};
    uint32_t leading = 0;
    room.places = room_is_outranked(rank) ? 0 : room.places;
    for (const struct rank *higher = line->ranks; higher != rank && room.places > 0;
         higher = higher->next) {
        room.groups = minus(room.groups, higher->waiting);
        room.places = minus(room.places, higher->waiting_parties);
        leading += higher->leading_parties;
    }
    if (leading >= PARTIES_ENOUGH && !queue_limits_tenants(line->state)) {
        room.places = 0;
    }
    room.of_party = within_limits(share_among(room.groups, rank->waiting_parties + joining),
                                  TENANT_GROUPS_MIN, state->tenant_concurrency, state->tenant_rate);
    return room;
}

uint32_t room_places_left(const struct rank *rank, struct room room)
{
    return minus(room.places, rank->waiting_parties + rank->aside);
}

uint32_t room_left(const struct lines *lines, const struct party *party, uint32_t most)
{
    uint32_t waiting = party ? party->waiting : 0;
    uint32_t unused = minus(lines->max_groups, lines->groups - lines->standing[STANDING_RESTING] -
                                                   lines->standing[STANDING_LEAVING]);
    return MIN(minus(most, waiting), MAX(unused, waiting == 0));
}

struct room room_to_fetch(const struct rank *rank)
{
    struct room room = room_of(rank, false);
    room.groups = MIN(room.groups, FETCH_GROUPS);
    room.of_party = MIN(room.of_party, share_among(room.groups, rank->waiting_parties));
    return room;
}

bool room_runs_low(const struct party *party)
{
    uint32_t most = room_to_fetch(party->rank).of_party;
    return party->waiting <= most / 2 && room_left(party->rank->line->lines, party, most) > 0;
}

bool room_is_wanted(const struct rank *rank)
{
    const struct queue_state *state = &rank->line->state;
    bool due = (rank->unseen && !rank->crowded) ||
               ((rank->hungry || rank->crowded) && rank->leading_parties <= PARTIES_ENOUGH);
    return due && !state->paused && !state->elsewhere &&
           room_places_left(rank, room_of(rank, false)) > 0;
}
