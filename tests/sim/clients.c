/* What callers do to a group: abort, pause, amend and resume it; and once it has settled, resolve,
 * retry and undo it. */
#include "base/memory.h"
#include "base/timestamp.h"
#include "sim/world.h"

static void abort_group(void *subject)
{
    struct stored *stored = subject;
    if (!stored->state.settled && stored->controls.abort == REASON_NONE) {
        bool vanishes = world_chance(stored->world, 20);
        TRACE(stored->world, "client aborts %s", stored->spec->key);
        stored->controls.abort = vanishes ? REASON_DISCONNECTED : REASON_ABORTED;
        stored->controls.abort_message = vanishes ? NULL : "changed my mind";
        load_notify(stored);
    }
}

static void resume_group(void *subject)
{
    struct stored *stored = subject;
    stored->controls.paused = false;
    stored->controls.concurrency = world_pick(stored->world, 3);
    TRACE(stored->world, "client resumes %s with concurrency %u", stored->spec->key,
          stored->controls.concurrency);
    load_notify(stored);
}

/* The model's statements are the same in every revision. */
static void amend_group(void *subject)
{
    struct stored *stored = subject;
    struct error error;
    bool is_running = stored->owner && stored->owner->attempts_out > 0 && !stored->controls.paused;
    if (stored->accepted && group_may_be_revised(stored->report, true, is_running, &error)) {
        stored->revision++;
        TRACE(stored->world, "client amends %s to revision %u", stored->spec->key,
              stored->revision);
        load_notify(stored);
    }
}

static void pause_group(void *subject)
{
    struct stored *stored = subject;
    struct world *world = stored->world;
    TRACE(world, "client pauses %s", stored->spec->key);
    stored->controls.paused = true;
    load_notify(stored);
    uint32_t pause_us = 1 + world_pick(world, 100000);
    if (world_chance(world, 50)) {
        world_at(world, world->now_us + world_pick(world, pause_us), NULL, amend_group, stored);
    }
    world_at(world, world->now_us + pause_us, NULL, resume_group, stored);
}

static void maybe_call(struct stored *stored, uint32_t percent, happening_function *call)
{
    struct world *world = stored->world;
    if (world_chance(world, percent)) {
        uint32_t within_us = world_chance(world, 50) ? 10000 : 100000;
        world_at(world, world->now_us + world_pick(world, within_us), NULL, call, stored);
    }
}

static void begin_round(struct stored *stored)
{
    struct world *world = stored->world;
    struct controls *controls = &stored->controls;
    int64_t deadline_us = stored->spec->deadline_ms * US_PER_MS;
    controls->abort = REASON_NONE;
    controls->abort_message = NULL;
    stored->late = false;
    stored->backoff_count = 0;
    stored->ticket.deferrals = 0;
    stored->ticket.deferred = false;
    controls->start_at_us = clock_of_home(world) + (world_chance(world, 10) ? 20000 : 0);
    controls->deadline_at_us = deadline_us ? controls->start_at_us + deadline_us : 0;
    stored->due = controls->start_at_us == clock_of_home(world);
    stored->since_us = world->now_us;
    if (stored->accepted) {
        ownership_announce(world);
    } else {
        world_soon(world, NULL, ownership_submit, stored);
    }
    maybe_call(stored, 35, abort_group);
    maybe_call(stored, 15, pause_group);
    maybe_call(stored, 10, amend_group);
}

void clients_plan(struct stored *stored)
{
    stored->controls.concurrency = stored->spec->concurrency;
    stored->controls.rate = stored->spec->rate;
    if (stored->submit_at_us != 0) {
        stored->due = true;
        stored->since_us = stored->submit_at_us;
        world_at(stored->world, stored->submit_at_us, NULL, ownership_submit, stored);
        return;
    }
    stored->repairs_left = world_pick(stored->world, 3);
    begin_round(stored);
}

/* Like a person who has looked, it tells the truth. */
static void resolve_job(struct stored *stored, uint32_t job)
{
    CLEANUP(repair_clear) struct repair repair = {0};
    struct truth *truth = &stored->jobs[job];
    struct error error = {0};
    TRACE(stored->world, "client resolves %s job %u", stored->spec->key, job);
    bool planned = group_plan_resolve(stored->report, &job, 1, truth->effect, &repair, &error);
    REQUIRE(stored, planned, "resolve is refused: %s", error.message);
    truth->committed = truth->begun = truth->effect == EFFECT_APPLIED;
    truth->reported = JOB_WAITING;
    truth->commits_seen = stored->world->commits;
    truth->commit_number = ++stored->world->commits;
    truth->commit_order = (int64_t)++stored->term << 32;
    database_store(stored, &repair.state, repair.facts, repair.fact_count);
    rules_check_settled(stored, &repair.counts);
    stored->world->cases[CASE_RESOLVED]++;
}

/* Only what has left no effect may run again, whatever the core has planned. */
static void permit_another_run(struct stored *stored)
{
    for (uint32_t job = 0; job < stored->spec->job_count; job++) {
        struct truth *truth = &stored->jobs[job];
        if (truth->effect == EFFECT_UNDONE ||
            (truth->effect == EFFECT_NONE && !truth->committed && !truth->begun)) {
            *truth = (struct truth){.behaviours[STEP_DO] = workload_behaviour(stored)};
        }
    }
}

static void start_next_round(struct stored *stored, bool retry)
{
    CLEANUP(repair_clear) struct repair repair = {0};
    struct world *world = stored->world;
    struct error error;
    TRACE(world, "client asks to %s %s", retry ? "retry" : "undo", stored->spec->key);
    if (!(retry ? group_plan_retry(stored->report, &repair, &error)
                : group_plan_undo(stored->report, clock_of_home(world), &repair, &error))) {
        TRACE(world, "it is refused: %s", error.message);
        return;
    }
    if (retry) {
        permit_another_run(stored);
    }
    for (uint32_t job = 0; job < stored->spec->job_count; job++) {
        stored->jobs[job].behaviours[STEP_UNDO] = workload_behaviour(stored);
    }
    world->cases[retry ? CASE_RETRY_ROUND : CASE_UNDO_ROUND]++;
    database_store(stored, &repair.state, repair.facts, repair.fact_count);
    begin_round(stored);
}

static void repair_group(void *subject)
{
    struct stored *stored = subject;
    for (uint32_t job = 0; job < stored->spec->job_count; job++) {
        if (group_job(stored->report, job).effect == EFFECT_UNKNOWN &&
            world_chance(stored->world, 70)) {
            resolve_job(stored, job);
        }
    }
    const struct counts *counts = group_counts(stored->report);
    start_next_round(stored,
                     world_chance(stored->world, counts->applied == counts->total ? 10 : 75));
}

void clients_see_settled(struct stored *stored)
{
    if (stored->repairs_left > 0) {
        stored->repairs_left--;
        world_soon(stored->world, NULL, repair_group, stored);
    }
}
