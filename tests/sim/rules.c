/* What a group's own fields ask for: when a job may start, who is blamed, and the verdict. */
#include <inttypes.h>
#include <string.h>

#include "base/timestamp.h"
#include "sim/world.h"

/* A timer may be this late, and the starts that it missed be made up for. */
#define RATE_SLACK_US (11 * US_PER_MS)
#define BATCH_GROWTH_MAX 4
#define FENCE_WAIT_MAX_US (5 * US_PER_SECOND)

static void check_dependencies(const struct stored *stored, uint32_t job)
{
    const struct entry *entry = spec_entry_of(stored->spec, job);
    for (uint32_t i = 0; i < entry->after_count; i++) {
        const struct entry *needed = &stored->spec->entries[entry->after[i]];
        for (uint32_t other = needed->first_job; other < needed->first_job + needed->job_count;
             other++) {
            REQUIRE(stored,
                    stored->jobs[other].reported == JOB_FULFILLED &&
                        stored->jobs[other].effect != EFFECT_UNDONE,
                    "job %u starts before job %u is fulfilled", job, other);
        }
    }
}

/* Each step follows only what is fulfilled, or the steps before it in its own batch. */
static void check_in_order(const struct backend *backend)
{
    const struct stored *stored = backend->load->stored;
    uint32_t step = 0;
    for (uint32_t job = 0; step < backend->step_count; job++) {
        if (job == backend->steps[step].job) {
            step++;
        } else if (spec_target_of(stored->spec, job) == backend->group_target) {
            REQUIRE(stored, stored->jobs[job].reported == JOB_FULFILLED,
                    "job %u starts before job %u of its target is fulfilled",
                    backend->steps[step].job, job);
        }
    }
}

static void check_batch(const struct backend *backend, uint32_t most)
{
    const struct load *load = backend->load;
    if (most == SPEC_BATCH_AUTO) {
        most = load->longest_batch > 0 ? BATCH_GROWTH_MAX * load->longest_batch : 1;
        load->node->world->cases[CASE_BATCH_GREW] += backend->step_count > 1;
    }
    REQUIRE(load->stored, backend->step_count <= most, "the batch of job %u is too long",
            backend->steps[0].job);
}

static void check_order(const struct backend *backend)
{
    struct load *load = backend->load;
    const struct spec *spec = load->stored->spec;
    uint32_t job = backend->steps[0].job;
    bool has_after = false;
    for (uint32_t e = 0; e < spec->entry_count; e++) {
        has_after |= spec->entries[e].after_count > 0;
    }
    REQUIRE(load->stored,
            !load->always_in_order || has_after || load->last_started[backend->group_target] <= job,
            "job %u starts out of order", job);
    load->last_started[backend->group_target] = job;

    if (spec_runs_in_order(spec)) {
        check_in_order(backend);
    }

    const struct counts *counts = group_counts(load->stored->report);
    if (spec->atomic) {
        REQUIRE(load->stored, backend->step_count == counts->waiting, "an atomic group is split");
    } else {
        check_dependencies(load->stored, job);
        check_batch(backend, spec_entry_of(spec, job)->batch);
    }
}

static bool is_within_rate(double rate, uint32_t started_before, int64_t since_first_us)
{
    return rate == 0 ||
           started_before <= rate * (double)(since_first_us + RATE_SLACK_US) / US_PER_SECOND;
}

static void check_pace(const struct backend *backend)
{
    struct load *load = backend->load;
    const struct stored *stored = load->stored;
    const struct controls *controls = &load->controls;
    int64_t now_us = stored->world->now_us;
    load->first_start_us = load->jobs_started ? load->first_start_us : now_us;
    REQUIRE(stored,
            is_within_rate(controls->rate, load->jobs_started, now_us - load->first_start_us),
            "the rate is exceeded");
    load->jobs_started += backend_jobs_started(backend);
    load->stored->started_unfenced |=
        load->unfenced > 0 && now_us >= load->admitted_at_us + FENCE_WAIT_MAX_US;
    REQUIRE(stored, !controls->concurrency || load->attempts_out <= controls->concurrency,
            "the concurrency is exceeded");
    REQUIRE(stored, !stored->spec->hold_while || load->hold_is_clear[backend->group_target],
            "a job starts while it is held");
    REQUIRE(stored, !controls->paused, "a job starts too soon");
    REQUIRE(stored, !controls->abort && !clock_is_past_deadline(load),
            "Stopped: a job starts after the abort");
}

static void check_queue(const struct backend *backend)
{
    const struct stored *stored = backend->load->stored;
    struct node *node = backend->load->node;
    int64_t now_us = stored->world->now_us;
    REQUIRE(stored,
            !node->rules.concurrency ||
                node->limited_attempts_out +
                        (backend->kind == STEP_DO ? node->running_on_peers : 0) <=
                    node->rules.concurrency,
            "the queue's concurrency is exceeded");
    if (backend->kind == STEP_DO) {
        REQUIRE(stored, !node->rules.paused, "a job starts in a paused queue");
        node->first_limited_start_us =
            node->limited_jobs_started ? node->first_limited_start_us : now_us;
        REQUIRE(stored,
                is_within_rate(node->rules.rate, node->limited_jobs_started,
                               now_us - node->first_limited_start_us),
                "the queue's rate is exceeded");
        node->limited_jobs_started += backend_jobs_started(backend);
    }
}

/* Between two owners only the home's clock can measure it. */
static void check_backoff(const struct backend *backend, struct step step)
{
    const struct load *load = backend->load;
    struct world *world = load->node->world;
    const struct failure *failure = &load->stored->jobs[step.job].failures[backend->kind];
    int64_t backoff_us = spec_entry_of(load->stored->spec, step.job)->retry.backoff_ms * US_PER_MS;
    if (step.attempts > 1 && failure->attempts == step.attempts - 1 &&
        (failure->load == load || !world->home_stepped)) {
        REQUIRE(load->stored, world->now_us >= failure->at_us + backoff_us,
                "job %u starts again before its backoff is over", step.job);
        world->cases[CASE_BACKOFF_INHERITED] += failure->load != load;
    }
}

void rules_check_start(const struct backend *backend)
{
    const struct load *load = backend->load;
    load->stored->has_started = true;
    turns_check_limits(backend);
    if (load->node->retired) {
        return;
    }
    REQUIRE(load->stored, !load->node->draining, "an attempt starts in a drain");
    REQUIRE(load->stored, load->revision >= load->stored->answered_revision,
            "an attempt starts under revision %u after the next was answered", load->revision);
    if (strcmp(load->stored->spec->queue, LIMITED_QUEUE) == 0) {
        check_queue(backend);
    }
    for (uint32_t i = 0; i < backend->step_count; i++) {
        struct step step = backend->steps[i];
        REQUIRE(load->stored, spec_target_of(load->stored->spec, step.job) == backend->group_target,
                "job %u starts on the wrong target", step.job);
        REQUIRE(load->stored,
                step.attempts <= spec_entry_of(load->stored->spec, step.job)->retry.attempts,
                "job %u starts attempt %u", step.job, step.attempts);
        check_backoff(backend, step);
    }
    if (backend->kind == STEP_DO) {
        check_order(backend);
        check_pace(backend);
        wal_check_start(backend);
    }
}

static bool may_cancel(const struct stored *stored, const struct group_state *state)
{
    const struct spec *spec = stored->spec;
    return state->verdict != VERDICT_PENDING &&
           (!spec->continues || spec->atomic || spec->max_failures || stored->controls.abort ||
            stored->late || growth_began_badly(stored));
}

static bool is_unfulfilled_in(const struct record *record, uint32_t job)
{
    for (size_t i = 0; i < record->fact_count; i++) {
        const struct fact *fact = &record->facts[i];
        if (fact->first <= job && job <= fact->last && fact->state > JOB_FULFILLED) {
            return true;
        }
    }
    return false;
}

static bool follows_failure(const struct stored *stored, const struct record *record, uint32_t job)
{
    const struct spec *spec = stored->spec;
    for (uint32_t other = 0; spec_runs_in_order(spec) && other < job; other++) {
        if (spec_target_of(spec, other) == spec_target_of(spec, job) &&
            (group_job(stored->report, other).state > JOB_FULFILLED ||
             is_unfulfilled_in(record, other))) {
            return true;
        }
    }
    return false;
}

static void check_fact(const struct stored *stored, const struct record *record,
                       const struct fact *fact, uint32_t job)
{
    const struct entry *entry = spec_entry_of(stored->spec, job);
    enum step_kind kind = fact->kind == FACT_UNDO ? STEP_UNDO : STEP_DO;
    /* The last step of an atomic group answers for what cannot be blamed on any. */
    if (stored->jobs[job].behaviours[kind] == BEHAVIOUR_SOUND && !stored->spec->atomic) {
        REQUIRE(stored, fact->attempts <= 1, "No bystanders: job %u spends an attempt", job);
        REQUIRE(stored,
                fact->state != JOB_REJECTED || fact->effect == EFFECT_UNKNOWN ||
                    stored->jobs[job].conflicted || stored->jobs[job].refused,
                "No bystanders: job %u is rejected through no fault of its own", job);
    }
    if (fact->state == JOB_CANCELLED && kind == STEP_DO) {
        REQUIRE(stored,
                fact->detail->failure == FAILURE_DEPENDENCY
                    ? entry->after_count > 0 || follows_failure(stored, record, job)
                    : may_cancel(stored, &record->state),
                "No bystanders: job %u is cancelled for no reason", job);
    }
    REQUIRE(stored,
            fact->state != JOB_FULFILLED ||
                fact->detail->row_count == results_of(stored, job).row_count,
            "Input order: job %u has the result of another", job);
    REQUIRE(stored,
            fact->state != JOB_FULFILLED || fact->detail->replayed == stored->jobs[job].replayed,
            "True: the record of job %u is wrong about its replay", job);
}

static void check_failure(const struct stored *stored, const struct fact *fact)
{
    enum failure_code failure = fact->detail->failure;
    uint64_t *cases = stored->world->cases;
    REQUIRE(stored,
            fact->state == JOB_REJECTED ||
                (failure != FAILURE_KEY_CONFLICT && failure != FAILURE_RESULT &&
                 failure != FAILURE_ROW_COUNT && failure != FAILURE_LIMIT),
            "job %u is retried after `%s`", fact->first, failure_code_name(failure));
    cases[CASE_KEY_CONFLICT] += failure == FAILURE_KEY_CONFLICT;
    cases[CASE_UNEXPECTED_ROWS] += failure == FAILURE_ROW_COUNT;
    cases[CASE_TOO_MANY_PASSES] += failure == FAILURE_LIMIT;
    cases[CASE_DEPENDENCY_FAILED] += failure == FAILURE_DEPENDENCY;
    cases[CASE_BACKEND_LOST_TEN_TIMES] += fact->state == JOB_REJECTED && fact->losses == 10;
}

void rules_check_record(const struct load *load, const struct record *record)
{
    const struct stored *stored = load->stored;
    const struct group_state *before = &stored->state;
    const struct group_state *after = &record->state;
    REQUIRE(stored, stored->owner == load && after->round == before->round && !before->settled,
            "a record is written for a round that is over");
    REQUIRE(stored,
            before->verdict == VERDICT_PENDING ||
                (after->verdict == before->verdict && after->winner == before->winner &&
                 after->reason.code == before->reason.code),
            "True: the verdict changes");
    REQUIRE(stored, after->stopped || !before->stopped, "Stopped: the gate opens again");
    for (size_t i = 0; i < record->fact_count; i++) {
        check_failure(stored, &record->facts[i]);
        for (uint32_t job = record->facts[i].first; job <= record->facts[i].last; job++) {
            check_fact(stored, record, &record->facts[i], job);
        }
    }
}

static bool is_fulfilled(const struct stored *stored)
{
    const struct counts *counts = group_counts(stored->report);
    uint32_t winner = stored->state.winner;
    switch (stored->spec->mode) {
    case MODE_ALL:
        return counts->fulfilled == counts->total;
    case MODE_ALL_SETTLED:
        return counts->waiting + counts->running == 0;
    default:
        stored->world->cases[CASE_WINNER]++;
        return winner < counts->total && stored->jobs[winner].reported == JOB_FULFILLED;
    }
}

static bool is_rejected(const struct stored *stored)
{
    const struct spec *spec = stored->spec;
    const struct counts *counts = group_counts(stored->report);
    const struct reason *reason = &stored->state.reason;
    switch (reason->code) {
    case REASON_JOB_REJECTED:
        return (spec->mode == MODE_ALL || spec->mode == MODE_RACE) && reason->job < counts->total &&
               stored->jobs[reason->job].reported > JOB_FULFILLED;
    case REASON_ALL_REJECTED:
        return spec->mode == MODE_ANY && counts->rejected + counts->cancelled == counts->total;
    case REASON_ABORTED:
    case REASON_DISCONNECTED:
        return stored->controls.abort == reason->code;
    case REASON_DEADLINE:
        stored->world->cases[CASE_DEADLINE]++;
        return stored->late;
    case REASON_MAX_FAILURES:
        stored->world->cases[spec->max_failures > 0 ? CASE_MAX_FAILURES : CASE_BEGAN_BADLY]++;
        return spec->max_failures > 0
                   ? counts->rejected >= spec->max_failures
                   : counts->rejected >= FIRST_CHUNKS && growth_began_badly(stored);
    default:
        return false;
    }
}

void rules_check_verdict(const struct stored *stored)
{
    enum verdict verdict = stored->state.verdict;
    REQUIRE(stored, verdict == VERDICT_FULFILLED ? is_fulfilled(stored) : is_rejected(stored),
            "True: the durable facts do not make the verdict %s", verdict_name(verdict));
}

static void check_undos_ended(const struct stored *stored)
{
    uint32_t failed = 0;
    uint32_t left = 0;
    for (uint32_t job = 0; job < stored->spec->job_count; job++) {
        struct job_status status = group_job(stored->report, job);
        failed += status.undo_state == JOB_REJECTED;
        left += status.undo_state == JOB_CANCELLED;
        /* A job that was resolved since had nothing to undo at the time. */
        REQUIRE(stored,
                status.effect != EFFECT_APPLIED || status.undo_state > JOB_FULFILLED ||
                    !spec_entry_of(stored->spec, job)->undo || !stored->owner,
                "the group settles, and job %u is not undone", job);
    }
    REQUIRE(stored, failed == 1 || failed + left == 0, "%u undos fail and %u are left", failed,
            left);
}

void rules_check_settled(const struct stored *stored, const struct counts *counts)
{
    const struct group_state *state = &stored->state;
    REQUIRE(stored, memcmp(counts, group_counts(stored->report), sizeof *counts) == 0,
            "True: the stored counts are not those of the stored facts");
    REQUIRE(stored, state->verdict != VERDICT_PENDING && counts->waiting + counts->running == 0,
            "True: the group settles before it has ended");
    for (uint32_t job = 0; job < stored->spec->job_count; job++) {
        enum effect effect = group_job(stored->report, job).effect;
        REQUIRE(stored, effect == EFFECT_UNKNOWN || effect == stored->jobs[job].effect,
                "True: job %u settles as %s, but is %s", job, effect_name(effect),
                effect_name(stored->jobs[job].effect));
    }
    REQUIRE(stored, counts->rows_changed == stored->rows_committed,
            "True: it counts %" PRId64 " rows as changed, of %" PRId64, counts->rows_changed,
            stored->rows_committed);
    growth_check_settled(stored);
    stored->world->cases[CASE_UNKNOWN] += counts->unknown;
    if (state->verdict == VERDICT_REJECTED &&
        (stored->spec->undo_on == UNDO_ON_REJECTED || state->reason.code == REASON_UNDONE)) {
        check_undos_ended(stored);
    }
}
