/* A model daemon around a real core: its connections, its timer, and the core's actions. */
#include <string.h>

#include "base/timestamp.h"
#include "sim/world.h"

struct wake {
    struct node *node;
    uint32_t target;
};

void node_set_connections(struct node *node, uint32_t connections)
{
    node->connections = connections;
    for (uint32_t target = 0; target < TARGETS; target++) {
        core_set_target(node->core, target, connections);
    }
}

void node_set_max_groups(struct node *node)
{
    node->max_groups =
        node->world->joins ? MAX_GROUPS_MOST : 1 + world_pick(node->world, MAX_GROUPS_MOST);
    admission_set_limits(&node->admission, node->max_groups, 1);
}

void node_set_queue(struct node *node, const struct queue_rules *configured,
                    const struct queue_row *row, uint32_t running_on_peers)
{
    struct queue_table table = {0};
    struct queue_rules *rules = &node->rules;
    if (!row || configured->tenant_rate == 0) {
        memset(node->rate_until_us, 0, TENANTS * sizeof *node->rate_until_us);
    }
    *rules = (struct queue_rules){0};
    if (row) {
        queue_table_add_configured(&table, LIMITED_QUEUE, *configured);
        queue_table_add_row(&table, row, node->number);
        node->tenant_on_peer = world_pick(node->world, TENANTS);
        if (running_on_peers > 0) {
            queue_table_add_on_peers(
                &table, (struct peer_load){LIMITED_QUEUE, turns_tenant_name(node->tenant_on_peer),
                                           running_on_peers});
        }
        *rules = *configured;
        rules->concurrency = row->concurrency ? row->concurrency : configured->concurrency;
        rules->rate = row->rate > 0 ? row->rate : configured->rate;
    }
    node->queue_limited = rules->concurrency > 0 || rules->rate > 0 ||
                          rules->tenant_concurrency > 0 || rules->tenant_rate > 0;
    node->queue_closed = rules->paused = row && (row->paused || row->owner != node->number);
    node->running_on_peers = running_on_peers;
    node->limited_jobs_started = 0;
    admission_set_queues(&node->admission, table, node->core, clock_of_node(node));
}

struct node *node_new(struct world *world, struct crashes *crashes)
{
    struct node *node = arena_array(&world->arena, 1, sizeof *node);
    node->world = world;
    node->number = ++world->node_count;
    node->core = core_new(world_pick(world, UINT32_MAX));
    node->crashes = crashes ? crashes : arena_array(&world->arena, 1, sizeof *crashes);
    node->skew_us = world_pick(world, 1000000) * US_PER_SECOND;
    clock_read(node);
    node_set_connections(node, world->connections);
    node_set_max_groups(node);
    struct queue_rules configured = {.concurrency = world_pick(world, 3)};
    configured.rate = world_chance(world, 30) ? 50 : 0;
    configured.reserve = world_pick(world, 3);
    configured.tenant_concurrency = world_pick(world, 3);
    configured.tenant_rate = world_chance(world, 30) ? TENANT_RATE : 0;
    node_set_queue(node, world->backlog_until_us ? &world->backlog_rules : &configured,
                   &(struct queue_row){LIMITED_QUEUE, node->number}, 0);
    return node;
}

void node_free(struct node *node)
{
    core_free(node->core);
    node->core = NULL;
    for (struct load *load = node->loads; load; load = load->next) {
        load_unload(load);
    }
    for (uint32_t i = 0; i < node->world->group_count; i++) {
        struct stored *stored = &node->world->groups[i];
        if (stored->accepter == node && stored->room.party) {
            admission_remove(&node->admission, &stored->room);
        }
        stored->accepter = stored->accepter == node ? NULL : stored->accepter;
    }
    admission_clear(&node->admission);
}

static void replace(struct node *node, const char *cause, struct crashes *crashes)
{
    struct world *world = node->world;
    TRACE(world, "node %u %s", node->number, cause);
    node_free(node);
    for (size_t i = 0; i < DAEMONS; i++) {
        if (world->daemons[i] == node) {
            world->daemons[i] = node_new(world, crashes);
        }
    }
    for (struct load *load = node->loads; load; load = load->next) {
        world_soon(world, NULL, ownership_take_over, load);
    }
    ownership_announce(world);
}

void node_rejoin(struct node *node, const char *cause)
{
    replace(node, cause, node->crashes);
}

void node_exit(struct node *node, const char *cause)
{
    replace(node, cause, NULL);
}

static void take_attempts(void *subject)
{
    struct node *node = ((struct wake *)subject)->node;
    uint32_t target = ((struct wake *)subject)->target;
    struct world *world = node->world;
    node->woken[target] = false;
    if (node->refused[target]) {
        node_rejoin(node, "is refused by a target, and rejoins");
        return;
    }
    while (node->busy[target] < node->connections && !backlog_silences(world, target)) {
        core_tick(node->core, clock_of_node(node));
        uint32_t demand = core_demand(node->core, target, 1, clock_of_node(node));
        turns_observe(node);
        const struct attempt *attempt = core_take(node->core, target, clock_of_node(node));
        if (!attempt) {
            turns_check_none(node, target);
            return;
        }
        struct load *load = attempt->context;
        REQUIRE(load->stored, demand == 1, "an attempt starts for which there was no demand");
        turns_check_choice(load, attempt);
        node->busy[target]++;
        struct backend *backend = backend_start(load, attempt, NULL);
        if (backend) {
            joint_gather(backend, attempt);
        }
    }
}

/* Attempts are taken only when the core says so or a connection comes free, so that a wake-up
 * which the core forgets leaves a group unsettled. */
void node_wake_target(struct node *node, uint32_t target)
{
    if (!node->woken[target]) {
        struct wake *wake = arena_array(&node->world->arena, 1, sizeof *wake);
        *wake = (struct wake){node, target};
        node->woken[target] = true;
        world_soon(node->world, node, take_attempts, wake);
    }
}

static void act_on_attempt(const struct action *action, void (*act)(struct backend *backend))
{
    struct backend *backend = backend_find(action->context, action->attempt);
    if (backend) {
        act(backend);
    }
}

static void carry_out(struct node *node, const struct action *action)
{
    struct load *load = action->context;
    if (action->type == ACTION_RUN) {
        node_wake_target(node, action->target);
        return;
    }
    REQUIRE(load->stored, load->group, "an action follows the unload");
    switch (action->type) {
    case ACTION_COMMIT:
        act_on_attempt(action, backend_commit);
        break;
    case ACTION_STOP:
        act_on_attempt(action, backend_stop);
        break;
    case ACTION_CHECK_COMMIT:
        act_on_attempt(action, backend_check_commit);
        break;
    case ACTION_PUBLISH:
        promises_check_event(load, &action->event);
        break;
    case ACTION_WAKE_WAITERS:
        break;
    case ACTION_UNLOAD:
        promises_check_owner(load);
        load_unload(load);
        break;
    default:
        load_serve(load, action);
    }
}

static void tick(void *subject)
{
    struct node *node = subject;
    if (node->timer_at_us <= node->world->now_us) {
        node->timer_at_us = 0;
    }
    core_tick(node->core, clock_of_node(node));
}

void node_act(struct node *node)
{
    struct action action;
    ownership_step(node);
    while (core_next_action(node->core, &action)) {
        carry_out(node, &action);
    }
    ownership_adopt(node);
    turns_observe(node);
    int64_t wake_at_us = core_wake_at_us(node->core);
    int64_t at_us = wake_at_us - node->skew_us;
    if (wake_at_us != 0 && (node->timer_at_us == 0 || at_us < node->timer_at_us)) {
        node->timer_at_us = at_us;
        world_at(node->world, at_us + world_pick(node->world, 2000), node, tick, node);
    }
    for (const struct load *load = node->loads; load; load = load->next) {
        if (load->group) {
            promises_check_owner(load);
        }
    }
}

static void do_nothing(void *subject)
{
    (void)subject;
}

void node_proceed(struct node *node)
{
    if (!node->core) {
        return;
    }
    if (world_chance(node->world, 10)) {
        world_soon(node->world, node, do_nothing, NULL);
        return;
    }
    node_act(node);
    if (node->draining && !core_busy(node->core)) {
        node_exit(node, "has drained, and exits");
    }
}
