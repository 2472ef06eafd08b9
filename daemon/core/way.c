/* Big groups give way to small ones. With quick work on every connection the server's processors
 * and disk are full, and each round trip of a small group queues behind it all. So while small
 * groups use a target, a big one keeps only a few young attempts there. Older ones do not count, so
 * that slow work loses none of its parallelism. */
#include "base/timestamp.h"
#include "core/attempt.h"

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

static bool is_small(const struct active_group *active)
{
    return active->spec->job_count <= SMALL_GROUP_JOBS;
}

void way_note_start(const struct group_target *group_target)
{
    struct core *core = group_target->active->core;
    if (is_small(group_target->active)) {
        core->targets[group_target->target].small_start_us = core->now_us;
    }
}

static bool is_claimed(const struct group_target *group_target, const struct terms *terms)
{
    const struct core *core = group_target->active->core;
    int64_t small_start_us = core->targets[group_target->target].small_start_us;
    return small_start_us != 0 && core->now_us < small_start_us + terms->claim_us;
}

bool way_holds_back(const struct group_target *group_target)
{
    struct active_group *active = group_target->active;
    /* Whoever states a concurrency has chosen the load. */
    if (is_small(active) || active->controls.concurrency != 0 ||
        !is_claimed(group_target, &batch_terms)) {
        return false;
    }
    int young = 0;
    int64_t ages_at_us = NEVER;
    for (const struct attempt_state *attempt = active->attempts; attempt; attempt = attempt->next) {
        const struct terms *terms = attempt->info.step_count > 1 ? &batch_terms : &job_terms;
        int64_t old_at_us = attempt->started_at_us + terms->young_us;
        if (attempt->info.group_target == group_target_number(group_target) &&
            old_at_us > active->core->now_us && is_claimed(group_target, terms)) {
            young++;
            ages_at_us = old_at_us < ages_at_us ? old_at_us : ages_at_us;
        }
    }
    if (young >= YOUNG_ATTEMPTS_MAX) {
        active_group_wake_at(active, ages_at_us);
    }
    return young >= YOUNG_ATTEMPTS_MAX;
}
