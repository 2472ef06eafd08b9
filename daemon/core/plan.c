/* Which jobs of a round may start, in what order, and which never will. */
#include <stdlib.h>

#include "base/memory.h"
#include "core/round.h"

struct progress {
    uint32_t unfulfilled; /* its jobs that are not durably fulfilled */
    uint32_t blockers;    /* entries in its `after` that are not satisfied */
    bool failed;          /* it will not be satisfied in this round */
    bool doomed;          /* nor will one of its blockers */
    /* All that it waits for is listed before it, so later jobs can wait for it with no deadlock. */
    bool looks_back;
};

static uint32_t entry_number(const struct round *round, uint32_t job)
{
    return (uint32_t)(spec_entry_of(round->spec, job) - round->spec->entries);
}

void plan_offer(struct lane *lane, uint32_t first, uint32_t end)
{
    if (first < end) {
        heap_put(&lane->spans, (struct heap_item){first, end});
        lane->gained = true;
    }
}

static void offer_entry(struct round *round, const struct entry *entry)
{
    for (uint32_t i = 0; i < entry->target_count; i++) {
        uint32_t first = entry->first_job + i * entry->row_count;
        plan_offer(&round->lanes[entry->targets[i]], first, first + entry->row_count);
    }
}

static void satisfy(struct round *round, uint32_t root)
{
    struct plan *plan = &round->plan;
    size_t depth = 0;
    plan->satisfied[depth++] = root;
    while (depth > 0) {
        uint32_t e = plan->satisfied[--depth];
        for (uint32_t i = plan->graph.starts[e]; i < plan->graph.starts[e + 1]; i++) {
            uint32_t dependent = plan->graph.dependents[i];
            if (--plan->entries[dependent].blockers > 0) {
                continue;
            }
            if (plan->entries[dependent].unfulfilled == 0) {
                plan->satisfied[depth++] = dependent;
            } else {
                offer_entry(round, &round->spec->entries[dependent]);
            }
        }
    }
}

static void fail(struct plan *plan, uint32_t e)
{
    if (!plan->entries[e].failed) {
        plan->entries[e].failed = true;
        plan->failed[plan->failed_count++] = e;
    }
}

static void load_entry(struct round *round, uint32_t e)
{
    const struct entry *entry = &round->spec->entries[e];
    struct progress *progress = &round->plan.entries[e];
    progress->blockers = entry->after_count;
    progress->looks_back = true;
    for (uint32_t i = 0; i < entry->after_count; i++) {
        progress->looks_back &=
            entry->after[i] < e && round->plan.entries[entry->after[i]].looks_back;
    }
    for (uint32_t job = entry->first_job; job < entry->first_job + entry->job_count; job++) {
        enum job_state state = round->group->jobs[job].state;
        progress->unfulfilled += state != JOB_FULFILLED;
        if (state == JOB_REJECTED || state == JOB_CANCELLED) {
            fail(&round->plan, e);
        }
    }
    if (progress->blockers > 0 && progress->unfulfilled > 0 && progress->looks_back) {
        for (uint32_t i = 0; i < entry->target_count; i++) {
            heap_put(&round->lanes[entry->targets[i]].blocked, (struct heap_item){e});
        }
    }
}

void plan_load(struct round *round)
{
    const struct spec *spec = round->spec;
    struct plan *plan = &round->plan;
    sequence_load(round);
    if (!spec->atomic && graph_build(&plan->graph, spec)) {
        plan->entries = memory_zeroed(spec->entry_count, sizeof *plan->entries);
        plan->satisfied = memory_zeroed(spec->entry_count, sizeof *plan->satisfied);
        plan->failed = memory_zeroed(spec->entry_count, sizeof *plan->failed);
        for (uint32_t e = 0; e < spec->entry_count; e++) {
            load_entry(round, e);
        }
    }
    for (uint32_t e = 0; e < spec->entry_count; e++) {
        if (plan->entries && spec->entries[e].after_count > 0) {
            continue;
        }
        if (plan->entries && plan->entries[e].unfulfilled == 0) {
            satisfy(round, e);
        } else {
            offer_entry(round, &spec->entries[e]);
        }
    }
}

void plan_free(struct round *round)
{
    for (uint32_t i = 0; i < round->spec->target_count; i++) {
        heap_free(&round->lanes[i].spans);
        heap_free(&round->lanes[i].blocked);
        heap_free(&round->lanes[i].sequence.stretches);
    }
    graph_free(&round->plan.graph);
    free(round->plan.entries);
    free(round->plan.satisfied);
    free(round->plan.failed);
}

static void cut_top_stretch(struct heap *stretches, uint32_t first)
{
    uint64_t end = heap_top(stretches)->value;
    heap_remove(stretches, 0);
    if (first < end) {
        heap_put(stretches, (struct heap_item){first, end});
    }
}

uint32_t plan_first_job(const struct lane *lane, struct heap *stretches, bool (*wanted)(struct job))
{
    const struct job *jobs = lane->round->group->jobs;
    const struct heap_item *top;
    while ((top = heap_top(stretches))) {
        uint32_t job = (uint32_t)top->key;
        while (job < top->value && !wanted(jobs[job])) {
            job++;
        }
        if (job == top->key && job < top->value) {
            return job;
        }
        cut_top_stretch(stretches, job);
    }
    return NO_JOB;
}

static bool is_behind_blocked_entry(struct lane *lane, uint32_t job)
{
    const struct round *round = lane->round;
    const struct heap_item *top;
    while ((top = heap_top(&lane->blocked))) {
        const struct progress *progress = &round->plan.entries[top->key];
        if (progress->blockers > 0 && !progress->doomed) {
            return round->spec->entries[top->key].first_job < job;
        }
        heap_remove(&lane->blocked, 0);
    }
    return false;
}

uint32_t plan_next_job(struct lane *lane)
{
    const struct round *round = lane->round;
    uint32_t job = plan_first_job(lane, &lane->spans, job_can_start);
    bool serial = (round->orders.concurrency == 1 && !round->spec->in_order) || round->spec->atomic;
    if (job == NO_JOB || (serial && (lane->resting > 0 || is_behind_blocked_entry(lane, job)))) {
        return NO_JOB;
    }
    return sequence_admits(lane, job) ? job : NO_JOB;
}

uint32_t plan_take(struct lane *lane, uint32_t *count)
{
    const struct round *round = lane->round;
    uint32_t first = plan_first_job(lane, &lane->spans, job_can_start);
    if (round->spec->atomic) {
        heap_free(&lane->spans);
        *count = round->open;
        return first;
    }
    uint32_t batch = spec_entry_of(round->spec, first)->batch;
    batch = pacer_burst(&round->pacer, pacer_burst(&round->queue->pacer, batch));
    uint64_t end = heap_top(&lane->spans)->value;
    uint32_t job = first + 1;
    for (*count = 1; job < end && *count < batch; job++) {
        bool can_start = job_can_start(round->group->jobs[job]);
        if (!can_start && round->spec->in_order) {
            break;
        }
        *count += can_start;
    }
    cut_top_stretch(&lane->spans, job);
    return first;
}

uint32_t plan_demand(const struct lane *lane, uint32_t most)
{
    const struct spec *spec = lane->round->spec;
    bool single = spec->atomic || spec->in_order;
    uint32_t demand = single;
    for (size_t i = 0; !single && i < lane->spans.count && demand < most; i++) {
        uint32_t first = (uint32_t)lane->spans.items[i].key;
        uint32_t jobs = (uint32_t)lane->spans.items[i].value - first;
        demand += 1 + (jobs - 1) / spec_entry_of(spec, first)->batch;
    }
    return demand < most ? demand : most;
}

void plan_job_fulfilled(struct round *round, uint32_t job)
{
    if (!round->plan.entries) {
        return;
    }
    uint32_t e = entry_number(round, job);
    if (--round->plan.entries[e].unfulfilled == 0 && round->plan.entries[e].blockers == 0) {
        satisfy(round, e);
    }
}

void plan_job_failed(struct round *round, uint32_t job)
{
    if (round->closure != CLOSURE_OPEN) {
        return;
    }
    sequence_break(&round->lanes[spec_target_of(round->spec, job)], job);
    if (round->plan.entries) {
        fail(&round->plan, entry_number(round, job));
    }
}

void plan_cancel_stretch(struct lane *lane, uint32_t first, uint32_t end, enum failure_code failure)
{
    struct round *round = lane->round;
    for (uint32_t job = first, next; job < end; job = next) {
        struct job known = round->group->jobs[job];
        next = jobs_alike_end(round->group, job, end);
        if (known.state == JOB_WAITING && known.use != USE_TAKEN) {
            struct note note = {.fact = jobs_fact(round->group, job, STEP_DO),
                                .lane = lane_number(lane),
                                .failure = failure,
                                .at_us = round->core->now_us};
            note.fact.last = next - 1;
            note.fact.state = JOB_CANCELLED;
            verdict_observe(round, note);
        }
    }
}

/* A job in an unfenced lane may yet turn out to have committed, so it is left for the fence. */
static void cancel_entry(struct round *round, uint32_t e, const struct lane *only,
                         enum failure_code failure)
{
    const struct entry *entry = &round->spec->entries[e];
    for (uint32_t i = 0; i < entry->target_count; i++) {
        struct lane *lane = &round->lanes[entry->targets[i]];
        uint32_t first = entry->first_job + i * entry->row_count;
        if (!lane->unfenced && (!only || lane == only)) {
            plan_cancel_stretch(lane, first, first + entry->row_count, failure);
        }
    }
}

static void cancel_doomed_entries(struct round *round)
{
    struct plan *plan = &round->plan;
    while (plan->failed_count > 0) {
        uint32_t e = plan->failed[--plan->failed_count];
        for (uint32_t i = plan->graph.starts[e]; i < plan->graph.starts[e + 1]; i++) {
            uint32_t dependent = plan->graph.dependents[i];
            if (!plan->entries[dependent].doomed) {
                plan->entries[dependent].doomed = true;
                fail(plan, dependent);
                cancel_entry(round, dependent, NULL, FAILURE_DEPENDENCY);
            }
        }
    }
}

/* A doomed entry breaks the sequences of its lanes, and what those lose may doom further entries.
 */
void plan_cancel_dependents(struct round *round)
{
    do {
        cancel_doomed_entries(round);
    } while (sequence_cancel_broken(round));
}

void plan_cancel_waiting(struct round *round, const struct lane *lane)
{
    bool rolled_back = round->spec->atomic && round->failures > 0;
    for (uint32_t e = 0; e < round->spec->entry_count && round->open > 0; e++) {
        if (round->plan.entries && round->plan.entries[e].doomed) {
            cancel_entry(round, e, lane, FAILURE_DEPENDENCY);
        } else if (round->closure != CLOSURE_OPEN) {
            cancel_entry(round, e, lane, rolled_back ? FAILURE_ROLLED_BACK : FAILURE_CANCELLED);
        }
    }
}
