/* What a round decides, and what it stops as a result. */
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "core/active_group.h"

static void note_rejection(struct active_group *active, uint32_t job, const struct detail *detail)
{
    struct reason *reason = &active->first_rejection;
    if (reason->code != REASON_NONE) {
        return;
    }
    *reason = (struct reason){.code = REASON_JOB_REJECTED, .job = job};
    if (detail && detail->message) {
        memcpy(reason->sqlstate, detail->sqlstate, sizeof reason->sqlstate);
        reason->message = memory_string(detail->message);
    } else {
        reason->message = memory_format("job %u was not fulfilled", job);
    }
}

static void note_fulfilment(struct active_group *active, uint32_t job)
{
    const struct entry *entry = spec_entry_of(active->spec, job);
    /* A rejection in a race waits for a COMMIT that was on its way, and for nothing else. */
    bool too_late = active->spec->mode == MODE_RACE && !entry->transactional &&
                    active->first_rejection.code != REASON_NONE;
    if (active->first_fulfilled == NO_JOB && !too_late) {
        active->first_fulfilled = job;
    }
    active->fulfilled++;
    active->undo.left += entry->undo && !entry->read_only;
}

void verdict_observe(struct active_group *active, struct note note)
{
    const struct fact *fact = &note.fact;
    active->open -= fact->last - fact->first + 1;
    if (fact->state == JOB_FULFILLED) {
        note_fulfilment(active, fact->first);
    } else {
        plan_job_failed(active, fact->first);
    }
    if (fact->state == JOB_REJECTED) {
        active->failures++;
        note_rejection(active, fact->first, fact->detail);
    }
    pending_writes_add_ending(active, note);
}

/* `retry` leaves a job of unknown effect as it is, and its old rejection must not stop the jobs
 * that the new round is there to run. */
static bool counts_as_failure(const struct active_group *active, struct job job)
{
    return job.state == JOB_REJECTED && !(job.effect == EFFECT_UNKNOWN && active->state.round > 1);
}

static void count_entry(struct active_group *active, const struct entry *entry)
{
    const struct group *group = active->group;
    uint32_t end = entry->first_job + entry->job_count;
    for (uint32_t index = entry->first_job, next; index < end; index = next) {
        struct job job = group->jobs[index];
        next = jobs_alike_end(group, index, end);
        if (job.state == JOB_FULFILLED && active->first_fulfilled == NO_JOB) {
            active->first_fulfilled = index;
        }
        if (counts_as_failure(active, job)) {
            active->failures += next - index;
            note_rejection(active, index, NULL);
        }
        active->undo.left += job_can_be_undone(job, entry) ? next - index : 0;
        active->undo.failed |= job.undo == JOB_REJECTED;
    }
}

void verdict_count_loaded(struct active_group *active, const struct legacy *legacy)
{
    uint32_t first_fulfilled = legacy->first_fulfilled;
    const struct group *group = active->group;
    bool known = first_fulfilled < group->counts.total &&
                 group->jobs[first_fulfilled].state == JOB_FULFILLED;
    active->first_fulfilled = known ? first_fulfilled : NO_JOB;
    active->first_commit_order = legacy->first_commit_order;
    active->open = group->counts.waiting + group->counts.running;
    active->fulfilled = group->counts.fulfilled;
    if (group->first_rejected != NO_JOB &&
        counts_as_failure(active, group->jobs[group->first_rejected])) {
        note_rejection(active, group->first_rejected, NULL);
    }
    for (uint32_t e = 0; e < active->spec->entry_count; e++) {
        count_entry(active, &active->spec->entries[e]);
    }
}

/* Takes the reason's message. */
static void decide(struct active_group *active, enum verdict verdict, struct reason reason,
                   uint32_t winner)
{
    free(active->state.reason.message);
    active->state.verdict = verdict;
    active->state.reason = reason;
    active->state.winner = winner;
    active->state.verdict_at_us = home_time(active->core, active->core->now_us);
    active->writes.verdict_after = pending_writes_length(&active->writes);
}

static void fulfil(struct active_group *active, uint32_t winner)
{
    decide(active, VERDICT_FULFILLED, (struct reason){.job = NO_JOB}, winner);
}

static void reject(struct active_group *active, enum reason_code code, char *message)
{
    decide(active, VERDICT_REJECTED, (struct reason){code, NO_JOB, "", message}, NO_JOB);
}

static void reject_for_job(struct active_group *active)
{
    /* With no rejection in this round, the cause is a job that an earlier one left unknown. */
    for (uint32_t job = 0; !active->first_rejection.code && job < active->spec->job_count; job++) {
        if (active->group->jobs[job].effect == EFFECT_UNKNOWN) {
            char message[] = "its effect is still unknown: resolve it, then retry";
            note_rejection(active, job, &(struct detail){.message = message});
        }
    }
    if (active->first_rejection.code == REASON_NONE) {
        reject(active, REASON_ABORTED, NULL);
        return;
    }
    decide(active, VERDICT_REJECTED, active->first_rejection, NO_JOB);
    active->first_rejection.message = NULL;
}

static bool has_too_many_failures(const struct active_group *active)
{
    return active->spec->max_failures > 0 && active->failures >= active->spec->max_failures;
}

static void review_without_winner(struct active_group *active)
{
    bool rejected = active->first_rejection.code != REASON_NONE;
    bool ended = active->open == 0;
    switch (active->spec->mode) {
    case MODE_ALL:
        if (active->fulfilled == active->spec->job_count) {
            fulfil(active, NO_JOB);
        } else if (rejected || ended) {
            reject_for_job(active);
        }
        break;
    case MODE_ALL_SETTLED:
        if (ended) {
            fulfil(active, NO_JOB);
        }
        break;
    case MODE_RACE:
        /* A COMMIT that is unanswered, ours or an earlier owner's, may have come first. */
        if (ended || (rejected && active->committing == 0 && active->unfenced == 0)) {
            reject_for_job(active);
        }
        break;
    case MODE_ANY:
        if (ended) {
            reject(active, REASON_ALL_REJECTED, memory_string("no job was fulfilled"));
        }
        break;
    }
}

/* A race that lets all its jobs commit may have been won in a group target that is not fenced yet.
 */
static bool may_have_earlier_winner(const struct active_group *active)
{
    return active->spec->mode == MODE_RACE && !spec_wants_one_winner(active->spec) &&
           active->unfenced > 0 && active->open > 0;
}

void verdict_review(struct active_group *active)
{
    if (active->state.verdict != VERDICT_PENDING) {
        return;
    }
    bool has_winner = active->spec->mode == MODE_RACE || active->spec->mode == MODE_ANY;
    if (has_winner && active->first_fulfilled != NO_JOB) {
        if (!may_have_earlier_winner(active)) {
            fulfil(active, active->first_fulfilled);
        }
    } else if (has_too_many_failures(active)) {
        reject(active, REASON_MAX_FAILURES,
               memory_format("the number of rejected jobs reached max_failures (%u)",
                             active->spec->max_failures));
    } else {
        review_without_winner(active);
    }
}

/* As a time of the core's. */
static int64_t deadline_of(const struct active_group *active)
{
    int64_t at_us = active->controls.deadline_at_us;
    return at_us ? at_us - active->core->home_offset_us : NEVER;
}

bool verdict_abort_is_due(const struct active_group *active)
{
    return active->controls.abort != REASON_NONE || deadline_of(active) <= active->core->now_us;
}

/* An earlier owner may have finished the work, which would outrank the abort. */
static void reject_for_abort(struct active_group *active)
{
    const struct controls *controls = &active->controls;
    if (!active->attempts && fence_is_awaited(active)) {
        return;
    }
    if (controls->abort == REASON_NONE) {
        reject(active, REASON_DEADLINE, memory_string("the deadline passed"));
    } else if (controls->abort == REASON_DISCONNECTED && !controls->abort_message) {
        reject(active, controls->abort, memory_string("the last waiting client disconnected"));
    } else {
        reject(active, controls->abort, memory_string(controls->abort_message));
    }
}

static enum closure closure_for(const struct active_group *active)
{
    enum reason_code reason = active->state.reason.code;
    if (active->state.verdict == VERDICT_PENDING) {
        return CLOSURE_OPEN;
    }
    if (verdict_abort_is_due(active) || active->state.stopped || reason == REASON_ABORTED ||
        reason == REASON_DEADLINE || reason == REASON_DISCONNECTED) {
        return CLOSURE_ABORTED;
    }
    if (!active->spec->continues || active->spec->atomic || reason == REASON_MAX_FAILURES ||
        has_too_many_failures(active)) {
        return CLOSURE_CLOSED;
    }
    return CLOSURE_OPEN;
}

void verdict_enforce(struct active_group *active)
{
    if (active->state.verdict == VERDICT_PENDING &&
        (verdict_abort_is_due(active) || active->state.stopped)) {
        reject_for_abort(active);
    }
    enum closure before = active->closure;
    enum closure closure = closure_for(active);
    if (closure > before) {
        active->closure = closure;
        gate_close(active);
    }
    if (active->closure == CLOSURE_ABORTED && active->unfenced == 0 && !active->state.stopped) {
        active->state.stopped = true;
        active->writes.stopped_after = pending_writes_length(&active->writes);
    }
    if (active->closure > before && before == CLOSURE_OPEN) {
        plan_cancel_waiting(active, NULL);
    }
    if (active->closure != CLOSURE_ABORTED) {
        active_group_wake_at(active, deadline_of(active));
    }
}
