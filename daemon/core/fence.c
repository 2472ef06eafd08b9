/* Taking over from an earlier owner: what a group target's journal shows once it is final. */
#include "base/memory.h"
#include "base/timestamp.h"
#include "core/active_group.h"

/* Beyond this, a target that is down must hold up only its own jobs. */
#define FENCE_PATIENCE_US (5 * US_PER_SECOND)

bool fence_is_awaited(struct active_group *active)
{
    int64_t ends_us = active->added_at_us + FENCE_PATIENCE_US;
    if (active->unfenced == 0 || active->core->now_us >= ends_us) {
        return false;
    }
    active_group_wake_at(active, ends_us);
    return true;
}

static void publish_found(struct active_group *active, const struct note *note)
{
    actions_publish(active, note->group_target,
                    (struct group_event){.type = EVENT_RECONCILED,
                                         .job = note->fact.first,
                                         .job_count = 1,
                                         .undo = note->fact.kind == FACT_UNDO,
                                         .attempt = note->fact.attempts,
                                         .effect = note->fact.effect},
                    "");
}

static struct note note_for(const struct active_group *active, uint32_t job, enum step_kind kind)
{
    return (struct note){.fact = jobs_fact(active->group, job, kind),
                         .group_target = spec_target_of(active->spec, job),
                         .at_us = active->core->now_us};
}

static void end_started_job(struct active_group *active, uint32_t job)
{
    struct note note = note_for(active, job, STEP_DO);
    note.fact.state = JOB_REJECTED;
    note.fact.effect = entry_effect(spec_entry_of(active->spec, job), EFFECT_UNKNOWN);
    note.fact.detail = detail_new();
    note.fact.detail->failure = FAILURE_INTERRUPTED;
    note.fact.detail->message =
        memory_string("its daemon stopped after the statement may have begun");
    publish_found(active, &note);
    verdict_observe(active, note);
}

void fence_end_started(struct active_group *active)
{
    const struct group *group = active->group;
    for (uint32_t job = 0; group->counts.running > 0 && job < group->counts.total; job++) {
        if (group->jobs[job].state == JOB_RUNNING && group->jobs[job].use == USE_FREE &&
            !active->group_targets[spec_target_of(active->spec, job)].unfenced) {
            end_started_job(active, job);
        }
    }
}

static bool is_news(const struct active_group *active, const struct fact *row)
{
    if (row->first >= active->spec->job_count ||
        row->generation != jobs_generation(active->group, row->first)) {
        return false;
    }
    struct job job = active->group->jobs[row->first];
    if (row->kind == FACT_UNDO) {
        return job_can_be_undone(job, spec_entry_of(active->spec, row->first));
    }
    return !job_has_ended(job) && job.use == USE_FREE;
}

static void adopt_commit(struct group_target *group_target, struct fact *row)
{
    struct active_group *active = group_target->active;
    bool undo = row->kind == FACT_UNDO;
    struct note note = note_for(active, row->first, undo ? STEP_UNDO : STEP_DO);
    note.fact.state = JOB_FULFILLED;
    note.fact.effect = undo ? EFFECT_UNDONE
                            : entry_effect(spec_entry_of(active->spec, row->first), EFFECT_APPLIED);
    note.fact.attempts = row->attempts;
    note.journaled = !group_target->remote;
    int64_t order = row->detail ? row->detail->commit_order : 0;
    if (!undo && active->first_fulfilled == NO_JOB) {
        active->first_commit_order = order;
    } else if (!undo && order < active->first_commit_order) {
        active->first_commit_order = order;
        active->first_fulfilled = row->first;
    }
    if (group_target->remote) {
        note.fact.detail = row->detail;
        row->detail = NULL;
    }
    publish_found(active, &note);
    if (undo) {
        undo_observe(active, note);
    } else {
        verdict_observe(active, note);
    }
}

void core_group_target_fenced(struct core *core, struct group *group, uint32_t group_target,
                              struct fact *facts, size_t count, int64_t now_us)
{
    struct active_group *active = group->active;
    if (!active || !active->group_targets[group_target].unfenced) {
        facts_free(facts, count);
        return;
    }
    core->now_us = now_us;
    for (size_t i = 0; i < count; i++) {
        if (!is_news(active, &facts[i])) {
            continue;
        }
        if (facts[i].kind == FACT_START) {
            group_apply_journal(group, &facts[i]);
        } else {
            adopt_commit(&active->group_targets[group_target], &facts[i]);
        }
    }
    facts_free(facts, count);
    active->group_targets[group_target].unfenced = false;
    active->unfenced--;
    retry_take_up(&active->group_targets[group_target]);
    fence_end_started(active);
    verdict_review(active);
    plan_cancel_waiting(active, &active->group_targets[group_target]);
    active_group_advance(active);
}
