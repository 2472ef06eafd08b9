/* Who gets a free connection: priority, the turns of queues and tenants, and tenants' limits. The
 * core is asked only which groups have something to start, and which attempts it has let
 * commit. The rest is counted here. */
#include <string.h>
#include <sys/param.h>

#include "base/timestamp.h"
#include "core/attempt.h"
#include "sim/world.h"

/* A timer may be this late, and the next start come that much sooner. */
#define RATE_SLACK_US (10 * US_PER_MS)
#define SLOWEST_QUEUE_RATE 50

const char *turns_tenant_name(uint32_t tenant)
{
    static const char *const names[TENANTS] = {"", "ann", "bob"};
    return names[tenant];
}

static uint32_t tenant_of(const struct load *load)
{
    const char *name = load->stored->spec->tenant;
    uint32_t tenant = 0;
    while (name && tenant < TENANTS - 1 && strcmp(turns_tenant_name(tenant), name) != 0) {
        tenant++;
    }
    return tenant;
}

static bool is_limited(const struct load *load)
{
    return strcmp(load->stored->spec->queue, LIMITED_QUEUE) == 0;
}

typedef bool kinship(const struct load *one, const struct load *other);

static bool same_queue(const struct load *one, const struct load *other)
{
    return one->node == other->node &&
           strcmp(one->stored->spec->queue, other->stored->spec->queue) == 0;
}

static bool same_tenant(const struct load *one, const struct load *other)
{
    return same_queue(one, other) && tenant_of(one) == tenant_of(other);
}

/* The next attempt may follow a COMMIT on its connection. */
static bool counts_as_connection(const struct backend *backend)
{
    return !backend->reported &&
           attempt_find(backend->load->node->core, backend->attempt)->stage != STAGE_COMMITTING;
}

/* What a queue or a tenant has had of a target on one node. */
struct usage {
    uint32_t connections;
    int64_t last_start_us; /* or 0 */
};

static struct usage usage_of(const struct load *load, kinship *akin, uint32_t target)
{
    struct usage usage = {0};
    for (const struct backend *backend = load->node->world->backends; backend;
         backend = backend->next) {
        if (akin(load, backend->load) && backend_target(backend) == target) {
            usage.connections += counts_as_connection(backend);
            usage.last_start_us = MAX(usage.last_start_us, backend->started_at_us);
        }
    }
    return usage;
}

static uint32_t attempts_of_tenant(const struct load *load)
{
    const struct node *node = load->node;
    uint32_t count = node->tenant_on_peer == tenant_of(load) ? node->running_on_peers : 0;
    for (const struct load *other = node->loads; other; other = other->next) {
        count += same_tenant(load, other) ? other->attempts_out : 0;
    }
    return count;
}

static bool tenant_may_be_at_limit(const struct load *load)
{
    const struct node *node = load->node;
    uint32_t concurrency = node->rules.tenant_concurrency;
    return is_limited(load) && ((concurrency > 0 && attempts_of_tenant(load) >= concurrency) ||
                                node->world->now_us <= node->rate_until_us[tenant_of(load)]);
}

static bool queue_may_be_at_limit(const struct load *load, uint32_t target)
{
    const struct node *node = load->node;
    const struct queue_rules *rules = &node->rules;
    uint32_t busy = 0;
    uint32_t reserve_left = rules->reserve;
    for (const struct backend *backend = node->world->backends; backend && rules->reserve > 0;
         backend = backend->next) {
        if (backend->load->node == node && counts_as_connection(backend) &&
            backend_target(backend) == target) {
            busy++;
            reserve_left -= reserve_left > 0 && is_limited(backend->load);
        }
    }
    if (!is_limited(load)) {
        return reserve_left > 0 && busy > 0 && busy + reserve_left >= node->connections;
    }
    return (rules->concurrency > 0 &&
            node->limited_attempts_out + node->running_on_peers >= rules->concurrency) ||
           node->world->now_us <= node->rate_until_us[TENANTS];
}

static bool wants_connection(const struct load *load, uint32_t target)
{
    const struct active_group *active = load->group ? load->group->active : NULL;
    for (uint32_t i = 0; active && i < active->spec->target_count; i++) {
        if (active->group_targets[i].target == target && active->group_targets[i].ready_place) {
            return true;
        }
    }
    return false;
}

void turns_observe(struct node *node)
{
    for (struct load *load = node->loads; load; load = load->next) {
        for (uint32_t target = 0; target < TARGETS; target++) {
            load->may_start[target] = wants_connection(load, target) &&
                                      !tenant_may_be_at_limit(load) &&
                                      !queue_may_be_at_limit(load, target);
            if (!load->may_start[target]) {
                load->waiting_since_us[target] = 0;
            } else if (load->waiting_since_us[target] == 0) {
                load->waiting_since_us[target] = node->world->now_us;
            }
        }
    }
}

static void check_turn(const struct load *load, const struct load *rival, uint32_t target)
{
    bool as_tenants = same_queue(load, rival);
    kinship *akin = as_tenants ? same_tenant : same_queue;
    const char *what = as_tenants ? "tenant" : "queue";
    struct usage own = usage_of(load, akin, target);
    struct usage rivals = usage_of(rival, akin, target);
    uint64_t *cases = load->node->world->cases;
    REQUIRE(load->stored, own.connections <= rivals.connections,
            "Turns: it passes %s, whose %s has fewer connections", rival->stored->spec->key, what);
    REQUIRE(load->stored,
            rivals.last_start_us > 0 || own.last_start_us <= rival->waiting_since_us[target],
            "Turns: it passes %s twice, whose %s has had no turn", rival->stored->spec->key, what);
    cases[as_tenants ? CASE_TENANT_TURN : CASE_QUEUE_TURN] += own.connections < rivals.connections;
    cases[CASE_QUIET_TURN] +=
        own.last_start_us == 0 && rivals.last_start_us > 0 && rivals.connections == 0;
}

void turns_check_choice(const struct load *load, const struct attempt *attempt)
{
    uint32_t target = database_target(load->stored, attempt->group_target);
    int32_t priority = load->stored->spec->priority;
    uint64_t *cases = load->node->world->cases;
    for (const struct load *rival = load->node->loads; rival; rival = rival->next) {
        cases[CASE_TENANT_LIMITED] += rival != load && same_queue(load, rival) &&
                                      wants_connection(rival, target) &&
                                      tenant_may_be_at_limit(rival);
        if (rival == load || !rival->may_start[target]) {
            continue;
        }
        const struct spec *spec = rival->stored->spec;
        REQUIRE(load->stored, spec->priority <= priority, "Priority: it passes %s", spec->key);
        cases[CASE_OUTRANKED] += spec->priority < priority;
        if (spec->priority == priority && !same_tenant(load, rival)) {
            check_turn(load, rival, target);
        }
    }
}

void turns_check_none(const struct node *node, uint32_t target)
{
    for (const struct load *load = node->loads; load; load = load->next) {
        REQUIRE(load->stored, !load->may_start[target],
                "it is refused a free connection, though no limit is reached");
    }
}

static void spend(int64_t *until_us, const struct backend *backend, double rate)
{
    *until_us = MAX(*until_us, backend->started_at_us) +
                (int64_t)((double)backend_jobs_started(backend) * US_PER_SECOND / rate);
}

void turns_check_limits(const struct backend *backend)
{
    const struct load *load = backend->load;
    struct node *node = load->node;
    const struct queue_rules *rules = &node->rules;
    if (!is_limited(load)) {
        return;
    }
    REQUIRE(load->stored,
            !rules->tenant_concurrency || attempts_of_tenant(load) <= rules->tenant_concurrency,
            "the tenant's concurrency is exceeded");
    if (backend->kind == STEP_DO && rules->tenant_rate > 0) {
        int64_t *until_us = &node->rate_until_us[tenant_of(load)];
        REQUIRE(load->stored, backend->started_at_us + RATE_SLACK_US >= *until_us,
                "the tenant's rate is exceeded");
        spend(until_us, backend, rules->tenant_rate);
    }
    /* The queue's rate may be lowered meanwhile. */
    if (backend->kind == STEP_DO && rules->rate > 0) {
        spend(&node->rate_until_us[TENANTS], backend, MIN(rules->rate, SLOWEST_QUEUE_RATE));
    }
}
