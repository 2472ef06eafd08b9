/* Repairs of a settled group: `retry`, `undo` and `resolve`; and when a group may be revised. */
#include <stdlib.h>

#include "base/memory.h"
#include "core/graph.h"
#include "core/jobs.h"
#include "core/sequence.h"

struct fact_list {
    struct fact *facts;
    size_t count;
    size_t capacity;
};

static void add_facts(struct fact_list *list, struct fact fact, uint32_t end)
{
    for (; fact.first < end; fact.first = fact.last + 1) {
        fact.last = fact_last_before(fact.first, end);
        if (list->count == 0 || !fact_absorb(&list->facts[list->count - 1], &fact)) {
            list->facts = memory_grow(list->facts, &list->capacity, list->count + 1, sizeof fact);
            list->facts[list->count++] = fact;
        }
    }
}

static void describe(const struct group *group, struct fact_list list, struct repair *repair)
{
    *repair = (struct repair){group->state, group->counts, list.facts, list.count};
    repair->state.reason.message = memory_string(group->state.reason.message);
}

static bool check_settled(const struct group *group, const char *method, struct error *error)
{
    return group->state.settled ||
           error_set(error, ERROR_WRONG_STATE,
                     "%s needs a settled group: wait for this one or abort it", method);
}

static bool runs_again(struct job job)
{
    return job.effect == EFFECT_UNDONE || (job.state != JOB_FULFILLED && job.effect == EFFECT_NONE);
}

static void plan_entry(const struct group *group, const struct entry *entry, bool retry,
                       struct fact_list *list)
{
    uint32_t end = entry->first_job + entry->job_count;
    for (uint32_t index = entry->first_job, next; index < end; index = next) {
        struct job job = group->jobs[index];
        struct fact fact = {.first = index, .generation = jobs_generation(group, index)};
        next = jobs_alike_end(group, index, end);
        if (retry && runs_again(job)) {
            /* A commit or a start row may hold this generation's place in the journal. */
            fact.generation += job.effect == EFFECT_UNDONE || !entry->transactional;
            add_facts(list, fact, next);
        } else if (job.undo == JOB_REJECTED || job.undo == JOB_CANCELLED) {
            fact.kind = FACT_UNDO;
            fact.effect = job.effect;
            add_facts(list, fact, next);
        }
    }
}

static void start_round(struct group *group, bool retry, struct group_state state,
                        struct repair *repair)
{
    struct fact_list list = {0};
    for (uint32_t e = 0; e < group->spec->entry_count; e++) {
        plan_entry(group, &group->spec->entries[e], retry, &list);
    }
    for (size_t i = 0; i < list.count; i++) {
        group_apply_outcome(group, &list.facts[i]);
    }
    state.round = group->state.round + 1;
    state.reason.job = NO_JOB;
    state.winner = NO_JOB;
    free(group->state.reason.message);
    group->state = state;
    describe(group, list, repair);
}

static bool check_not_won(const struct group *group, struct error *error)
{
    uint32_t winner = group->state.winner;
    bool one_winner = spec_wants_one_winner(group->spec);
    /* An abort during the winner's COMMIT leaves a job fulfilled in a rejected group. */
    for (uint32_t job = 0; one_winner && winner == NO_JOB && job < group->counts.total; job++) {
        if (group->jobs[job].state == JOB_FULFILLED && group->jobs[job].effect == EFFECT_APPLIED) {
            winner = job;
        }
    }
    return winner == NO_JOB ||
           error_set(error, ERROR_WRONG_STATE, "job %u has already won this group", winner);
}

static uint32_t find_effect(const struct group *group, uint32_t e, enum effect effect)
{
    const struct entry *entry = &group->spec->entries[e];
    for (uint32_t job = entry->first_job; job < entry->first_job + entry->job_count; job++) {
        if (group->jobs[job].effect == effect) {
            return job;
        }
    }
    return NO_JOB;
}

/* An applied job downstream of entry `root`, or NO_JOB. Skips the entries that are `seen`. */
static uint32_t find_applied_after(const struct group *group, const struct graph *graph,
                                   uint32_t root, bool *seen, uint32_t *stack)
{
    size_t depth = 0;
    stack[depth++] = root;
    while (depth > 0) {
        uint32_t e = stack[--depth];
        for (uint32_t i = graph->starts[e]; i < graph->starts[e + 1]; i++) {
            uint32_t dependent = graph->dependents[i];
            if (seen[dependent]) {
                continue;
            }
            uint32_t applied = find_effect(group, dependent, EFFECT_APPLIED);
            if (applied != NO_JOB) {
                return applied;
            }
            seen[dependent] = true;
            stack[depth++] = dependent;
        }
    }
    return NO_JOB;
}

static bool refuse_depending_on_undone(uint32_t applied, uint32_t undone, struct error *error)
{
    return error_set(error, ERROR_WRONG_STATE,
                     "job %u is still applied but depends on job %u, which was undone: "
                     "submit the work under a new key",
                     applied, undone);
}

static bool check_nothing_follows_undone(const struct group *group, struct error *error)
{
    const struct spec *spec = group->spec;
    if (group->counts.undone == 0 || !spec_runs_in_order(spec)) {
        return true;
    }
    /* For each target, the latest undone job so far, plus one. */
    CLEANUP(memory_release) uint32_t *undone = memory_zeroed(spec->target_count, sizeof *undone);
    for (uint32_t job = 0; job < spec->job_count; job++) {
        uint32_t target = spec_target_of(spec, job);
        if (group->jobs[job].effect == EFFECT_UNDONE) {
            undone[target] = job + 1;
        } else if (group->jobs[job].effect == EFFECT_APPLIED && undone[target] > 0) {
            return refuse_depending_on_undone(job, undone[target] - 1, error);
        }
    }
    return true;
}

static bool check_nothing_depends_on_undone(const struct group *group, struct error *error)
{
    CLEANUP(graph_free) struct graph graph = {0};
    if (group->counts.undone == 0 || !graph_build(&graph, group->spec)) {
        return true;
    }
    uint32_t entries = group->spec->entry_count;
    CLEANUP(memory_release) bool *seen = memory_zeroed(entries, sizeof *seen);
    CLEANUP(memory_release) uint32_t *stack = memory_zeroed(entries, sizeof *stack);
    for (uint32_t e = 0; e < entries; e++) {
        uint32_t undone = find_effect(group, e, EFFECT_UNDONE);
        uint32_t applied =
            undone == NO_JOB ? NO_JOB : find_applied_after(group, &graph, e, seen, stack);
        if (applied != NO_JOB) {
            return refuse_depending_on_undone(applied, undone, error);
        }
    }
    return true;
}

bool group_plan_retry(struct group *group, struct repair *repair, struct error *error)
{
    if (!check_settled(group, "retry", error) || !check_not_won(group, error) ||
        !check_nothing_depends_on_undone(group, error) ||
        !check_nothing_follows_undone(group, error)) {
        return false;
    }
    start_round(group, true, (struct group_state){.verdict = VERDICT_PENDING}, repair);
    return true;
}

bool group_plan_undo(struct group *group, int64_t now_us, struct repair *repair,
                     struct error *error)
{
    if (!check_settled(group, "undo", error)) {
        return false;
    }
    struct group_state state = {
        .verdict = VERDICT_REJECTED,
        .reason = {.code = REASON_UNDONE, .message = memory_string("undone on request")},
        .holds_sequence = group->state.holds_sequence,
        .verdict_at_us = now_us};
    start_round(group, false, state, repair);
    return true;
}

static bool check_resolvable(const struct group *group, uint32_t job, enum effect effect,
                             struct error *error)
{
    if (job >= group->counts.total) {
        return error_set(error, ERROR_INVALID, "indexes: there is no job %u in a group of %u", job,
                         group->counts.total);
    }
    enum effect known = group->jobs[job].effect;
    if (known == EFFECT_UNKNOWN ||
        (known == effect && !spec_entry_of(group->spec, job)->transactional)) {
        return true;
    }
    return error_set(error, ERROR_WRONG_STATE,
                     "the effect of job %u is %s: only an unknown effect can be resolved", job,
                     effect_name(known));
}

bool group_plan_resolve(struct group *group, const uint32_t *jobs, size_t count, enum effect effect,
                        struct repair *repair, struct error *error)
{
    if (effect != EFFECT_APPLIED && effect != EFFECT_NONE) {
        return error_set(error, ERROR_INVALID, "effect: must be \"applied\" or \"none\"");
    }
    if (!check_settled(group, "resolve", error)) {
        return false;
    }
    for (size_t i = 0; i < count; i++) {
        if (!check_resolvable(group, jobs[i], effect, error)) {
            return false;
        }
    }
    struct fact_list list = {0};
    for (size_t i = 0; i < count; i++) {
        struct fact fact = jobs_fact(group, jobs[i], STEP_DO);
        if (fact.effect == EFFECT_UNKNOWN) {
            fact.effect = effect;
            fact.uncounted = true;
            fact.state = effect == EFFECT_APPLIED ? JOB_FULFILLED : fact.state;
            group_apply_outcome(group, &fact);
            add_facts(&list, fact, jobs[i] + 1);
        }
    }
    group->state.holds_sequence = sequence_stays_held(group->spec, &group->state, &group->counts);
    describe(group, list, repair);
    return true;
}

bool group_has_finished_well(const struct group *group)
{
    const struct group_state *state = &group->state;
    return state->settled && state->verdict == VERDICT_FULFILLED &&
           (state->winner != NO_JOB || group->counts.fulfilled == group->counts.total);
}

bool group_may_be_revised(const struct group *group, bool changes_jobs, bool is_running,
                          struct error *error)
{
    if (is_running) {
        return error_set(error, ERROR_WRONG_STATE,
                         "the group is running, so nothing was changed; pause it first");
    }
    return !changes_jobs || !group_has_finished_well(group) ||
           error_set(error, ERROR_WRONG_STATE,
                     "the group has finished well, so no job is left to run and nothing was "
                     "changed; only its undo can still be amended");
}

void repair_clear(struct repair *repair)
{
    free(repair->state.reason.message);
    facts_free(repair->facts, repair->fact_count);
    *repair = (struct repair){0};
}
