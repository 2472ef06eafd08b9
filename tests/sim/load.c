/* A model engine's dealings with the databases for one group: reading it, fencing, recording. */
#include <string.h>

#include "base/memory.h"
#include "sim/world.h"

/* A request and its answer. */
struct request {
    struct load *load;
    uint32_t group_target;
    struct record record;
    struct grown_rows grown;
    struct fact_log rows;
};

static struct carry_over carry_over_of(struct stored *stored)
{
    struct carry_over carry_over = {++stored->term, NO_JOB, 0, stored->backoffs,
                                    stored->backoff_count};
    for (uint32_t job = 0; job < stored->spec->job_count; job++) {
        int64_t order = stored->jobs[job].commit_order;
        if (group_job(stored->report, job).state == JOB_FULFILLED &&
            (carry_over.first_fulfilled == NO_JOB || order < carry_over.first_commit_order)) {
            carry_over.first_fulfilled = job;
            carry_over.first_commit_order = order;
        }
    }
    return carry_over;
}

void load_start(struct load *load)
{
    struct node *node = load->node;
    struct stored *stored = load->stored;
    struct world *world = node->world;
    struct group_target_setup group_targets[TARGETS];
    TRACE(world, "node %u loads %s", node->number, stored->spec->key);
    for (uint32_t group_target = 0; group_target < stored->spec->target_count; group_target++) {
        uint32_t target = database_target(stored, group_target);
        group_targets[group_target] =
            (struct group_target_setup){target, target != HOME, stored->taken_over};
        /* The home can as well be fenced before its journal is read. */
        if (stored->taken_over && target == HOME && world_chance(world, 50)) {
            database_fence(world, HOME);
            group_targets[group_target].unfenced = false;
        }
    }
    log_flush(world, HOME);
    load->spec = database_read_spec(stored);
    load->group = database_read(stored, load->spec);
    load->revision = stored->answered_revision = stored->revision;
    load->round = stored->state.round;
    load->controls = stored->controls;
    load->always_in_order = stored->controls.concurrency == 1;
    load->admitted_at_us = world->now_us;
    load->runs_alone = stored->taken_over;
    for (uint32_t group_target = 0; group_target < stored->spec->target_count; group_target++) {
        load->unfenced += group_targets[group_target].unfenced;
    }
    clock_read(node);
    struct carry_over carry_over = carry_over_of(stored);
    core_add(node->core, load->group,
             &(struct group_setup){load, load->controls, group_targets, &carry_over,
                                   &load->admitted, stored->spec->tenant, load->runs_alone},
             clock_of_node(node));
}

void load_unload(struct load *load)
{
    group_free(load->group);
    spec_free(load->spec);
    load->group = NULL;
    load->spec = NULL;
    ownership_forget(load);
}

static void take_controls(void *subject)
{
    struct load *load = subject;
    if (load->group && load->stored->owner == load) {
        TRACE(load->node->world, "node %u reads the controls of %s", load->node->number,
              load->stored->spec->key);
        load->controls = load->stored->controls;
        load->controls.outdated = load->revision < load->stored->revision;
        load->stored->answered_revision = load->stored->revision;
        load->always_in_order &= load->controls.concurrency == 1;
        core_control(load->node->core, load->group, &load->controls, clock_of_node(load->node));
    }
}

void load_notify(struct stored *stored)
{
    if (stored->owner) {
        world_soon(stored->world, stored->owner->node, take_controls, stored->owner);
    } else {
        stored->answered_revision = stored->revision;
        ownership_announce(stored->world);
    }
}

static void answer_fence(void *subject)
{
    struct request *request = subject;
    struct load *load = request->load;
    if (!load->group) {
        return;
    }
    TRACE(load->node->world, "node %u: %s finds %zu journal rows on its target %u",
          load->node->number, load->stored->spec->key, request->rows.count, request->group_target);
    struct fact *rows = memory_zeroed(request->rows.count + 1, sizeof *rows);
    for (size_t i = 0; i < request->rows.count; i++) {
        rows[i] = request->rows.facts[i];
        struct detail result = results_of(load->stored, rows[i].first);
        rows[i].detail = detail_copy(&result);
    }
    load->unfenced--;
    core_group_target_fenced(load->node->core, load->group, request->group_target, rows,
                             request->rows.count, clock_of_node(load->node));
}

static void fence_group_target(void *subject)
{
    struct request *request = subject;
    const struct stored *stored = request->load->stored;
    /* A retired node learns that it is when it goes to read the list of them. */
    if (request->load->node->retired) {
        return;
    }
    database_fence(stored->world, database_target(stored, request->group_target));
    request->rows.facts =
        arena_array(&stored->world->arena, stored->journal.count + 1, sizeof(struct fact));
    for (size_t i = 0; i < stored->journal.count; i++) {
        if (spec_target_of(stored->spec, stored->journal.facts[i].first) == request->group_target) {
            request->rows.facts[request->rows.count++] = stored->journal.facts[i];
        }
    }
    world_soon(stored->world, request->load->node, answer_fence, request);
}

static void answer_hold(void *subject)
{
    struct request *request = subject;
    struct load *load = request->load;
    struct world *world = load->node->world;
    bool by_chance = world->holds_left > 0 && world_chance(world, 50);
    bool hold = by_chance || backlog_lasts(world);
    if (load->group) {
        TRACE(world, "node %u: %s is %s on its target %u", load->node->number,
              load->stored->spec->key, hold ? "held" : "not held", request->group_target);
        world->holds_left -= by_chance;
        world->cases[CASE_HELD] += hold;
        load->hold_is_clear[request->group_target] = !hold;
        core_hold_answered(load->node->core, load->group, request->group_target, hold,
                           clock_of_node(load->node));
    }
}

static void answer_undo_order(void *subject)
{
    struct load *load = ((struct request *)subject)->load;
    const struct stored *stored = load->stored;
    if (!load->group) {
        return;
    }
    uint32_t count = stored->spec->job_count;
    uint32_t *jobs = memory_zeroed((size_t)count + 1, sizeof *jobs);
    for (uint32_t job = 0; job < count; job++) {
        uint32_t place = job;
        int64_t order = stored->jobs[job].commit_order;
        for (; place > 0 &&
               (stored->jobs[jobs[place - 1]].commit_order <= order) != stored->misordered;
             place--) {
            jobs[place] = jobs[place - 1];
        }
        jobs[place] = job;
    }
    core_undo_ordered(load->node->core, load->group, jobs, count, clock_of_node(load->node));
}

static void confirm_record(void *subject)
{
    struct load *load = subject;
    TRACE(load->node->world, "node %u: %s is recorded", load->node->number,
          load->stored->spec->key);
    core_recorded(load->node->core, load->group, clock_of_node(load->node));
}

static void rejoin(void *subject)
{
    node_rejoin(subject, "has a record refused, and rejoins");
}

void load_store(struct load *load, const struct record *record)
{
    struct stored *stored = load->stored;
    struct group_state before = stored->state;
    rules_check_record(load, record);
    database_store(stored, &record->state, record->facts, record->fact_count);
    if (before.verdict != stored->state.verdict) {
        rules_check_verdict(stored);
        promises_check_winner(load, stored->state.winner);
    }
    if (stored->state.settled) {
        rules_check_settled(stored, &record->counts);
        stored->owner = NULL;
        stored->taken_over = false;
        clients_see_settled(stored);
    }
}

static void write_record(void *subject)
{
    const struct request *request = subject;
    struct load *load = request->load;
    struct stored *stored = load->stored;
    if (load->node->retired || load->node->writer_lost) {
        stored->world->cases[CASE_RECORD_REFUSED]++;
        world_soon(stored->world, load->node, rejoin, load->node);
        return;
    }
    if (load->settled_in_commit) {
        stored->world->cases[CASE_RECORD_LOST]++;
        return;
    }
    log_flush(stored->world, HOME);
    growth_store(stored, request->grown, request->record.counts.total);
    load_store(load, &request->record);
    world_soon(stored->world, load->node, confirm_record, load);
}

/* The record is copied, because it can reach the home after its daemon has died. */
static void send_record(void *subject)
{
    struct request *request = subject;
    struct load *load = request->load;
    struct world *world = load->node->world;
    node_act(load->node);
    if (!load->group) {
        return;
    }
    request->record = *core_record(load->node->core, load->group, clock_of_node(load->node));
    struct fact *facts = arena_array(&world->arena, request->record.fact_count + 1, sizeof *facts);
    for (size_t i = 0; i < request->record.fact_count; i++) {
        const struct detail *detail = request->record.facts[i].detail;
        facts[i] = request->record.facts[i];
        facts[i].detail = arena_array(&world->arena, 1, sizeof *detail);
        if (detail) {
            *facts[i].detail = (struct detail){.commit_order = detail->commit_order,
                                               .backoff_us = detail->backoff_us,
                                               .resume_at_us = detail->resume_at_us,
                                               .row_count = detail->row_count,
                                               .replayed = detail->replayed,
                                               .failure = detail->failure};
            memcpy(facts[i].detail->command, detail->command, sizeof detail->command);
        }
    }
    request->record.facts = facts;
    request->grown = growth_rows_of(load->stored, &request->record.part);
    /* A record holds one cut, so the verdict may have to wait for the next. */
    REQUIRE(load->stored,
            !load->has_stopped_work || request->record.part.cut ||
                request->record.state.verdict != VERDICT_PENDING,
            "No bystanders: a job was stopped in a group that has no verdict");
    world_soon(world, NULL, write_record, request);
}

void load_serve(struct load *load, const struct action *action)
{
    struct world *world = load->node->world;
    struct request *request = arena_array(&world->arena, 1, sizeof *request);
    *request = (struct request){.load = load, .group_target = action->group_target};
    if (action->type == ACTION_FENCE_GROUP_TARGET) {
        world_soon(world, NULL, fence_group_target, request);
    } else if (action->type == ACTION_ASK_HOLD) {
        world_soon(world, load->node, answer_hold, request);
    } else if (action->type == ACTION_ORDER_UNDO) {
        world_soon(world, load->node, answer_undo_order, request);
    } else {
        world_soon(world, load->node, send_record, request);
    }
}
