#include "core/verdict.h"

#include <stdlib.h>

#include "base/invariant.h"
#include "base/memory.h"
#include "core/attempt.h"
#include "core/recover.h"

/* Takes the reason's message. */
static void decide(struct active_group *active, enum verdict verdict, struct reason reason,
                   uint32_t winner)
{
    INVARIANT(active->state.verdict == VERDICT_PENDING);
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
            tally_rejection(active, job, &(struct detail){.message = message});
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
    uint32_t most = active->spec->max_failures;
    return most > 0 ? active->failures >= most : chunks_began_badly(active);
}

static void review_without_winner(struct active_group *active)
{
    bool rejected = active->first_rejection.code != REASON_NONE;
    bool ended = active->unended == 0;
    switch (active->spec->mode) {
    case MODE_ALL:
        if (ended && active->fulfilled == active->spec->job_count) {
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

/* A race that lets all its jobs commit may have been won on a target that is not fenced yet. */
static bool may_have_earlier_winner(const struct active_group *active)
{
    return active->spec->mode == MODE_RACE && !spec_wants_one_winner(active->spec) &&
           active->unfenced > 0 && active->unended > 0;
}

void verdict_review(struct active_group *active)
{
    /* A group without jobs has nothing left to do, but has not succeeded before its turn. */
    bool lacks_turn = active->spec->job_count == 0 &&
                      (active->controls.behind || active->controls.abort == REASON_DEPENDENCY);
    if (active->state.verdict != VERDICT_PENDING || lacks_turn) {
        return;
    }
    bool has_winner = active->spec->mode == MODE_RACE || active->spec->mode == MODE_ANY;
    if (has_winner && active->first_fulfilled != NO_JOB) {
        if (!may_have_earlier_winner(active)) {
            fulfil(active, active->first_fulfilled);
        }
    } else if (has_too_many_failures(active)) {
        uint32_t most = active->spec->max_failures;
        reject(active, REASON_MAX_FAILURES,
               most > 0
                   ? memory_format("the number of rejected jobs reached max_failures (%u)", most)
                   : memory_format("its first %d chunks all failed", CHUNKS_FIRST));
    } else {
        review_without_winner(active);
    }
}

/* The deadline as a time of the core's. */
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
    if (!active->attempts && recover_awaits_fence(active)) {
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

static enum gate gate_for(const struct active_group *active)
{
    enum reason_code reason = active->state.reason.code;
    if (active->state.verdict == VERDICT_PENDING) {
        return GATE_OPEN;
    }
    if (verdict_abort_is_due(active) || active->state.stopped || reason == REASON_ABORTED ||
        reason == REASON_DEADLINE || reason == REASON_DISCONNECTED || reason == REASON_DEPENDENCY) {
        return GATE_ABORTED;
    }
    if (!active->spec->continues || active->spec->atomic || reason == REASON_MAX_FAILURES ||
        has_too_many_failures(active)) {
        return GATE_CLOSED;
    }
    return GATE_OPEN;
}

void verdict_enforce(struct active_group *active)
{
    if (active->state.verdict == VERDICT_PENDING &&
        (verdict_abort_is_due(active) || active->state.stopped)) {
        reject_for_abort(active);
    }
    enum gate before = active->gate;
    enum gate gate = gate_for(active);
    if (gate > before) {
        gate_close(active, gate);
    }
    if (active->gate == GATE_ABORTED && active->unfenced == 0 && !active->state.stopped) {
        active->state.stopped = true;
        active->writes.stopped_after = pending_writes_length(&active->writes);
    }
    if (active->gate > before && before == GATE_OPEN) {
        cancel_waiting(active, NULL);
    }
    if (active->gate != GATE_ABORTED) {
        active_group_wake_at(active, deadline_of(active));
    }
}
