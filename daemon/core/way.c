/* Big groups give way to small ones. With quick work on every connection the server's processors
 * and disk are full, and each round trip of a small group queues behind it all. So while small
 * groups use a target, a big one keeps only a few young attempts there. Older ones do not count, so
 * that slow work loses none of its parallelism. */
#include "base/timestamp.h"
#include "core/round.h"

enum {
    SMALL_GROUP_JOBS = 100,
    YOUNG_ATTEMPTS_MAX = 2,
};

struct terms {
    int64_t young_us;
    int64_t claim_us; /* from a small group's start */
};

static const struct terms batch_terms = {20 * US_PER_MS, 10 * US_PER_SECOND};
/* Single jobs lose more by it, and delay a small group less: it takes a stream of those. */
static const struct terms job_terms = {US_PER_MS, 100 * US_PER_MS};

static bool is_small(const struct round *round)
{
    return round->spec->job_count <= SMALL_GROUP_JOBS;
}

void way_note_start(const struct lane *lane)
{
    struct core *core = lane->round->core;
    if (is_small(lane->round)) {
        core->targets[lane->target].small_start_us = core->now_us;
    }
}

static bool is_claimed(const struct lane *lane, const struct terms *terms)
{
    const struct core *core = lane->round->core;
    int64_t small_start_us = core->targets[lane->target].small_start_us;
    return small_start_us != 0 && core->now_us < small_start_us + terms->claim_us;
}

bool way_holds_back(const struct lane *lane)
{
    struct round *round = lane->round;
    /* Whoever states a concurrency has chosen the load. */
    if (is_small(round) || round->orders.concurrency != 0 || !is_claimed(lane, &batch_terms)) {
        return false;
    }
    int young = 0;
    int64_t ages_at_us = NEVER;
    for (const struct flight *flight = round->flights; flight; flight = flight->next) {
        const struct terms *terms = flight->attempt.step_count > 1 ? &batch_terms : &job_terms;
        int64_t old_at_us = flight->started_at_us + terms->young_us;
        if (flight->attempt.lane == lane_number(lane) && old_at_us > round->core->now_us &&
            is_claimed(lane, terms)) {
            young++;
            ages_at_us = old_at_us < ages_at_us ? old_at_us : ages_at_us;
        }
    }
    if (young >= YOUNG_ATTEMPTS_MAX) {
        round_wake_at(round, ages_at_us);
    }
    return young >= YOUNG_ATTEMPTS_MAX;
}
