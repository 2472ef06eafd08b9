/* Which lane gets a free connection. Each lane that could start something is listed with its
 * queue's share of its target, so that choosing never looks at a group that has to wait. */
#include "core/round.h"

static struct heap *list_of(const struct lane *lane)
{
    return &lane->round->queue->shares[lane->target].lanes[lane->listed_for];
}

static void withdraw(struct lane *lane)
{
    if (lane->place) {
        heap_remove(list_of(lane), lane->place - 1);
    }
}

void schedule_withdraw(struct round *round)
{
    for (uint32_t i = 0; i < round->spec->target_count; i++) {
        withdraw(&round->lanes[i]);
    }
}

/* Higher priority first, then the group with the fewest attempts, then the one that has waited
 * longest for its turn. */
static void list(struct lane *lane, enum step_kind kind)
{
    struct round *round = lane->round;
    if (lane->listed_for != kind) {
        withdraw(lane);
        lane->listed_for = kind;
    }
    bool news = lane->gained || !lane->place;
    int64_t rank = (-1 - (int64_t)round->spec->priority) * (INT64_C(1) << 32) + round->flight_count;
    heap_put(list_of(lane), (struct heap_item){rank, round->turn, &lane->place});
    lane->gained = false;
    if (news && queue_admits(round->core, round->queue, kind, lane->target)) {
        actions_run(round->core, lane->target);
    }
}

static bool wants_jobs_started(struct round *round)
{
    /* A job would otherwise wait at the gate, with its locks, for an earlier owner's COMMIT. */
    bool may_have_winner = round->unfenced > 0 &&
                           (round->spec->mode == MODE_RACE || spec_wants_one_winner(round->spec));
    /* What an earlier owner can still commit would be undone as if it had come first. */
    bool may_be_overtaken = round->undo.possible && fence_is_awaited(round);
    return round->closure == CLOSURE_OPEN && !verdict_abort_is_due(round) && !may_have_winner &&
           !may_be_overtaken;
}

static uint32_t free_slots(const struct round *round)
{
    uint32_t limit = round->orders.concurrency ? round->orders.concurrency : UINT32_MAX;
    return limit > round->flight_count ? limit - round->flight_count : 0;
}

static uint32_t count_kept_slots(struct round *round)
{
    uint32_t kept = 0;
    for (uint32_t i = 0; round->orders.concurrency && i < round->spec->target_count; i++) {
        kept += sequence_keeps_slot(&round->lanes[i]);
    }
    return kept;
}

static bool can_start_job(struct lane *lane, uint32_t kept_slots)
{
    struct round *round = lane->round;
    if (lane->unfenced || plan_next_job(lane) == NO_JOB) {
        return false;
    }
    lane->hold.held = hold_review(lane);
    round_wake_at(round, round->pacer.next_at_us);
    return !lane->hold.held && free_slots(round) > (sequence_keeps_slot(lane) ? 0 : kept_slots) &&
           pacer_allows(&round->pacer, round->core->now_us) && !way_holds_back(lane);
}

static bool can_start_undo(const struct lane *lane)
{
    const struct round *round = lane->round;
    return round->undo.job != NO_JOB && round->undo.lane == lane_number(lane) && !round->flights &&
           round->undo.resume_at_us <= round->core->now_us;
}

void schedule_review(struct round *round)
{
    bool active =
        !round->core->draining && !round_is_paused(round) && !ledger_is_full(&round->ledger);
    bool jobs = active && wants_jobs_started(round);
    uint32_t kept_slots = count_kept_slots(round);
    for (uint32_t i = 0; i < round->spec->target_count; i++) {
        struct lane *lane = &round->lanes[i];
        lane->hold.held = false;
        if (jobs && can_start_job(lane, kept_slots)) {
            list(lane, STEP_DO);
        } else if (active && can_start_undo(lane)) {
            list(lane, STEP_UNDO);
        } else {
            withdraw(lane);
        }
    }
}

static const struct heap_item *best_lane(const struct core *core, uint32_t target)
{
    const struct heap_item *best = NULL;
    for (const struct queue *queue = &core->queues; queue; queue = queue->next) {
        for (enum step_kind kind = STEP_DO; kind <= STEP_UNDO; kind++) {
            const struct heap_item *top = heap_top(&queue->shares[target].lanes[kind]);
            if (top && (!best || heap_compare(top, best) < 0) &&
                queue_admits(core, queue, kind, target)) {
                best = top;
            }
        }
    }
    return best;
}

const struct attempt *core_take(struct core *core, uint32_t target, int64_t now_us)
{
    /* A timer that is late must not let a job start past its deadline or on a stale answer. */
    core_tick(core, now_us);
    const struct heap_item *best = target < core->target_count ? best_lane(core, target) : NULL;
    if (!best) {
        return NULL;
    }
    struct flight *flight = flight_start(HEAP_OWNER(best, struct lane, place));
    round_advance(flight->round);
    return &flight->attempt;
}

static uint32_t least(uint32_t left, uint32_t right)
{
    return left < right ? left : right;
}

static uint32_t demand_of_list(const struct heap *lanes, uint32_t most, int64_t now_us)
{
    uint32_t demand = 0;
    for (size_t i = 0; i < lanes->count && demand < most; i++) {
        const struct lane *lane = HEAP_OWNER(&lanes->items[i], struct lane, place);
        uint32_t slots = least(most - demand, free_slots(lane->round));
        demand += lane->listed_for == STEP_UNDO
                      ? 1
                      : plan_demand(lane, pacer_allowance(&lane->round->pacer, slots, now_us));
    }
    return demand;
}

uint32_t core_demand(struct core *core, uint32_t target, uint32_t most, int64_t now_us)
{
    uint32_t demand = 0;
    core->now_us = now_us;
    for (const struct queue *queue = &core->queues; queue && target < core->target_count;
         queue = queue->next) {
        for (enum step_kind kind = STEP_DO; kind <= STEP_UNDO; kind++) {
            if (!queue_admits(core, queue, kind, target)) {
                continue;
            }
            uint32_t room = most - demand;
            if (queue->rules.concurrency > 0) {
                room = least(room, queue->rules.concurrency - queue->flight_count);
            }
            if (kind == STEP_DO) {
                room = pacer_allowance(&queue->pacer, room, now_us);
            }
            demand += demand_of_list(&queue->shares[target].lanes[kind], room, now_us);
        }
    }
    return demand;
}

enum lane_wait core_lane_wait(const struct group *group, uint32_t lane)
{
    if (!group->round) {
        return LANE_NOT_WAITING;
    }
    const struct lane *known = &group->round->lanes[lane];
    if (known->unfenced || known->in_doubt > 0) {
        return LANE_UNFENCED;
    }
    if (known->hold.held) {
        return LANE_HELD;
    }
    return known->place ? LANE_WANTS_CONNECTION : LANE_NOT_WAITING;
}
