/* The rig's connections: attempts start on them, reach the gate and end as the test says. */
#include <stdio.h>

#include "base/memory.h"
#include "support/rig_state.h"

static struct rig_attempt *find(const char *name)
{
    struct rig_attempt *slot = rig.attempts;
    while (!slot->attempt || strcmp(slot->name, name) != 0) {
        if (++slot == rig.attempts + RIG_ATTEMPTS_MAX) {
            fail_msg("%s is not running", name);
        }
    }
    return slot;
}

static const char *start(const struct attempt *attempt, uint32_t target)
{
    struct rig_attempt *slot = rig.attempts;
    while (slot->attempt) {
        assert_true(++slot < rig.attempts + RIG_ATTEMPTS_MAX);
    }
    CLEANUP(buffer_free) struct buffer name = {0};
    rig_name_jobs(&name, attempt->context, attempt->steps[0].job,
                  attempt->steps[attempt->step_count - 1].job, attempt->kind == STEP_UNDO);
    *slot = (struct rig_attempt){.attempt = attempt, .target = target, .connected = true};
    snprintf(slot->name, sizeof slot->name, "%s", buffer_text(&name));
    rig.busy[target]++;
    return slot->name;
}

const char *rig_take(void)
{
    struct buffer *names = rig_answer();
    rig_act();
    for (uint32_t target = 0; target < RIG_TARGETS; target++) {
        while (rig.woken[target] && rig.busy[target] < rig.connections) {
            const struct attempt *attempt = core_take(rig.core, target, rig.now_us);
            rig.woken[target] = attempt != NULL;
            if (attempt) {
                buffer_add_format(names, "%s%s", names->length ? " " : "", start(attempt, target));
            }
            rig_act();
        }
    }
    return buffer_text(names);
}

static void reach_gate(const char *attempt, bool changed_rows)
{
    struct rig_attempt *slot = find(attempt);
    slot->at_gate = true;
    core_at_gate(rig.core, slot->attempt->id, changed_rows, rig.now_us);
    rig_act();
}

void rig_reach_gate(const char *attempt)
{
    reach_gate(attempt, false);
}

void rig_reach_gate_with_rows(const char *attempt)
{
    reach_gate(attempt, true);
}

static void note_commit(const struct attempt *attempt)
{
    struct rig_group *group = attempt->context;
    for (uint32_t i = 0; i < attempt->step_count && attempt->kind == STEP_DO; i++) {
        if (group->commit_count < RIG_COMMITS_KEPT) {
            group->commits[group->commit_count++] = attempt->steps[i].job;
        }
    }
}

static void finish(struct rig_attempt *slot, struct ending ending, struct detail *first)
{
    const struct attempt *attempt = slot->attempt;
    ending.detail_count = ending.kind == ENDING_COMMITTED ? attempt->step_count : 1;
    ending.details = memory_zeroed(ending.detail_count, sizeof *ending.details);
    for (uint32_t i = 0; i < ending.detail_count; i++) {
        ending.details[i] = i == 0 ? first : detail_new();
    }
    if (ending.kind == ENDING_COMMITTED) {
        note_commit(attempt);
    }
    if (ending.kind != ENDING_IN_DOUBT) {
        slot->attempt = NULL;
    }
    if (slot->connected) {
        slot->connected = false;
        rig.busy[slot->target]--;
        rig.woken[slot->target] = true;
        core_ended(rig.core, attempt->id, &ending, rig.now_us);
    } else {
        core_commit_checked(rig.core, attempt->id, &ending, rig.now_us);
    }
    rig_act();
}

void rig_end(const char *attempt, struct ending ending)
{
    struct rig_attempt *slot = find(attempt);
    finish(slot, ending, detail_new());
}

void rig_commit(const char *attempt)
{
    if (!find(attempt)->at_gate) {
        rig_reach_gate(attempt);
    }
    if (!find(attempt)->may_commit) {
        fail_msg("%s may not commit", attempt);
    }
    rig_end(attempt, (struct ending){.kind = ENDING_COMMITTED});
}

void rig_fail_at(const char *attempt, uint32_t step, const char *sqlstate)
{
    struct rig_attempt *slot = find(attempt);
    struct detail *detail = detail_new();
    bool timed_out = strcmp(sqlstate, "timeout") == 0;
    detail->failure = timed_out ? FAILURE_TIMEOUT : FAILURE_SQL;
    snprintf(detail->sqlstate, sizeof detail->sqlstate, "%s", timed_out ? "57014" : sqlstate);
    detail->message = memory_format("%s failed", attempt);
    finish(slot, (struct ending){.kind = ENDING_FAILED, .failed_step = step}, detail);
}

void rig_fail(const char *attempt, const char *sqlstate)
{
    rig_fail_at(attempt, 0, sqlstate);
}

void rig_stop(const char *attempt)
{
    if (!find(attempt)->must_stop) {
        fail_msg("%s was not asked to stop", attempt);
    }
    rig_end(attempt, (struct ending){.kind = ENDING_STOPPED});
}

void rig_check_commit(const char *attempt, enum ending_kind found)
{
    assert_false(find(attempt)->connected);
    rig_end(attempt, (struct ending){.kind = found});
}
