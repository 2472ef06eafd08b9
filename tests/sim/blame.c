/* Jobs that crash their whole server, and the daemons that find out which with core/crashes.h. A
 * daemon's clock outlasts its nodes, so the world's time stands in for it. */
#include "base/timestamp.h"
#include "sim/world.h"

static struct suspect suspect_of(const struct backend *backend)
{
    const struct stored *stored = backend->load->stored;
    return (struct suspect){{{(uint8_t)(stored - stored->world->groups)}},
                            backend->load->round,
                            backend->kind,
                            backend->steps[0].job,
                            backend->steps[backend->step_count - 1].job};
}

void blame_spread_news(struct world *world)
{
    world->crashed_at_us = world->now_us;
    for (size_t i = 0; i < DAEMONS; i++) {
        crashes_hear(world->daemons[i]->crashes, world->now_us, world->now_us);
    }
}

void blame_note_loss(struct backend *backend)
{
    const struct node *node = backend->load->node;
    struct world *world = node->world;
    /* A daemon that has started since the crash knows nothing of it. */
    backend->lost_in_crash =
        node->crashes->heard_at_us != 0 && world->now_us - world->crashed_at_us < US_PER_SECOND;
    crashes_note_silent_loss(node->crashes, suspect_of(backend), world->now_us);
}

/* How often the daemon has lost these very steps without a word, just after a crash. */
static uint32_t count_crashes(const struct backend *backend)
{
    struct suspect suspect = suspect_of(backend);
    uint32_t count = 0;
    for (const struct backend *earlier = backend->next; earlier; earlier = earlier->next) {
        struct suspect other = suspect_of(earlier);
        count += earlier->lost_in_crash &&
                 earlier->load->node->crashes == backend->load->node->crashes &&
                 id_equal(other.group, suspect.group) && other.round == suspect.round &&
                 other.kind == suspect.kind && other.first == suspect.first &&
                 other.last == suspect.last;
    }
    return count;
}

bool blame_bars(const struct backend *backend)
{
    const struct stored *stored = backend->load->stored;
    struct world *world = stored->world;
    bool barred =
        crashes_bar(backend->load->node->crashes, suspect_of(backend), stored->spec->atomic);
    bool is_batch = backend->step_count > 1 && !stored->spec->atomic;
    bool has_crasher = false;
    for (uint32_t i = 0; i < backend->step_count; i++) {
        has_crasher |= stored->jobs[backend->steps[i].job].behaviours[backend->kind] ==
                       BEHAVIOUR_CRASHES_SERVER;
    }
    if (barred) {
        REQUIRE(stored, has_crasher || (is_batch && world->crashed_at_us != 0),
                "No bystanders: job %u is blamed for a crash", backend->steps[0].job);
        world->cases[is_batch ? CASE_BATCH_BARRED : CASE_JOB_BARRED]++;
    } else if (has_crasher) {
        REQUIRE(stored, count_crashes(backend) < (is_batch ? 1 : LOSSES_MAX),
                "No bystanders: job %u may crash its server yet again", backend->steps[0].job);
    }
    return barred;
}
