#include "core/batch_size.h"

#include <sys/param.h>

#include "base/timestamp.h"
#include "core/attempt.h"

/* A batch holds its locks for so long, and a failure or an abort takes back so much work. */
#define AIM_US (US_PER_SECOND / 4)

enum {
    GROWTH_FACTOR_MAX = 4,
    /* Longer batches of the quickest statements gain nothing more. */
    JOBS_MAX = 1024,
};

uint32_t batch_size_of(const struct group_target *group_target, const struct entry *entry)
{
    const struct batch_size *size = &group_target->batch_size;
    if (entry->batch != SPEC_BATCH_AUTO) {
        return entry->batch;
    }
    return size->first_job == entry->first_job ? MAX(size->jobs, 1) : 1;
}

/* NULL unless the attempt is a batch that is sized by time. */
static const struct entry *sized_entry(const struct attempt_state *attempt)
{
    const struct entry *entry = spec_entry_of(attempt->active->spec, attempt->steps[0].job);
    bool sized = entry->batch == SPEC_BATCH_AUTO && attempt->info.kind == STEP_DO;
    return sized && !attempt->info.cut ? entry : NULL;
}

void batch_size_note_commit(const struct attempt_state *attempt)
{
    const struct entry *entry = sized_entry(attempt);
    if (!entry) {
        return;
    }
    struct group_target *group_target = attempt_group_target(attempt);
    int64_t taken_us = MAX(attempt->active->core->now_us - attempt->started_at_us, 1);
    int64_t jobs = attempt->info.step_count;
    int64_t fitting = jobs * AIM_US / taken_us;
    int64_t next = MIN(fitting, jobs * GROWTH_FACTOR_MAX);
    /* A short batch that was quick says nothing against longer ones. */
    if (taken_us < AIM_US) {
        next = MAX(next, batch_size_of(group_target, entry));
    }
    group_target->batch_size = (struct batch_size){entry->first_job, (uint32_t)MIN(next, JOBS_MAX)};
}

void batch_size_note_failure(const struct attempt_state *attempt)
{
    const struct entry *entry = sized_entry(attempt);
    if (entry) {
        struct group_target *group_target = attempt_group_target(attempt);
        group_target->batch_size =
            (struct batch_size){entry->first_job, batch_size_of(group_target, entry) / 2};
    }
}
