/* Making an attempt of a lane's next jobs, and keeping track of it. */
#include <stdlib.h>
#include <strings.h>
#include <utlist.h>

#include "base/memory.h"
#include "core/round.h"

static struct flight *flight_new(struct lane *lane, enum step_kind kind, uint32_t step_count)
{
    struct round *round = lane->round;
    struct flight *flight = memory_zeroed(1, sizeof *flight + step_count * sizeof(struct step));
    flight->attempt = (struct attempt){.id = ++round->core->last_attempt,
                                       .owner = round->owner,
                                       .lane = lane_number(lane),
                                       .kind = kind,
                                       .steps = flight->steps,
                                       .step_count = step_count};
    flight->round = round;
    flight->transactional = true;
    flight->started_at_us = round->core->now_us;
    return flight;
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
static enum flush_manner flush_needed(const struct lane *lane, const struct entry *entry,
                                      uint32_t count)
{
    const struct spec *spec = lane->round->spec;
    if (spec->mode == MODE_RACE || spec->mode == MODE_ANY || spec->atomic || entry->undo ||
        entry->key || !entry->transactional || has_setting(entry, "synchronous_commit")) {
        return FLUSH_OWN;
    }
    /* After a group's last jobs a record is due anyway, and no job is left to start too soon. */
    return count == lane->round->open && !lane->remote ? FLUSH_BY_RECORD : FLUSH_SHARED;
}

static struct flight *take_jobs(struct lane *lane)
{
    struct group *group = lane->round->group;
    uint32_t count;
    uint32_t job = plan_take(lane, &count);
    struct flight *flight = flight_new(lane, STEP_DO, count);
    const struct entry *entry = spec_entry_of(group->spec, job);
    flight->transactional = entry->transactional;
    flight->attempt.flush = flush_needed(lane, entry, count);
    for (uint32_t taken = 0; taken < count; job++) {
        if (job_can_start(group->jobs[job])) {
            group_show_running(group, job, job, STEP_DO);
            group->jobs[job].use = USE_TAKEN;
            flight->steps[taken++] =
                (struct step){job, jobs_generation(group, job), group->jobs[job].attempts};
        }
    }
    pacer_spend(&lane->round->pacer, count, flight->started_at_us);
    return flight;
}

static struct flight *take_undo(struct lane *lane)
{
    struct group *group = lane->round->group;
    uint32_t job = lane->round->undo.job;
    if (group->undo_spent.job != job) {
        group->undo_spent = (struct undo_spent){.job = job};
    }
    group->jobs[job].undo = JOB_RUNNING;
    struct flight *flight = flight_new(lane, STEP_UNDO, 1);
    flight->steps[0] =
        (struct step){job, jobs_generation(group, job), ++group->undo_spent.attempts};
    return flight;
}

/* An owner cannot know all that the one before it committed while a lane is unfenced, so each term
 * has numbers of its own. */
void flight_load(struct round *round, const struct legacy *legacy)
{
    const struct spec *spec = round->spec;
    for (uint32_t e = 0; e < spec->entry_count; e++) {
        round->undo.possible |= spec->entries[e].undo != NULL;
    }
    bool ordered = round->undo.possible || spec->mode == MODE_RACE || spec->mode == MODE_ANY;
    round->last_commit_order = ordered ? ((int64_t)legacy->term << 32) + 1 : 0;
}

int64_t core_commit_order(struct core *core, uint64_t attempt)
{
    const struct flight *flight = flight_find(core, attempt);
    if (!flight || flight->attempt.kind != STEP_DO || flight->round->last_commit_order == 0) {
        return 0;
    }
    return ++flight->round->last_commit_order;
}

struct flight *flight_start(struct lane *lane)
{
    struct round *round = lane->round;
    struct flight *flight = lane->listed_for == STEP_DO ? take_jobs(lane) : take_undo(lane);
    HASH_ADD(hh, round->core->flights, attempt.id, sizeof flight->attempt.id, flight);
    DL_APPEND(round->flights, flight);
    round->flight_count++;
    round->turn = ++round->core->last_turn;
    queue_flight_started(flight);
    way_note_start(lane);
    sequence_note_start(lane);
    enum effect effect = flight->attempt.kind == STEP_DO ? EFFECT_PENDING : EFFECT_APPLIED;
    actions_publish_steps(flight, (struct group_event){.type = EVENT_STARTED, .effect = effect});
    return flight;
}

struct flight *flight_find(const struct core *core, uint64_t id)
{
    struct flight *flight;
    HASH_FIND(hh, core->flights, &id, sizeof id, flight);
    return flight;
}

struct note flight_note(const struct flight *flight, uint32_t step, enum job_state state)
{
    const struct round *round = flight->round;
    struct note note = {.fact =
                            jobs_fact(round->group, flight->steps[step].job, flight->attempt.kind),
                        .lane = flight->attempt.lane,
                        .started_at_us = flight->started_at_us,
                        .at_us = round->core->now_us,
                        .cancel_requested_at_us = flight->cancel_requested_at_us};
    note.fact.state = state;
    if (flight->attempt.kind == STEP_DO && state != JOB_RUNNING) {
        note.fact.effect = EFFECT_NONE;
    }
    return note;
}

void flight_free(struct flight *flight)
{
    struct round *round = flight->round;
    round->flight_count--;
    round->at_gate -= flight->stage == STAGE_AT_GATE;
    round->committing -= flight->stage == STAGE_COMMITTING;
    round->lanes[flight->attempt.lane].in_doubt -= flight->in_doubt;
    sequence_note_end(&round->lanes[flight->attempt.lane]);
    queue_flight_ended(flight);
    HASH_DELETE(hh, round->core->flights, flight);
    DL_DELETE(round->flights, flight);
    ending_clear(&flight->doubt);
    free(flight);
}
