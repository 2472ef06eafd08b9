#include "core/chunks.h"

#include <string.h>
#include <sys/param.h>

#include "base/timestamp.h"
#include "core/attempt.h"

#define AIM_US (US_PER_SECOND / 2)

enum {
    SIZE_FIRST = 100,
    /* Chunks in which no row needs changing are quick at any size. This bounds the first one after
     * them in which every row does. */
    SIZE_BY_TIME_MAX = 200000,
    GROWTH_FACTOR_MAX = 2,
    /* Small chunks of a fixed size share a cut, whose cost would otherwise rival theirs. */
    CUT_CHUNKS_MAX = 32,
    CUT_ROWS = 100000,
};

static bool is_chunk(const struct attempt_state *attempt)
{
    return growth_is(attempt->active->spec, EXPANSION_TABLE) && attempt->info.kind == STEP_DO &&
           !attempt->info.cut;
}

static struct grown_job *chunk_of(const struct attempt_state *attempt)
{
    return &attempt->active->spec->growth->jobs[attempt->steps[0].job];
}

static int64_t time_taken_us(const struct attempt_state *attempt)
{
    return MAX(attempt->active->core->now_us - attempt->started_at_us, 1);
}

void chunks_choose_size(const struct group_target *group_target, struct cut *cut)
{
    const struct spec *spec = group_target->active->spec;
    const struct chunks *chunks = &group_target->chunks;
    const struct grown_job *job = &spec->growth->jobs[cut->job];
    int64_t fixed = spec->entries->table.chunk;
    cut->chunks_max = 1;
    if (job->too_big) {
        cut->chunk_size = MIN(job->size / 2, MAX(chunks->size, 1));
    } else if (fixed == 0) {
        cut->chunk_size = chunks->size > 0 ? chunks->size : SIZE_FIRST;
    } else if (chunks->aim_us > 0) {
        cut->chunk_size = MIN(fixed, chunks->size);
    } else {
        cut->chunk_size = fixed;
        cut->chunks_max = (uint32_t)MAX(MIN(CUT_ROWS / fixed, CUT_CHUNKS_MAX), 1);
    }
}

void chunks_note_commit(const struct attempt_state *attempt, const struct ending *ending)
{
    if (!is_chunk(attempt) || chunk_of(attempt)->size == 0) {
        return;
    }
    const struct spec *spec = attempt->active->spec;
    struct chunks *chunks = &attempt_group_target(attempt)->chunks;
    int64_t aim_us = chunks->aim_us > 0 ? MIN(chunks->aim_us, AIM_US) : AIM_US;
    if (spec->entries->timeout_ms > 0) {
        aim_us = MIN(aim_us, spec->entries->timeout_ms * US_PER_MS / 2);
    }
    double factor = MIN((double)aim_us / (double)time_taken_us(attempt), GROWTH_FACTOR_MAX);
    /* A chunk logs no more than a second's worth, or the rate would hold only on average. */
    if (spec->max_wal_rate > 0 && ending->wal_to > ending->wal_from) {
        factor =
            MIN(factor, (double)spec->max_wal_rate / (double)(ending->wal_to - ending->wal_from));
    }
    int64_t size = (int64_t)((double)chunk_of(attempt)->size * factor);
    /* The short chunk at the end of a range says nothing against longer ones. */
    chunks->size = factor >= GROWTH_FACTOR_MAX ? MAX(chunks->size, size) : size;
    chunks->size = MAX(MIN(chunks->size, SIZE_BY_TIME_MAX), 1);
}

/* The job's `timeout`, or the server's statement_timeout or transaction_timeout. */
static bool is_timeout(const struct detail *failure)
{
    return failure->failure == FAILURE_TIMEOUT || strcmp(failure->sqlstate, "57014") == 0 ||
           strcmp(failure->sqlstate, "25P04") == 0;
}

/* The second half of a chunk is numbered after chunks with higher keys, which `in_order` forbids.
 */
bool chunks_note_failure(const struct attempt_state *attempt, const struct detail *failure)
{
    if (!is_chunk(attempt) || !failure || !is_timeout(failure) || chunk_of(attempt)->size <= 1 ||
        attempt->active->spec->in_order) {
        return false;
    }
    struct chunks *chunks = &attempt_group_target(attempt)->chunks;
    int64_t half = chunk_of(attempt)->size / 2;
    chunks->aim_us = MAX(time_taken_us(attempt) / 2, 1);
    chunks->size = chunks->size > 0 ? MIN(chunks->size, half) : half;
    chunk_of(attempt)->too_big = true;
    return true;
}

bool chunks_may_cut_again(const struct attempt_state *attempt, const struct detail *failure)
{
    const struct spec *spec = attempt->active->spec;
    return attempt->info.cut && growth_is(spec, EXPANSION_TABLE) && is_timeout(failure) &&
           attempt->steps[0].attempts < spec->entries->retry.attempts;
}

void chunks_count(struct group_target *group_target, enum job_state state, uint32_t count)
{
    struct active_group *active = group_target->active;
    struct chunks *chunks = &group_target->chunks;
    if (growth_is(active->spec, EXPANSION_TABLE)) {
        chunks->any_fulfilled |= state == JOB_FULFILLED;
        chunks->rejected += state == JOB_REJECTED ? count : 0;
    }
}

bool chunks_began_badly(const struct active_group *active)
{
    for (uint32_t i = 0; active->failures >= CHUNKS_FIRST && i < active->spec->target_count; i++) {
        const struct chunks *chunks = &active->group_targets[i].chunks;
        if (chunks->rejected >= CHUNKS_FIRST && !chunks->any_fulfilled) {
            return true;
        }
    }
    return false;
}
