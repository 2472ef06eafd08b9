/* The six promises, checked against what has really happened. Each message begins with the name of
 * the promise. Those about positions and blame are in rules.c, where records are checked. */
#include <stdarg.h>

#include "base/buffer.h"
#include "sim/world.h"

void promise_broken(const struct stored *stored, const char *format, ...)
{
    struct world *world = stored->world;
    if (world->violation) {
        return;
    }
    struct buffer text = {0};
    va_list arguments;
    va_start(arguments, format);
    buffer_add_vformat(&text, format, arguments);
    va_end(arguments);
    buffer_add_format(&text, " (group %s)", stored->spec->key);
    world->violation = buffer_take(&text);
    TRACE(world, "BROKEN: %s", world->violation);
}

static bool comes_after(const struct spec *spec, const struct entry *entry,
                        const struct entry *needed)
{
    uint32_t reached = 1U << (entry - spec->entries);
    for (uint32_t pass = 0; pass < spec->entry_count; pass++) {
        for (uint32_t e = 0; e < spec->entry_count; e++) {
            for (uint32_t i = 0; (reached >> e & 1) && i < spec->entries[e].after_count; i++) {
                reached |= 1U << spec->entries[e].after[i];
            }
        }
    }
    return entry != needed && (reached >> (needed - spec->entries) & 1);
}

/* Two commits that were on their way together have no order. */
static bool committed_later(const struct stored *stored, uint32_t job, uint32_t earlier)
{
    return stored->jobs[job].commits_seen >= stored->jobs[earlier].commit_number;
}

static bool awaits_undo(const struct stored *stored, uint32_t job)
{
    return stored->jobs[job].effect == EFFECT_APPLIED &&
           group_job(stored->report, job).effect == EFFECT_APPLIED &&
           spec_entry_of(stored->spec, job)->undo;
}

static bool is_rested_on(const struct stored *stored, uint32_t job)
{
    const struct spec *spec = stored->spec;
    for (uint32_t other = 0; other < spec->job_count; other++) {
        if (awaits_undo(stored, other) &&
            comes_after(spec, spec_entry_of(spec, other), spec_entry_of(spec, job))) {
            return true;
        }
    }
    return false;
}

static void check_undo_order(const struct stored *stored, uint32_t job, uint32_t other)
{
    const struct spec *spec = stored->spec;
    const struct entry *entry = spec_entry_of(spec, job);
    const struct entry *other_entry = spec_entry_of(spec, other);
    REQUIRE(stored, !comes_after(spec, other_entry, entry),
            "job %u is undone before job %u, which comes after it", job, other);
    REQUIRE(stored,
            stored->misordered || !committed_later(stored, other, job) ||
                is_rested_on(stored, other),
            "job %u is undone before job %u, which committed later", job, other);
    uint64_t *cases = stored->world->cases;
    cases[CASE_UNDO_ACROSS_OWNERS] +=
        stored->jobs[job].commit_order >> 32 > stored->jobs[other].commit_order >> 32;
    cases[CASE_UNDO_AGAINST_STORED_ORDER] +=
        stored->misordered && comes_after(spec, entry, other_entry);
}

static void check_undo(const struct stored *stored, uint32_t job)
{
    const struct truth *truth = &stored->jobs[job];
    const struct counts *counts = group_counts(stored->report);
    REQUIRE(stored, truth->effect == EFFECT_APPLIED, "Once: job %u is undone while it is %s", job,
            effect_name(truth->effect));
    REQUIRE(stored,
            stored->state.verdict == VERDICT_REJECTED && counts->waiting + counts->running == 0,
            "job %u is undone before the group is rejected and has ended", job);
    REQUIRE(stored,
            stored->spec->undo_on == UNDO_ON_REJECTED || stored->state.reason.code == REASON_UNDONE,
            "job %u is undone without a request", job);
    for (uint32_t other = 0; other < stored->spec->job_count; other++) {
        if (other != job && awaits_undo(stored, other)) {
            check_undo_order(stored, job, other);
        }
    }
}

/* An owner that finds a race's commits already made must name the first of them. */
void promises_check_winner(const struct load *load, uint32_t winner)
{
    const struct stored *stored = load->stored;
    if (winner == NO_JOB || stored->spec->mode != MODE_RACE || load->jobs_started > 0) {
        return;
    }
    for (uint32_t other = 0; other < stored->spec->job_count; other++) {
        REQUIRE(stored,
                !stored->jobs[other].committed ||
                    !spec_entry_of(stored->spec, other)->transactional ||
                    !committed_later(stored, winner, other),
                "True: job %u wins, though job %u had committed before it", winner, other);
    }
}

/* The step is about to change the data. */
void promises_check_effect(const struct backend *backend, struct step step)
{
    const struct stored *stored = backend->load->stored;
    const struct truth *truth = &stored->jobs[step.job];
    if (backend->kind == STEP_UNDO) {
        check_undo(stored, step.job);
    } else {
        REQUIRE(stored, !truth->committed && !truth->begun, "Once: job %u takes effect again",
                step.job);
        REQUIRE(stored, truth->reported == JOB_WAITING,
                "True: job %u takes effect after it was reported %s", step.job,
                job_state_name(truth->reported));
        REQUIRE(stored, !backend->passed_after_abort,
                "Stopped: job %u was sent COMMIT after the abort was answered", step.job);
    }
    REQUIRE(stored, !stored->state.settled, "True: job %u changes a settled group", step.job);
}

void promises_check_stop(const struct backend *backend)
{
    struct load *load = backend->load;
    uint32_t job = backend->steps[0].job;
    REQUIRE(load->stored, !backend->passed_gate || !backend->transactional,
            "No bystanders: the COMMIT of job %u is cancelled", job);
    if (load->node->halted && !backend->passed_gate) {
        return;
    }
    load->has_stopped_work = true;
    REQUIRE(load->stored, backend->kind == STEP_DO, "No bystanders: undo %u is cancelled", job);
    REQUIRE(load->stored, !backend->passed_gate || load->controls.abort || load->late,
            "No bystanders: job %u has no transaction, and is cancelled without an abort", job);
}

static bool is_true(const struct stored *stored, uint32_t job, struct job_status status)
{
    const struct truth *truth = &stored->jobs[job];
    const struct entry *entry = spec_entry_of(stored->spec, job);
    if ((status.state == JOB_FULFILLED) != truth->committed && status.effect != EFFECT_UNKNOWN) {
        return false;
    }
    switch (status.effect) {
    case EFFECT_NONE:
        return truth->effect == EFFECT_NONE && !truth->begun;
    case EFFECT_APPLIED:
        /* The home may not have heard of an undo yet. */
        return truth->effect == EFFECT_APPLIED ||
               (truth->effect == EFFECT_UNDONE && status.undo_due &&
                status.undo_state < JOB_FULFILLED);
    case EFFECT_UNDONE:
        return truth->effect == EFFECT_UNDONE;
    default:
        return status.effect == EFFECT_UNKNOWN && !entry->transactional;
    }
}

static void check_stopped(const struct stored *stored)
{
    for (const struct backend *backend = stored->world->backends; backend;
         backend = backend->next) {
        if (backend->load->stored != stored || backend->kind == STEP_UNDO) {
            continue;
        }
        bool can_be_stopped = backend->stage == BACKEND_RUNNING ||
                              backend->stage == BACKEND_AT_GATE ||
                              backend->stage == BACKEND_EXECUTING;
        bool is_heard = backend->connected && backend->load == stored->owner;
        REQUIRE(stored, !can_be_stopped || !is_heard || backend->stop_asked,
                "Stopped: the abort is answered, and job %u was sent no cancel",
                backend->steps[0].job);
    }
}

void promises_check_report(struct stored *stored)
{
    uint32_t applied = 0;
    for (uint32_t job = 0; job < stored->spec->job_count; job++) {
        struct job_status status = group_job(stored->report, job);
        struct truth *truth = &stored->jobs[job];
        applied += truth->effect == EFFECT_APPLIED;
        REQUIRE(stored, truth->reported == JOB_WAITING || truth->reported == status.state,
                "True: job %u was reported %s, and now is %s", job, job_state_name(truth->reported),
                job_state_name(status.state));
        if (status.state < JOB_FULFILLED) {
            continue;
        }
        truth->reported = status.state;
        REQUIRE(stored, is_true(stored, job, status), "True: job %u is reported %s, %s, but is %s",
                job, job_state_name(status.state), effect_name(status.effect),
                effect_name(truth->effect));
        REQUIRE(stored, !truth->outran_abort || status.cancel_requested,
                "Stopped: job %u outran the abort, and its report does not say so", job);
    }
    REQUIRE(stored, applied <= 1 || !spec_wants_one_winner(stored->spec),
            "One winner: %u jobs are applied", applied);
    if (stored->state.stopped) {
        check_stopped(stored);
    }
}

static bool is_durable(const struct stored *stored, const struct group_event *event, uint32_t job)
{
    struct job_status status = group_job(stored->report, job);
    enum job_state state = event->undo ? status.undo_state : status.state;
    switch (event->type) {
    case EVENT_FULFILLED:
    case EVENT_UNDONE:
        return state == JOB_FULFILLED;
    case EVENT_REJECTED:
        return state == JOB_REJECTED;
    case EVENT_CANCELLED:
        return state == JOB_CANCELLED;
    default:
        return true;
    }
}

/* A settled group may have been changed since, by a caller who saw it settle. */
static bool is_current(const struct load *load)
{
    return load->round == load->stored->state.round && !load->stored->state.settled;
}

void promises_check_event(const struct load *load, const struct group_event *event)
{
    const struct stored *stored = load->stored;
    if (!is_current(load)) {
        return;
    }
    for (uint32_t job = event->job; job < event->job + event->job_count; job++) {
        REQUIRE(stored, is_durable(stored, event, job),
                "True: `%s` is published for job %u before it is durable",
                event_type_name(event->type), job);
    }
    REQUIRE(stored, event->type != EVENT_VERDICT || event->verdict == stored->state.verdict,
            "True: the verdict is published before it is durable");
    REQUIRE(stored, event->type != EVENT_SETTLED, "True: `settled` is published too soon");
}

/* The owner answers `status` from memory, which must never be ahead of the home. */
void promises_check_owner(const struct load *load)
{
    const struct stored *stored = load->stored;
    const struct group_state *state = group_state(load->group);
    REQUIRE(stored, !load->settled_in_commit || state->verdict != VERDICT_REJECTED,
            "True: node %u shows a verdict that has lost to the last commit", load->node->number);
    if (!is_current(load)) {
        return;
    }
    REQUIRE(stored,
            !state->settled && (!state->stopped || stored->state.stopped) &&
                (!state->verdict || state->verdict == stored->state.verdict),
            "True: node %u shows a state that is not durable", load->node->number);
    REQUIRE(stored, load->spec->job_count <= stored->spec->job_count,
            "True: node %u shows jobs that are not stored", load->node->number);
    for (uint32_t job = 0; job < load->spec->job_count; job++) {
        enum job_state shown = group_job(load->group, job).state;
        REQUIRE(stored, shown < JOB_FULFILLED || shown == stored->jobs[job].reported,
                "True: node %u shows job %u %s before that is durable", load->node->number, job,
                job_state_name(shown));
    }
}
