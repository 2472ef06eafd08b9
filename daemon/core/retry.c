#include "core/retry.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/duration.h"
#include "base/invariant.h"
#include "base/memory.h"
#include "base/timestamp.h"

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

/* Doubles with each attempt and adds up to a half. At the cap the spread lies below it instead, so
 * that jobs which failed together still part. It is never less than `backoff`. */
int64_t retry_backoff_us(struct core *core, const struct retry_policy *policy, uint32_t attempts)
{
    int64_t cap_us = MIN(policy->max_backoff_ms, DURATION_MAX_MS) * US_PER_MS;
    int64_t first_us = MIN(policy->backoff_ms, cap_us / US_PER_MS) * US_PER_MS;
    int64_t low_us = first_us;
    for (uint32_t i = 1; i < attempts && low_us > 0 && low_us < cap_us; i++) {
        low_us *= 2;
    }
    int64_t high_us = MIN(low_us + low_us / 2, cap_us);
    int64_t spread_us = MIN(high_us / 3, high_us - first_us);
    low_us = MIN(low_us, high_us - spread_us);
    return low_us + (int64_t)((double)(high_us - low_us) * random_fraction(core));
}

void retry_later(struct active_group *active, struct pending_outcome outcome, int64_t delay_us)
{
    const struct fact *fact = &outcome.fact;
    uint32_t job = fact->first;
    int64_t due_us = active->core->now_us + delay_us;
    if (delay_us > 0) {
        fact->detail->backoff_us = delay_us;
        fact->detail->resume_at_us = home_time(active->core, due_us);
    }
    struct group_event event = actions_event_of(fact, EVENT_RETRYING);
    event.attempt += fact->detail->failure == FAILURE_INTERRUPTED; /* which spends none */
    event.code = failure_code_name(fact->detail->failure);
    event.duration_us = outcome.at_us - outcome.started_at_us;
    actions_publish(active, outcome.group_target, event, fact->detail->sqlstate);
    if (!outcome.awaited) {
        group_set_job_state(active->group, fact);
    }
    if (fact->kind == FACT_UNDO) {
        active->undo.resume_at_us = due_us;
    } else {
        active->group_targets[outcome.group_target].in_backoff++;
    }
    if (fact->kind == FACT_DO && !outcome.awaited) {
        active->group->jobs[job].use = USE_BACKOFF;
        heap_put(&active->backoffs, (struct heap_item){due_us, job});
    }
    pending_writes_add(active, outcome);
}

/* The home's clock is all that two owners share. If it has gone back, a backoff starts over. */
void retry_load(struct active_group *active, const struct carry_over *carry_over)
{
    int64_t now_us = active->core->now_us;
    for (size_t i = 0; i < carry_over->backoff_count; i++) {
        struct backoff backoff = carry_over->backoffs[i];
        if (backoff.job >= active->spec->job_count) {
            continue;
        }
        struct group_target *group_target = group_target_of(active, backoff.job);
        int64_t left_us = backoff.resume_at_us - home_time(active->core, now_us);
        backoff.resume_at_us = now_us + MIN(left_us, backoff.length_us);
        group_target->backoffs =
            memory_grow(group_target->backoffs, &group_target->backoff_capacity,
                        group_target->backoff_count + 1, sizeof backoff);
        group_target->backoffs[group_target->backoff_count++] = backoff;
    }
    for (uint32_t i = 0; i < active->spec->target_count; i++) {
        if (!active->group_targets[i].unfenced) {
            retry_restore_backoffs(&active->group_targets[i]);
        }
    }
}

static void restore_backoff(struct group_target *group_target, const struct backoff *backoff)
{
    struct active_group *active = group_target->active;
    struct job *job = &active->group->jobs[backoff->job];
    const struct undo_spent *spent = &active->group->undo_spent;
    if (backoff->kind == FACT_UNDO) {
        if (spent->job == backoff->job && spent->attempts == backoff->attempts &&
            job_can_be_undone(*job, spec_entry_of(active->spec, backoff->job))) {
            active->undo.resume_at_us = backoff->resume_at_us;
        }
    } else if (active->gate == GATE_OPEN && job_can_start(*job) &&
               job->attempts == backoff->attempts) {
        job->use = USE_BACKOFF;
        group_target->in_backoff++;
        heap_put(&active->backoffs, (struct heap_item){backoff->resume_at_us, backoff->job});
    }
}

void retry_restore_backoffs(struct group_target *group_target)
{
    for (size_t i = 0; i < group_target->backoff_count; i++) {
        restore_backoff(group_target, &group_target->backoffs[i]);
    }
    free(group_target->backoffs);
    group_target->backoffs = NULL;
    group_target->backoff_count = 0;
}

static void end_backoff(struct group_target *group_target, uint32_t job, bool may_start)
{
    INVARIANT(group_target->in_backoff > 0);
    group_target->in_backoff--;
    if (may_start) {
        group_target->active->group->jobs[job].use = USE_FREE;
        plan_offer(group_target, job, job + 1);
    }
}

void retry_recorded(struct active_group *active, const struct pending_outcome *outcome)
{
    struct group_target *group_target = &active->group_targets[outcome->group_target];
    group_set_job_state(active->group, &outcome->fact);
    end_backoff(group_target, outcome->fact.first, true);
    if (active->gate != GATE_OPEN) {
        cancel_waiting(active, group_target);
    }
}

void retry_review(struct active_group *active)
{
    if (active->gate != GATE_OPEN) {
        heap_free(&active->backoffs);
    }
    const struct heap_item *top;
    while ((top = heap_top(&active->backoffs)) && top->key <= active->core->now_us) {
        uint32_t job = (uint32_t)top->value;
        heap_remove(&active->backoffs, 0);
        /* Under `in_order` it is cancelled if an earlier job of its batch has failed meanwhile. */
        end_backoff(group_target_of(active, job), job, active->group->jobs[job].use == USE_BACKOFF);
    }
    if (top) {
        active_group_wake_at(active, top->key);
    }
}
