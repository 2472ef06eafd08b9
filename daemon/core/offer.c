#include "core/offer.h"

#include <stdlib.h>
#include <sys/param.h>

#include "base/invariant.h"
#include "base/memory.h"
#include "base/timestamp.h"
#include "core/room.h"

enum {
    UNREAD_MAX = 128,
    OVERDUE_PAUSE_MS = 100,
};

/* Each heartbeat brings the next such time again, which corrects it after a step of the clock. */
static bool wake_by(struct admission *admission, int64_t home_us, struct moment now)
{
    int64_t at_us = now.monotonic_us + (home_us > now.home_us ? home_us - now.home_us : 0);
    if (home_us == 0 || (admission->wake_at_us != 0 && admission->wake_at_us <= at_us)) {
        return false;
    }
    admission->wake_at_us = at_us;
    return true;
}

bool offer_expect(struct admission *admission, const struct outlook *outlook, struct moment now)
{
    for (size_t i = 0; i < outlook->rank_count; i++) {
        admission_note_stored(admission, admission_rank(admission, &outlook->ranks[i]), NULL);
    }
    return wake_by(admission, outlook->wake_at_us, now);
}

void offer_hurry(struct admission *admission)
{
    admission->has_to_look = true;
}

void offer_wake(struct admission *admission)
{
    admission->wake_at_us = 0;
    offer_hurry(admission);
}

static uint32_t readable(const struct admission *admission, uint32_t room)
{
    return admission->unread < UNREAD_MAX ? MIN(room, UNREAD_MAX - admission->unread) : 0;
}

static bool wants_groups(const struct admission *admission)
{
    const struct rank *rank = admission->lines.stored;
    while (rank && !room_is_wanted(rank)) {
        rank = rank->next_stored;
    }
    return rank && admission->unread <= UNREAD_MAX / 2 && admission_room(admission) > 0;
}

bool offer_is_due(const struct admission *admission)
{
    return !admission->closed && !admission->offer_is_out &&
           (admission->has_to_look || wants_groups(admission));
}

static int compare_turns(const void *left_item, const void *right_item)
{
    const struct rank *left = *(struct rank *const *)left_item;
    const struct rank *right = *(struct rank *const *)right_item;
    if (left->priority != right->priority) {
        return left->priority > right->priority ? -1 : 1;
    }
    return (left->turn > right->turn) - (left->turn < right->turn);
}

static struct rank_offer offer_to(struct admission *admission, const struct rank *rank,
                                  uint32_t most)
{
    const struct line *line = rank->line;
    struct room room = room_to_fetch(rank);
    struct rank_offer offer = {
        .ticket = {line->queue, line->targets, line->deferred, rank->priority, rank->cursor},
        .room = MIN(most, room.groups),
        .tenants = MIN(most, room_places_left(rank, room)),
        .room_of_each = room_left(line->lines, NULL, room.of_party),
        .parties = arena_array(&admission->arena, HASH_COUNT(rank->parties) + 1,
                               sizeof(struct party_offer)),
        .yields = !queue_limits_tenants(line->state),
    };
    for (const struct party *party = rank->parties; party; party = party->hh.next) {
        if (party->waiting > 0) {
            offer.parties[offer.party_count++] =
                (struct party_offer){arena_string(&admission->arena, party->tenant),
                                     room_left(line->lines, party, room.of_party)};
        }
    }
    return offer;
}

static void choose_ranks(struct admission *admission)
{
    struct offer *offer = &admission->offer;
    size_t count = 0;
    for (const struct rank *rank = admission->lines.stored; rank; rank = rank->next_stored) {
        count++;
    }
    struct rank **ranks = arena_array(&admission->arena, count + 1, sizeof(struct rank *));
    count = 0;
    for (struct rank *rank = admission->lines.stored; rank; rank = rank->next_stored) {
        ranks[count] = rank;
        count += room_is_wanted(rank);
    }
    qsort((void *)ranks, count, sizeof(struct rank *), compare_turns);
    admission->ranks = ranks;
    offer->rank_count = MIN(count, UNREAD_MAX);
    offer->ranks = arena_array(&admission->arena, offer->rank_count + 1, sizeof *offer->ranks);
    for (size_t first = 0, end = 0; first < offer->rank_count; first = end) {
        while (end < offer->rank_count && ranks[end]->priority == ranks[first]->priority) {
            end++;
        }
        for (size_t i = first; i < end; i++) {
            offer->ranks[i] =
                offer_to(admission, ranks[i], MAX(1, offer->room / (uint32_t)(end - first)));
        }
    }
}

/* Groups that are woken may outrank all that is known, so an offer that wakes has no ranks. The two
 * kinds take turns. */
const struct offer *offer_make(struct admission *admission)
{
    struct offer *offer = &admission->offer;
    bool wakes = admission->offer_is_out
                     ? offer->wakes
                     : admission->has_to_look && !(offer->wakes && wants_groups(admission));
    arena_free(&admission->arena);
    *offer = (struct offer){wakes, readable(admission, admission_urgent_room(admission)),
                            wakes ? 0 : readable(admission, admission_room(admission))};
    if (offer->room > 0) {
        choose_ranks(admission);
    }
    admission->has_to_look &= !wakes;
    admission->offer_is_out = true;
    admission->lines.adoptions++;
    return offer;
}

/* The visits are all of one rank. */
static void take_visits(struct admission *admission, const struct visit *visits, size_t count,
                        bool brought_groups)
{
    struct rank *rank = admission->ranks[visits->rank];
    bool went_round = !visits[count - 1].tenant;
    size_t tenants = count - went_round;
    for (struct party *party = rank->parties; party && went_round; party = party->hh.next) {
        party->stored &= party->stored_in == admission->lines.adoptions;
    }
    rank->hungry = false;
    rank->unseen &= rank->unseen_in == admission->lines.adoptions;
    /* Groups that somebody has locked are left to the next heartbeat. Asking again would spin. */
    rank->crowded = !went_round && brought_groups;
    for (size_t i = 0; i < tenants; i++) {
        struct party *party = rank_party(rank, visits[i].tenant);
        if (party) {
            party->stored = visits[i].more || party->stored_in == admission->lines.adoptions;
        }
        rank->hungry |= !party && visits[i].more;
    }
    for (const struct party *party = rank->parties; party; party = party->hh.next) {
        rank->hungry |= party->stored && room_runs_low(party);
    }
    if (tenants > 0) {
        free(rank->cursor);
        rank->cursor = memory_string(visits[tenants - 1].tenant);
    }
    rank->turn = ++admission->lines.last_turn;
}

static void take_outlook(struct admission *admission, const struct outlook *outlook)
{
    for (size_t i = 0; i < outlook->rank_count; i++) {
        struct rank *rank = admission_rank(admission, &outlook->ranks[i]);
        rank->unseen |= !rank->stored || admission->offer.wakes;
        rank_set_stored(rank, true);
        rank->stored_in = admission->lines.adoptions;
    }
    for (struct rank *rank = admission->lines.stored, *next; rank; rank = next) {
        next = rank->next_stored;
        if (rank->stored_in != admission->lines.adoptions) {
            rank_set_stored(rank, false);
            rank_release(rank);
        }
    }
}

bool offer_answered(struct admission *admission, const struct answer *answer, struct moment now)
{
    INVARIANT(admission->offer_is_out);
    admission->offer_is_out = false;
    const struct visit *visits = answer->visits;
    for (size_t first = 0, end = 0; first < answer->visit_count; first = end) {
        while (end < answer->visit_count && visits[end].rank == visits[first].rank) {
            end++;
        }
        if (visits[first].rank < admission->offer.rank_count) {
            take_visits(admission, visits + first, end - first, answer->count > 0);
        }
    }
    take_outlook(admission, &answer->outlook);
    /* A group that is overdue and was not taken waits for room, or is locked by a peer. Asking
     * again at once would only spin. */
    bool pauses = answer->count == 0 && answer->outlook.overdue;
    return wake_by(admission,
                   pauses ? now.home_us + OVERDUE_PAUSE_MS * US_PER_MS : answer->outlook.wake_at_us,
                   now);
}
