#include "core/plan.h"

#include <stdlib.h>
#include <sys/param.h>

#include "base/invariant.h"
#include "base/memory.h"
#include "core/active_group.h"

void plan_offer(struct group_target *group_target, uint32_t first, uint32_t end)
{
    if (first < end) {
        heap_put(&group_target->startable, (struct heap_item){first, end});
        group_target->has_new_work = true;
    }
}

static void offer_entry(struct active_group *active, const struct entry *entry)
{
    for (struct stretch at = {0}; spec_next_stretch(active->spec, entry, &at);) {
        plan_offer(&active->group_targets[at.target], at.first, at.end);
    }
}

static void satisfy(struct active_group *active, uint32_t root)
{
    struct plan *plan = &active->plan;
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
                offer_entry(active, &active->spec->entries[dependent]);
            }
        }
    }
}

void plan_entry_failed(struct plan *plan, uint32_t e)
{
    if (!plan->entries[e].failed) {
        plan->entries[e].failed = true;
        plan->failed[plan->failed_count++] = e;
    }
}

static void load_entry(struct active_group *active, uint32_t e)
{
    const struct entry *entry = &active->spec->entries[e];
    struct entry_deps *deps = &active->plan.entries[e];
    deps->blockers = entry->after_count;
    deps->blockers_come_first = true;
    for (uint32_t i = 0; i < entry->after_count; i++) {
        deps->blockers_come_first &=
            entry->after[i] < e && active->plan.entries[entry->after[i]].blockers_come_first;
    }
    for (uint32_t job = entry->first_job; job < entry->first_job + entry->job_count; job++) {
        enum job_state state = active->group->jobs[job].state;
        deps->unfulfilled += state != JOB_FULFILLED;
        if (state == JOB_REJECTED || state == JOB_CANCELLED) {
            plan_entry_failed(&active->plan, e);
        }
    }
    if (deps->blockers > 0 && deps->unfulfilled > 0 && deps->blockers_come_first) {
        for (uint32_t i = 0; i < entry->target_count; i++) {
            heap_put(&active->group_targets[entry->targets[i]].blocked, (struct heap_item){e});
        }
    }
}

void plan_load(struct active_group *active)
{
    const struct spec *spec = active->spec;
    struct plan *plan = &active->plan;
    in_order_load(active);
    if (!spec->atomic && graph_build(&plan->graph, spec)) {
        plan->entries = memory_zeroed(spec->entry_count, sizeof *plan->entries);
        plan->satisfied = memory_zeroed(spec->entry_count, sizeof *plan->satisfied);
        plan->failed = memory_zeroed(spec->entry_count, sizeof *plan->failed);
        for (uint32_t e = 0; e < spec->entry_count; e++) {
            load_entry(active, e);
        }
    }
    for (uint32_t e = 0; e < spec->entry_count; e++) {
        if (plan->entries && spec->entries[e].after_count > 0) {
            continue;
        }
        if (plan->entries && plan->entries[e].unfulfilled == 0) {
            satisfy(active, e);
        } else {
            offer_entry(active, &spec->entries[e]);
        }
    }
}

void plan_free(struct active_group *active)
{
    for (uint32_t i = 0; i < active->spec->target_count; i++) {
        heap_free(&active->group_targets[i].startable);
        heap_free(&active->group_targets[i].blocked);
        heap_free(&active->group_targets[i].in_order.unfulfilled);
    }
    graph_free(&active->plan.graph);
    free(active->plan.entries);
    free(active->plan.satisfied);
    free(active->plan.failed);
}

static void cut_top_stretch(struct heap *stretches, uint32_t first)
{
    uint64_t end = heap_top(stretches)->value;
    heap_remove(stretches, 0);
    if (first < end) {
        heap_put(stretches, (struct heap_item){first, end});
    }
}

uint32_t plan_first_job(const struct group_target *group_target, struct heap *stretches,
                        bool (*wanted)(struct job))
{
    const struct job *jobs = group_target->active->group->jobs;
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

static bool is_behind_blocked_entry(struct group_target *group_target, uint32_t job)
{
    const struct active_group *active = group_target->active;
    const struct heap_item *top;
    while ((top = heap_top(&group_target->blocked))) {
        const struct entry_deps *deps = &active->plan.entries[top->key];
        if (deps->blockers > 0 && !deps->blocker_failed) {
            return active->spec->entries[top->key].first_job < job;
        }
        heap_remove(&group_target->blocked, 0);
    }
    return false;
}

uint32_t plan_next_job(struct group_target *group_target)
{
    const struct active_group *active = group_target->active;
    uint32_t job = plan_first_job(group_target, &group_target->startable, job_can_start);
    bool serial = (active->controls.concurrency == 1 && !spec_runs_in_order(active->spec)) ||
                  active->spec->atomic;
    if (job == NO_JOB ||
        (serial && (group_target->in_backoff > 0 || is_behind_blocked_entry(group_target, job)))) {
        return NO_JOB;
    }
    return in_order_allows(group_target, job) ? job : NO_JOB;
}

uint32_t plan_take(struct group_target *group_target, uint32_t *count)
{
    const struct active_group *active = group_target->active;
    uint32_t first = plan_first_job(group_target, &group_target->startable, job_can_start);
    if (active->spec->atomic) {
        heap_free(&group_target->startable);
        *count = active->unended;
        return first;
    }
    uint32_t batch = batch_size_of(group_target, spec_entry_of(active->spec, first));
    batch = pacer_burst(&active->pacer, batch);
    batch = pacer_burst(&active->tenant->pacer, pacer_burst(&active->queue->share.pacer, batch));
    uint64_t end = heap_top(&group_target->startable)->value;
    uint32_t job = first + 1;
    for (*count = 1; job < end && *count < batch; job++) {
        bool can_start = job_can_start(active->group->jobs[job]);
        if (!can_start && spec_runs_in_order(active->spec)) {
            break;
        }
        *count += can_start;
    }
    cut_top_stretch(&group_target->startable, job);
    return first;
}

uint32_t plan_demand(const struct group_target *group_target, uint32_t most)
{
    const struct spec *spec = group_target->active->spec;
    bool single = spec->atomic || spec_runs_in_order(spec);
    uint32_t demand = single;
    for (size_t i = 0; !single && i < group_target->startable.count && demand < most; i++) {
        uint32_t first = (uint32_t)group_target->startable.items[i].key;
        uint32_t jobs = (uint32_t)group_target->startable.items[i].value - first;
        demand += 1 + (jobs - 1) / batch_size_of(group_target, spec_entry_of(spec, first));
    }
    return MIN(demand, most);
}

void plan_job_fulfilled(struct active_group *active, uint32_t job)
{
    if (!active->plan.entries) {
        return;
    }
    uint32_t e = entry_number(active->spec, job);
    INVARIANT(active->plan.entries[e].unfulfilled > 0);
    if (--active->plan.entries[e].unfulfilled == 0 && active->plan.entries[e].blockers == 0) {
        satisfy(active, e);
    }
}

void plan_job_failed(struct active_group *active, uint32_t job)
{
    if (active->gate != GATE_OPEN) {
        return;
    }
    in_order_break(group_target_of(active, job), job);
    if (active->plan.entries) {
        plan_entry_failed(&active->plan, entry_number(active->spec, job));
    }
}
