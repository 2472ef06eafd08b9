/* Taking over from an earlier owner: what a lane's journal shows once it is final. */
#include "base/memory.h"
#include "base/timestamp.h"
#include "core/round.h"

/* Beyond this, a target that is down must hold up only its own jobs. */
#define FENCE_PATIENCE_US (5 * US_PER_SECOND)

bool fence_is_awaited(struct round *round)
{
    int64_t ends_us = round->added_at_us + FENCE_PATIENCE_US;
    if (round->unfenced == 0 || round->core->now_us >= ends_us) {
        return false;
    }
    round_wake_at(round, ends_us);
    return true;
}

static void publish_found(struct round *round, const struct note *note)
{
    actions_publish(round, note->lane,
                    (struct group_event){.type = EVENT_RECONCILED,
                                         .job = note->fact.first,
                                         .job_count = 1,
                                         .undo = note->fact.kind == FACT_UNDO,
                                         .attempt = note->fact.attempts,
                                         .effect = note->fact.effect},
                    "");
}

static struct note note_for(const struct round *round, uint32_t job, enum step_kind kind)
{
    return (struct note){.fact = jobs_fact(round->group, job, kind),
                         .lane = spec_target_of(round->spec, job),
                         .at_us = round->core->now_us};
}

static void end_started_job(struct round *round, uint32_t job)
{
    struct note note = note_for(round, job, STEP_DO);
    note.fact.state = JOB_REJECTED;
    note.fact.effect = entry_effect(spec_entry_of(round->spec, job), EFFECT_UNKNOWN);
    note.fact.detail = detail_new();
    note.fact.detail->failure = FAILURE_INTERRUPTED;
    note.fact.detail->message =
        memory_string("its daemon stopped after the statement may have begun");
    publish_found(round, &note);
    verdict_observe(round, note);
}

void fence_end_started(struct round *round)
{
    const struct group *group = round->group;
    for (uint32_t job = 0; group->counts.running > 0 && job < group->counts.total; job++) {
        if (group->jobs[job].state == JOB_RUNNING && group->jobs[job].use == USE_FREE &&
            !round->lanes[spec_target_of(round->spec, job)].unfenced) {
            end_started_job(round, job);
        }
    }
}

static bool is_news(const struct round *round, const struct fact *row)
{
    if (row->first >= round->spec->job_count ||
        row->generation != jobs_generation(round->group, row->first)) {
        return false;
    }
    struct job job = round->group->jobs[row->first];
    if (row->kind == FACT_UNDO) {
        return job_can_be_undone(job, spec_entry_of(round->spec, row->first));
    }
    return !job_has_ended(job) && job.use == USE_FREE;
}

static void adopt_commit(struct lane *lane, struct fact *row)
{
    struct round *round = lane->round;
    bool undo = row->kind == FACT_UNDO;
    struct note note = note_for(round, row->first, undo ? STEP_UNDO : STEP_DO);
    note.fact.state = JOB_FULFILLED;
    note.fact.effect =
        undo ? EFFECT_UNDONE : entry_effect(spec_entry_of(round->spec, row->first), EFFECT_APPLIED);
    note.fact.attempts = row->attempts;
    note.journaled = !lane->remote;
    int64_t order = row->detail ? row->detail->commit_order : 0;
    if (!undo && round->first_fulfilled == NO_JOB) {
        round->first_commit_order = order;
    } else if (!undo && order < round->first_commit_order) {
        round->first_commit_order = order;
        round->first_fulfilled = row->first;
    }
    if (lane->remote) {
        note.fact.detail = row->detail;
        row->detail = NULL;
    }
    publish_found(round, &note);
    if (undo) {
        undo_observe(round, note);
    } else {
        verdict_observe(round, note);
    }
}

void core_lane_fenced(struct core *core, struct group *group, uint32_t lane, struct fact *facts,
                      size_t count, int64_t now_us)
{
    struct round *round = group->round;
    if (!round || !round->lanes[lane].unfenced) {
        facts_free(facts, count);
        return;
    }
    core->now_us = now_us;
    for (size_t i = 0; i < count; i++) {
        if (!is_news(round, &facts[i])) {
            continue;
        }
        if (facts[i].kind == FACT_START) {
            group_apply_journal(group, &facts[i]);
        } else {
            adopt_commit(&round->lanes[lane], &facts[i]);
        }
    }
    facts_free(facts, count);
    round->lanes[lane].unfenced = false;
    round->unfenced--;
    retry_take_up(&round->lanes[lane]);
    fence_end_started(round);
    verdict_review(round);
    plan_cancel_waiting(round, &round->lanes[lane]);
    round_advance(round);
}
