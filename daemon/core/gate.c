/* Whether an attempt may commit, and stopping those that may not. */
#include <utlist.h>

#include "core/round.h"

/* A one-winner group lets one COMMIT out at a time. In any race, a job that reaches the gate after
 * a rejection must not overtake it while that waits for an earlier COMMIT. */
static bool must_wait(const struct round *round)
{
    bool rejection_waits = round->spec->mode == MODE_RACE &&
                           round->standing.verdict == VERDICT_PENDING &&
                           round->first_rejection.code != REASON_NONE;
    return round->committing > 0 && (spec_wants_one_winner(round->spec) || rejection_waits);
}

static void let_pass(struct flight *flight)
{
    flight->round->at_gate--;
    if (flight->transactional) {
        flight->stage = STAGE_COMMITTING;
        flight->round->committing++;
        queue_connection_freed(flight);
    } else {
        flight->stage = STAGE_EXECUTING;
    }
    actions_add_for_flight(flight, ACTION_COMMIT);
}

/* From the back, where they are: the front may be a long line of commits that await a flush. */
static struct flight *first_at_gate(const struct round *round)
{
    struct flight *flight = round->flights;
    for (uint32_t left = round->at_gate; left > 0; left -= flight->stage == STAGE_AT_GATE) {
        flight = flight->prev;
    }
    return flight;
}

void gate_review(struct round *round)
{
    for (struct flight *flight = first_at_gate(round); round->at_gate > 0; flight = flight->next) {
        if (flight->stage != STAGE_AT_GATE) {
            continue;
        }
        if (must_wait(round)) {
            return;
        }
        let_pass(flight);
    }
}

static bool is_short_of_gate(const struct flight *flight)
{
    return flight->stage == STAGE_RUNNING || flight->stage == STAGE_AT_GATE;
}

static void stop(struct flight *flight)
{
    if (flight->stage == STAGE_AT_GATE) {
        flight->stage = STAGE_RUNNING;
        flight->round->at_gate--;
    }
    if (!flight->stop_sent && !flight->in_doubt) {
        flight->stop_sent = true;
        actions_add_for_flight(flight, ACTION_STOP);
    }
}

static void request_cancel(struct flight *flight)
{
    struct round *round = flight->round;
    flight->cancel_requested_at_us = round->core->now_us;
    if (flight->stage != STAGE_COMMITTING) {
        stop(flight);
    }
    for (uint32_t i = 0; i < flight->attempt.step_count; i++) {
        round->group->jobs[flight->steps[i].job].cancel_requested = true;
        ledger_add(round, flight_note(flight, i, JOB_RUNNING));
    }
    actions_publish_steps(
        flight, (struct group_event){.type = EVENT_CANCEL_REQUESTED, .effect = EFFECT_PENDING});
}

void gate_close(struct round *round)
{
    for (struct flight *flight = round->flights; flight; flight = flight->next) {
        bool may_finish = flight->attempt.kind == STEP_UNDO ||
                          (flight->stage == STAGE_EXECUTING && round->closure != CLOSURE_ABORTED);
        if (!may_finish && flight->cancel_requested_at_us == 0) {
            request_cancel(flight);
        }
    }
}

void core_at_gate(struct core *core, uint64_t attempt, int64_t now_us)
{
    struct flight *flight = flight_find(core, attempt);
    /* If it was stopped on its way here, that ACTION_STOP is the answer. */
    if (!flight || flight->stop_sent || flight->stage != STAGE_RUNNING) {
        return;
    }
    struct round *round = flight->round;
    core->now_us = now_us;
    flight->stage = STAGE_AT_GATE;
    round->at_gate++;
    /* Attempts pass in the order in which they arrive. */
    DL_DELETE(round->flights, flight);
    DL_APPEND(round->flights, flight);
    round_advance(round);
}

void core_halt(struct core *core, int64_t now_us)
{
    core->now_us = now_us;
    core_drain(core);
    for (struct flight *flight = core->flights; flight; flight = flight->hh.next) {
        if (is_short_of_gate(flight)) {
            stop(flight);
        }
    }
}
