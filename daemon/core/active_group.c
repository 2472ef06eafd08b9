#include "core/active_group.h"

#include <stdlib.h>
#include <utlist.h>

#include "base/invariant.h"
#include "base/memory.h"
#include "core/attempt.h"

void active_group_take_controls(struct active_group *active, const struct controls *controls)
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
        active->group_targets[i].has_new_work = true;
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
        active->unfenced += setups[i].unfenced;
    }
}

/* An owner cannot know all that the one before it committed while a target is unfenced, so each
 * term has numbers of its own. */
static void set_up_commit_order(struct active_group *active, uint32_t term)
{
    const struct spec *spec = active->spec;
    for (uint32_t e = 0; e < spec->entry_count; e++) {
        active->undo.possible |= spec->entries[e].undo != NULL;
    }
    bool matters = active->undo.possible || spec->mode == MODE_RACE || spec->mode == MODE_ANY;
    active->last_commit_order = matters ? ((int64_t)term << 32) + 1 : 0;
}

struct active_group *active_group_new(struct core *core, struct group *group,
                                      const struct group_setup *setup)
{
    const struct spec *spec = group->spec;
    struct active_group *active =
        memory_zeroed(1, sizeof *active + spec->target_count * sizeof(struct group_target));
    INVARIANT(!group->active);
    group->active = active;
    active->core = core;
    active->group = group;
    active->spec = spec;
    active->context = setup->context;
    active->admitted = setup->admitted;
    active->user = setup->user;
    active->runs_alone = setup->runs_alone;
    active->state = group->state;
    active->state.reason.message = memory_string(group->state.reason.message);
    active->added_at_us = core->now_us;
    active->turn = ++core->last_turn;
    active->undo.job = NO_JOB;
    DL_APPEND(core->groups, active);
    set_up_group_targets(active, setup->group_targets);
    queue_join(active);
    set_up_commit_order(active, setup->carry_over->term);
    active_group_take_controls(active, &setup->controls);
    return active;
}

void active_group_set_timer(struct active_group *active)
{
    struct heap *timers = &active->core->timers;
    if (active->wake_at_us != NEVER) {
        heap_put(timers,
                 (struct heap_item){active->wake_at_us, active->turn, &active->timer_place});
    } else {
        heap_withdraw(timers, active->timer_place);
    }
}

void active_group_free(struct active_group *active)
{
    for (struct attempt_state *attempt = active->attempts, *next; attempt; attempt = next) {
        next = attempt->next;
        attempt_free(attempt);
    }
    INVARIANT(active->attempt_count == 0 && active->at_gate == 0 && active->committing == 0);
    ready_withdraw(active);
    queue_leave(active);
    active->wake_at_us = NEVER;
    active_group_set_timer(active);
    plan_free(active);
    record_discard(active);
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
