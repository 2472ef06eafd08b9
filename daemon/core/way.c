/* Batches give way to small groups. A batch keeps its backend on a processor for milliseconds, and
 * with one on every connection each round trip of a small group queues behind them all, inside the
 * server. So while small groups use a target, a big one keeps only a few young batches there. Older
 * ones do not count, so that slow batches lose none of their parallelism. */
#include "base/timestamp.h"
#include "core/round.h"

enum {
    SMALL_GROUP_JOBS = 100,
    YOUNG_BATCHES_MAX = 2,
};

#define YOUNG_US (20 * US_PER_MS)
#define CLAIM_US (10 * US_PER_SECOND)

static bool is_small(const struct round *round)
{
    return round->spec->job_count <= SMALL_GROUP_JOBS;
}

void way_note_start(const struct lane *lane)
{
    struct core *core = lane->round->core;
    if (is_small(lane->round)) {
        core->targets[lane->target].way_until_us = core->now_us + CLAIM_US;
    }
}

bool way_holds_back(const struct lane *lane)
{
    struct round *round = lane->round;
    int64_t now_us = round->core->now_us;
    /* Whoever states a concurrency has chosen the load. */
    if (is_small(round) || round->orders.concurrency != 0 ||
        round->core->targets[lane->target].way_until_us <= now_us) {
        return false;
    }
    int young = 0;
    int64_t ages_at_us = NEVER;
    for (const struct flight *flight = round->flights; flight; flight = flight->next) {
        int64_t old_at_us = flight->started_at_us + YOUNG_US;
        if (flight->attempt.lane == lane_number(lane) && flight->attempt.step_count > 1 &&
            old_at_us > now_us) {
            young++;
            ages_at_us = old_at_us < ages_at_us ? old_at_us : ages_at_us;
        }
    }
    if (young >= YOUNG_BATCHES_MAX) {
        round_wake_at(round, ages_at_us);
    }
    return young >= YOUNG_BATCHES_MAX;
}
