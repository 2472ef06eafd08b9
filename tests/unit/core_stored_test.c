/* Stored facts come from databases, so however wrong they are, they must trip no invariant. */
#include <stdlib.h>

#include "base/memory.h"
#include "core/core.h"
#include "support/document.h"
#include "support/rig.h"

enum {
    JOB_COUNT = 6,
    GROUPS_TRIED = 20000,
    FACTS_MAX = 8,
    PASSES = 30,
};

static unsigned seed;

static uint32_t pick(uint32_t choices)
{
    return (uint32_t)rand_r(&seed) % choices;
}

static struct fact any_fact(void)
{
    struct fact fact = {.first = pick(JOB_COUNT + 1)};
    fact.last = fact.first + pick(4) - 1;
    fact.kind = pick(FACT_START + 1);
    fact.generation = pick(4) / 3;
    fact.state = pick(JOB_CANCELLED + 1);
    fact.effect = pick(EFFECT_UNKNOWN + 1);
    fact.attempts = pick(3);
    return fact;
}

static void answer(struct core *core, struct group *group, const struct action *action,
                   int64_t now_us)
{
    if (action->type == ACTION_COMMIT || action->type == ACTION_STOP) {
        struct ending ending = {action->type == ACTION_STOP ? ENDING_STOPPED : ENDING_COMMITTED};
        ending.kind = pick(5) == 0 ? ENDING_FAILED : ending.kind;
        core_ended(core, action->attempt, &ending, now_us);
    } else if (action->type == ACTION_FENCE_GROUP_TARGET) {
        struct fact *rows = memory_zeroed(FACTS_MAX, sizeof *rows);
        for (size_t i = 0; i < FACTS_MAX; i++) {
            rows[i] = any_fact();
        }
        core_group_target_fenced(core, group, action->group_target, rows, pick(FACTS_MAX), now_us);
    } else if (action->type == ACTION_ORDER_UNDO) {
        core_undo_ordered(core, group, NULL, 0, now_us);
    } else if (action->type == ACTION_RECORD) {
        core_record(core, group, now_us);
        core_recorded(core, group, now_us);
    }
}

/* Says whether the group settles. */
static bool run_from_any_facts(const struct spec *spec)
{
    struct group_state stored = {.round = 1, .reason.job = NO_JOB, .winner = NO_JOB};
    stored.verdict = pick(2) ? VERDICT_PENDING : pick(VERDICT_REJECTED + 1);
    stored.stopped = pick(8) == 0;
    struct group *group = group_new(spec, &stored);
    for (uint32_t i = pick(FACTS_MAX); i > 0; i--) {
        struct fact fact = any_fact();
        (pick(2) ? group_apply_outcome : group_apply_journal)(group, &fact);
    }
    struct core *core = core_new(1);
    struct group_target_setup targets[] = {{0, false, pick(2)}, {1, true, true}};
    struct backoff backoff = {pick(JOB_COUNT + 1), pick(2), pick(2), 5, 5};
    struct carry_over carried = {1, pick(JOB_COUNT + 1), 0, &backoff, 1};
    core_add(core, group, &(struct group_setup){NULL, {0}, targets, &carried}, 1);
    for (int64_t now_us = 1; now_us < PASSES; now_us++) {
        for (struct action action; core_next_action(core, &action);) {
            answer(core, group, &action, now_us);
        }
        for (const struct attempt *attempt; (attempt = core_take(core, now_us % 2, now_us));) {
            core_at_gate(core, attempt->id, false, now_us);
        }
    }
    bool settled = group_state(group)->settled;
    core_free(core);
    group_free(group);
    return settled;
}

static void a_group_settles_whatever_was_stored_of_it(void **state)
{
    (void)state;
    static const char *const documents[] = {
        "{'key':'A','jobs':[{'name':'a'," JOBS(2) WITH_UNDO
        "},{" JOB NO_TRANSACTION "},"
        "{'after':['a'],'target':'other'," JOBS(3) WITH_UNDO "}]}",
        "{'key':'A','mode':'race','jobs':[{" JOBS(3) "},{'target':'other'," JOBS(3) "}]}",
        "{'key':'A','mode':'all_settled','in_order':true,'jobs':[{'batch':2," JOBS(6) "}]}",
        "{'key':'A','atomic':true,'jobs':[{" JOBS(6) WITH_UNDO "}]}",
    };
    for (size_t i = 0; i < COUNT_OF(documents); i++) {
        struct spec *spec = document_accept(documents[i]);
        for (int tried = 0; tried < GROUPS_TRIED; tried++) {
            assert_true(run_from_any_facts(spec));
        }
        spec_free(spec);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_group_settles_whatever_was_stored_of_it),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
