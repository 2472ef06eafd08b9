#include "core/admission.h"

#include <utlist.h>

#include "base/invariant.h"
#include "base/timestamp.h"

enum {
    LOADING_MAX = 128,
    /* Beyond max_groups, so that a full node can still stop a group. */
    URGENT_ROOM = 128,
    OVERDUE_PAUSE_MS = 100,
    BYTES_PER_MB = 1024 * 1024,
};

void admission_set_limits(struct admission *admission, uint32_t max_groups, uint64_t max_groups_mb)
{
    admission->max_groups = max_groups;
    admission->max_groups_mb = max_groups_mb;
}

static void count_in_queue(struct admission *admission, const struct admitted *group, int change)
{
    struct known_queue *queue = queue_table_find(&admission->queues, group->queue);
    if (queue) {
        INVARIANT(change > 0 || queue->groups > 0);
        queue->groups += (uint32_t)change;
    }
}

void admission_set_queues(struct admission *admission, struct queue_table queues, struct core *core,
                          int64_t now_us)
{
    queue_table_enforce(&queues, &admission->queues, core, now_us);
    queue_table_clear(&admission->queues);
    admission->queues = queues;
    for (const struct admitted *group = admission->groups; group; group = group->next) {
        count_in_queue(admission, group, 1);
    }
}

void admission_close(struct admission *admission)
{
    admission->closed = true;
}

void admission_clear(struct admission *admission)
{
    INVARIANT(admission->group_count == 0 && admission->loading == 0 && admission->bytes == 0 &&
              admission->reserved == 0);
    queue_table_clear(&admission->queues);
    *admission = (struct admission){0};
}

static bool memory_is_full(const struct admission *admission)
{
    return admission->bytes / BYTES_PER_MB >= admission->max_groups_mb;
}

/* A limited queue gets half of the room at most, so that its backlog cannot shut others out. */
static uint32_t limited_queue_room(const struct admission *admission)
{
    return (admission->max_groups + 1) / 2;
}

static bool queue_lets_in(const struct admission *admission, const char *name, bool adopting)
{
    const struct known_queue *queue = queue_table_find(&admission->queues, name);
    if (!queue) {
        return true;
    }
    if (queue->state.paused || queue->state.elsewhere) {
        return false;
    }
    /* In a limited queue the order shows, so a new group must not pass one that is older. */
    bool might_pass = admission->backlog || adopting || admission->loading > 0;
    return !queue_is_limited(queue->state) ||
           (!might_pass && queue->groups + admission->reserved < limited_queue_room(admission));
}

bool admission_reserve(struct admission *admission, struct new_group group, bool adopting)
{
    uint64_t taken = (uint64_t)admission->group_count + admission->reserved +
                     (admission->backlog && adopting ? admission->offered : 0);
    bool has_room = !admission->closed && !admission->crowded && taken < admission->max_groups &&
                    !(group.big && memory_is_full(admission));
    bool owns =
        group.due && group.served && has_room && queue_lets_in(admission, group.queue, adopting);
    admission->reserved += owns;
    return owns;
}

void admission_unreserve(struct admission *admission)
{
    INVARIANT(admission->reserved > 0);
    admission->reserved--;
}

bool admission_needs_peer(const struct admission *admission, struct new_group group)
{
    return group.due &&
           (!group.served || queue_table_state(&admission->queues, group.queue).elsewhere);
}

/* Each heartbeat brings the next such time again, which corrects it after a step of the clock. */
static bool wake_by(struct admission *admission, int64_t home_us, struct moment now)
{
    int64_t at_us = now.monotonic_us + (home_us > now.home_us ? home_us - now.home_us : 0);
    if (home_us == 0 || (admission->wake_at_us != 0 && admission->wake_at_us <= at_us)) {
        return false;
    }
    admission->wake_at_us = at_us;
    return true;
}

bool admission_expect(struct admission *admission, struct pending_work work, struct moment now)
{
    admission->backlog |= work.backlog;
    return wake_by(admission, work.wake_at_us, now);
}

void admission_wake(struct admission *admission)
{
    admission->wake_at_us = 0;
}

static uint32_t room_below(const struct admission *admission, uint64_t limit)
{
    uint64_t taken = (uint64_t)admission->group_count + admission->reserved;
    uint64_t room = limit > taken && !admission->closed ? limit - taken : 0;
    uint32_t loadable = admission->loading < LOADING_MAX ? LOADING_MAX - admission->loading : 0;
    return room < loadable ? (uint32_t)room : loadable;
}

bool admission_wants_more(const struct admission *admission)
{
    return admission->backlog && admission->loading <= LOADING_MAX / 2 &&
           room_below(admission, admission->max_groups) > 0;
}

struct capacity admission_offer(struct admission *admission)
{
    admission->offered = room_below(admission, admission->max_groups);
    return (struct capacity){room_below(admission, (uint64_t)admission->max_groups + URGENT_ROOM),
                             admission->offered};
}

bool admission_queue_room(const struct admission *admission, const struct known_queue *queue,
                          uint32_t *room)
{
    uint32_t most = queue->state.elsewhere ? 0 : limited_queue_room(admission);
    *room = queue->groups < most ? most - queue->groups : 0;
    return queue->state.elsewhere || queue_is_limited(queue->state);
}

bool admission_answered(struct admission *admission, uint32_t count, struct pending_work left,
                        struct moment now)
{
    admission->backlog = left.backlog;
    admission->crowded = left.backlog && count >= admission->offered;
    /* A group that is overdue and was not taken waits for room, or is locked by a peer. Asking
     * again at once would only spin. */
    bool overdue = count == 0 && left.wake_at_us != 0 && left.wake_at_us <= now.home_us;
    return wake_by(admission,
                   overdue ? now.home_us + OVERDUE_PAUSE_MS * US_PER_MS : left.wake_at_us, now);
}

void admission_add(struct admission *admission, struct admitted *group, const char *queue)
{
    *group = (struct admitted){.queue = queue, .loading = true};
    DL_APPEND(admission->groups, group);
    admission->group_count++;
    admission->loading++;
    count_in_queue(admission, group, 1);
}

bool admission_may_load_big(const struct admission *admission, const struct controls *controls,
                            int64_t home_us)
{
    return !memory_is_full(admission) || admission_is_urgent(controls, home_us);
}

void admission_loaded(struct admission *admission, struct admitted *group, size_t bytes)
{
    INVARIANT(group->loading && admission->loading > 0);
    group->loading = false;
    group->bytes = bytes;
    admission->loading--;
    admission->bytes += bytes;
}

void admission_remove(struct admission *admission, struct admitted *group)
{
    INVARIANT(group->queue && admission->group_count > 0 && admission->loading >= group->loading &&
              admission->bytes >= group->bytes);
    DL_DELETE(admission->groups, group);
    admission->group_count--;
    admission->loading -= group->loading;
    admission->bytes -= group->bytes;
    count_in_queue(admission, group, -1);
    *group = (struct admitted){0};
}

bool admission_lacks_room(const struct admission *admission)
{
    return admission->backlog && admission->group_count >= admission->max_groups;
}

bool admission_is_urgent(const struct controls *controls, int64_t home_us)
{
    return controls->abort != REASON_NONE ||
           (controls->deadline_at_us != 0 && controls->deadline_at_us <= home_us);
}
