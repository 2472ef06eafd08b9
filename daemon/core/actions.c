/* The queue of work for the caller. */
#include <string.h>

#include "base/memory.h"
#include "core/attempt.h"

static struct action *push(struct core *core, enum action_type type)
{
    core->actions = memory_grow(core->actions, &core->action_capacity, core->action_count + 1,
                                sizeof *core->actions);
    struct action *action = &core->actions[core->action_count++];
    *action = (struct action){.type = type};
    return action;
}

static struct action *push_for_group_target(struct active_group *active, enum action_type type,
                                            uint32_t group_target)
{
    struct action *action = push(active->core, type);
    action->context = active->context;
    action->group_target = group_target;
    action->target =
        group_target < active->spec->target_count ? active->group_targets[group_target].target : 0;
    return action;
}

void actions_add(struct active_group *active, enum action_type type, uint32_t group_target)
{
    push_for_group_target(active, type, group_target);
}

void actions_add_for_attempt(const struct attempt_state *attempt, enum action_type type)
{
    push_for_group_target(attempt->active, type, attempt->info.group_target)->attempt =
        attempt->info.id;
}

void actions_run(struct core *core, uint32_t target)
{
    if (!core->targets[target].run_queued) {
        core->targets[target].run_queued = true;
        push(core, ACTION_RUN)->target = target;
    }
}

static bool continues(const struct group_event *event, const struct group_event *next)
{
    return event->job_count > 0 && next->job_count > 0 &&
           event->job + event->job_count == next->job && event->type == next->type &&
           event->at_us == next->at_us && event->undo == next->undo &&
           event->attempt == next->attempt && event->effect == next->effect &&
           event->code == next->code && event->duration_us == next->duration_us;
}

void actions_publish(struct active_group *active, uint32_t group_target, struct group_event event,
                     const char *sqlstate)
{
    struct core *core = active->core;
    event.round = active->state.round;
    event.at_us = event.at_us ? event.at_us : home_time(core, core->now_us);
    if (core->action_count > core->action_head) {
        struct action *last = &core->actions[core->action_count - 1];
        if (last->type == ACTION_PUBLISH && last->context == active->context &&
            last->group_target == group_target && continues(&last->event, &event) &&
            strcmp(last->sqlstate, sqlstate) == 0) {
            last->event.job_count += event.job_count;
            return;
        }
    }
    struct action *action = push_for_group_target(active, ACTION_PUBLISH, group_target);
    action->event = event;
    memcpy(action->sqlstate, sqlstate, strnlen(sqlstate, sizeof action->sqlstate - 1));
}

void actions_publish_steps(const struct attempt_state *attempt, struct group_event event)
{
    enum effect effect = event.effect;
    event.job_count = 1;
    event.undo = attempt->info.kind == STEP_UNDO;
    for (uint32_t i = 0; i < attempt->info.step_count; i++) {
        event.job = attempt->steps[i].job;
        event.attempt = attempt->steps[i].attempts;
        event.effect = job_effect(attempt->active->spec, event.job, effect);
        actions_publish(attempt->active, attempt->info.group_target, event, "");
    }
}

struct group_event actions_event_of(const struct fact *fact, enum event_type type)
{
    return (struct group_event){.type = type,
                                .job = fact->first,
                                .job_count = fact->last - fact->first + 1,
                                .undo = fact->kind == FACT_UNDO,
                                .attempt = fact->attempts,
                                .effect = fact->effect};
}

bool core_next_action(struct core *core, struct action *action)
{
    if (core->action_head == core->action_count) {
        return false;
    }
    *action = core->actions[core->action_head++];
    if (core->action_head == core->action_count) {
        core->action_head = core->action_count = 0;
    }
    if (action->type == ACTION_RUN) {
        core->targets[action->target].run_queued = false;
    }
    return true;
}
