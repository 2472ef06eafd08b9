#include "core/slots.h"

#include <endian.h>
#include <string.h>
#include <sys/param.h>

#include "base/crypto.h"
#include "base/memory.h"

#define REPLAN_US (INT64_C(24) * 3600 * US_PER_SECOND * SLOT_HORIZON_DAYS / 2)

enum {
    STEPS_MAX = 100000 /* slots that one plan passes over */
};

struct planner {
    const struct schedule *schedule;
    const struct slot_state *state;
    int64_t now_us, joined_at_us;
    struct slot_plan *plan;
    uint32_t queued; /* by this plan */
    bool has_backlog;
};

int64_t slots_due_us(const struct schedule *schedule, int64_t slot_us, int64_t next_us)
{
    int64_t room_ms = next_us != 0 ? (next_us - slot_us) / US_PER_MS : schedule->jitter_ms;
    if (schedule->jitter_ms == 0 || slot_us == 0) {
        return slot_us;
    }
    CLEANUP(memory_release) char *key = slot_key(schedule->name, slot_us);
    uint64_t hash[2];
    crypto_prepare();
    crypto_generichash((uint8_t *)hash, sizeof hash, (const uint8_t *)key, strlen(key), NULL, 0);
    return slot_us +
           (int64_t)(le64toh(hash[0]) % (uint64_t)MIN(schedule->jitter_ms, room_ms)) * US_PER_MS;
}

static void record(struct planner *planner, int64_t slot_us, enum slot_cause cause,
                   enum slot_skip skip)
{
    struct slot_plan *plan = planner->plan;
    struct slot_record *last =
        plan->record_count > 0 ? &plan->records[plan->record_count - 1] : NULL;
    if (skip != SKIP_NONE && last && last->skip == skip) {
        last->last_us = slot_us;
        last->count++;
        return;
    }
    plan->records[plan->record_count++] =
        (struct slot_record){{slot_us, plan->cursor.last_slot_us}, slot_us, 1, cause, skip};
    planner->queued += skip == SKIP_NONE;
    planner->has_backlog |= cause == SLOT_CATCH_UP && planner->schedule->catch_up == CATCH_UP_ALL;
}

/* Behind a backlog a slot waits, or catching up on old slots would cost the new ones. One that
 * is caught up waits too: the run that it meets may be there only because no daemon was. */
static void arrive(struct planner *planner, int64_t slot_us, enum slot_cause cause)
{
    enum overlap overlap = planner->schedule->overlap;
    bool busy = planner->state->running + planner->state->queued + planner->queued > 0;
    bool skips = busy && overlap == OVERLAP_SKIP && !planner->has_backlog && cause == SLOT_TIMER;
    record(planner, slot_us, cause, skips ? SKIP_OVERLAP : SKIP_NONE);
    if (busy && overlap == OVERLAP_REPLACE) {
        planner->plan->replacing_us = slot_us;
    }
}

static void decide(struct planner *planner, int64_t slot_us, int64_t due_us, bool is_latest)
{
    const struct schedule *schedule = planner->schedule;
    int64_t late_ms = (planner->now_us - due_us) / US_PER_MS;
    bool on_time = due_us >= planner->joined_at_us && late_ms <= SLOT_GRACE_MS;
    bool in_window = late_ms <= schedule->catch_up_window_ms;
    if (due_us <= planner->plan->cursor.resumed_at_us) {
        record(planner, slot_us, SLOT_TIMER, SKIP_PAUSED);
    } else if (on_time || (in_window && is_latest && schedule->catch_up == CATCH_UP_LATEST)) {
        arrive(planner, slot_us, on_time ? SLOT_TIMER : SLOT_CATCH_UP);
    } else if (in_window && schedule->catch_up == CATCH_UP_ALL) {
        record(planner, slot_us, SLOT_CATCH_UP, SKIP_NONE);
    } else {
        record(planner, slot_us, SLOT_TIMER, SKIP_MISSED);
    }
}

/* With the queue full the cursor stays, and a run that settles has the schedule planned again. */
static void pass_due_slots(struct planner *planner)
{
    const struct schedule *schedule = planner->schedule;
    struct slot_plan *plan = planner->plan;
    int64_t slot_us = plan->next_slot_us;
    int64_t next_us = timing_next_us(&schedule->timing, slot_us);
    plan->due_at_us = slots_due_us(schedule, slot_us, next_us);
    for (int steps = 0; slot_us != 0 && plan->due_at_us <= planner->now_us; steps++) {
        if (planner->state->queued + planner->queued >= SCHEDULE_QUEUE_MAX) {
            plan->due_at_us = 0;
            return;
        }
        if (steps == STEPS_MAX || plan->record_count == PLAN_RECORDS_MAX) {
            return;
        }
        int64_t after_us = next_us != 0 ? timing_next_us(&schedule->timing, next_us) : 0;
        int64_t next_due_us = slots_due_us(schedule, next_us, after_us);
        decide(planner, slot_us, plan->due_at_us, next_us == 0 || next_due_us > planner->now_us);
        plan->cursor.counted_to_us = plan->cursor.last_slot_us = slot_us;
        plan->next_slot_us = slot_us = next_us;
        plan->due_at_us = next_due_us;
        next_us = after_us;
    }
    plan->cursor.resumed_at_us = 0;
    plan->due_at_us = MIN(plan->due_at_us, planner->now_us + REPLAN_US);
}

/* A plan starts one run, and only where it is plain which is first. Otherwise the next one does. */
static void choose_start(struct planner *planner)
{
    const struct slot_state *state = planner->state;
    struct slot_plan *plan = planner->plan;
    bool allows = planner->schedule->overlap == OVERLAP_ALLOW;
    if ((state->running > 0 && !allows) || (state->first.at_us == 0 && planner->queued == 0)) {
        return;
    }
    if (planner->queued == 0) {
        plan->start = state->first;
    } else if (state->first.at_us == 0 && plan->record_count == 1) {
        plan->start = plan->records[0].slot;
        if (state->last_run_us < plan->start.at_us) {
            plan->start.previous_us = MAX(plan->start.previous_us, state->last_run_us);
        }
    }
    if (plan->start.at_us == 0 || (allows && state->queued + planner->queued > 1)) {
        plan->due_at_us = planner->now_us;
    }
}

void slots_plan(const struct schedule *schedule, const struct slot_state *state, int64_t now_us,
                int64_t joined_at_us, struct slot_plan *plan)
{
    struct planner planner = {schedule, state, now_us, joined_at_us, plan, 0, state->has_backlog};
    struct slot_cursor *cursor = &plan->cursor;
    *plan = (struct slot_plan){state->cursor};
    /* A clock that was wrong must not silence the schedule until the true one has caught up. The
     * record and the keys keep a slot that comes round again from running twice. */
    if (MAX(cursor->planned_at_us, cursor->counted_to_us) >
        now_us + SLOT_CLOCK_STEP_MS * US_PER_MS) {
        cursor->resumed_at_us = MIN(cursor->resumed_at_us, now_us);
        if (cursor->counted_to_us > now_us) {
            cursor->counted_to_us = now_us;
            cursor->last_slot_us = timing_previous_us(&schedule->timing, now_us + 1);
        }
    }
    cursor->planned_at_us = now_us;
    plan->next_slot_us = timing_next_us(&schedule->timing, cursor->counted_to_us);
    if (!state->paused) {
        pass_due_slots(&planner);
    }
    choose_start(&planner);
}
