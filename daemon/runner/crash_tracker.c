#include "runner/crash_tracker.h"

#include <stdlib.h>

#include "base/memory.h"
#include "base/timestamp.h"
#include "runner/state.h"

enum {
    CRASH_TRACKER_MAX = 64,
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

struct crash_tracker {
    struct suspect known[CRASH_TRACKER_MAX];
    size_t count;
};

struct crash_tracker *crash_tracker_new(void)
{
    return memory_zeroed(1, sizeof(struct crash_tracker));
}

void crash_tracker_free(struct crash_tracker *crash_tracker)
{
    free(crash_tracker);
}

static void judge_losses(const struct runner *runner)
{
    struct crash_tracker *crash_tracker = runner->crash_tracker;
    int64_t crash_at_us = pg_context_crash_heard_at_us(runner->home->pg);
    for (size_t i = crash_tracker->count; i-- > 0;) {
        struct suspect *suspect = &crash_tracker->known[i];
        if (suspect->lost_at_us == 0) {
            continue;
        }
        bool crashed = crash_at_us != 0 && llabs(crash_at_us - suspect->lost_at_us) < ECHO_US;
        suspect->crashes += crashed;
        if (crashed || timestamp_monotonic_us() - suspect->lost_at_us > ECHO_US) {
            suspect->lost_at_us = 0;
        }
        if (suspect->lost_at_us == 0 && suspect->crashes == 0) {
            *suspect = crash_tracker->known[--crash_tracker->count];
        }
    }
}

static struct suspect describe(const struct work_item *item)
{
    const struct work *work = &item->work;
    return (struct suspect){work->group, item->view->row.state.round, work->kind,
                            work->steps[0].job, work->steps[work->step_count - 1].job};
}

static bool covers(const struct suspect *outer, const struct suspect *inner)
{
    return id_equal(outer->group, inner->group) && outer->round == inner->round &&
           outer->kind == inner->kind && outer->first <= inner->first && inner->last <= outer->last;
}

/* When the list is full, the one with the least against it makes way. */
static struct suspect *find_or_add(struct crash_tracker *crash_tracker, struct suspect wanted)
{
    struct suspect *mildest = &crash_tracker->known[0];
    for (size_t i = 0; i < crash_tracker->count; i++) {
        struct suspect *suspect = &crash_tracker->known[i];
        if (covers(suspect, &wanted) && covers(&wanted, suspect)) {
            return suspect;
        }
        mildest = suspect->crashes < mildest->crashes ? suspect : mildest;
    }
    struct suspect *place = crash_tracker->count < CRASH_TRACKER_MAX
                                ? &crash_tracker->known[crash_tracker->count++]
                                : mildest;
    *place = wanted;
    return place;
}

void crash_tracker_note(const struct work_item *item)
{
    const struct runner *runner = item->target->runner;
    judge_losses(runner);
    find_or_add(runner->crash_tracker, describe(item))->lost_at_us = timestamp_monotonic_us();
}

bool crash_tracker_bar(const struct work_item *item)
{
    const struct runner *runner = item->target->runner;
    const struct crash_tracker *crash_tracker = runner->crash_tracker;
    bool is_batch = item->work.step_count > 1 && !item->work.spec->atomic;
    struct suspect attempt = describe(item);
    judge_losses(runner);
    for (size_t i = 0; i < crash_tracker->count; i++) {
        const struct suspect *suspect = &crash_tracker->known[i];
        if (covers(&attempt, suspect) && suspect->crashes >= (is_batch ? 1 : LOSSES_MAX)) {
            return true;
        }
    }
    return false;
}
