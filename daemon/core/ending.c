/* What the end of an attempt means for each of its steps. */
#include <stdlib.h>

#include "base/memory.h"
#include "core/round.h"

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

static const struct entry *entry_of_step(const struct flight *flight, uint32_t step)
{
    return spec_entry_of(flight->round->spec, flight->steps[step].job);
}

static bool may_run_again(const struct flight *flight)
{
    return flight->attempt.kind == STEP_UNDO || flight->round->closure == CLOSURE_OPEN;
}

static void observe(const struct flight *flight, struct note note)
{
    if (flight->attempt.kind == STEP_UNDO) {
        undo_observe(flight->round, note);
    } else {
        verdict_observe(flight->round, note);
    }
}

static void committed(const struct flight *flight, struct ending *ending)
{
    bool journaled = !flight->round->lanes[flight->attempt.lane].remote && !ending->unjournaled;
    for (uint32_t i = 0; i < flight->attempt.step_count; i++) {
        struct note note = flight_note(flight, i, JOB_FULFILLED);
        note.fact.effect = flight->attempt.kind == STEP_UNDO
                               ? EFFECT_UNDONE
                               : entry_effect(entry_of_step(flight, i), EFFECT_APPLIED);
        note.fact.detail = journaled ? NULL : take_detail(ending, i);
        note.journaled = journaled;
        note.unflushed = ending->unflushed;
        observe(flight, note);
    }
}

static void cancel_steps(const struct flight *flight, uint32_t from, uint32_t to,
                         struct ending *ending)
{
    for (uint32_t i = from; i < to; i++) {
        struct note note = flight_note(flight, i, JOB_CANCELLED);
        note.failure = FAILURE_CANCELLED;
        note.fact.detail = flight->attempt.step_count == 1 ? take_detail_of_cancel(ending) : NULL;
        observe(flight, note);
    }
}

/* These steps were rolled back through no fault of theirs: they run again, spending nothing. */
static void give_back(const struct flight *flight, uint32_t from, uint32_t to,
                      struct ending *ending)
{
    struct round *round = flight->round;
    if (!may_run_again(flight)) {
        cancel_steps(flight, from, to, ending);
        return;
    }
    for (uint32_t i = from; i < to; i++) {
        struct fact fact = flight_note(flight, i, JOB_WAITING).fact;
        fact.attempts--;
        group_apply_outcome(round->group, &fact);
    }
    if (from < to && flight->attempt.kind == STEP_DO) {
        plan_offer(&round->lanes[flight->attempt.lane], flight->steps[from].job,
                   flight->steps[to - 1].job + 1);
    }
}

/* Halving finds a culprit among them, and keeps a batch of n bad rows to n log n statements. */
static void give_back_in_halves(const struct flight *flight, uint32_t from, struct ending *ending)
{
    uint32_t middle = from + (flight->attempt.step_count - from) / 2;
    give_back(flight, from, middle, ending);
    give_back(flight, middle, flight->attempt.step_count, ending);
}

/* Gives back every step but the one to blame, and returns that one or NO_STEP. */
static uint32_t single_out(const struct flight *flight, uint32_t suspect, struct ending *ending)
{
    uint32_t count = flight->attempt.step_count;
    if (suspect >= count && count > 1 && !flight->round->spec->atomic) {
        give_back_in_halves(flight, 0, ending);
        return NO_STEP;
    }
    /* An atomic group cannot be split, so its last step answers for the commit. */
    uint32_t blamed = suspect < count ? suspect : count - 1;
    give_back(flight, 0, blamed, ending);
    give_back_in_halves(flight, blamed + 1, ending);
    return blamed;
}

static void failed(const struct flight *flight, struct ending *ending)
{
    uint32_t blamed = single_out(flight, ending->failed_step, ending);
    if (blamed == NO_STEP) {
        return;
    }
    const struct entry *entry = entry_of_step(flight, blamed);
    uint32_t attempts = flight->steps[blamed].attempts;
    bool retry = ending->detail_count > 0 && retry_is_allowed(entry, attempts, ending->details[0]);
    if (retry && !may_run_again(flight)) {
        cancel_steps(flight, blamed, blamed + 1, ending);
        return;
    }
    struct note note = flight_note(flight, blamed, retry ? JOB_WAITING : JOB_REJECTED);
    note.fact.detail = take_detail(ending, 0);
    if (retry) {
        retry_later(flight->round, note,
                    retry_backoff_us(flight->round->core, &entry->retry, attempts));
    } else {
        observe(flight, note);
    }
}

/* An interruption spends no attempt, but a job that keeps killing its backend has to end. */
static void interrupt(const struct flight *flight, struct note note, struct ending *ending)
{
    note.fact.attempts--;
    note.fact.losses += ending->own_backend_lost;
    if (note.fact.losses < LOSSES_MAX) {
        note.fact.detail = take_detail_of_interruption(ending, "the attempt was interrupted");
        retry_later(flight->round, note, 0);
        return;
    }
    note.fact.state = JOB_REJECTED;
    note.awaited = false;
    note.fact.detail = take_detail_of_interruption(ending, "its backend was lost ten times");
    observe(flight, note);
}

static void cut_off(const struct flight *flight, struct ending *ending)
{
    if (may_run_again(flight) && ending->own_backend_lost) {
        uint32_t blamed = single_out(flight, NO_STEP, ending);
        if (blamed != NO_STEP) {
            interrupt(flight, flight_note(flight, blamed, JOB_WAITING), ending);
        }
        return;
    }
    if (may_run_again(flight)) {
        enum effect effect = flight->attempt.kind == STEP_DO ? EFFECT_NONE : EFFECT_APPLIED;
        actions_publish_steps(flight,
                              (struct group_event){.type = EVENT_RETRYING,
                                                   .effect = effect,
                                                   .code = failure_code_name(FAILURE_INTERRUPTED)});
    }
    give_back(flight, 0, flight->attempt.step_count, ending);
}

static void ended_outside_transaction(const struct flight *flight, struct ending *ending)
{
    struct note note = flight_note(flight, 0, JOB_REJECTED);
    if (ending->begun) {
        note.fact.effect = entry_effect(entry_of_step(flight, 0), EFFECT_UNKNOWN);
    } else if (ending->start_written) {
        /* The start row would make the job unknown, unless it is of an older generation. */
        note.fact.generation++;
    }
    if (ending->kind == ENDING_FAILED) {
        note.fact.detail = take_detail(ending, 0);
    } else if (ending->begun ? flight->cancel_requested_at_us != 0 : !may_run_again(flight)) {
        note.fact.state = JOB_CANCELLED;
        note.fact.detail = take_detail_of_cancel(ending);
    } else if (ending->begun) {
        note.fact.detail = take_detail_of_interruption(
            ending, "the connection was lost after the statement may have begun");
    } else if (ending->start_written) {
        note.fact.state = JOB_WAITING;
        note.awaited = true;
        interrupt(flight, note, ending);
        return;
    } else {
        cut_off(flight, ending);
        return;
    }
    observe(flight, note);
}

static void conclude(struct flight *flight, struct ending *ending)
{
    struct round *round = flight->round;
    if (ending->kind == ENDING_COMMITTED) {
        committed(flight, ending);
    } else if (!flight->transactional) {
        ended_outside_transaction(flight, ending);
    } else if (ending->kind == ENDING_FAILED) {
        failed(flight, ending);
    } else {
        cut_off(flight, ending);
    }
    flight_free(flight);
    round_advance(round);
}

static void doubt(struct flight *flight, struct ending *ending)
{
    flight->in_doubt = true;
    flight->doubt = *ending;
    ending->details = NULL;
    ending->detail_count = 0;
    flight->round->lanes[flight->attempt.lane].in_doubt++;
    queue_connection_freed(flight);
    actions_add_for_flight(flight, ACTION_FENCE_ATTEMPT);
}

void core_ended(struct core *core, uint64_t attempt, struct ending *ending, int64_t now_us)
{
    struct flight *flight = flight_find(core, attempt);
    core->now_us = now_us;
    if (flight && ending->kind == ENDING_IN_DOUBT) {
        doubt(flight, ending);
    } else if (flight) {
        conclude(flight, ending);
    }
    ending_clear(ending);
}

static enum effect effect_found(const struct flight *flight, bool commit)
{
    if (flight->attempt.kind == STEP_UNDO) {
        return commit ? EFFECT_UNDONE : EFFECT_APPLIED;
    }
    if (commit) {
        return EFFECT_APPLIED;
    }
    return !flight->transactional && flight->doubt.begun ? EFFECT_UNKNOWN : EFFECT_NONE;
}

void core_attempt_fenced(struct core *core, uint64_t attempt, struct ending *ending, int64_t now_us)
{
    struct flight *flight = flight_find(core, attempt);
    bool commit = ending->kind == ENDING_COMMITTED;
    core->now_us = now_us;
    if (flight) {
        flight->doubt.begun |= ending->begun;
        flight->doubt.start_written |= ending->start_written;
        actions_publish_steps(flight, (struct group_event){.type = EVENT_RECONCILED,
                                                           .effect = effect_found(flight, commit)});
        conclude(flight, commit ? ending : &flight->doubt);
    }
    ending_clear(ending);
}
