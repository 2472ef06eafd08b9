/* What the end of an attempt means for each of its steps. */
#include <stdlib.h>

#include "base/memory.h"
#include "core/active_group.h"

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
    return attempt->shown.kind == STEP_UNDO || attempt->active->closure == CLOSURE_OPEN;
}

static void observe(const struct attempt_state *attempt, struct note note)
{
    if (attempt->shown.kind == STEP_UNDO) {
        undo_observe(attempt->active, note);
    } else {
        verdict_observe(attempt->active, note);
    }
}

static void committed(const struct attempt_state *attempt, struct ending *ending)
{
    bool journaled =
        !attempt->active->group_targets[attempt->shown.group_target].remote && !ending->unjournaled;
    for (uint32_t i = 0; i < attempt->shown.step_count; i++) {
        struct note note = attempt_note(attempt, i, JOB_FULFILLED);
        note.fact.effect = attempt->shown.kind == STEP_UNDO
                               ? EFFECT_UNDONE
                               : entry_effect(entry_of_step(attempt, i), EFFECT_APPLIED);
        note.fact.detail = journaled ? NULL : take_detail(ending, i);
        note.journaled = journaled;
        note.unflushed = ending->unflushed;
        observe(attempt, note);
    }
}

static void cancel_steps(const struct attempt_state *attempt, uint32_t from, uint32_t to,
                         struct ending *ending)
{
    for (uint32_t i = from; i < to; i++) {
        struct note note = attempt_note(attempt, i, JOB_CANCELLED);
        note.failure = FAILURE_CANCELLED;
        note.fact.detail = attempt->shown.step_count == 1 ? take_detail_of_cancel(ending) : NULL;
        observe(attempt, note);
    }
}

/* These steps were rolled back through no fault of theirs: they run again, spending nothing. */
static void give_back(const struct attempt_state *attempt, uint32_t from, uint32_t to,
                      struct ending *ending)
{
    struct active_group *active = attempt->active;
    if (!may_run_again(attempt)) {
        cancel_steps(attempt, from, to, ending);
        return;
    }
    for (uint32_t i = from; i < to; i++) {
        struct fact fact = attempt_note(attempt, i, JOB_WAITING).fact;
        fact.attempts--;
        group_apply_outcome(active->group, &fact);
    }
    if (from < to && attempt->shown.kind == STEP_DO) {
        plan_offer(&active->group_targets[attempt->shown.group_target], attempt->steps[from].job,
                   attempt->steps[to - 1].job + 1);
    }
}

/* Halving finds a culprit among them, and keeps a batch of n bad rows to n log n statements. */
static void give_back_in_halves(const struct attempt_state *attempt, uint32_t from,
                                struct ending *ending)
{
    uint32_t middle = from + (attempt->shown.step_count - from) / 2;
    give_back(attempt, from, middle, ending);
    give_back(attempt, middle, attempt->shown.step_count, ending);
}

/* Gives back every step but the one to blame, and returns that one or NO_STEP. */
static uint32_t single_out(const struct attempt_state *attempt, uint32_t suspect,
                           struct ending *ending)
{
    uint32_t count = attempt->shown.step_count;
    if (suspect >= count && count > 1 && !attempt->active->spec->atomic) {
        give_back_in_halves(attempt, 0, ending);
        return NO_STEP;
    }
    /* An atomic group cannot be split, so its last step answers for the commit. */
    uint32_t blamed = suspect < count ? suspect : count - 1;
    give_back(attempt, 0, blamed, ending);
    give_back_in_halves(attempt, blamed + 1, ending);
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
    bool retry = ending->detail_count > 0 && retry_is_allowed(entry, attempts, ending->details[0]);
    if (retry && !may_run_again(attempt)) {
        cancel_steps(attempt, blamed, blamed + 1, ending);
        return;
    }
    struct note note = attempt_note(attempt, blamed, retry ? JOB_WAITING : JOB_REJECTED);
    note.fact.detail = take_detail(ending, 0);
    if (retry) {
        retry_later(attempt->active, note,
                    retry_backoff_us(attempt->active->core, &entry->retry, attempts));
    } else {
        observe(attempt, note);
    }
}

/* An interruption spends no attempt, but a job that keeps killing its backend has to end. */
static void interrupt(const struct attempt_state *attempt, struct note note, struct ending *ending)
{
    note.fact.attempts--;
    note.fact.losses += ending->own_backend_lost;
    if (note.fact.losses < LOSSES_MAX) {
        note.fact.detail = take_detail_of_interruption(ending, "the attempt was interrupted");
        retry_later(attempt->active, note, 0);
        return;
    }
    note.fact.state = JOB_REJECTED;
    note.awaited = false;
    note.fact.detail = take_detail_of_interruption(ending, "its backend was lost ten times");
    observe(attempt, note);
}

static void cut_off(const struct attempt_state *attempt, struct ending *ending)
{
    if (may_run_again(attempt) && ending->own_backend_lost) {
        uint32_t blamed = single_out(attempt, NO_STEP, ending);
        if (blamed != NO_STEP) {
            interrupt(attempt, attempt_note(attempt, blamed, JOB_WAITING), ending);
        }
        return;
    }
    if (may_run_again(attempt)) {
        enum effect effect = attempt->shown.kind == STEP_DO ? EFFECT_NONE : EFFECT_APPLIED;
        actions_publish_steps(attempt,
                              (struct group_event){.type = EVENT_RETRYING,
                                                   .effect = effect,
                                                   .code = failure_code_name(FAILURE_INTERRUPTED)});
    }
    give_back(attempt, 0, attempt->shown.step_count, ending);
}

static void ended_outside_transaction(const struct attempt_state *attempt, struct ending *ending)
{
    struct note note = attempt_note(attempt, 0, JOB_REJECTED);
    if (ending->begun) {
        note.fact.effect = entry_effect(entry_of_step(attempt, 0), EFFECT_UNKNOWN);
    } else if (ending->start_written) {
        /* The start row would make the job unknown, unless it is of an older generation. */
        note.fact.generation++;
    }
    if (ending->kind == ENDING_FAILED) {
        note.fact.detail = take_detail(ending, 0);
    } else if (ending->begun ? attempt->cancel_requested_at_us != 0 : !may_run_again(attempt)) {
        note.fact.state = JOB_CANCELLED;
        note.fact.detail = take_detail_of_cancel(ending);
    } else if (ending->begun) {
        note.fact.detail = take_detail_of_interruption(
            ending, "the connection was lost after the statement may have begun");
    } else if (ending->start_written) {
        note.fact.state = JOB_WAITING;
        note.awaited = true;
        interrupt(attempt, note, ending);
        return;
    } else {
        cut_off(attempt, ending);
        return;
    }
    observe(attempt, note);
}

static void conclude(struct attempt_state *attempt, struct ending *ending)
{
    struct active_group *active = attempt->active;
    if (ending->kind == ENDING_COMMITTED) {
        committed(attempt, ending);
    } else if (!attempt->transactional) {
        ended_outside_transaction(attempt, ending);
    } else if (ending->kind == ENDING_FAILED) {
        failed(attempt, ending);
    } else {
        cut_off(attempt, ending);
    }
    attempt_free(attempt);
    active_group_advance(active);
}

static void doubt(struct attempt_state *attempt, struct ending *ending)
{
    attempt->in_doubt = true;
    attempt->doubt = *ending;
    ending->details = NULL;
    ending->detail_count = 0;
    attempt->active->group_targets[attempt->shown.group_target].in_doubt++;
    queue_connection_freed(attempt);
    actions_add_for_attempt(attempt, ACTION_FENCE_ATTEMPT);
}

void core_ended(struct core *core, uint64_t id, struct ending *ending, int64_t now_us)
{
    struct attempt_state *attempt = attempt_find(core, id);
    core->now_us = now_us;
    if (attempt && ending->kind == ENDING_IN_DOUBT) {
        doubt(attempt, ending);
    } else if (attempt) {
        conclude(attempt, ending);
    }
    ending_clear(ending);
}

static enum effect effect_found(const struct attempt_state *attempt, bool commit)
{
    if (attempt->shown.kind == STEP_UNDO) {
        return commit ? EFFECT_UNDONE : EFFECT_APPLIED;
    }
    if (commit) {
        return EFFECT_APPLIED;
    }
    return !attempt->transactional && attempt->doubt.begun ? EFFECT_UNKNOWN : EFFECT_NONE;
}

void core_attempt_fenced(struct core *core, uint64_t id, struct ending *ending, int64_t now_us)
{
    struct attempt_state *attempt = attempt_find(core, id);
    bool commit = ending->kind == ENDING_COMMITTED;
    core->now_us = now_us;
    if (attempt) {
        attempt->doubt.begun |= ending->begun;
        attempt->doubt.start_written |= ending->start_written;
        actions_publish_steps(attempt,
                              (struct group_event){.type = EVENT_RECONCILED,
                                                   .effect = effect_found(attempt, commit)});
        conclude(attempt, commit ? ending : &attempt->doubt);
    }
    ending_clear(ending);
}
