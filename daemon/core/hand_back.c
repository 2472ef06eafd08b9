#include "core/hand_back.h"

#include <sys/param.h>

#include "base/invariant.h"
#include "base/timestamp.h"
#include "core/room.h"

enum {
    /* In one pass. */
    RELEASES_MAX = 1024,
    ROTATIONS_MAX = 32,
    /* Each group in memory is looked at in each pass, so only this many wait long there. */
    RESTING_MAX = 1000,
    LONG_REST_MS = 2000,
    /* A takeover or a restart of a target is over sooner, and should not cost a whole deferral. */
    STUCK_BEFORE_DEFERRAL_MS = 2000,
    CHANCE_MS = 100, /* the same when room is running out: for a quick answer of hold_while */
    /* A deferral doubles with each in a row, so a brief hold costs little. */
    DEFERRAL_MIN_MS = 1000,
    DEFERRAL_MAX_MS = 10000,
    DOUBLINGS_MAX = 4,
};

struct hand_back hand_back_begin(struct admission *admission, struct core *core, struct moment now)
{
    struct admitted *oldest = admission->groups;
    /* The newest make room first, which keeps the order. */
    return (struct hand_back){admission,    core,
                              now,          admission->closed || !oldest ? oldest : oldest->prev,
                              RELEASES_MAX, ROTATIONS_MAX};
}

struct admitted *hand_back_next(struct hand_back *pass)
{
    struct admitted *group = pass->next;
    if (group && pass->admission->closed) {
        pass->next = group->next;
    } else if (group) {
        pass->next = group == pass->admission->groups ? NULL : group->prev;
    }
    return group;
}

static bool is_above(const struct lines *lines, uint64_t groups)
{
    return lines->groups - lines->standing[STANDING_LEAVING] > groups;
}

/* Making room begins before it is needed, since a pass comes only every so often. */
static bool is_tight(const struct lines *lines)
{
    return is_above(lines, lines->max_groups - lines->max_groups / 4);
}

static bool is_long_stuck(const struct hand_back *pass, const struct admitted *group)
{
    return group->stuck_since_us != 0 &&
           pass->now.monotonic_us - group->stuck_since_us > STUCK_BEFORE_DEFERRAL_MS * US_PER_MS;
}

static bool rests_long(const struct hand_back *pass, const struct admitted *group)
{
    return group->standing == STANDING_RESTING &&
           group->rests_until_us - pass->now.monotonic_us >= LONG_REST_MS * US_PER_MS;
}

static bool rests_in_the_way(const struct hand_back *pass, const struct admitted *group)
{
    const struct lines *lines = &pass->admission->lines;
    if (!rests_long(pass, group)) {
        return is_above(lines, lines->max_groups - lines->max_groups / 8);
    }
    return is_tight(lines) || lines->standing[STANDING_RESTING] > RESTING_MAX;
}

bool hand_back_is_pressing(const struct admission *admission)
{
    const struct lines *lines = &admission->lines;
    return is_above(lines, (uint64_t)lines->max_groups + room_spare(lines) / 2);
}

static bool is_stuck_in_the_way(const struct hand_back *pass, const struct review *review)
{
    const struct lines *lines = &pass->admission->lines;
    const struct admitted *group = review->admitted;
    const struct rank *rank = group->party->rank;
    if (!is_long_stuck(pass, group)) {
        bool has_had_chance = review->is_held || pass->now.monotonic_us - group->stuck_since_us >=
                                                     CHANCE_MS * US_PER_MS;
        return has_had_chance && !rank->line->deferred && hand_back_is_pressing(pass->admission);
    }
    /* Those that were deferred before take turns at being looked at. */
    bool blocks_rank = rank->stored && rank->aside > room_of(rank, false).places / 2;
    return (is_tight(lines) || blocks_rank) && (!rank->line->deferred || pass->rotations_left > 0);
}

static bool is_surplus(const struct admitted *group)
{
    const struct party *party = group->party;
    const struct rank *rank = party->rank;
    /* It would start if the higher priority's next groups came late. */
    if (room_is_outranked(rank)) {
        return true;
    }
    if (!is_tight(rank->line->lines)) {
        return false;
    }
    struct room room = room_of(rank, false);
    return group->standing == STANDING_ASIDE
               ? rank->waiting_parties + rank->aside > room.places
               : party->waiting > room.of_party || rank->waiting_parties > room.places;
}

static enum release choose_for_room(const struct hand_back *pass, const struct review *review)
{
    const struct admitted *group = review->admitted;
    if (group->standing == STANDING_RESTING) {
        return rests_in_the_way(pass, group) ? RELEASE_RESTING : RELEASE_NONE;
    }
    if (group->standing == STANDING_STUCK ||
        (group->standing == STANDING_ASIDE && review->target_is_down)) {
        return is_stuck_in_the_way(pass, review) ? RELEASE_DEFERRED : RELEASE_NONE;
    }
    return is_surplus(group) ? RELEASE_PLAIN : RELEASE_NONE;
}

enum release hand_back_choose(const struct hand_back *pass, const struct review *review)
{
    const struct admitted *group = review->admitted;
    const struct line *line = group->party->rank->line;
    /* Its tenant may have reached the limit by another group's start. */
    if (queue_limits_tenants(line->state)) {
        core_review_standing(pass->core, review->group, pass->now.monotonic_us);
    }
    if (group->standing == STANDING_BUSY || group->standing == STANDING_LEAVING) {
        return RELEASE_NONE;
    }
    /* Once nothing runs, the node leaves and hands back all at one stroke. */
    if (pass->admission->closed) {
        if (rests_long(pass, group)) {
            return RELEASE_RESTING;
        }
        return core_busy(pass->core) ? RELEASE_PLAIN : RELEASE_NONE;
    }
    if (review->controls->outdated) {
        return RELEASE_PLAIN;
    }
    /* A group that is being stopped has to settle, paused or not, and often can without its
     * targets. */
    if (admission_is_urgent(review->controls, pass->now.home_us) &&
        !(review->controls->behind && group_state(review->group)->stopped)) {
        bool idles = group->standing == STANDING_IN_LINE || is_long_stuck(pass, group);
        return idles && !review->served ? RELEASE_DEFERRED : RELEASE_NONE;
    }
    if (review->controls->paused || review->controls->behind || line->state.paused ||
        line->state.elsewhere || !review->served) {
        return RELEASE_PLAIN;
    }
    return pass->releases_left > 0 ? choose_for_room(pass, review) : RELEASE_NONE;
}

void hand_back_release(struct hand_back *pass, const struct review *review, enum release how)
{
    struct party *party = review->admitted->party;
    pass->releases_left -= pass->releases_left > 0;
    pass->rotations_left -=
        pass->rotations_left > 0 && how == RELEASE_DEFERRED && party->rank->line->deferred;
    /* No new group is to pass it. */
    if (how == RELEASE_PLAIN) {
        admission_note_stored(pass->admission, party->rank, party->tenant);
        admission_trim(pass->admission, party->rank->line);
    }
    bool released = core_release(pass->core, review->group);
    INVARIANT(released);
}

int64_t hand_back_rest_us(const struct admitted *group, enum release how, int64_t now_us)
{
    if (how == RELEASE_RESTING) {
        return MAX(group->rests_until_us - now_us, 1);
    }
    int64_t deferral_ms = (int64_t)DEFERRAL_MIN_MS << MIN(group->deferrals, DOUBLINGS_MAX);
    return how == RELEASE_DEFERRED ? MIN(deferral_ms, DEFERRAL_MAX_MS) * US_PER_MS : 0;
}
