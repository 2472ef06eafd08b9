/* Whether and when a step runs again. */
#include <stdlib.h>
#include <string.h>

#include "base/duration.h"
#include "base/memory.h"
#include "base/timestamp.h"
#include "core/round.h"

static bool matches(const char *condition, const struct detail *failure)
{
    if (failure->failure == FAILURE_TIMEOUT) {
        return strcmp(condition, "timeout") == 0;
    }
    return failure->failure == FAILURE_SQL &&
           strncmp(condition, failure->sqlstate, strlen(condition)) == 0;
}

bool retry_is_allowed(const struct entry *entry, uint32_t attempts, const struct detail *failure)
{
    for (uint32_t i = 0; attempts < entry->retry.attempts && i < entry->retry.on_count; i++) {
        if (matches(entry->retry.on[i], failure)) {
            return true;
        }
    }
    return false;
}

/* The high half of a 64-bit linear congruence, with Knuth's constants: enough for jitter. */
static double random_fraction(struct core *core)
{
    core->random = core->random * UINT64_C(6364136223846793005) + UINT64_C(1442695040888963407);
    return (double)(core->random >> 32) / 0x1p32;
}

static int64_t least(int64_t left, int64_t right)
{
    return left < right ? left : right;
}

/* Doubles with each attempt and adds up to a half. At the cap the spread lies below it instead, so
 * that jobs which failed together still part. It is never less than `backoff`. */
int64_t retry_backoff_us(struct core *core, const struct retry_policy *policy, uint32_t attempts)
{
    int64_t cap_us = least(policy->max_backoff_ms, DURATION_MAX_MS) * US_PER_MS;
    int64_t first_us = least(least(policy->backoff_ms, DURATION_MAX_MS) * US_PER_MS, cap_us);
    int64_t low_us = first_us;
    for (uint32_t i = 1; i < attempts && low_us > 0 && low_us < cap_us; i++) {
        low_us *= 2;
    }
    int64_t high_us = least(low_us + low_us / 2, cap_us);
    low_us = least(low_us, high_us - least(high_us / 3, high_us - first_us));
    return low_us + (int64_t)((double)(high_us - low_us) * random_fraction(core));
}

void retry_later(struct round *round, struct note note, int64_t delay_us)
{
    const struct fact *fact = &note.fact;
    uint32_t job = fact->first;
    bool interrupted = fact->detail->failure == FAILURE_INTERRUPTED;
    int64_t due_us = round->core->now_us + delay_us;
    if (delay_us > 0) {
        fact->detail->backoff_us = delay_us;
        fact->detail->resume_at_us = home_time(round->core, due_us);
    }
    actions_publish(round, note.lane,
                    (struct group_event){.type = EVENT_RETRYING,
                                         .job = job,
                                         .job_count = 1,
                                         .undo = fact->kind == FACT_UNDO,
                                         .attempt = fact->attempts + interrupted,
                                         .effect = fact->effect,
                                         .code = failure_code_name(fact->detail->failure),
                                         .duration_us = note.at_us - note.started_at_us},
                    fact->detail->sqlstate);
    if (!note.awaited) {
        group_apply_outcome(round->group, fact);
    }
    if (fact->kind == FACT_UNDO) {
        round->undo.resume_at_us = due_us;
    } else {
        round->lanes[note.lane].resting++;
    }
    if (fact->kind == FACT_DO && !note.awaited) {
        round->group->jobs[job].use = USE_RESTING;
        heap_put(&round->backoffs, (struct heap_item){due_us, job});
    }
    ledger_add(round, note);
}

/* The home's clock is all that two owners share. If it has gone back, a backoff starts over. */
void retry_load(struct round *round, const struct legacy *legacy)
{
    int64_t now_us = round->core->now_us;
    for (size_t i = 0; i < legacy->backoff_count; i++) {
        struct backoff backoff = legacy->backoffs[i];
        if (backoff.job >= round->spec->job_count) {
            continue;
        }
        struct lane *lane = &round->lanes[spec_target_of(round->spec, backoff.job)];
        int64_t left_us = backoff.resume_at_us - home_time(round->core, now_us);
        backoff.resume_at_us = now_us + least(left_us, backoff.length_us);
        lane->backoffs = memory_grow(lane->backoffs, &lane->backoff_capacity,
                                     lane->backoff_count + 1, sizeof backoff);
        lane->backoffs[lane->backoff_count++] = backoff;
    }
    for (uint32_t i = 0; i < round->spec->target_count; i++) {
        if (!round->lanes[i].unfenced) {
            retry_take_up(&round->lanes[i]);
        }
    }
}

static void take_up(struct lane *lane, const struct backoff *backoff)
{
    struct round *round = lane->round;
    struct job *job = &round->group->jobs[backoff->job];
    const struct undo_spent *spent = &round->group->undo_spent;
    if (backoff->kind == FACT_UNDO) {
        if (spent->job == backoff->job && spent->attempts == backoff->attempts &&
            job_can_be_undone(*job, spec_entry_of(round->spec, backoff->job))) {
            round->undo.resume_at_us = backoff->resume_at_us;
        }
    } else if (round->closure == CLOSURE_OPEN && job_can_start(*job) &&
               job->attempts == backoff->attempts) {
        job->use = USE_RESTING;
        lane->resting++;
        heap_put(&round->backoffs, (struct heap_item){backoff->resume_at_us, backoff->job});
    }
}

void retry_take_up(struct lane *lane)
{
    for (size_t i = 0; i < lane->backoff_count; i++) {
        take_up(lane, &lane->backoffs[i]);
    }
    free(lane->backoffs);
    lane->backoffs = NULL;
    lane->backoff_count = 0;
}

static void resume(struct lane *lane, uint32_t job)
{
    lane->resting--;
    lane->round->group->jobs[job].use = USE_FREE;
    plan_offer(lane, job, job + 1);
}

void retry_release(struct round *round, const struct note *note)
{
    struct lane *lane = &round->lanes[note->lane];
    group_apply_outcome(round->group, &note->fact);
    resume(lane, note->fact.first);
    if (round->closure != CLOSURE_OPEN) {
        plan_cancel_waiting(round, lane);
    }
}

void retry_review(struct round *round)
{
    if (round->closure != CLOSURE_OPEN) {
        heap_free(&round->backoffs);
    }
    const struct heap_item *top;
    while ((top = heap_top(&round->backoffs)) && top->key <= round->core->now_us) {
        uint32_t job = (uint32_t)top->value;
        heap_remove(&round->backoffs, 0);
        struct lane *lane = &round->lanes[spec_target_of(round->spec, job)];
        /* Under `in_order` it is cancelled if an earlier job of its batch has failed meanwhile. */
        if (round->group->jobs[job].use == USE_RESTING) {
            resume(lane, job);
        } else {
            lane->resting--;
        }
    }
    if (top) {
        round_wake_at(round, top->key);
    }
}
