/* Schedules in which more groups wait than the nodes have room for: in a backoff, for their own
 * rate, for a queue's or a tenant's, for `hold_while` or for a target. They come first, and none
 * has a lower priority. The groups that come later have nothing else in their way. */
#include "base/memory.h"
#include "base/timestamp.h"
#include "sim/world.h"

#define BACKLOG_US (30 * US_PER_SECOND)
/* A pass that hands groups back, and a few round trips. */
#define PROMPT_US (150 * US_PER_MS)
#define SLOW_RATE 0.5

enum {
    PROMPT_GROUPS = 6,
    SILENT_TARGET = 2,
};

enum kind {
    KIND_BACKOFF,
    KIND_RATE,
    KIND_LIMITED,
    KIND_HELD,
    KIND_SILENT,
    KIND_COUNT
};

static void end_silence(void *subject)
{
    const struct world *world = subject;
    for (size_t i = 0; i < DAEMONS; i++) {
        node_wake_target(world->daemons[i], SILENT_TARGET);
    }
}

void backlog_plan(struct world *world)
{
    world->backlog_until_us = world->now_us + BACKLOG_US;
    world->backlog_kinds = 1 + world_pick(world, (1U << KIND_COUNT) - 1);
    world->backlog_rules = world_chance(world, 50) ? (struct queue_rules){.rate = SLOW_RATE}
                                                   : (struct queue_rules){.tenant_rate = SLOW_RATE};
    world->group_count = PROMPT_GROUPS + DAEMONS * (MAX_GROUPS_MOST + ROOM_BEYOND) + 8;
    world->faults_left = world->holds_left = 0;
    world_at(world, world->backlog_until_us, NULL, end_silence, world);
}

bool backlog_silences(const struct world *world, uint32_t target)
{
    return target == SILENT_TARGET && backlog_lasts(world);
}

static void check_started(void *subject)
{
    struct stored *stored = subject;
    REQUIRE(stored, stored->has_started, "Fair: it may run, and has not started beside a backlog");
    stored->world->cases[CASE_PROMPT]++;
}

/* The last of these has a tenant of its own in the queue that limits the backlog's tenant. */
static char *prompt_group(struct stored *stored, uint32_t number, bool is_last)
{
    struct world *world = stored->world;
    bool shares_queue = is_last && world->backlog_rules.tenant_rate > 0;
    stored->submit_at_us =
        world->now_us + 2 * US_PER_SECOND + world_pick(world, 25 * US_PER_SECOND);
    world_at(world, stored->submit_at_us + PROMPT_US, NULL, check_started, stored);
    return memory_format("{'key':'prompt%u',%s'jobs':[{'sql':'SELECT'}]}", number,
                         shares_queue ? "'queue':'" LIMITED_QUEUE "','tenant':'bob'," : "");
}

char *backlog_group(struct stored *stored, uint32_t number)
{
    static const char *const rests[KIND_COUNT] = {
        [KIND_BACKOFF] = "'jobs':[{'sql':'SELECT','retry':{'backoff':'30s','max_backoff':'30s'}}]",
        [KIND_RATE] = "'rate':0.03,'jobs':[{'sql':'SELECT'},{'sql':'SELECT'}]",
        [KIND_LIMITED] = ("'queue':'" LIMITED_QUEUE "','tenant':'ann','jobs':[{'sql':'SELECT'}]"),
        [KIND_HELD] = "'hold_while':'SELECT','jobs':[{'sql':'SELECT'}]",
        [KIND_SILENT] = "'jobs':[{'sql':'SELECT','target':'tenant_a'}]",
    };
    struct world *world = stored->world;
    if (number >= world->group_count - PROMPT_GROUPS) {
        return prompt_group(stored, number, number == world->group_count - 1);
    }
    enum kind kind;
    do {
        kind = world_pick(world, KIND_COUNT);
    } while (!(world->backlog_kinds >> kind & 1));
    stored->submit_at_us = world->now_us + world_pick(world, 100 * US_PER_MS);
    stored->jobs[0].behaviours[STEP_DO] =
        kind == KIND_BACKOFF ? BEHAVIOUR_FAILS_ONCE : BEHAVIOUR_SOUND;
    return memory_format("{'key':'waits%u','priority':%u,%s}", number, world_pick(world, 2),
                         rests[kind]);
}
