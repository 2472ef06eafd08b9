/* A change of words has the group's row written again, so they hold nothing that keeps changing. */
#include "runner/waits.h"

#include <inttypes.h>
#include <string.h>

#include "base/memory.h"
#include "runner/state.h"
#include "runner/work_item.h"

/* A group that is younger may only be on its way to a connection. */
#define SETTLING_IN_US (50 * US_PER_MS)

static void add(struct live *live, const char *code, const char *target, const char *message)
{
    for (size_t i = 0; !target && i < live->wait_count; i++) {
        if (strcmp(live->waits[i].message, message) == 0) {
            return;
        }
    }
    live_add_wait(live, (struct live_wait){code, target, message});
}

static const char *connection_shortage(const struct target *target)
{
    struct executor_status status = target_status(target);
    if (status.busy >= target->connections) {
        return "all connections are busy";
    }
    return status.connections > 0 && status.busy == status.connections &&
                   pg_server_lacks_room(target->server)
               ? "all connections that max_connections allows are busy"
               : NULL;
}

static void add_queue_turn(struct live *live, const struct group_row *row)
{
    CLEANUP(memory_release)
    char *message = memory_format("it waits its turn in the queue \"%s\"", row->queue);
    add(live, "queue", NULL, message);
}

static void add_tenant_turn(struct live *live, const struct group_row *row)
{
    CLEANUP(memory_release)
    char *message =
        memory_format("it waits its turn under its tenant's limit in the queue \"%s\"", row->queue);
    add(live, "tenant", NULL, message);
}

static void add_wait_for_connection(struct live *live, const struct group_view *view,
                                    const struct target *target, enum obstacle obstacle)
{
    struct queue_state queue =
        queue_table_state(&target->runner->admission.queues, view->row.queue);
    const char *shortage = connection_shortage(target);
    bool limited = queue_has_own_limit(queue);
    if (obstacle == OBSTACLE_TENANT_LIMIT) {
        add_tenant_turn(live, &view->row);
        return;
    }
    if (limited) {
        add_queue_turn(live, &view->row);
    }
    if (shortage) {
        add(live, "connections", target->name, shortage);
    } else if (obstacle == OBSTACLE_RESERVE) {
        add(live, "connections", target->name,
            "all connections are busy or reserved for other queues");
    } else if (!limited && timestamp_monotonic_us() - view->ownership->since_us >= SETTLING_IN_US) {
        add(live, "connections", target->name,
            target_status(target).connections == 0 ? "no connection has opened yet"
                                                   : "all connections are busy");
    }
}

static void add_target_wait(struct live *live, const struct group_view *view, uint32_t group_target)
{
    enum group_target_wait wait = core_group_target_wait(view->group, group_target);
    if (wait == GROUP_TARGET_NOT_WAITING) {
        return;
    }
    const char *name = view->spec->targets[group_target];
    const struct target *target = target_named(view->ownership->runner, name);
    const char *error = target_last_error(target);
    if (error) {
        add(live, "target", name, error);
    } else if (wait == GROUP_TARGET_UNFENCED) {
        add(live, "target", name, "an earlier daemon's backends there are being ended");
    } else if (wait == GROUP_TARGET_HELD) {
        add(live, "hold_while", name, holds_reason(target, view->spec->hold_while));
    } else {
        add_wait_for_connection(live, view, target, core_obstacle(view->group, group_target));
    }
}

static void add_group_waits(struct live *live, const struct group_view *view)
{
    struct group_waits waits = core_group_waits(view->group);
    if (waits.retry_at_us != 0) {
        char time[TIMESTAMP_TEXT_SIZE];
        CLEANUP(memory_release)
        char *message = memory_format(
            "a job has failed, and is not tried again before %s",
            timestamp_format(waits.retry_at_us - waits.retry_at_us % US_PER_SECOND, time));
        add(live, "backoff", NULL, message);
    }
    if (waits.earlier_jobs) {
        add(live, "after", NULL, "some jobs wait for others of the group");
    }
    if (waits.concurrency) {
        add(live, "concurrency", NULL, "it runs as many jobs as its concurrency allows");
    }
    if (waits.rate) {
        add(live, "rate", NULL, "it starts jobs as fast as its rate allows");
    }
    if (waits.wal_rate) {
        add(live, "wal_rate", NULL, "it has written as much WAL as max_wal_rate allows");
    }
    if (waits.recording) {
        add(live, "daemon", NULL, "its daemon has yet to store how earlier jobs ended");
    }
    if (waits.stopping) {
        add(live, "daemon", NULL, "its daemon is stopping");
    }
}

/* Of the attempts that wait for the same, only the first is named. */
static void add_locks(struct live *live, const struct work_item *attempts)
{
    for (const struct work_item *item = attempts; item; item = item->next_sibling) {
        const struct work_item *first = attempts;
        while (item->lock && (first->target != item->target || !first->lock ||
                              strcmp(first->lock, item->lock) != 0)) {
            first = first->next_sibling;
        }
        if (item->lock && first == item) {
            CLEANUP(memory_release)
            char *message = memory_format("%sjob %" PRIu32 " waits for %s",
                                          item->work.kind == STEP_UNDO ? "the undo of " : "",
                                          item->work.steps[0].job, item->lock);
            add(live, "lock", item->target->name, message);
        }
    }
}

void waits_add(struct live *live, const struct group_view *view)
{
    for (uint32_t i = 0; i < view->spec->target_count; i++) {
        add_target_wait(live, view, i);
    }
    add_locks(live, view->ownership->attempts);
    add_group_waits(live, view);
}

void waits_add_from_row(struct live *live, const struct runner *runner, const struct group_row *row)
{
    size_t before = live->wait_count;
    struct queue_state queue = queue_table_state(&runner->admission.queues, row->queue);
    if (queue_has_own_limit(queue)) {
        add_queue_turn(live, row);
    }
    if (queue_limits_tenants(queue)) {
        add_tenant_turn(live, row);
    }
    for (size_t i = 0; i < row->targets.count; i++) {
        const struct target *target = target_find(runner, row->targets.names[i]);
        if (!target || !target->configured) {
            continue;
        }
        if (target_last_error(target)) {
            add(live, "target", target->name, target_last_error(target));
        } else if (connection_shortage(target)) {
            add(live, "connections", target->name, connection_shortage(target));
        }
    }
    if (live->wait_count == before) {
        add(live, "daemon", NULL,
            row->owner == 0 ? "it waits its turn to be taken on by a daemon"
                            : "it waits its turn on its daemon");
    }
}
