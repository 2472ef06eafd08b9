#include "engine/dispatch.h"

#include <stdlib.h>
#include <utlist.h>

#include "base/memory.h"
#include "base/timestamp.h"
#include "engine/duties.h"
#include "engine/node.h"
#include "engine/owned.h"
#include "engine/routes.h"
#include "engine/suspects.h"

enum {
    /* A bigger group's report reads its results from the home. */
    KEPT_GROUP_JOBS_MAX = 64
};

struct job_work *job_work_new(struct node *node, struct target *target, uint64_t id)
{
    struct job_work *job = memory_zeroed(1, sizeof *job);
    job->id = id;
    job->node = node;
    job->target = target;
    target->attempts++;
    HASH_ADD(hh, node->attempts, id, sizeof job->id, job);
    return job;
}

struct job_work *job_work_find(const struct node *node, uint64_t id)
{
    struct job_work *job;
    HASH_FIND(hh, node->attempts, &id, sizeof id, job);
    return job;
}

bool job_work_is_dry_run(const struct job_work *job)
{
    return job->work.purpose == WORK_EXPLAIN;
}

/* A dry run must leave nothing behind, so it does not have the target made ready. */
void job_work_offer(struct job_work *job)
{
    struct target *target = job->target;
    job->stage = STAGE_READY;
    DL_APPEND(target->ready, job);
    if (!job_work_is_dry_run(job)) {
        target_wake(target);
    } else if (target->executor) {
        executor_wake(target->executor);
    }
}

static void leave_line(struct job_work *job)
{
    if (job->stage == STAGE_READY) {
        DL_DELETE(job->target->ready, job);
    }
    job->target->unstarted -= job->loaded && job->stage != STAGE_TAKEN;
    job->stage = STAGE_TAKEN;
}

void job_work_free(struct job_work *job)
{
    leave_line(job);
    job->target->attempts--;
    HASH_DELETE(hh, job->node->attempts, job);
    if (job->loaded) {
        DL_DELETE2(job->loaded->owned->attempts, job, prev_in_group, next_in_group);
    }
    for (uint32_t i = 0; job->fetched && i < job->work.source_count; i++) {
        detail_free(job->fetched[i]);
    }
    free(job->fetched);
    free(job->sources);
    free(job);
}

static struct job_work *take_attempt(struct node *node, struct target *target)
{
    const struct attempt *attempt = core_take(node->core, target->number, timestamp_monotonic_us());
    if (!attempt) {
        return NULL;
    }
    struct loaded *loaded = attempt->owner;
    struct job_work *job = job_work_new(node, target, attempt->id);
    job->loaded = loaded;
    job->began_at_us = timestamp_now_us();
    job->work = (struct work){.purpose = WORK_ATTEMPT,
                              .spec = loaded->spec,
                              .group = loaded->row.id,
                              .user = loaded->row.user,
                              .kind = attempt->kind,
                              .steps = attempt->steps,
                              .step_count = attempt->step_count};
    job->work.flush = node->engine->settings.shared_flush ? attempt->flush : FLUSH_OWN;
    DL_APPEND2(loaded->owned->attempts, job, prev_in_group, next_in_group);
    target->unstarted++;
    engine_pump(node->engine);
    return job;
}

static struct node *node_for(const struct target *target)
{
    bool usable = target->configured && !target->reconnecting && !route_differs(target);
    return usable ? engine_node(target->engine) : NULL;
}

static void on_ended(void *context, struct work *work, struct ending *ending);

static bool on_may_run(void *context)
{
    const struct target *target = context;
    return target->route.granted;
}

static struct work *on_take_dry_run(void *context)
{
    struct target *target = context;
    struct job_work *job = node_for(target) ? target->ready : NULL;
    while (job && !job_work_is_dry_run(job)) {
        job = job->next;
    }
    if (job) {
        leave_line(job);
    }
    return job ? &job->work : NULL;
}

static struct work *on_take(void *context, bool behind)
{
    struct target *target = context;
    if (!target->route.granted) {
        return behind ? NULL : on_take_dry_run(target);
    }
    struct node *node = node_for(target);
    struct job_work *job = target->ready;
    /* A probe cannot follow a COMMIT, so the connection is left to come free for it. */
    if (!node || (job && behind && !job->loaded)) {
        return NULL;
    }
    while (!job && target->unstarted < target->connections) {
        job = take_attempt(node, target);
        if (!job) {
            return NULL;
        }
        if (suspects_bar(job)) {
            struct ending loss = {ENDING_LOST, NO_STEP, .own_backend_lost = true};
            on_ended(target, &job->work, &loss);
            job = NULL;
        } else if (!sources_gather(job)) {
            job = NULL;
        }
    }
    if (job) {
        leave_line(job);
    }
    return job ? &job->work : NULL;
}

static uint32_t on_demand(void *context, uint32_t most)
{
    const struct target *target = context;
    const struct node *node = node_for(target);
    if (!node) {
        return 0;
    }
    bool granted = target->route.granted;
    uint32_t demand =
        granted ? core_demand(node->core, target->number, most, timestamp_monotonic_us()) : 0;
    for (const struct job_work *job = target->ready; job && demand < most; job = job->next) {
        demand += granted || job_work_is_dry_run(job);
    }
    return demand;
}

static void on_at_gate(void *context, struct work *work)
{
    (void)context;
    const struct job_work *job = (struct job_work *)work;
    core_at_gate(job->node->core, job->id, timestamp_monotonic_us());
    engine_pump(job->node->engine);
}

static int64_t on_commit_order(void *context, struct work *work)
{
    (void)context;
    const struct job_work *job = (struct job_work *)work;
    return core_commit_order(job->node->core, job->id);
}

static void note_commit(const struct job_work *job, const struct ending *ending)
{
    const struct work *work = &job->work;
    if (!job->target->remote) {
        inbox_job_committed(job->node->engine->inbox);
    }
    if (work->kind != STEP_DO || ending->detail_count != work->step_count) {
        return;
    }
    for (uint32_t i = 0; i < work->step_count; i++) {
        uint32_t index = work->steps[i].job;
        if (ending->details[i] && (work->spec->job_count <= KEPT_GROUP_JOBS_MAX ||
                                   spec_entry_of(work->spec, index)->result_is_read)) {
            loaded_keep(job->loaded, index, ending->details[i]);
        }
    }
}

static void on_probe_ended(struct job_work *job, struct ending *ending)
{
    /* Its connection was replaced, and another will do. */
    if (ending->kind == ENDING_LOST && !ending->unannounced && !ending->own_backend_lost) {
        ending_clear(ending);
        job_work_offer(job);
        return;
    }
    struct detail *detail = NULL;
    if ((ending->kind == ENDING_COMMITTED || ending->kind == ENDING_FAILED) &&
        ending->detail_count > 0) {
        detail = ending->details[0];
        ending->details[0] = NULL;
    }
    ending_clear(ending);
    probe_end(job, detail, detail ? NULL : "the connection was lost");
}

static void on_ended(void *context, struct work *work, struct ending *ending)
{
    (void)context;
    struct job_work *job = (struct job_work *)work;
    struct node *node = job->node;
    uint64_t id = job->id;
    if (!job->loaded) {
        on_probe_ended(job, ending);
        return;
    }
    if (ending->kind == ENDING_COMMITTED) {
        note_commit(job, ending);
    }
    if (ending->unannounced) {
        suspects_note(job);
    }
    if (ending->kind == ENDING_IN_DOUBT) {
        node->engine->stats.commits_in_doubt++;
        node->engine->stats.commits_in_doubt_now++;
    } else {
        job_work_free(job);
    }
    core_ended(node->core, id, ending, timestamp_monotonic_us());
    engine_pump(node->engine);
}

static void on_fenced(void *context, struct work *work, struct ending *ending)
{
    (void)context;
    struct job_work *job = (struct job_work *)work;
    struct node *node = job->node;
    uint64_t id = job->id;
    node->engine->stats.commits_in_doubt_now--;
    job_work_free(job);
    core_attempt_fenced(node->core, id, ending, timestamp_monotonic_us());
    engine_pump(node->engine);
}

static void on_retired(void *context)
{
    const struct target *target = context;
    struct error error;
    error_set(&error, ERROR_UNAVAILABLE, "the target \"%s\" has given this node up for dead",
              target->name);
    node_lose(target->engine->node, &error);
}

static bool has_target(void *context, const char *name)
{
    const struct target *target = context;
    const struct target *named = target_find(target->engine, name);
    return named && (named->configured || named->route.of_peer);
}

struct executor_hooks dispatch_hooks(struct target *target)
{
    return (struct executor_hooks){.demand = on_demand,
                                   .take = on_take,
                                   .may_run = on_may_run,
                                   .take_dry_run = on_take_dry_run,
                                   .at_gate = on_at_gate,
                                   .commit_order = on_commit_order,
                                   .ended = on_ended,
                                   .fenced = on_fenced,
                                   .retired = on_retired,
                                   .has_target = has_target,
                                   .context = target};
}

static void stop_unstarted(struct job_work *job)
{
    struct target *target = job->target;
    on_ended(target, &job->work, &(struct ending){.kind = ENDING_STOPPED, .failed_step = NO_STEP});
    target_wake(target);
}

void dispatch_act(struct node *node, const struct action *action)
{
    struct job_work *job = job_work_find(node, action->attempt);
    if (!job) {
        return;
    }
    struct executor *executor = job->target->executor;
    if (action->type == ACTION_COMMIT) {
        executor_commit(executor, &job->work);
    } else if (action->type == ACTION_FENCE_ATTEMPT) {
        executor_fence(executor, &job->work);
    } else if (job->stage == STAGE_TAKEN) {
        executor_stop(executor, &job->work);
    } else {
        stop_unstarted(job);
    }
}

void dispatch_recall(struct target *target)
{
    if (node_for(target)) {
        return;
    }
    struct job_work *job;
    struct job_work *next;
    DL_FOREACH_SAFE (target->ready, job, next) {
        if (job->loaded) {
            on_ended(target, &job->work, &(struct ending){ENDING_LOST, NO_STEP});
        }
    }
}

void dispatch_clear(struct node *node)
{
    struct job_work *job;
    struct job_work *next;
    HASH_ITER (hh, node->attempts, job, next) {
        if (job->loaded) {
            job_work_free(job);
        } else {
            probe_end(job, NULL, "the daemon has lost its home");
        }
    }
    node->engine->stats.commits_in_doubt_now = 0;
}
