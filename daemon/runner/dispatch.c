#include "runner/dispatch.h"

#include <utlist.h>

#include "base/invariant.h"
#include "base/memory.h"
#include "base/timestamp.h"
#include "runner/joint.h"
#include "runner/routes.h"
#include "runner/state.h"
#include "runner/work_item.h"

enum {
    /* A bigger group's report reads its results from the home. */
    KEPT_GROUP_JOBS_MAX = 64
};

static struct work_item *item_for(struct target *target, const struct attempt *attempt)
{
    struct runner *runner = target->runner;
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
    item->work.may_share_flush = runner->home->settings.shared_flush && attempt->may_share_flush;
    home_wake(runner->home);
    return item;
}

static bool is_usable(const struct target *target)
{
    return target->configured && !target->reconnecting && !route_differs(target) &&
           home_node(target->runner->home);
}

static void item_ended(struct work_item *item, struct ending *ending);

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

static struct work *take_with_joiners(struct work_item *first, const struct attempt *attempt)
{
    struct core *core = first->target->runner->core;
    work_item_take(first);
    const struct attempt *next;
    for (uint32_t count = 1;
         (next = core_take_joint(core, attempt, count, timestamp_monotonic_us())); count++) {
        struct work_item *item = item_for(first->target, next);
        work_item_take(item);
        joint_add(first, item);
    }
    return work_item_work(first);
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
    const struct attempt *attempt;
    while (!item && target->unstarted < target->connections &&
           (attempt = core_take(target->runner->core, target->number, timestamp_monotonic_us()))) {
        struct work_item *taken = item_for(target, attempt);
        if (crashes_bar(current_crashes(target->runner), suspect_of(taken),
                        taken->work.spec->atomic)) {
            item_ended(taken, &(struct ending){ENDING_LOST, NO_STEP, .own_backend_lost = true});
        } else if (sources_gather(taken)) {
            return take_with_joiners(taken, attempt);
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
    const struct runner *runner = ((struct target *)context)->runner;
    const struct joint *joint = joint_of(work);
    for (uint32_t i = 0; i < (joint ? work->step_count : 1); i++) {
        const struct work_item *item = joint ? joint->items[i] : (struct work_item *)work;
        core_at_gate(runner->core, item->id, changed_rows, timestamp_monotonic_us());
    }
    home_wake(runner->home);
}

static int64_t on_commit_order(void *context, struct work *work)
{
    (void)context;
    const struct work_item *item = (struct work_item *)work;
    return joint_of(work) ? 0 : core_commit_order(item->target->runner->core, item->id);
}

static bool on_settlement(void *context, struct work *work, struct detail *const *details,
                          struct settlement *settlement)
{
    (void)context;
    struct work_item *item = (struct work_item *)work;
    item->settles = core_settlement(item->target->runner->core, item->id, details, settlement,
                                    timestamp_monotonic_us());
    item->view->settlement_sent |= item->settles;
    return item->settles;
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

static void item_ended(struct work_item *item, struct ending *ending)
{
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

static void item_checked(struct work_item *item, struct ending *ending)
{
    struct runner *runner = item->target->runner;
    uint64_t id = item->id;
    INVARIANT(runner->commits_in_doubt_now > 0);
    runner->commits_in_doubt_now--;
    work_item_free(item);
    core_commit_checked(runner->core, id, ending, timestamp_monotonic_us());
    home_wake(runner->home);
}

static void tell_items(struct work *work, struct ending *ending, joint_item_ended *tell)
{
    if (joint_of(work)) {
        joint_end(joint_of(work), ending, tell);
    } else {
        tell((struct work_item *)work, ending);
    }
}

static void on_ended(void *context, struct work *work, struct ending *ending)
{
    (void)context;
    tell_items(work, ending, item_ended);
}

static void on_commit_checked(void *context, struct work *work, struct ending *ending)
{
    (void)context;
    tell_items(work, ending, item_checked);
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
                                   .settlement = on_settlement,
                                   .ended = on_ended,
                                   .commit_checked = on_commit_checked,
                                   .retired = on_retired,
                                   .has_target = has_target,
                                   .context = target};
}

static void stop_unstarted(struct work_item *item)
{
    struct target *target = item->target;
    item_ended(item, &(struct ending){.kind = ENDING_STOPPED, .failed_step = NO_STEP});
    target_wake(target);
}

void dispatch_act(const struct action *action)
{
    struct work_item *item = work_item_find(action->context, action->attempt);
    if (!item) {
        return;
    }
    if (action->type == ACTION_COMMIT && item->joint) {
        joint_commit(item->joint);
    } else if (action->type == ACTION_COMMIT) {
        work_commit(&item->work);
    } else if (action->type == ACTION_CHECK_COMMIT && item->joint) {
        joint_check_commit(item->joint);
    } else if (action->type == ACTION_CHECK_COMMIT) {
        work_check_commit(&item->work);
    } else if (item->state == WORK_ITEM_TAKEN) {
        work_stop(work_item_work(item));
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
            item_ended(item, &(struct ending){ENDING_LOST, NO_STEP});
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
