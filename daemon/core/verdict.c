/* What a round decides, and what it stops as a result. */
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "core/round.h"

static void note_rejection(struct round *round, uint32_t job, const struct detail *detail)
{
    struct reason *reason = &round->first_rejection;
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

static void note_fulfilment(struct round *round, uint32_t job)
{
    const struct entry *entry = spec_entry_of(round->spec, job);
    /* A rejection in a race waits for a COMMIT that was on its way, and for nothing else. */
    bool too_late = round->spec->mode == MODE_RACE && !entry->transactional &&
                    round->first_rejection.code != REASON_NONE;
    if (round->first_fulfilled == NO_JOB && !too_late) {
        round->first_fulfilled = job;
    }
    round->fulfilled++;
    round->undo.left += entry->undo && !entry->read_only;
}

void verdict_observe(struct round *round, struct note note)
{
    const struct fact *fact = &note.fact;
    round->open -= fact->last - fact->first + 1;
    if (fact->state == JOB_FULFILLED) {
        note_fulfilment(round, fact->first);
    } else {
        plan_job_failed(round, fact->first);
    }
    if (fact->state == JOB_REJECTED) {
        round->failures++;
        note_rejection(round, fact->first, fact->detail);
    }
    ledger_add_ending(round, note);
}

/* `retry` leaves a job of unknown effect as it is, and its old rejection must not stop the jobs
 * that the new round is there to run. */
static bool counts_as_failure(const struct round *round, struct job job)
{
    return job.state == JOB_REJECTED &&
           !(job.effect == EFFECT_UNKNOWN && round->standing.round > 1);
}

static void count_entry(struct round *round, const struct entry *entry)
{
    const struct group *group = round->group;
    uint32_t end = entry->first_job + entry->job_count;
    for (uint32_t index = entry->first_job, next; index < end; index = next) {
        struct job job = group->jobs[index];
        next = jobs_alike_end(group, index, end);
        if (job.state == JOB_FULFILLED && round->first_fulfilled == NO_JOB) {
            round->first_fulfilled = index;
        }
        if (counts_as_failure(round, job)) {
            round->failures += next - index;
            note_rejection(round, index, NULL);
        }
        round->undo.left += job_can_be_undone(job, entry) ? next - index : 0;
        round->undo.failed |= job.undo == JOB_REJECTED;
    }
}

void verdict_count_loaded(struct round *round, const struct legacy *legacy)
{
    uint32_t first_fulfilled = legacy->first_fulfilled;
    const struct group *group = round->group;
    bool known = first_fulfilled < group->counts.total &&
                 group->jobs[first_fulfilled].state == JOB_FULFILLED;
    round->first_fulfilled = known ? first_fulfilled : NO_JOB;
    round->first_commit_order = legacy->first_commit_order;
    round->open = group->counts.waiting + group->counts.running;
    round->fulfilled = group->counts.fulfilled;
    if (group->first_rejected != NO_JOB &&
        counts_as_failure(round, group->jobs[group->first_rejected])) {
        note_rejection(round, group->first_rejected, NULL);
    }
    for (uint32_t e = 0; e < round->spec->entry_count; e++) {
        count_entry(round, &round->spec->entries[e]);
    }
}

/* Takes the reason's message. */
static void decide(struct round *round, enum verdict verdict, struct reason reason, uint32_t winner)
{
    free(round->standing.reason.message);
    round->standing.verdict = verdict;
    round->standing.reason = reason;
    round->standing.winner = winner;
    round->standing.verdict_at_us = home_time(round->core, round->core->now_us);
    round->ledger.verdict_after = ledger_length(&round->ledger);
}

static void fulfil(struct round *round, uint32_t winner)
{
    decide(round, VERDICT_FULFILLED, (struct reason){.job = NO_JOB}, winner);
}

static void reject(struct round *round, enum reason_code code, char *message)
{
    decide(round, VERDICT_REJECTED, (struct reason){code, NO_JOB, "", message}, NO_JOB);
}

static void reject_for_job(struct round *round)
{
    /* With no rejection in this round, the cause is a job that an earlier one left unknown. */
    for (uint32_t job = 0; !round->first_rejection.code && job < round->spec->job_count; job++) {
        if (round->group->jobs[job].effect == EFFECT_UNKNOWN) {
            char message[] = "its effect is still unknown: resolve it, then retry";
            note_rejection(round, job, &(struct detail){.message = message});
        }
    }
    if (round->first_rejection.code == REASON_NONE) {
        reject(round, REASON_ABORTED, NULL);
        return;
    }
    decide(round, VERDICT_REJECTED, round->first_rejection, NO_JOB);
    round->first_rejection.message = NULL;
}

static bool has_too_many_failures(const struct round *round)
{
    return round->spec->max_failures > 0 && round->failures >= round->spec->max_failures;
}

static void review_without_winner(struct round *round)
{
    bool rejected = round->first_rejection.code != REASON_NONE;
    bool ended = round->open == 0;
    switch (round->spec->mode) {
    case MODE_ALL:
        if (round->fulfilled == round->spec->job_count) {
            fulfil(round, NO_JOB);
        } else if (rejected || ended) {
            reject_for_job(round);
        }
        break;
    case MODE_ALL_SETTLED:
        if (ended) {
            fulfil(round, NO_JOB);
        }
        break;
    case MODE_RACE:
        /* A COMMIT that is unanswered, ours or an earlier owner's, may have come first. */
        if (ended || (rejected && round->committing == 0 && round->unfenced == 0)) {
            reject_for_job(round);
        }
        break;
    case MODE_ANY:
        if (ended) {
            reject(round, REASON_ALL_REJECTED, memory_string("no job was fulfilled"));
        }
        break;
    }
}

/* A race that lets all its jobs commit may have been won in a lane that is not fenced yet. */
static bool may_have_earlier_winner(const struct round *round)
{
    return round->spec->mode == MODE_RACE && !spec_wants_one_winner(round->spec) &&
           round->unfenced > 0 && round->open > 0;
}

void verdict_review(struct round *round)
{
    if (round->standing.verdict != VERDICT_PENDING) {
        return;
    }
    bool has_winner = round->spec->mode == MODE_RACE || round->spec->mode == MODE_ANY;
    if (has_winner && round->first_fulfilled != NO_JOB) {
        if (!may_have_earlier_winner(round)) {
            fulfil(round, round->first_fulfilled);
        }
    } else if (has_too_many_failures(round)) {
        reject(round, REASON_MAX_FAILURES,
               memory_format("the number of rejected jobs reached max_failures (%u)",
                             round->spec->max_failures));
    } else {
        review_without_winner(round);
    }
}

/* As a time of the core's. */
static int64_t deadline_of(const struct round *round)
{
    int64_t at_us = round->orders.deadline_at_us;
    return at_us ? at_us - round->core->home_offset_us : NEVER;
}

bool verdict_abort_is_due(const struct round *round)
{
    return round->orders.abort != REASON_NONE || deadline_of(round) <= round->core->now_us;
}

/* An earlier owner may have finished the work, which would outrank the abort. */
static void reject_for_abort(struct round *round)
{
    const struct orders *orders = &round->orders;
    if (!round->flights && fence_is_awaited(round)) {
        return;
    }
    if (orders->abort == REASON_NONE) {
        reject(round, REASON_DEADLINE, memory_string("the deadline passed"));
    } else if (orders->abort == REASON_DISCONNECTED && !orders->abort_message) {
        reject(round, orders->abort, memory_string("the last waiting client disconnected"));
    } else {
        reject(round, orders->abort, memory_string(orders->abort_message));
    }
}

static enum closure closure_for(const struct round *round)
{
    enum reason_code reason = round->standing.reason.code;
    if (round->standing.verdict == VERDICT_PENDING) {
        return CLOSURE_OPEN;
    }
    if (verdict_abort_is_due(round) || round->standing.stopped || reason == REASON_ABORTED ||
        reason == REASON_DEADLINE || reason == REASON_DISCONNECTED) {
        return CLOSURE_ABORTED;
    }
    if (!round->spec->continues || round->spec->atomic || reason == REASON_MAX_FAILURES ||
        has_too_many_failures(round)) {
        return CLOSURE_CLOSED;
    }
    return CLOSURE_OPEN;
}

void verdict_enforce(struct round *round)
{
    if (round->standing.verdict == VERDICT_PENDING &&
        (verdict_abort_is_due(round) || round->standing.stopped)) {
        reject_for_abort(round);
    }
    enum closure before = round->closure;
    enum closure closure = closure_for(round);
    if (closure > before) {
        round->closure = closure;
        gate_close(round);
    }
    if (round->closure == CLOSURE_ABORTED && round->unfenced == 0 && !round->standing.stopped) {
        round->standing.stopped = true;
        round->ledger.stopped_after = ledger_length(&round->ledger);
    }
    if (round->closure > before && before == CLOSURE_OPEN) {
        plan_cancel_waiting(round, NULL);
    }
    if (round->closure != CLOSURE_ABORTED) {
        round_wake_at(round, deadline_of(round));
    }
}
