/* `in_order`: each group target is a sequence, in which a job starts only once all before it are
 * durably fulfilled. A job that is not fulfilled cancels the rest of its group target. */
#include "base/timestamp.h"
#include "core/active_group.h"

/* `concurrency` counts targets, so a group target keeps its slot from one job to the next. It does
 * so only briefly, or a target that has gone away would hold up the others. */
#define SLOT_KEPT_US US_PER_SECOND

static void load_stretch(struct group_target *group_target, uint32_t first, uint32_t end)
{
    const struct job *jobs = group_target->active->group->jobs;
    heap_put(&group_target->sequence.stretches, (struct heap_item){first, end});
    for (uint32_t job = first; job < end; job++) {
        if (jobs[job].state == JOB_REJECTED || jobs[job].state == JOB_CANCELLED) {
            sequence_break(group_target, job);
        }
    }
}

void sequence_load(struct active_group *active)
{
    const struct spec *spec = active->spec;
    for (uint32_t i = 0; i < spec->target_count; i++) {
        active->group_targets[i].sequence.broken_at = NO_JOB;
    }
    for (uint32_t e = 0; spec->in_order && e < spec->entry_count; e++) {
        const struct entry *entry = &spec->entries[e];
        for (uint32_t i = 0; i < entry->target_count; i++) {
            uint32_t first = entry->first_job + i * entry->row_count;
            load_stretch(&active->group_targets[entry->targets[i]], first,
                         first + entry->row_count);
        }
    }
}

static bool is_unfulfilled(struct job job)
{
    return job.state != JOB_FULFILLED;
}

bool sequence_admits(struct group_target *group_target, uint32_t job)
{
    return !group_target->active->spec->in_order ||
           job == plan_first_job(group_target, &group_target->sequence.stretches, is_unfulfilled);
}

void sequence_break(struct group_target *group_target, uint32_t job)
{
    if (group_target->active->spec->in_order && job < group_target->sequence.broken_at) {
        group_target->sequence.broken_at = job;
        group_target->sequence.owes_cancels = true;
    }
}

static void cancel_the_rest(struct group_target *group_target)
{
    struct sequence *sequence = &group_target->sequence;
    sequence->owes_cancels = false;
    for (size_t i = 0; i < sequence->stretches.count; i++) {
        uint32_t first = (uint32_t)sequence->stretches.items[i].key;
        plan_cancel_stretch(group_target, first > sequence->broken_at ? first : sequence->broken_at,
                            (uint32_t)sequence->stretches.items[i].value, FAILURE_DEPENDENCY);
    }
}

bool sequence_cancel_broken(struct active_group *active)
{
    bool cancelled = false;
    for (uint32_t i = 0; active->spec->in_order && i < active->spec->target_count; i++) {
        struct group_target *group_target = &active->group_targets[i];
        if (group_target->sequence.owes_cancels && !group_target->unfenced) {
            cancel_the_rest(group_target);
            cancelled = true;
        }
    }
    return cancelled;
}

void sequence_note_start(struct group_target *group_target)
{
    group_target->sequence.slot_until_us = 0;
}

void sequence_note_end(struct group_target *group_target)
{
    if (group_target->active->spec->in_order) {
        group_target->sequence.slot_until_us = group_target->active->core->now_us + SLOT_KEPT_US;
    }
}

bool sequence_keeps_slot(struct group_target *group_target)
{
    int64_t until_us = group_target->sequence.slot_until_us;
    if (until_us <= group_target->active->core->now_us ||
        plan_first_job(group_target, &group_target->spans, job_can_start) == NO_JOB) {
        return false;
    }
    active_group_wake_at(group_target->active, until_us);
    return true;
}
