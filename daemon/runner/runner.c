#include "runner/runner.h"

#include <stdlib.h>

#include "base/invariant.h"
#include "base/memory.h"
#include "core/hand_back.h"
#include "home/publish.h"
#include "runner/adoption.h"
#include "runner/dispatch.h"
#include "runner/locks.h"
#include "runner/move.h"
#include "runner/ownership.h"
#include "runner/queues.h"
#include "runner/review.h"
#include "runner/routes.h"
#include "runner/state.h"
#include "runner/targets.h"

static void publish(struct action *action)
{
    const struct group_view *view = action->context;
    struct group_event *event = &action->event;
    event->target = event->job_count > 0 ? view->spec->targets[action->group_target] : NULL;
    event->sqlstate = action->sqlstate[0] ? action->sqlstate : NULL;
    event->spec = view->spec;
    home_publish(view->home, &view->row, *event);
}

static void act(struct runner *runner, struct action *action)
{
    struct group_view *view = action->context;
    switch (action->type) {
    case ACTION_RUN:
        target_wake(runner->targets[action->target]);
        break;
    case ACTION_COMMIT:
    case ACTION_STOP:
    case ACTION_CHECK_COMMIT:
        dispatch_act(action);
        break;
    case ACTION_FENCE_GROUP_TARGET:
        fence_begin(view, action->group_target);
        break;
    case ACTION_ASK_HOLD:
        hold_ask(view, action->group_target);
        break;
    case ACTION_ORDER_UNDO:
        undo_order_ask(view);
        break;
    case ACTION_RECORD:
        record_ask(view);
        break;
    case ACTION_PUBLISH:
        publish(action);
        break;
    case ACTION_WAKE_WAITERS:
        runner->hooks.group_changed(runner->hooks.context, view);
        break;
    case ACTION_UNLOAD:
        ownership_unload(view);
        break;
    }
}

void runner_step(struct runner *runner)
{
    struct action action;
    bool pressing = adoption_start_arrivals(runner) && hand_back_is_pressing(&runner->admission);
    if (home_node(runner->home) && (pressing || runner->admission.closed)) {
        review_hand_back(runner, 0);
    }
    while (home_node(runner->home) && core_next_action(runner->core, &action)) {
        act(runner, &action);
    }
    if (home_node(runner->home)) {
        queues_tell_news(runner);
        adoption_review(runner);
    }
}

void runner_set_timer(struct runner *runner)
{
    int64_t at_us = core_wake_at_us(runner->core);
    if (at_us != 0 && (runner->core_timer_at_us == 0 || at_us < runner->core_timer_at_us)) {
        runner->core_timer_at_us = at_us;
        timer_set_us(runner->core_timer, at_us - timestamp_monotonic_us());
    }
}

static void on_core_timer(void *context)
{
    struct runner *runner = context;
    runner->core_timer_at_us = 0;
    if (home_node(runner->home)) {
        core_tick(runner->core, timestamp_monotonic_us());
        home_wake(runner->home);
    }
}

void runner_tick(struct runner *runner, int64_t interval_us)
{
    targets_tick(runner);
    locks_review(runner);
    review_hand_back(runner, interval_us);
    review_rows(runner, interval_us);
}

void runner_set_clock(struct runner *runner, int64_t offset_us, int64_t now_us)
{
    core_set_clock(runner->core, offset_us, now_us);
}

void runner_drain(struct runner *runner)
{
    core_drain(runner->core);
    admission_close(&runner->admission);
    review_running(runner);
}

void runner_halt(struct runner *runner)
{
    core_halt(runner->core, timestamp_monotonic_us());
}

bool runner_is_busy(const struct runner *runner)
{
    return core_busy(runner->core);
}

struct runner_stats runner_stats(const struct runner *runner)
{
    bool joined = home_node(runner->home);
    return (struct runner_stats){joined ? HASH_COUNT(runner->groups) : 0,
                                 joined ? runner->admission.bytes : 0, runner->commits_in_doubt,
                                 runner->commits_in_doubt_now};
}

static void set_limits(struct runner *runner)
{
    const struct engine_settings *settings = &runner->home->settings;
    admission_set_limits(&runner->admission, settings->max_groups, settings->max_groups_mb);
}

void runner_join(struct runner *runner)
{
    INVARIANT(!runner->core);
    runner->core = core_new((uint64_t)runner->home->node->id);
    runner->adoption = adoption_new(runner);
    set_limits(runner);
    queues_join(runner);
    runner->routes = routes_new(runner);
    targets_join(runner);
}

void runner_drop_groups(struct runner *runner)
{
    targets_leave(runner);
    dispatch_clear(runner);
    if (runner->core) {
        core_free(runner->core);
    }
    ownership_drop_all(runner);
}

void runner_leave(struct runner *runner)
{
    admission_clear(&runner->admission);
    if (runner->core) {
        adoption_free(runner->adoption);
        routes_free(runner);
        runner->core = NULL;
    }
}

struct runner *runner_new(struct home *home, const struct runner_hooks *hooks)
{
    struct runner *runner = memory_zeroed(1, sizeof *runner);
    runner->home = home;
    runner->hooks = *hooks;
    runner->core_timer = timer_new(home->base, on_core_timer, runner);
    targets_configure(runner);
    return runner;
}

void runner_configure(struct runner *runner)
{
    targets_configure(runner);
    if (home_node(runner->home)) {
        targets_join(runner);
        set_limits(runner);
        queues_refresh(runner);
        routes_refresh(runner);
    }
}

void runner_close(struct runner *runner)
{
    targets_close(runner);
    moves_close(runner);
}

void runner_free(struct runner *runner)
{
    timer_free(runner->core_timer);
    targets_free(runner);
    own_groups_clear(&runner->own);
    free(runner);
}
