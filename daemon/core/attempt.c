/* Making an attempt of a group target's next jobs, and keeping track of it. */
#include <stdlib.h>
#include <strings.h>
#include <utlist.h>

#include "base/memory.h"
#include "core/active_group.h"

static struct attempt_state *attempt_new(struct group_target *group_target, enum step_kind kind,
                                         uint32_t step_count)
{
    struct active_group *active = group_target->active;
    struct attempt_state *attempt =
        memory_zeroed(1, sizeof *attempt + step_count * sizeof(struct step));
    attempt->shown = (struct attempt){.id = ++active->core->last_attempt,
                                      .owner = active->owner,
                                      .group_target = group_target_number(group_target),
                                      .kind = kind,
                                      .steps = attempt->steps,
                                      .step_count = step_count};
    attempt->active = active;
    attempt->transactional = true;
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
static enum flush_manner flush_needed(const struct group_target *group_target,
                                      const struct entry *entry, uint32_t count)
{
    const struct spec *spec = group_target->active->spec;
    if (spec->mode == MODE_RACE || spec->mode == MODE_ANY || spec->atomic || entry->undo ||
        entry->key || !entry->transactional || has_setting(entry, "synchronous_commit")) {
        return FLUSH_OWN;
    }
    /* After a group's last jobs a record is due anyway, and no job is left to start too soon. */
    return count == group_target->active->open && !group_target->remote ? FLUSH_BY_RECORD
                                                                        : FLUSH_SHARED;
}

static struct attempt_state *take_jobs(struct group_target *group_target)
{
    struct group *group = group_target->active->group;
    uint32_t count;
    uint32_t job = plan_take(group_target, &count);
    struct attempt_state *attempt = attempt_new(group_target, STEP_DO, count);
    const struct entry *entry = spec_entry_of(group->spec, job);
    attempt->transactional = entry->transactional;
    attempt->shown.flush = flush_needed(group_target, entry, count);
    for (uint32_t taken = 0; taken < count; job++) {
        if (job_can_start(group->jobs[job])) {
            group_show_running(group, job, job, STEP_DO);
            group->jobs[job].use = USE_TAKEN;
            attempt->steps[taken++] =
                (struct step){job, jobs_generation(group, job), group->jobs[job].attempts};
        }
    }
    pacer_spend(&group_target->active->pacer, count, attempt->started_at_us);
    return attempt;
}

static struct attempt_state *take_undo(struct group_target *group_target)
{
    struct group *group = group_target->active->group;
    uint32_t job = group_target->active->undo.job;
    if (group->undo_spent.job != job) {
        group->undo_spent = (struct undo_spent){.job = job};
    }
    group->jobs[job].undo = JOB_RUNNING;
    struct attempt_state *attempt = attempt_new(group_target, STEP_UNDO, 1);
    attempt->steps[0] =
        (struct step){job, jobs_generation(group, job), ++group->undo_spent.attempts};
    return attempt;
}

/* An owner cannot know all that the one before it committed while a group target is unfenced, so
 * each term has numbers of its own. */
void attempt_load(struct active_group *active, const struct legacy *legacy)
{
    const struct spec *spec = active->spec;
    for (uint32_t e = 0; e < spec->entry_count; e++) {
        active->undo.possible |= spec->entries[e].undo != NULL;
    }
    bool ordered = active->undo.possible || spec->mode == MODE_RACE || spec->mode == MODE_ANY;
    active->last_commit_order = ordered ? ((int64_t)legacy->term << 32) + 1 : 0;
}

int64_t core_commit_order(struct core *core, uint64_t id)
{
    const struct attempt_state *attempt = attempt_find(core, id);
    if (!attempt || attempt->shown.kind != STEP_DO || attempt->active->last_commit_order == 0) {
        return 0;
    }
    return ++attempt->active->last_commit_order;
}

struct attempt_state *attempt_start(struct group_target *group_target)
{
    struct active_group *active = group_target->active;
    struct attempt_state *attempt =
        group_target->listed_for == STEP_DO ? take_jobs(group_target) : take_undo(group_target);
    HASH_ADD(hh, active->core->attempts, shown.id, sizeof attempt->shown.id, attempt);
    DL_APPEND(active->attempts, attempt);
    active->attempt_count++;
    active->turn = ++active->core->last_turn;
    queue_attempt_started(attempt);
    way_note_start(group_target);
    sequence_note_start(group_target);
    enum effect effect = attempt->shown.kind == STEP_DO ? EFFECT_PENDING : EFFECT_APPLIED;
    actions_publish_steps(attempt, (struct group_event){.type = EVENT_STARTED, .effect = effect});
    return attempt;
}

struct attempt_state *attempt_find(const struct core *core, uint64_t id)
{
    struct attempt_state *attempt;
    HASH_FIND(hh, core->attempts, &id, sizeof id, attempt);
    return attempt;
}

struct note attempt_note(const struct attempt_state *attempt, uint32_t step, enum job_state state)
{
    const struct active_group *active = attempt->active;
    struct note note = {.fact =
                            jobs_fact(active->group, attempt->steps[step].job, attempt->shown.kind),
                        .group_target = attempt->shown.group_target,
                        .started_at_us = attempt->started_at_us,
                        .at_us = active->core->now_us,
                        .cancel_requested_at_us = attempt->cancel_requested_at_us};
    note.fact.state = state;
    if (attempt->shown.kind == STEP_DO && state != JOB_RUNNING) {
        note.fact.effect = EFFECT_NONE;
    }
    return note;
}

void attempt_free(struct attempt_state *attempt)
{
    struct active_group *active = attempt->active;
    active->attempt_count--;
    active->at_gate -= attempt->stage == STAGE_AT_GATE;
    active->committing -= attempt->stage == STAGE_COMMITTING;
    active->group_targets[attempt->shown.group_target].in_doubt -= attempt->in_doubt;
    sequence_note_end(&active->group_targets[attempt->shown.group_target]);
    queue_attempt_ended(attempt);
    HASH_DELETE(hh, active->core->attempts, attempt);
    DL_DELETE(active->attempts, attempt);
    ending_clear(&attempt->doubt);
    free(attempt);
}
