/* Whether an attempt may commit, and stopping those that may not. */
#include <utlist.h>

#include "core/active_group.h"

/* A one-winner group lets one COMMIT out at a time. In any race, a job that reaches the gate after
 * a rejection must not overtake it while that waits for an earlier COMMIT. */
static bool must_wait(const struct active_group *active)
{
    bool rejection_waits = active->spec->mode == MODE_RACE &&
                           active->state.verdict == VERDICT_PENDING &&
                           active->first_rejection.code != REASON_NONE;
    return active->committing > 0 && (spec_wants_one_winner(active->spec) || rejection_waits);
}

static void let_pass(struct attempt_state *attempt)
{
    attempt->active->at_gate--;
    if (attempt->transactional) {
        attempt->stage = STAGE_COMMITTING;
        attempt->active->committing++;
        queue_connection_freed(attempt);
    } else {
        attempt->stage = STAGE_EXECUTING;
    }
    actions_add_for_attempt(attempt, ACTION_COMMIT);
}

/* From the back, where they are: the front may be a long line of commits that await a flush. */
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
    for (struct attempt_state *attempt = first_at_gate(active); active->at_gate > 0;
         attempt = attempt->next) {
        if (attempt->stage != STAGE_AT_GATE) {
            continue;
        }
        if (must_wait(active)) {
            return;
        }
        let_pass(attempt);
    }
}

static bool is_short_of_gate(const struct attempt_state *attempt)
{
    return attempt->stage == STAGE_RUNNING || attempt->stage == STAGE_AT_GATE;
}

static void stop(struct attempt_state *attempt)
{
    if (attempt->stage == STAGE_AT_GATE) {
        attempt->stage = STAGE_RUNNING;
        attempt->active->at_gate--;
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
        stop(attempt);
    }
    for (uint32_t i = 0; i < attempt->shown.step_count; i++) {
        active->group->jobs[attempt->steps[i].job].cancel_requested = true;
        pending_writes_add(active, attempt_note(attempt, i, JOB_RUNNING));
    }
    actions_publish_steps(
        attempt, (struct group_event){.type = EVENT_CANCEL_REQUESTED, .effect = EFFECT_PENDING});
}

void gate_close(struct active_group *active)
{
    for (struct attempt_state *attempt = active->attempts; attempt; attempt = attempt->next) {
        bool may_finish = attempt->shown.kind == STEP_UNDO ||
                          (attempt->stage == STAGE_EXECUTING && active->closure != CLOSURE_ABORTED);
        if (!may_finish && attempt->cancel_requested_at_us == 0) {
            request_cancel(attempt);
        }
    }
}

void core_at_gate(struct core *core, uint64_t id, int64_t now_us)
{
    struct attempt_state *attempt = attempt_find(core, id);
    /* If it was stopped on its way here, that ACTION_STOP is the answer. */
    if (!attempt || attempt->stop_sent || attempt->stage != STAGE_RUNNING) {
        return;
    }
    struct active_group *active = attempt->active;
    core->now_us = now_us;
    attempt->stage = STAGE_AT_GATE;
    active->at_gate++;
    /* Attempts pass in the order in which they arrive. */
    DL_DELETE(active->attempts, attempt);
    DL_APPEND(active->attempts, attempt);
    active_group_advance(active);
}

void core_halt(struct core *core, int64_t now_us)
{
    core->now_us = now_us;
    core_drain(core);
    for (struct attempt_state *attempt = core->attempts; attempt; attempt = attempt->hh.next) {
        if (is_short_of_gate(attempt)) {
            stop(attempt);
        }
    }
}
