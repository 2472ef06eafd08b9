/* `in_order`: each lane is a sequence, in which a job starts only once all before it are durably
 * fulfilled. A job that is not fulfilled cancels the rest of its lane. */
#include "base/timestamp.h"
#include "core/round.h"

/* `concurrency` counts targets, so a lane keeps its slot from one job to the next. It does so only
 * briefly, or a target that has gone away would hold up the others. */
#define SLOT_KEPT_US US_PER_SECOND

static void load_stretch(struct lane *lane, uint32_t first, uint32_t end)
{
    const struct job *jobs = lane->round->group->jobs;
    heap_put(&lane->sequence.stretches, (struct heap_item){first, end});
    for (uint32_t job = first; job < end; job++) {
        if (jobs[job].state == JOB_REJECTED || jobs[job].state == JOB_CANCELLED) {
            sequence_break(lane, job);
        }
    }
}

void sequence_load(struct round *round)
{
    const struct spec *spec = round->spec;
    for (uint32_t i = 0; i < spec->target_count; i++) {
        round->lanes[i].sequence.broken_at = NO_JOB;
    }
    for (uint32_t e = 0; spec->in_order && e < spec->entry_count; e++) {
        const struct entry *entry = &spec->entries[e];
        for (uint32_t i = 0; i < entry->target_count; i++) {
            uint32_t first = entry->first_job + i * entry->row_count;
            load_stretch(&round->lanes[entry->targets[i]], first, first + entry->row_count);
        }
    }
}

static bool is_unfulfilled(struct job job)
{
    return job.state != JOB_FULFILLED;
}

bool sequence_admits(struct lane *lane, uint32_t job)
{
    return !lane->round->spec->in_order ||
           job == plan_first_job(lane, &lane->sequence.stretches, is_unfulfilled);
}

void sequence_break(struct lane *lane, uint32_t job)
{
    if (lane->round->spec->in_order && job < lane->sequence.broken_at) {
        lane->sequence.broken_at = job;
        lane->sequence.owes_cancels = true;
    }
}

static void cancel_the_rest(struct lane *lane)
{
    struct sequence *sequence = &lane->sequence;
    sequence->owes_cancels = false;
    for (size_t i = 0; i < sequence->stretches.count; i++) {
        uint32_t first = (uint32_t)sequence->stretches.items[i].key;
        plan_cancel_stretch(lane, first > sequence->broken_at ? first : sequence->broken_at,
                            (uint32_t)sequence->stretches.items[i].value, FAILURE_DEPENDENCY);
    }
}

bool sequence_cancel_broken(struct round *round)
{
    bool cancelled = false;
    for (uint32_t i = 0; round->spec->in_order && i < round->spec->target_count; i++) {
        struct lane *lane = &round->lanes[i];
        if (lane->sequence.owes_cancels && !lane->unfenced) {
            cancel_the_rest(lane);
            cancelled = true;
        }
    }
    return cancelled;
}

void sequence_note_start(struct lane *lane)
{
    lane->sequence.slot_until_us = 0;
}

void sequence_note_end(struct lane *lane)
{
    if (lane->round->spec->in_order) {
        lane->sequence.slot_until_us = lane->round->core->now_us + SLOT_KEPT_US;
    }
}

bool sequence_keeps_slot(struct lane *lane)
{
    int64_t until_us = lane->sequence.slot_until_us;
    if (until_us <= lane->round->core->now_us ||
        plan_first_job(lane, &lane->spans, job_can_start) == NO_JOB) {
        return false;
    }
    round_wake_at(lane->round, until_us);
    return true;
}
