/* A group's settlement in the transaction of its last job, as settle.settle_in_commit stores it. */
#include "sim/world.h"

/* The executor is free not to ask. The model learns of a replay only as the job commits. */
void last_commit_prepare(struct backend *backend)
{
    struct node *node = backend->load->node;
    if (backend->is_joint || spec_entry_of(backend->load->spec, backend->steps[0].job)->key ||
        world_chance(node->world, 20)) {
        return;
    }
    struct ending ending = results_with_details(backend, (struct ending){ENDING_COMMITTED});
    backend->settles = core_settlement(node->core, backend->attempt, ending.details,
                                       &backend->settlement, clock_of_node(node));
    ending_clear(&ending);
    REQUIRE(backend->load->stored, !backend->settles || backend_target(backend) == HOME,
            "a group is to settle in a transaction of another database");
}

/* By chance, the row is locked. */
void last_commit_apply(struct backend *backend)
{
    struct load *load = backend->load;
    struct stored *stored = load->stored;
    const struct settlement *settlement = &backend->settlement;
    if (!backend->settles || stored->owner != load || world_chance(stored->world, 10)) {
        return;
    }
    if (stored->state.verdict != VERDICT_PENDING || stored->controls.abort) {
        stored->world->cases[CASE_SETTLEMENT_LOST]++;
        return;
    }
    stored->world->cases[CASE_SETTLED_IN_COMMIT]++;
    load->settled_in_commit = true;
    backend->ending.settled_at_us = settlement->at_us;
    load_store(load, &(struct record){{settlement->round,
                                       VERDICT_FULFILLED,
                                       {.job = NO_JOB},
                                       NO_JOB,
                                       .settled = true,
                                       .verdict_at_us = settlement->at_us,
                                       .settled_at_us = settlement->at_us},
                                      settlement->counts});
}
