/* What the end of an attempt means for each of its steps. */
#include <stdlib.h>

#include "base/memory.h"
#include "core/attempt.h"
#include "core/retry.h"
#include "core/verdict.h"

enum {
    BUSY_WAIT_US = 250000
};

/* Never NULL. */
static struct detail *take_detail(struct ending *ending, uint32_t index)
{
    struct detail *detail = index < ending->detail_count ? ending->details[index] : NULL;
    if (!detail) {
        return detail_new();
    }
    ending->details[index] = NULL;
    return detail;
}

/* The times and notices without the server's error, which would only say that we cancelled. */
static struct detail *take_detail_of_cancel(struct ending *ending)
{
    struct detail *detail = take_detail(ending, 0);
    free(detail->message);
    free(detail->error_detail);
    free(detail->hint);
    detail->message = detail->error_detail = detail->hint = NULL;
    detail->sqlstate[0] = '\0';
    detail->failure = FAILURE_CANCELLED;
    return detail;
}

static struct detail *take_detail_of_interruption(struct ending *ending, const char *message)
{
    struct detail *detail = take_detail(ending, 0);
    if (detail->message && !detail->error_detail) {
        detail->error_detail = detail->message;
    } else {
        free(detail->message);
    }
    detail->message = memory_string(message);
    detail->failure = FAILURE_INTERRUPTED;
    return detail;
}

static const struct entry *entry_of_step(const struct attempt_state *attempt, uint32_t step)
{
    return spec_entry_of(attempt->active->spec, attempt->steps[step].job);
}

static bool may_run_again(const struct attempt_state *attempt)
{
    return attempt->info.kind == STEP_UNDO || attempt->active->gate == GATE_OPEN;
}

static void committed(const struct attempt_state *attempt, struct ending *ending)
{
    chunks_note_commit(attempt, ending);
    batch_size_note_commit(attempt);
    bool journaled = !attempt_group_target(attempt)->remote && !ending->unjournaled;
    for (uint32_t i = 0; i < attempt->info.step_count; i++) {
        /* An abort that has lost to the settlement leaves no trace. */
        if (ending->settled_at_us != 0) {
            attempt->active->group->jobs[attempt->steps[i].job].cancel_requested = false;
        }
        struct pending_outcome outcome = attempt_commit_outcome(
            attempt, i, i < ending->detail_count ? ending->details[i] : NULL);
        outcome.fact.detail = journaled ? NULL : take_detail(ending, i);
        outcome.journaled = journaled;
        tally_ending(attempt->active, outcome);
    }
    if (ending->settled_at_us != 0) {
        record_settled_in_commit(attempt->active, ending->settled_at_us);
    }
}

static void cancel_steps(const struct attempt_state *attempt, uint32_t from, uint32_t to,
                         struct ending *ending)
{
    for (uint32_t i = from; i < to; i++) {
        struct pending_outcome outcome = attempt_outcome(attempt, i, JOB_CANCELLED);
        outcome.failure = FAILURE_CANCELLED;
        outcome.fact.detail = attempt->info.step_count == 1 ? take_detail_of_cancel(ending) : NULL;
        tally_ending(attempt->active, outcome);
    }
}

/* These steps were rolled back through no fault of theirs: they run again, spending nothing. */
static void put_back(const struct attempt_state *attempt, uint32_t from, uint32_t to,
                     struct ending *ending)
{
    if (!may_run_again(attempt)) {
        cancel_steps(attempt, from, to, ending);
        return;
    }
    for (uint32_t i = from; i < to; i++) {
        struct fact fact = attempt_outcome(attempt, i, JOB_WAITING).fact;
        fact.attempts--;
        group_set_job_state(attempt->active->group, &fact);
    }
    if (from < to && attempt->info.kind == STEP_DO) {
        plan_offer(attempt_group_target(attempt), attempt->steps[from].job,
                   attempt->steps[to - 1].job + 1);
    }
}

/* Halving finds the step to blame, and keeps a batch of n bad rows to n log n statements. */
static void put_back_in_halves(const struct attempt_state *attempt, uint32_t from,
                               struct ending *ending)
{
    uint32_t middle = from + (attempt->info.step_count - from) / 2;
    put_back(attempt, from, middle, ending);
    put_back(attempt, middle, attempt->info.step_count, ending);
}

/* Puts back every step but the one to blame, and returns that one or NO_STEP. */
static uint32_t single_out(const struct attempt_state *attempt, uint32_t suspect,
                           struct ending *ending)
{
    uint32_t count = attempt->info.step_count;
    batch_size_note_failure(attempt);
    if (suspect >= count && count > 1 && !attempt->active->spec->atomic) {
        put_back_in_halves(attempt, 0, ending);
        return NO_STEP;
    }
    /* An atomic group cannot be split, so its last step answers for the commit. */
    uint32_t blamed = suspect < count ? suspect : count - 1;
    put_back(attempt, 0, blamed, ending);
    put_back_in_halves(attempt, blamed + 1, ending);
    return blamed;
}

static void failed(const struct attempt_state *attempt, struct ending *ending)
{
    uint32_t blamed = single_out(attempt, ending->failed_step, ending);
    if (blamed == NO_STEP) {
        return;
    }
    const struct entry *entry = entry_of_step(attempt, blamed);
    uint32_t attempts = attempt->steps[blamed].attempts;
    bool splits = ending->detail_count > 0 && chunks_note_failure(attempt, ending->details[0]);
    bool retry = splits || (ending->detail_count > 0 &&
                            (retry_is_allowed(entry, attempts, ending->details[0]) ||
                             chunks_may_cut_again(attempt, ending->details[0])));
    if (retry && !may_run_again(attempt)) {
        cancel_steps(attempt, blamed, blamed + 1, ending);
        return;
    }
    struct pending_outcome outcome =
        attempt_outcome(attempt, blamed, retry ? JOB_WAITING : JOB_REJECTED);
    outcome.fact.detail = take_detail(ending, 0);
    if (outcome.fact.detail->failure == FAILURE_JOURNAL_AHEAD) {
        outcome.fact.effect = job_effect(attempt->active->spec, outcome.fact.first, EFFECT_UNKNOWN);
    }
    if (splits) {
        outcome.fact.attempts--;
        retry_later(attempt->active, outcome, 0);
    } else if (retry) {
        retry_later(attempt->active, outcome,
                    retry_backoff_us(attempt->active->core, &entry->retry, attempts));
    } else {
        tally_ending(attempt->active, outcome);
    }
}

static void cut_ended(struct attempt_state *attempt, struct ending *ending)
{
    if (!may_run_again(attempt)) {
        cancel_steps(attempt, 0, 1, ending);
    } else if (!cuts_take(attempt)) {
        struct pending_outcome outcome = attempt_outcome(attempt, 0, JOB_REJECTED);
        outcome.fact.detail = take_detail(ending, 0);
        outcome.fact.detail->failure = FAILURE_LIMIT;
        outcome.fact.detail->message = memory_string(GROWTH_LIMIT_MESSAGE);
        tally_ending(attempt->active, outcome);
    }
}

/* An interruption spends no attempt, but a job that keeps killing its backend has to end. */
static void retry_or_reject_interrupted(const struct attempt_state *attempt,
                                        struct pending_outcome outcome, struct ending *ending)
{
    outcome.fact.attempts--;
    outcome.fact.losses += ending->own_backend_lost;
    if (outcome.fact.losses < LOSSES_MAX) {
        outcome.fact.detail = take_detail_of_interruption(ending, "the attempt was interrupted");
        retry_later(attempt->active, outcome, 0);
        return;
    }
    outcome.fact.state = JOB_REJECTED;
    outcome.awaited = false;
    outcome.fact.detail = take_detail_of_interruption(ending, "its backend was lost ten times");
    tally_ending(attempt->active, outcome);
}

static void interrupted(const struct attempt_state *attempt, struct ending *ending)
{
    if (may_run_again(attempt) && ending->own_backend_lost) {
        uint32_t blamed = single_out(attempt, NO_STEP, ending);
        if (blamed != NO_STEP) {
            retry_or_reject_interrupted(attempt, attempt_outcome(attempt, blamed, JOB_WAITING),
                                        ending);
        }
        return;
    }
    if (may_run_again(attempt)) {
        enum effect effect = attempt->info.kind == STEP_DO ? EFFECT_NONE : EFFECT_APPLIED;
        actions_publish_steps(attempt,
                              (struct group_event){.type = EVENT_RETRYING,
                                                   .effect = effect,
                                                   .code = failure_code_name(FAILURE_INTERRUPTED)});
    }
    put_back(attempt, 0, attempt->info.step_count, ending);
}

static void ended_outside_transaction(const struct attempt_state *attempt, struct ending *ending)
{
    struct pending_outcome outcome = attempt_outcome(attempt, 0, JOB_REJECTED);
    if (ending->begun) {
        outcome.fact.effect =
            job_effect(attempt->active->spec, attempt->steps[0].job, EFFECT_UNKNOWN);
    } else if (ending->start_written) {
        /* The start row would make the job unknown, unless it is of an older generation. */
        outcome.fact.generation++;
    }
    if (ending->kind == ENDING_FAILED) {
        outcome.fact.detail = take_detail(ending, 0);
    } else if (ending->begun ? attempt->cancel_requested_at_us != 0 : !may_run_again(attempt)) {
        outcome.fact.state = JOB_CANCELLED;
        outcome.fact.detail = take_detail_of_cancel(ending);
    } else if (ending->begun) {
        outcome.fact.detail = take_detail_of_interruption(
            ending, "the connection was lost after the statement may have begun");
    } else if (ending->start_written) {
        outcome.fact.state = JOB_WAITING;
        outcome.awaited = true;
        retry_or_reject_interrupted(attempt, outcome, ending);
        return;
    } else {
        interrupted(attempt, ending);
        return;
    }
    tally_ending(attempt->active, outcome);
}

static bool was_busy(const struct ending *ending)
{
    return ending->kind == ENDING_FAILED && ending->detail_count > 0 &&
           ending->details[0]->failure == FAILURE_BUSY;
}

/* The other may be building an index for hours, so the wait has no end of its own. */
static void wait_for_other(const struct attempt_state *attempt, struct ending *ending)
{
    if (!may_run_again(attempt)) {
        cancel_steps(attempt, 0, 1, ending);
        return;
    }
    struct pending_outcome outcome = attempt_outcome(attempt, 0, JOB_WAITING);
    outcome.fact.attempts--;
    outcome.fact.detail = take_detail(ending, 0);
    retry_later(attempt->active, outcome, BUSY_WAIT_US);
}

void ending_conclude(struct attempt_state *attempt, struct ending *ending)
{
    if (ending->kind == ENDING_COMMITTED) {
        committed(attempt, ending);
    } else if (ending->kind == ENDING_CUT) {
        cut_ended(attempt, ending);
    } else if (ending->was_joint) {
        attempt->active->runs_alone = true;
        put_back(attempt, 0, 1, ending);
    } else if (was_busy(ending)) {
        wait_for_other(attempt, ending);
    } else if (!attempt->transactional) {
        ended_outside_transaction(attempt, ending);
    } else if (ending->kind == ENDING_FAILED) {
        failed(attempt, ending);
    } else {
        interrupted(attempt, ending);
    }
    attempt_free(attempt);
}

void ending_await_check(struct attempt_state *attempt, struct ending *ending)
{
    attempt->in_doubt = true;
    attempt->doubt = *ending;
    ending->details = NULL;
    ending->detail_count = 0;
    attempt_group_target(attempt)->in_doubt++;
    queue_connection_freed(attempt);
    actions_add_for_attempt(attempt, ACTION_CHECK_COMMIT);
}

static enum effect effect_found(const struct attempt_state *attempt, bool commit)
{
    if (attempt->info.kind == STEP_UNDO) {
        return commit ? EFFECT_UNDONE : EFFECT_APPLIED;
    }
    if (commit) {
        return EFFECT_APPLIED;
    }
    return !attempt->transactional && attempt->doubt.begun ? EFFECT_UNKNOWN : EFFECT_NONE;
}

void ending_conclude_doubt(struct attempt_state *attempt, struct ending *found)
{
    bool commit = found->kind == ENDING_COMMITTED;
    attempt->doubt.begun |= found->begun;
    attempt->doubt.start_written |= found->start_written;
    actions_publish_steps(attempt, (struct group_event){.type = EVENT_RECONCILED,
                                                        .effect = effect_found(attempt, commit)});
    ending_conclude(attempt, commit ? found : &attempt->doubt);
}
