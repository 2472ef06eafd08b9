/* Every event that the core takes. Each changes what has been observed of some group, and then has
 * the group advanced, which draws all the consequences. The other files never call back here. */
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/invariant.h"
#include "core/attempt.h"
#include "core/joint.h"
#include "core/lines.h"
#include "core/recover.h"
#include "core/retry.h"
#include "core/turn.h"
#include "core/verdict.h"

static void advance(struct active_group *active)
{
    active->wake_at_us = NEVER;
    /* Deciding first puts the verdict in the same record as the rejection that caused it, however
     * many dependents follow. Cancelling those may then end the last job. */
    verdict_review(active);
    cancel_dependents(active);
    verdict_review(active);
    verdict_enforce(active);
    gate_review(active);
    retry_review(active);
    undo_review(active);
    record_review(active);
    ready_review(active);
    standing_review(active);
    active_group_set_timer(active);
}

static void unload(struct active_group *active)
{
    INVARIANT(!active->attempts && active->writes.stage == RECORD_IDLE);
    if (active->admitted) {
        lines_stand(active->admitted, STANDING_LEAVING);
    }
    actions_add(active, ACTION_UNLOAD, 0);
    active_group_free(active);
}

static void advance_or_unload(struct active_group *active)
{
    if (active->group->state.settled) {
        unload(active);
    } else {
        advance(active);
    }
}

/* These two begin an event. They return NULL if it comes after its subject has gone. */
static struct active_group *enter_group(struct core *core, struct group *group, int64_t now_us)
{
    core->now_us = now_us;
    return group->active;
}

static struct attempt_state *enter_attempt(struct core *core, uint64_t id, int64_t now_us)
{
    core->now_us = now_us;
    return attempt_find(core, id);
}

void core_tick(struct core *core, int64_t now_us)
{
    core->now_us = now_us;
    const struct heap_item *timer;
    while ((timer = heap_top(&core->timers)) && timer->key <= now_us) {
        advance(HEAP_OWNER(timer, struct active_group, timer_place));
    }
    queue_tick(core);
}

void core_set_clock(struct core *core, int64_t home_offset_us, int64_t now_us)
{
    core->now_us = now_us;
    core->home_offset_us = home_offset_us;
    for (struct active_group *active = core->groups; active; active = active->next) {
        if (active->controls.deadline_at_us != 0) {
            advance(active);
        }
    }
}

void core_drain(struct core *core)
{
    core->draining = true;
    for (struct active_group *active = core->groups; active; active = active->next) {
        ready_withdraw(active);
    }
}

void core_halt(struct core *core, int64_t now_us)
{
    core->now_us = now_us;
    core_drain(core);
    for (struct attempt_state *attempt = core->attempts; attempt; attempt = attempt->hh.next) {
        if (attempt->stage == STAGE_RUNNING || attempt->stage == STAGE_AT_GATE) {
            gate_stop(attempt);
        }
    }
}

void core_set_target(struct core *core, uint32_t target, uint32_t connections)
{
    turn_add_target(core, target);
    core->targets[target].connections = connections;
    turn_wake_target(core, target);
}

void core_set_queue(struct core *core, const char *name, const struct queue_rules *rules,
                    int64_t now_us)
{
    const struct queue *queue = queue_find(core, name);
    bool pause_changes = queue && queue->rules.paused != (rules && rules->paused);
    bool reserve_changes = (queue ? queue->rules.reserve : 0) != (rules ? rules->reserve : 0);
    core->now_us = now_us;
    queue_set_rules(core, name, rules);
    for (struct active_group *active = core->groups; pause_changes && active;
         active = active->next) {
        if (strcmp(active->spec->queue, name) == 0) {
            advance(active);
        }
    }
    for (uint32_t target = 0; reserve_changes && target < core->target_count; target++) {
        turn_wake_target(core, target);
    }
}

void core_add(struct core *core, struct group *group, const struct group_setup *setup,
              int64_t now_us)
{
    core->now_us = now_us;
    struct active_group *active = active_group_new(core, group, setup);
    if (group->state.settled) {
        unload(active);
        return;
    }
    for (uint32_t i = 0; i < active->spec->target_count; i++) {
        if (active->group_targets[i].unfenced) {
            actions_add(active, ACTION_FENCE_GROUP_TARGET, i);
        }
    }
    tally_load(active, setup->carry_over);
    plan_load(active);
    retry_load(active, setup->carry_over);
    recover_started_jobs(active);
    advance(active);
}

void core_control(struct core *core, struct group *group, const struct controls *controls,
                  int64_t now_us)
{
    struct active_group *active = enter_group(core, group, now_us);
    if (active) {
        active_group_take_controls(active, controls);
        advance(active);
    }
}

bool core_release(struct core *core, struct group *group)
{
    struct active_group *active = group->active;
    if (!active || active->core != core || active->attempts ||
        active->writes.stage != RECORD_IDLE) {
        return false;
    }
    unload(active);
    return true;
}

void core_review_standing(struct core *core, struct group *group, int64_t now_us)
{
    struct active_group *active = enter_group(core, group, now_us);
    if (active) {
        standing_review(active);
    }
}

uint32_t core_demand(struct core *core, uint32_t target, uint32_t most, int64_t now_us)
{
    core->now_us = now_us;
    return target < core->target_count ? turn_demand(core, target, most) : 0;
}

const struct attempt *core_take(struct core *core, uint32_t target, int64_t now_us)
{
    /* A timer that is late must not let a job start past its deadline or on a stale answer. */
    core_tick(core, now_us);
    struct group_target *chosen = target < core->target_count ? turn_choose(core, target) : NULL;
    if (!chosen) {
        return NULL;
    }
    struct attempt_state *attempt = attempt_start(chosen);
    advance(attempt->active);
    return &attempt->info;
}

const struct attempt *core_take_joint(struct core *core, const struct attempt *first,
                                      uint32_t count, int64_t now_us)
{
    struct attempt_state *leader = attempt_find(core, first->id);
    if (count >= leader->joint_size_max) {
        return NULL;
    }
    core_tick(core, now_us);
    struct group_target *chosen = turn_choose(core, attempt_group_target(leader)->target);
    if (!chosen || count >= joint_size_max(chosen->active) || !joint_admits(leader, chosen)) {
        return NULL;
    }
    struct attempt_state *attempt = attempt_start(chosen);
    leader->joint_size_max = MIN(leader->joint_size_max, attempt->joint_size_max);
    advance(attempt->active);
    return &attempt->info;
}

void core_at_gate(struct core *core, uint64_t id, bool changed_rows, int64_t now_us)
{
    struct attempt_state *attempt = enter_attempt(core, id, now_us);
    /* If it was stopped on its way here, that ACTION_STOP is the answer. */
    if (attempt && !attempt->stop_sent && !attempt->in_doubt && attempt->stage == STAGE_RUNNING) {
        INVARIANT(!attempt->info.cut);
        attempt->changed_rows = changed_rows;
        gate_arrive(attempt);
        advance(attempt->active);
    }
}

int64_t core_commit_order(struct core *core, uint64_t id)
{
    const struct attempt_state *attempt = attempt_find(core, id);
    if (!attempt || attempt->info.kind != STEP_DO || attempt->active->last_commit_order == 0) {
        return 0;
    }
    return ++attempt->active->last_commit_order;
}

bool core_settlement(struct core *core, uint64_t id, struct detail *const *details,
                     struct settlement *settlement, int64_t now_us)
{
    const struct attempt_state *attempt = enter_attempt(core, id, now_us);
    return attempt && last_commit_settles(attempt, details, settlement);
}

void core_ended(struct core *core, uint64_t id, struct ending *ending, int64_t now_us)
{
    struct attempt_state *attempt = enter_attempt(core, id, now_us);
    if (attempt) {
        struct active_group *active = attempt->active;
        wal_pace_charge(attempt, ending);
        if (ending->kind == ENDING_IN_DOUBT) {
            ending_await_check(attempt, ending);
        } else {
            ending_conclude(attempt, ending);
        }
        advance_or_unload(active);
    }
    ending_clear(ending);
}

void core_commit_checked(struct core *core, uint64_t id, struct ending *ending, int64_t now_us)
{
    struct attempt_state *attempt = enter_attempt(core, id, now_us);
    if (attempt) {
        struct active_group *active = attempt->active;
        ending_conclude_doubt(attempt, ending);
        advance_or_unload(active);
    }
    ending_clear(ending);
}

void core_group_target_fenced(struct core *core, struct group *group, uint32_t group_target,
                              struct fact *facts, size_t count, int64_t now_us)
{
    struct active_group *active = enter_group(core, group, now_us);
    if (active && active->group_targets[group_target].unfenced) {
        recover_group_target(&active->group_targets[group_target], facts, count);
        verdict_review(active);
        cancel_waiting(active, &active->group_targets[group_target]);
        advance(active);
    }
    facts_free(facts, count);
}

void core_hold_answered(struct core *core, struct group *group, uint32_t group_target, bool hold,
                        int64_t now_us)
{
    struct active_group *active = enter_group(core, group, now_us);
    if (active) {
        hold_answered(&active->group_targets[group_target], hold);
        advance(active);
    }
}

void core_undo_ordered(struct core *core, struct group *group, uint32_t *jobs, size_t count,
                       int64_t now_us)
{
    struct active_group *active = enter_group(core, group, now_us);
    if (active && active->undo.stage == UNDO_ORDERING) {
        undo_begin(active, jobs, count);
        advance(active);
    }
    free(jobs);
}

const struct record *core_record(struct core *core, struct group *group, int64_t now_us)
{
    struct active_group *active = enter_group(core, group, now_us);
    if (!active || active->writes.stage == RECORD_IDLE) {
        return NULL;
    }
    if (active->writes.stage == RECORD_ASKED) {
        record_compose(active);
    }
    return &active->writes.record;
}

void core_recorded(struct core *core, struct group *group, int64_t now_us)
{
    struct active_group *active = enter_group(core, group, now_us);
    if (!active || active->writes.stage != RECORD_OUT) {
        return;
    }
    record_stored(active);
    advance_or_unload(active);
}
