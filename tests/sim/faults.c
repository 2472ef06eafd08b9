/* What can go wrong, or be done by an operator, after any happening. */
#include <string.h>

#include "base/memory.h"
#include "sim/world.h"

static void crash(struct node *node)
{
    node_exit(node, "crashes");
}

static void notice_retirement(void *subject)
{
    node_rejoin(subject, "finds that its lease has run out, and rejoins");
}

/* Its peers take over, while it goes on as if it were the owner. */
static void lose_lease(struct node *node)
{
    struct world *world = node->world;
    TRACE(world, "node %u is thought dead", node->number);
    node->lease_expired = true;
    for (struct load *load = node->loads; load; load = load->next) {
        world_soon(world, NULL, ownership_take_over, load);
    }
    world_at(world, world->now_us + world_pick(world, 300000), node, notice_retirement, node);
}

static void freeze(struct node *node)
{
    TRACE(node->world, "node %u freezes", node->number);
    node->frozen_until_us = node->world->now_us + world_pick(node->world, 50000);
    lose_lease(node);
}

static void lose_connections(struct node *node, uint32_t percent, bool terminate)
{
    for (struct backend *backend = node->world->backends; backend; backend = backend->next) {
        if (backend->load->node == node && !backend->reported && backend->connected &&
            world_chance(node->world, percent)) {
            backend->ending.unannounced = !terminate;
            (terminate ? backend_terminate : backend_disconnect)(backend);
        }
    }
}

static void drop_connections(struct node *node)
{
    lose_connections(node, 60, false);
}

static void restart_server(struct node *node)
{
    lose_connections(node, 100, true);
}

/* An answer that was on its way may still arrive. The daemons notice only later that a crash of the
 * home has taken their writers, and until then run jobs on the server that has come back. */
void faults_crash_server(struct world *world, uint32_t target)
{
    TRACE(world, "target %u crashes", target);
    log_crash(world, target);
    blame_spread_news(world);
    for (struct backend *backend = world->backends; backend; backend = backend->next) {
        if (backend_target(backend) == target &&
            (backend->stage != BACKEND_OVER || world_chance(world, 30))) {
            backend_terminate(backend);
        }
    }
    for (size_t i = 0; target == HOME && i < DAEMONS; i++) {
        world->daemons[i]->writer_lost = true;
        lose_lease(world->daemons[i]);
    }
    /* The record that a dead owner had sent goes down with its connection too. */
    for (uint32_t i = 0; target == HOME && i < world->group_count; i++) {
        if (world->groups[i].owner) {
            world->groups[i].owner->node->writer_lost = true;
        }
    }
}

static void crash_server(struct node *node)
{
    faults_crash_server(node->world, world_pick(node->world, TARGETS));
}

static void halt(void *subject)
{
    struct node *node = subject;
    TRACE(node->world, "node %u halts", node->number);
    node->halted = true;
    core_halt(node->core, clock_of_node(node));
}

static void shut_down(struct node *node)
{
    TRACE(node->world, "node %u drains", node->number);
    node->draining = true;
    core_drain(node->core);
    admission_close(&node->admission);
    world_soon(node->world, node, halt, node);
}

static void release_groups(struct node *node)
{
    for (struct load *load = node->loads; load && !node->retired && !node->writer_lost;
         load = load->next) {
        if (load->group && load->stored->owner == load && core_release(node->core, load->group)) {
            node->world->cases[CASE_RELEASE]++;
            ownership_release(load, RELEASE_PLAIN);
        }
    }
    node_proceed(node);
}

static void lift_queue_rules(void *subject)
{
    struct node *node = subject;
    TRACE(node->world, "node %u lifts its queue's rules", node->number);
    node_set_queue(node, NULL, NULL, 0);
    ownership_hurry(node);
}

static void change_queue_rules(struct node *node)
{
    struct world *world = node->world;
    struct queue_rules configured = {.reserve = world_pick(world, 4)};
    configured.tenant_concurrency = world_pick(world, 3);
    configured.tenant_rate = TENANT_RATE * world_pick(world, 2);
    struct queue_row row = {LIMITED_QUEUE, node->number + world_chance(world, 20)};
    row.paused = world_chance(world, 30);
    row.concurrency = world_pick(world, 3);
    row.rate = 100 * world_pick(world, 2);
    uint32_t running_on_peers = world_chance(world, 20);
    TRACE(world, "node %u finds its queue with concurrency %u, rate %g, reserve %u%s%s%s",
          node->number, row.concurrency, row.rate, configured.reserve, row.paused ? ", paused" : "",
          row.owner == node->number ? "" : ", run by a peer",
          running_on_peers ? ", a job on a peer" : "");
    node_set_queue(node, &configured, &row, running_on_peers);
    ownership_hurry(node);
    world_at(world, world->now_us + world_pick(world, 200000), node, lift_queue_rules, node);
    node_proceed(node);
}

static void regain_targets(void *subject)
{
    struct node *node = subject;
    TRACE(node->world, "node %u has all targets again", node->number);
    memset(node->lacks_target, 0, sizeof node->lacks_target);
    ownership_hurry(node);
}

/* Only admission and hand-back notice: the model's jobs go on running there. */
static void drop_target(struct node *node)
{
    struct world *world = node->world;
    uint32_t target = 1 + world_pick(world, TARGETS - 1);
    TRACE(world, "node %u no longer has target %u", node->number, target);
    node->lacks_target[target] = true;
    world_at(world, world->now_us + world_pick(world, 300000), node, regain_targets, node);
}

static void reload(struct node *node)
{
    node_set_connections(node, 1 + world_pick(node->world, 4));
    TRACE(node->world, "node %u reloads, with %u connections", node->number, node->connections);
    node->world->cases[CASE_RELOAD]++;
    node_set_max_groups(node);
    ownership_hurry(node);
    for (uint32_t target = 0; target < TARGETS; target++) {
        node_wake_target(node, target);
    }
    node_proceed(node);
}

static void step_clock(struct node *node)
{
    clock_step_home(node->world);
}

void faults_inject(struct world *world)
{
    static void (*const faults[])(struct node *) = {crash,
                                                    crash,
                                                    crash,
                                                    lose_lease,
                                                    lose_lease,
                                                    freeze,
                                                    drop_connections,
                                                    drop_connections,
                                                    drop_connections,
                                                    restart_server,
                                                    crash_server,
                                                    shut_down,
                                                    release_groups,
                                                    change_queue_rules,
                                                    reload,
                                                    drop_target,
                                                    step_clock};
    /* These moments are too short to be left to chance. */
    for (uint32_t target = 0; target < TARGETS; target++) {
        if (world->unflushed[target] && world->faults_left > 0 && world_chance(world, 10)) {
            world->faults_left--;
            faults_crash_server(world, target);
        }
    }
    if (world->faults_left == 0 || !world_chance(world, world->fault_percent)) {
        return;
    }
    const struct load *owner = world->groups[world_pick(world, world->group_count)].owner;
    if (owner && owner->node->core && owner->node->frozen_until_us <= world->now_us) {
        world->faults_left--;
        faults[world_pick(world, COUNT_OF(faults))](owner->node);
    }
}
