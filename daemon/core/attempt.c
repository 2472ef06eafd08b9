#include "core/attempt.h"

#include <stdlib.h>
#include <strings.h>
#include <utlist.h>

#include "base/invariant.h"
#include "base/memory.h"
#include "core/joint.h"

static struct attempt_state *attempt_new(struct group_target *group_target, enum step_kind kind,
                                         uint32_t step_count)
{
    struct active_group *active = group_target->active;
    struct attempt_state *attempt =
        memory_zeroed(1, sizeof *attempt + step_count * sizeof(struct step));
    attempt->info = (struct attempt){.id = ++active->core->last_attempt,
                                     .context = active->context,
                                     .group_target = group_target_number(group_target),
                                     .kind = kind,
                                     .steps = attempt->steps,
                                     .step_count = step_count};
    attempt->active = active;
    attempt->transactional = true;
    attempt->joint_size_max = joint_size_max(active);
    attempt->started_at_us = active->core->now_us;
    return attempt;
}

static bool has_setting(const struct entry *entry, const char *name)
{
    for (uint32_t i = 0; i < entry->setting_count; i++) {
        if (strcasecmp(entry->settings[i].name, name) == 0) {
            return true;
        }
    }
    return false;
}

/* The order of endings decides a `race` or an `any`, and the order of undos. A job key is read by
 * other groups' jobs, whose conflict with it is reported. */
static bool may_share_flush(const struct spec *spec, const struct entry *entry)
{
    return spec->mode != MODE_RACE && spec->mode != MODE_ANY && !spec->atomic && !entry->undo &&
           !entry->key && entry->transactional && !has_setting(entry, "synchronous_commit");
}

static struct attempt_state *take_jobs(struct group_target *group_target)
{
    struct group *group = group_target->active->group;
    uint32_t count;
    uint32_t job = plan_take(group_target, &count);
    struct attempt_state *attempt = attempt_new(group_target, STEP_DO, count);
    const struct entry *entry = spec_entry_of(group->spec, job);
    attempt->info.cut = cuts_ask(group_target, job);
    attempt->transactional =
        entry->transactional || growth_kind_of(group->spec, job) != GROWN_READY;
    attempt->info.may_share_flush = may_share_flush(group->spec, entry);
    for (uint32_t taken = 0; taken < count; job++) {
        if (job_can_start(group->jobs[job])) {
            group_set_job_state(group, &(struct fact){job, job, FACT_DO, .state = JOB_RUNNING});
            attempt->steps[taken++] =
                (struct step){job, jobs_generation(group, job), group->jobs[job].attempts};
        }
    }
    if (!attempt->info.cut) {
        pacer_spend(&group_target->active->pacer, count, attempt->started_at_us);
    }
    return attempt;
}

static struct attempt_state *take_undo(struct group_target *group_target)
{
    struct group *group = group_target->active->group;
    uint32_t job = group_target->active->undo.job;
    if (group->undo_spent.job != job) {
        group->undo_spent = (struct undo_spent){.job = job};
    }
    group_set_job_state(group, &(struct fact){job, job, FACT_UNDO, .state = JOB_RUNNING});
    struct attempt_state *attempt = attempt_new(group_target, STEP_UNDO, 1);
    attempt->steps[0] =
        (struct step){job, jobs_generation(group, job), ++group->undo_spent.attempts};
    return attempt;
}

struct attempt_state *attempt_start(struct group_target *group_target)
{
    struct active_group *active = group_target->active;
    INVARIANT(!group_target->unfenced &&
              (active->gate == GATE_OPEN || group_target->ready_for == STEP_UNDO));
    struct attempt_state *attempt =
        group_target->ready_for == STEP_DO ? take_jobs(group_target) : take_undo(group_target);
    HASH_ADD(hh, active->core->attempts, info.id, sizeof attempt->info.id, attempt);
    DL_APPEND(active->attempts, attempt);
    attempt->wal_charged_before = group_target->wal_pace.charged_bytes;
    active->attempt_count++;
    active->turn = ++active->core->last_turn;
    queue_attempt_started(attempt);
    in_order_attempt_started(group_target);
    enum effect effect = attempt->info.kind == STEP_DO ? EFFECT_PENDING : EFFECT_APPLIED;
    if (!attempt->info.cut) {
        actions_publish_steps(attempt,
                              (struct group_event){.type = EVENT_STARTED, .effect = effect});
    }
    return attempt;
}

struct attempt_state *attempt_find(const struct core *core, uint64_t id)
{
    struct attempt_state *attempt;
    HASH_FIND(hh, core->attempts, &id, sizeof id, attempt);
    return attempt;
}

static void count_stage(const struct attempt_state *attempt, int change)
{
    struct active_group *active = attempt->active;
    active->at_gate += attempt->stage == STAGE_AT_GATE ? (uint32_t)change : 0;
    active->committing += attempt->stage == STAGE_COMMITTING ? (uint32_t)change : 0;
    INVARIANT((uint64_t)active->at_gate + active->committing <= active->attempt_count);
}

/* No job commits once the gate is closed, and no two at once where only one may win. */
static bool may_pass_gate(const struct attempt_state *attempt)
{
    const struct active_group *active = attempt->active;
    return !attempt->stop_sent && (active->gate == GATE_OPEN || attempt->info.kind == STEP_UNDO) &&
           (active->committing == 0 || !spec_wants_one_winner(active->spec));
}

void attempt_set_stage(struct attempt_state *attempt, enum attempt_stage stage)
{
    INVARIANT(attempt->stage == (stage == STAGE_AT_GATE ? STAGE_RUNNING : STAGE_AT_GATE));
    INVARIANT(stage == STAGE_RUNNING || stage == STAGE_AT_GATE || may_pass_gate(attempt));
    count_stage(attempt, -1);
    attempt->stage = stage;
    count_stage(attempt, 1);
}

struct pending_outcome attempt_outcome(const struct attempt_state *attempt, uint32_t step,
                                       enum job_state state)
{
    const struct active_group *active = attempt->active;
    struct pending_outcome outcome = {
        .fact = jobs_fact(active->group, attempt->steps[step].job, attempt->info.kind),
        .group_target = attempt->info.group_target,
        .started_at_us = attempt->started_at_us,
        .at_us = active->core->now_us,
        .cancel_requested_at_us = attempt->cancel_requested_at_us};
    outcome.fact.state = state;
    if (attempt->info.kind == STEP_DO && state != JOB_RUNNING) {
        outcome.fact.effect = EFFECT_NONE;
    }
    return outcome;
}

struct pending_outcome attempt_commit_outcome(const struct attempt_state *attempt, uint32_t step,
                                              const struct detail *detail)
{
    struct pending_outcome outcome = attempt_outcome(attempt, step, JOB_FULFILLED);
    outcome.fact.effect =
        attempt->info.kind == STEP_UNDO
            ? EFFECT_UNDONE
            : job_effect(attempt->active->spec, attempt->steps[step].job, EFFECT_APPLIED);
    pending_outcome_count_rows(&outcome, detail);
    return outcome;
}

void attempt_free(struct attempt_state *attempt)
{
    struct active_group *active = attempt->active;
    struct group_target *group_target = attempt_group_target(attempt);
    INVARIANT(active->attempt_count > 0 && group_target->in_doubt >= attempt->in_doubt);
    active->attempt_count--;
    count_stage(attempt, -1);
    group_target->in_doubt -= attempt->in_doubt;
    in_order_attempt_ended(group_target);
    queue_attempt_ended(attempt);
    HASH_DELETE(hh, active->core->attempts, attempt);
    DL_DELETE(active->attempts, attempt);
    ending_clear(&attempt->doubt);
    cut_free(attempt->info.cut);
    free(attempt);
}
