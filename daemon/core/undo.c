/* Compensation: one undo at a time, until one fails. */
#include <stdlib.h>

#include "core/round.h"
#include "core/undo_order.h"

bool undo_is_owed(const struct round *round)
{
    return round->undo.left > 0 && standing_wants_undo(&round->standing, round->spec);
}

void undo_observe(struct round *round, struct note note)
{
    round->undo.left -= note.fact.last - note.fact.first + 1;
    round->undo.failed |= note.fact.state == JOB_REJECTED;
    round->undo.job = NO_JOB;
    ledger_add_ending(round, note);
}

/* A verdict that is not durable could still come out otherwise after a crash, and a job that has
 * not durably ended could still commit after the undos that should follow it. */
static bool may_begin(const struct round *round)
{
    const struct group *group = round->group;
    return group->standing.verdict == VERDICT_REJECTED && round->unfenced == 0 &&
           group->counts.waiting + group->counts.running == 0;
}

static void cancel_undos_of(struct round *round, const struct entry *entry, uint32_t place)
{
    uint32_t end = entry->first_job + (place + 1) * entry->row_count;
    for (uint32_t job = end - entry->row_count, next; job < end; job = next) {
        next = jobs_alike_end(round->group, job, end);
        if (job_can_be_undone(round->group->jobs[job], entry)) {
            struct note note = {.fact = jobs_fact(round->group, job, STEP_UNDO),
                                .lane = entry->targets[place],
                                .failure = FAILURE_CANCELLED,
                                .at_us = round->core->now_us};
            note.fact.last = next - 1;
            note.fact.state = JOB_CANCELLED;
            undo_observe(round, note);
        }
    }
}

static void cancel_the_rest(struct round *round)
{
    for (uint32_t e = 0; e < round->spec->entry_count; e++) {
        const struct entry *entry = &round->spec->entries[e];
        for (uint32_t place = 0; entry->undo && place < entry->target_count; place++) {
            cancel_undos_of(round, entry, place);
        }
    }
}

static void choose_next(struct round *round)
{
    struct undoing *undo = &round->undo;
    while (undo->job == NO_JOB && undo->order_next < undo->order_count) {
        uint32_t job = undo->order[undo->order_next++];
        if (job_can_be_undone(round->group->jobs[job], spec_entry_of(round->spec, job))) {
            undo->job = job;
            undo->lane = spec_target_of(round->spec, job);
        }
    }
}

void undo_review(struct round *round)
{
    if (!undo_is_owed(round) || !may_begin(round)) {
        return;
    }
    if (round->undo.failed) {
        cancel_the_rest(round);
    } else if (round->undo.stage == UNDO_NOT_BEGUN) {
        round->undo.stage = UNDO_ORDERING;
        actions_add(round, ACTION_ORDER_UNDO, 0);
    } else if (round->undo.stage == UNDO_UNDER_WAY) {
        choose_next(round);
        round_wake_at(round, round->undo.resume_at_us);
    }
}

void core_undo_ordered(struct core *core, struct group *group, uint32_t *jobs, size_t count,
                       int64_t now_us)
{
    struct round *round = group->round;
    if (!round || round->undo.stage != UNDO_ORDERING) {
        free(jobs);
        return;
    }
    core->now_us = now_us;
    round->undo.stage = UNDO_UNDER_WAY;
    round->undo.order = undo_order(group, jobs, count, &round->undo.order_count);
    free(jobs);
    round_advance(round);
}
