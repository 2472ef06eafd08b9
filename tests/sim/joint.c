/* One-job groups that share a transaction. */
#include <string.h>

#include "base/text.h"
#include "sim/world.h"

static void check_member(const struct load *load, const struct load *first, uint32_t count)
{
    const struct spec *spec = load->stored->spec;
    const struct spec *firsts = first->stored->spec;
    REQUIRE(load->stored, spec->job_count == 1 && count <= spec->entries->batch,
            "No bystanders: it shares a transaction with more groups than it allows");
    /* The model's users are named like its tenants. */
    REQUIRE(load->stored,
            text_equal(spec->tenant, firsts->tenant) &&
                strcmp(spec->entries->run.sql, firsts->entries->run.sql) == 0,
            "No bystanders: it shares a transaction with another user or another statement");
    REQUIRE(load->stored, !load->runs_alone,
            "No bystanders: it shares a transaction again, in which it could not be blamed");
}

void joint_gather(struct backend *first, const struct attempt *attempt)
{
    struct node *node = first->load->node;
    for (uint32_t count = 1;; count++) {
        turns_observe(node);
        const struct attempt *next =
            core_take_joint(node->core, attempt, count, clock_of_node(node));
        if (!next) {
            return;
        }
        node->world->cases[CASE_JOINED]++;
        first->is_joint = true;
        check_member(first->load, first->load, count + 1);
        check_member(next->context, first->load, count + 1);
        turns_check_choice(next->context, next);
        backend_start(next->context, next, first);
    }
}

void joint_end(struct backend *backend)
{
    enum ending_kind kind = backend->ending.kind;
    if (!backend->is_joint || kind == ENDING_COMMITTED) {
        return;
    }
    backend->load->runs_alone = true;
    backend->load->node->world->cases[CASE_JOINT_FAILED]++;
    backend->ending =
        (struct ending){kind == ENDING_IN_DOUBT ? kind : ENDING_LOST, NO_STEP, .was_joint = true};
}
