/* Whether an attempt may commit, and stopping those that may not. */
#include <utlist.h>

#include "base/invariant.h"
#include "core/attempt.h"

/* A one-winner group lets one COMMIT out at a time. In every race, a rejection cannot decide the
 * group while an earlier COMMIT is unanswered, and no later job may commit and win meanwhile. */
static bool must_wait(const struct active_group *active)
{
    bool rejection_waits = active->spec->mode == MODE_RACE &&
                           active->state.verdict == VERDICT_PENDING &&
                           active->first_rejection.code != REASON_NONE;
    return active->committing > 0 && (spec_wants_one_winner(active->spec) || rejection_waits);
}

static void let_pass(struct attempt_state *attempt)
{
    attempt_set_stage(attempt, attempt->transactional ? STAGE_COMMITTING : STAGE_NON_TRANSACTIONAL);
    if (attempt->transactional) {
        queue_connection_freed(attempt);
    }
    actions_add_for_attempt(attempt, ACTION_COMMIT);
}

/* Attempts pass in the order in which they arrive. */
void gate_arrive(struct attempt_state *attempt)
{
    attempt_set_stage(attempt, STAGE_AT_GATE);
    DL_DELETE(attempt->active->attempts, attempt);
    DL_APPEND(attempt->active->attempts, attempt);
}

/* Searches from the back: the front may be a long line of commits that await a flush. */
static struct attempt_state *first_at_gate(const struct active_group *active)
{
    struct attempt_state *attempt = active->attempts;
    for (uint32_t left = active->at_gate; left > 0; left -= attempt->stage == STAGE_AT_GATE) {
        attempt = attempt->prev;
    }
    return attempt;
}

void gate_review(struct active_group *active)
{
    for (struct attempt_state *attempt = first_at_gate(active); attempt && active->at_gate > 0;
         attempt = attempt->next) {
        if (attempt->stage != STAGE_AT_GATE) {
            continue;
        }
        if (must_wait(active)) {
            return;
        }
        if (!attempt->changed_rows || attempt->info.kind == STEP_UNDO ||
            !cuts_await_next_pass(attempt_group_target(attempt), attempt->steps[0].job)) {
            let_pass(attempt);
        }
    }
}

void gate_stop(struct attempt_state *attempt)
{
    if (attempt->stage == STAGE_AT_GATE) {
        attempt_set_stage(attempt, STAGE_RUNNING);
    }
    if (!attempt->stop_sent && !attempt->in_doubt) {
        attempt->stop_sent = true;
        actions_add_for_attempt(attempt, ACTION_STOP);
    }
}

static void request_cancel(struct attempt_state *attempt)
{
    struct active_group *active = attempt->active;
    attempt->cancel_requested_at_us = active->core->now_us;
    if (attempt->stage != STAGE_COMMITTING) {
        gate_stop(attempt);
    }
    for (uint32_t i = 0; i < attempt->info.step_count; i++) {
        active->group->jobs[attempt->steps[i].job].cancel_requested = true;
        pending_writes_add(active, attempt_outcome(attempt, i, JOB_RUNNING));
    }
    actions_publish_steps(
        attempt, (struct group_event){.type = EVENT_CANCEL_REQUESTED, .effect = EFFECT_PENDING});
}

void gate_close(struct active_group *active, enum gate gate)
{
    INVARIANT(gate > active->gate && active->state.verdict != VERDICT_PENDING);
    active->gate = gate;
    for (struct attempt_state *attempt = active->attempts; attempt; attempt = attempt->next) {
        bool may_finish =
            attempt->info.kind == STEP_UNDO ||
            (attempt->stage == STAGE_NON_TRANSACTIONAL && active->gate != GATE_ABORTED);
        if (!may_finish && attempt->cancel_requested_at_us == 0) {
            request_cancel(attempt);
        }
    }
}
