/* A round's life: taken in, advanced after every event, and let go. */
#include "core/round.h"

#include <stdlib.h>
#include <utlist.h>

#include "base/memory.h"

static void take_orders(struct round *round, const struct orders *orders)
{
    struct orders taken = *orders;
    if (round->orders.abort != REASON_NONE) {
        taken.abort = round->orders.abort;
        taken.abort_message = round->orders.abort_message;
    } else {
        taken.abort_message = orders->abort ? memory_string(orders->abort_message) : NULL;
    }
    round->orders = taken;
    pacer_set_rate(&round->pacer, taken.rate, round->core->now_us);
    for (uint32_t i = 0; i < round->spec->target_count; i++) {
        round->lanes[i].gained = true;
    }
}

static void set_up_lanes(struct round *round, const struct lane_setup *setups)
{
    for (uint32_t i = 0; i < round->spec->target_count; i++) {
        round->lanes[i] = (struct lane){.round = round,
                                        .target = setups[i].target,
                                        .remote = setups[i].remote,
                                        .unfenced = setups[i].unfenced};
        queue_add_target(round->core, setups[i].target);
        if (setups[i].unfenced) {
            round->unfenced++;
            actions_add(round, ACTION_FENCE_LANE, i);
        }
    }
}

void core_add(struct core *core, struct group *group, const struct admission *admission,
              int64_t now_us)
{
    const struct spec *spec = group->spec;
    struct round *round =
        memory_zeroed(1, sizeof *round + spec->target_count * sizeof(struct lane));
    core->now_us = now_us;
    group->round = round;
    round->core = core;
    round->group = group;
    round->spec = spec;
    round->owner = admission->owner;
    round->queue = queue_find(core, spec->queue);
    round->standing = group->standing;
    round->standing.reason.message = memory_string(group->standing.reason.message);
    round->added_at_us = now_us;
    round->turn = ++core->last_turn;
    round->undo.job = NO_JOB;
    DL_APPEND(core->rounds, round);
    if (group->standing.settled) {
        round_unload(round);
        return;
    }
    set_up_lanes(round, admission->lanes);
    take_orders(round, &admission->orders);
    verdict_count_loaded(round, admission->legacy);
    flight_load(round, admission->legacy);
    plan_load(round);
    retry_load(round, admission->legacy);
    fence_end_started(round);
    round_advance(round);
}

void core_order(struct core *core, struct group *group, const struct orders *orders, int64_t now_us)
{
    if (group->round) {
        core->now_us = now_us;
        take_orders(group->round, orders);
        round_advance(group->round);
    }
}

void round_wake_at(struct round *round, int64_t at_us)
{
    if (at_us > round->core->now_us && at_us < round->wake_at_us) {
        round->wake_at_us = at_us;
    }
}

static void set_timer(struct round *round)
{
    struct heap *timers = &round->core->timers;
    if (round->wake_at_us != NEVER) {
        heap_put(timers, (struct heap_item){round->wake_at_us, round->turn, &round->timer_place});
    } else if (round->timer_place) {
        heap_remove(timers, round->timer_place - 1);
    }
}

void round_advance(struct round *round)
{
    round->wake_at_us = NEVER;
    /* Deciding first puts the verdict in the same record as the rejection that caused it, however
     * many dependents follow. Cancelling those may then end the last job. */
    verdict_review(round);
    plan_cancel_dependents(round);
    verdict_review(round);
    verdict_enforce(round);
    gate_review(round);
    retry_review(round);
    undo_review(round);
    ledger_review(round);
    schedule_review(round);
    set_timer(round);
}

/* An aborted group has to settle, so its undos run even while it is paused. */
bool round_is_paused(const struct round *round)
{
    return (round->orders.paused || round->queue->rules.paused) &&
           round->closure != CLOSURE_ABORTED;
}

void round_free(struct round *round)
{
    for (struct flight *flight = round->flights, *next; flight; flight = next) {
        next = flight->next;
        flight_free(flight);
    }
    schedule_withdraw(round);
    round->wake_at_us = NEVER;
    set_timer(round);
    plan_free(round);
    ledger_free(round);
    heap_free(&round->backoffs);
    for (uint32_t i = 0; i < round->spec->target_count; i++) {
        free(round->lanes[i].backoffs);
    }
    free(round->undo.order);
    free((char *)round->orders.abort_message);
    free(round->standing.reason.message);
    free(round->first_rejection.message);
    round->group->round = NULL;
    DL_DELETE(round->core->rounds, round);
    free(round);
}

void round_unload(struct round *round)
{
    actions_add(round, ACTION_UNLOAD, 0);
    round_free(round);
}

bool core_release(struct core *core, struct group *group)
{
    struct round *round = group->round;
    if (!round || round->core != core || round->flights || round->ledger.asked) {
        return false;
    }
    round_unload(round);
    return true;
}
