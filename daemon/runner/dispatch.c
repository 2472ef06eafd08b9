#include "runner/dispatch.h"

#include <utlist.h>

#include "base/invariant.h"
#include "base/memory.h"
#include "base/timestamp.h"
#include "runner/routes.h"
#include "runner/state.h"
#include "runner/work_item.h"

enum {
    /* A bigger group's report reads its results from the home. */
    KEPT_GROUP_JOBS_MAX = 64
};

static struct work_item *take_attempt(struct runner *runner, struct target *target)
{
    const struct attempt *attempt =
        core_take(runner->core, target->number, timestamp_monotonic_us());
    if (!attempt) {
        return NULL;
    }
    struct group_view *view = attempt->context;
    struct work_item *item = work_item_new(target, view);
    item->id = attempt->id;
    item->began_at_us = timestamp_now_us();
    item->work = (struct work){.purpose = WORK_ATTEMPT,
                               .spec = view->spec,
                               .group = view->row.id,
                               .user = view->row.user,
                               .kind = attempt->kind,
                               .steps = attempt->steps,
                               .step_count = attempt->step_count,
                               .cut = attempt->cut,
                               .remote = target->remote};
    item->work.flush = runner->home->settings.shared_flush ? attempt->flush : FLUSH_OWN;
    home_wake(runner->home);
    return item;
}

static bool is_usable(const struct target *target)
{
    return target->configured && !target->reconnecting && !route_differs(target) &&
           home_node(target->runner->home);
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
    struct work_item *item = is_usable(target) ? target->ready : NULL;
    while (item && !work_item_is_dry_run(item)) {
        item = item->next;
    }
    return work_item_take(item);
}

static struct crashes *current_crashes(struct runner *runner)
{
    crashes_hear(&runner->crashes, pg_context_crash_heard_at_us(runner->home->pg),
                 timestamp_monotonic_us());
    return &runner->crashes;
}

static struct suspect suspect_of(const struct work_item *item)
{
    const struct work *work = &item->work;
    return (struct suspect){work->group, item->view->row.state.round, work->kind,
                            work->steps[0].job, work->steps[work->step_count - 1].job};
}

static struct work *on_take(void *context, bool pipelined)
{
    struct target *target = context;
    if (!target->route.granted) {
        return pipelined ? NULL : on_take_dry_run(target);
    }
    struct work_item *item = target->ready;
    /* A probe cannot follow a COMMIT, so the connection is left to come free for it. */
    if (!is_usable(target) || (item && pipelined && !item->view)) {
        return NULL;
    }
    while (!item && target->unstarted < target->connections) {
        item = take_attempt(target->runner, target);
        if (!item) {
            return NULL;
        }
        if (crashes_bar(current_crashes(target->runner), suspect_of(item),
                        item->work.spec->atomic)) {
            struct ending loss = {ENDING_LOST, NO_STEP, .own_backend_lost = true};
            on_ended(target, &item->work, &loss);
            item = NULL;
        } else if (!sources_gather(item)) {
            item = NULL;
        }
    }
    return work_item_take(item);
}

static uint32_t on_demand(void *context, uint32_t most)
{
    const struct target *target = context;
    if (!is_usable(target)) {
        return 0;
    }
    bool granted = target->route.granted;
    uint32_t demand =
        granted ? core_demand(target->runner->core, target->number, most, timestamp_monotonic_us())
                : 0;
    for (const struct work_item *item = target->ready; item && demand < most; item = item->next) {
        demand += granted || work_item_is_dry_run(item);
    }
    return demand;
}

static void on_at_gate(void *context, struct work *work, bool changed_rows)
{
    (void)context;
    const struct work_item *item = (struct work_item *)work;
    core_at_gate(item->target->runner->core, item->id, changed_rows, timestamp_monotonic_us());
    home_wake(item->target->runner->home);
}

static int64_t on_commit_order(void *context, struct work *work)
{
    (void)context;
    const struct work_item *item = (struct work_item *)work;
    return core_commit_order(item->target->runner->core, item->id);
}

static void note_commit(const struct work_item *item, const struct ending *ending)
{
    const struct work *work = &item->work;
    if (!item->target->remote) {
        const struct runner_hooks *hooks = &item->target->runner->hooks;
        hooks->job_committed(hooks->context);
    }
    if (work->kind != STEP_DO || ending->detail_count != work->step_count) {
        return;
    }
    for (uint32_t i = 0; i < work->step_count; i++) {
        uint32_t index = work->steps[i].job;
        if (ending->details[i] && (work->spec->job_count <= KEPT_GROUP_JOBS_MAX ||
                                   spec_entry_of(work->spec, index)->result_is_read)) {
            group_view_keep(item->view, index, ending->details[i]);
        }
    }
}

static void on_ended(void *context, struct work *work, struct ending *ending)
{
    (void)context;
    struct work_item *item = (struct work_item *)work;
    struct runner *runner = item->target->runner;
    uint64_t id = item->id;
    if (!item->view) {
        probe_ended(item, ending);
        return;
    }
    if (ending->kind == ENDING_COMMITTED) {
        note_commit(item, ending);
    }
    if (ending->unannounced) {
        crashes_note_silent_loss(current_crashes(runner), suspect_of(item),
                                 timestamp_monotonic_us());
    }
    if (ending->kind == ENDING_IN_DOUBT) {
        runner->commits_in_doubt++;
        runner->commits_in_doubt_now++;
    } else {
        work_item_free(item);
    }
    core_ended(runner->core, id, ending, timestamp_monotonic_us());
    home_wake(runner->home);
}

static void on_commit_checked(void *context, struct work *work, struct ending *ending)
{
    (void)context;
    struct work_item *item = (struct work_item *)work;
    struct runner *runner = item->target->runner;
    uint64_t id = item->id;
    INVARIANT(runner->commits_in_doubt_now > 0);
    runner->commits_in_doubt_now--;
    work_item_free(item);
    core_commit_checked(runner->core, id, ending, timestamp_monotonic_us());
    home_wake(runner->home);
}

static void on_retired(void *context)
{
    const struct target *target = context;
    struct error error;
    error_set(&error, ERROR_UNAVAILABLE, "the target \"%s\" has given this node up for dead",
              target->name);
    node_lose(target->runner->home->node, &error);
}

static bool has_target(void *context, const char *name)
{
    const struct target *target = context;
    const struct target *named = target_find(target->runner, name);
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
                                   .commit_checked = on_commit_checked,
                                   .retired = on_retired,
                                   .has_target = has_target,
                                   .context = target};
}

static void stop_unstarted(struct work_item *item)
{
    struct target *target = item->target;
    on_ended(target, &item->work, &(struct ending){.kind = ENDING_STOPPED, .failed_step = NO_STEP});
    target_wake(target);
}

void dispatch_act(const struct action *action)
{
    struct work_item *item = work_item_find(action->context, action->attempt);
    if (!item) {
        return;
    }
    if (action->type == ACTION_COMMIT) {
        work_commit(&item->work);
    } else if (action->type == ACTION_CHECK_COMMIT) {
        work_check_commit(&item->work);
    } else if (item->state == WORK_ITEM_TAKEN) {
        work_stop(&item->work);
    } else {
        stop_unstarted(item);
    }
}

void dispatch_recall(struct target *target)
{
    if (is_usable(target)) {
        return;
    }
    struct work_item *item;
    struct work_item *next;
    DL_FOREACH_SAFE (target->ready, item, next) {
        if (item->view) {
            on_ended(target, &item->work, &(struct ending){ENDING_LOST, NO_STEP});
        }
    }
}

void dispatch_clear(struct runner *runner)
{
    for (struct ownership *ownership = runner->groups; ownership; ownership = ownership->hh.next) {
        while (ownership->attempts) {
            work_item_free(ownership->attempts);
        }
    }
    while (runner->probes) {
        probe_fail(runner->probes, "the daemon has lost its home");
    }
    for (uint32_t i = 0; i < runner->target_count; i++) {
        holds_clear(runner->targets[i]);
    }
    runner->commits_in_doubt_now = 0;
}
