/* A round's life: taken in, advanced after every event, and let go. */
#include "core/active_group.h"

#include <stdlib.h>
#include <utlist.h>

#include "base/memory.h"

static void take_controls(struct active_group *active, const struct controls *controls)
{
    struct controls taken = *controls;
    if (active->controls.abort != REASON_NONE) {
        taken.abort = active->controls.abort;
        taken.abort_message = active->controls.abort_message;
    } else {
        taken.abort_message = controls->abort ? memory_string(controls->abort_message) : NULL;
    }
    active->controls = taken;
    pacer_set_rate(&active->pacer, taken.rate, active->core->now_us);
    for (uint32_t i = 0; i < active->spec->target_count; i++) {
        active->group_targets[i].gained = true;
    }
}

static void set_up_group_targets(struct active_group *active,
                                 const struct group_target_setup *setups)
{
    for (uint32_t i = 0; i < active->spec->target_count; i++) {
        active->group_targets[i] = (struct group_target){.active = active,
                                                         .target = setups[i].target,
                                                         .remote = setups[i].remote,
                                                         .unfenced = setups[i].unfenced};
        queue_add_target(active->core, setups[i].target);
        if (setups[i].unfenced) {
            active->unfenced++;
            actions_add(active, ACTION_FENCE_GROUP_TARGET, i);
        }
    }
}

void core_add(struct core *core, struct group *group, const struct admission *admission,
              int64_t now_us)
{
    const struct spec *spec = group->spec;
    struct active_group *active =
        memory_zeroed(1, sizeof *active + spec->target_count * sizeof(struct group_target));
    core->now_us = now_us;
    group->active = active;
    active->core = core;
    active->group = group;
    active->spec = spec;
    active->owner = admission->owner;
    active->queue = queue_find(core, spec->queue);
    active->state = group->state;
    active->state.reason.message = memory_string(group->state.reason.message);
    active->added_at_us = now_us;
    active->turn = ++core->last_turn;
    active->undo.job = NO_JOB;
    DL_APPEND(core->groups, active);
    if (group->state.settled) {
        active_group_unload(active);
        return;
    }
    set_up_group_targets(active, admission->group_targets);
    take_controls(active, &admission->controls);
    verdict_count_loaded(active, admission->legacy);
    attempt_load(active, admission->legacy);
    plan_load(active);
    retry_load(active, admission->legacy);
    fence_end_started(active);
    active_group_advance(active);
}

void core_control(struct core *core, struct group *group, const struct controls *controls,
                  int64_t now_us)
{
    if (group->active) {
        core->now_us = now_us;
        take_controls(group->active, controls);
        active_group_advance(group->active);
    }
}

void active_group_wake_at(struct active_group *active, int64_t at_us)
{
    if (at_us > active->core->now_us && at_us < active->wake_at_us) {
        active->wake_at_us = at_us;
    }
}

static void set_timer(struct active_group *active)
{
    struct heap *timers = &active->core->timers;
    if (active->wake_at_us != NEVER) {
        heap_put(timers,
                 (struct heap_item){active->wake_at_us, active->turn, &active->timer_place});
    } else if (active->timer_place) {
        heap_remove(timers, active->timer_place - 1);
    }
}

void active_group_advance(struct active_group *active)
{
    active->wake_at_us = NEVER;
    /* Deciding first puts the verdict in the same record as the rejection that caused it, however
     * many dependents follow. Cancelling those may then end the last job. */
    verdict_review(active);
    plan_cancel_dependents(active);
    verdict_review(active);
    verdict_enforce(active);
    gate_review(active);
    retry_review(active);
    undo_review(active);
    pending_writes_review(active);
    schedule_review(active);
    set_timer(active);
}

/* An aborted group has to settle, so its undos run even while it is paused. */
bool active_group_is_paused(const struct active_group *active)
{
    return (active->controls.paused || active->queue->rules.paused) &&
           active->closure != CLOSURE_ABORTED;
}

void active_group_free(struct active_group *active)
{
    for (struct attempt_state *attempt = active->attempts, *next; attempt; attempt = next) {
        next = attempt->next;
        attempt_free(attempt);
    }
    schedule_withdraw(active);
    active->wake_at_us = NEVER;
    set_timer(active);
    plan_free(active);
    pending_writes_free(active);
    heap_free(&active->backoffs);
    for (uint32_t i = 0; i < active->spec->target_count; i++) {
        free(active->group_targets[i].backoffs);
    }
    free(active->undo.order);
    free((char *)active->controls.abort_message);
    free(active->state.reason.message);
    free(active->first_rejection.message);
    active->group->active = NULL;
    DL_DELETE(active->core->groups, active);
    free(active);
}

void active_group_unload(struct active_group *active)
{
    actions_add(active, ACTION_UNLOAD, 0);
    active_group_free(active);
}

bool core_release(struct core *core, struct group *group)
{
    struct active_group *active = group->active;
    if (!active || active->core != core || active->attempts || active->writes.asked) {
        return false;
    }
    active_group_unload(active);
    return true;
}
