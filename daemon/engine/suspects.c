#include "engine/suspects.h"

#include <stdlib.h>

#include "base/memory.h"
#include "base/timestamp.h"

enum {
    SUSPECTS_MAX = 64,
    /* Between a backend's crash and the word of it from the others. */
    ECHO_US = 1000 * 1000,
};

struct suspect {
    struct id group;
    uint32_t round;
    enum step_kind kind;
    uint32_t first, last;
    uint32_t crashes;
    int64_t lost_at_us; /* monotonic; 0 once that loss is judged */
};

struct suspects {
    struct suspect known[SUSPECTS_MAX];
    size_t count;
};

struct suspects *suspects_new(void)
{
    return memory_zeroed(1, sizeof(struct suspects));
}

void suspects_free(struct suspects *suspects)
{
    free(suspects);
}

static void judge_losses(const struct engine *engine)
{
    struct suspects *suspects = engine->suspects;
    int64_t crash_at_us = pg_context_crash_heard_at_us(engine->pg);
    for (size_t i = suspects->count; i-- > 0;) {
        struct suspect *suspect = &suspects->known[i];
        if (suspect->lost_at_us == 0) {
            continue;
        }
        bool crashed = crash_at_us != 0 && llabs(crash_at_us - suspect->lost_at_us) < ECHO_US;
        suspect->crashes += crashed;
        if (crashed || timestamp_monotonic_us() - suspect->lost_at_us > ECHO_US) {
            suspect->lost_at_us = 0;
        }
        if (suspect->lost_at_us == 0 && suspect->crashes == 0) {
            *suspect = suspects->known[--suspects->count];
        }
    }
}

static struct suspect describe(const struct job_work *job)
{
    const struct work *work = &job->work;
    return (struct suspect){work->group, job->loaded->row.state.round, work->kind,
                            work->steps[0].job, work->steps[work->step_count - 1].job};
}

static bool covers(const struct suspect *outer, const struct suspect *inner)
{
    return id_equal(outer->group, inner->group) && outer->round == inner->round &&
           outer->kind == inner->kind && outer->first <= inner->first && inner->last <= outer->last;
}

/* When the list is full, the one with the least against it makes way. */
static struct suspect *find_or_add(struct suspects *suspects, struct suspect wanted)
{
    struct suspect *mildest = &suspects->known[0];
    for (size_t i = 0; i < suspects->count; i++) {
        struct suspect *suspect = &suspects->known[i];
        if (covers(suspect, &wanted) && covers(&wanted, suspect)) {
            return suspect;
        }
        mildest = suspect->crashes < mildest->crashes ? suspect : mildest;
    }
    struct suspect *place =
        suspects->count < SUSPECTS_MAX ? &suspects->known[suspects->count++] : mildest;
    *place = wanted;
    return place;
}

void suspects_note(const struct job_work *job)
{
    const struct engine *engine = job->node->engine;
    judge_losses(engine);
    find_or_add(engine->suspects, describe(job))->lost_at_us = timestamp_monotonic_us();
}

bool suspects_bar(const struct job_work *job)
{
    const struct engine *engine = job->node->engine;
    const struct suspects *suspects = engine->suspects;
    bool is_batch = job->work.step_count > 1 && !job->work.spec->atomic;
    struct suspect attempt = describe(job);
    judge_losses(engine);
    for (size_t i = 0; i < suspects->count; i++) {
        const struct suspect *suspect = &suspects->known[i];
        if (covers(&attempt, suspect) && suspect->crashes >= (is_batch ? 1 : LOSSES_MAX)) {
            return true;
        }
    }
    return false;
}
