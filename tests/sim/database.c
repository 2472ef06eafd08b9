/* What the model PostgreSQL keeps: the home's outcomes, each target's journal, and retired nodes.
 */
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/memory.h"
#include "sim/world.h"
#include "support/document.h"

uint32_t database_target(const struct stored *stored, uint32_t group_target)
{
    const char *name = stored->spec->targets[group_target];
    if (strcmp(name, SPEC_DEFAULT_TARGET) == 0) {
        return HOME;
    }
    return strcmp(name, "other") == 0 ? 1 : 2;
}

struct spec *database_read_spec(const struct stored *stored)
{
    struct spec *spec = document_accept(stored->document);
    spec->tenant = stored->spec->tenant;
    growth_read(stored, spec, stored->spec->job_count);
    return spec;
}

struct group *database_read(const struct stored *stored, const struct spec *spec)
{
    struct group *group = group_new(spec, &stored->state);
    group_add_rows_changed(group, stored->rows_known);
    for (size_t i = 0; i < stored->outcomes.count; i++) {
        group_apply_outcome(group, &stored->outcomes.facts[i]);
    }
    for (size_t i = 0; i < stored->journal.count; i++) {
        const struct fact *row = &stored->journal.facts[i];
        if (database_target(stored, spec_target_of(stored->spec, row->first)) == HOME) {
            group_apply_journal(group, row);
        }
    }
    return group;
}

static void append(struct fact_log *log, struct fact fact)
{
    log->facts = memory_grow(log->facts, &log->capacity, log->count + 1, sizeof fact);
    fact.detail = NULL;
    log->facts[log->count++] = fact;
}

static void report(struct stored *stored)
{
    group_free(stored->report);
    stored->report = database_read(stored, stored->spec);
    promises_check_report(stored);
}

void database_add_row(const struct backend *backend, struct step step, enum fact_kind kind)
{
    struct stored *stored = backend->load->stored;
    /* The journal's key would stop this, but it is the last defence and no schedule may need it. */
    for (size_t i = 0; i < stored->journal.count; i++) {
        const struct fact *row = &stored->journal.facts[i];
        REQUIRE(stored,
                row->first != step.job || row->generation != step.generation || row->kind != kind,
                "Once: job %u is journaled twice in generation %u", step.job, step.generation);
    }
    int64_t rows = results_rows_changed(stored, step.job);
    append(&stored->journal, (struct fact){.first = step.job,
                                           .last = step.job,
                                           .kind = kind,
                                           .generation = step.generation,
                                           .state = JOB_FULFILLED,
                                           .effect = EFFECT_APPLIED,
                                           .attempts = step.attempts,
                                           .uncounted = rows < 0});
    if (kind == FACT_DO) {
        stored->jobs[step.job].commit_order = backend->commit_order;
        stored->rows_known += backend_target(backend) == HOME ? MAX(rows, 0) : 0;
    }
    report(stored);
}

static void keep_detail(struct stored *stored, const struct fact *fact)
{
    const struct detail *detail = fact->detail;
    if (detail && fact->kind == FACT_DO && fact->state == JOB_FULFILLED) {
        stored->jobs[fact->first].commit_order = detail->commit_order;
        stored->rows_known += MAX(detail_rows_changed(detail), 0);
    }
    if (detail && detail->backoff_us != 0) {
        stored->backoffs = memory_grow(stored->backoffs, &stored->backoff_capacity,
                                       stored->backoff_count + 1, sizeof *stored->backoffs);
        stored->backoffs[stored->backoff_count++] = (struct backoff){
            fact->first, fact->kind, fact->attempts, detail->backoff_us, detail->resume_at_us};
    }
}

void database_store(struct stored *stored, const struct group_state *state,
                    const struct fact *facts, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        TRACE(stored->world, "home: %s %s %u-%u is %s, %s (generation %u, attempts %u%s)",
              stored->spec->key, facts[i].kind == FACT_UNDO ? "undo" : "job", facts[i].first,
              facts[i].last, job_state_name(facts[i].state), effect_name(facts[i].effect),
              facts[i].generation, facts[i].attempts,
              facts[i].cancel_requested ? ", cancel requested" : "");
        struct fact fact = facts[i];
        fact.uncounted = detail_rows_changed(fact.detail) < 0;
        append(&stored->outcomes, fact);
        keep_detail(stored, &facts[i]);
    }
    TRACE(stored->world, "home: %s round %u is %s %s%s%s", stored->spec->key, state->round,
          verdict_name(state->verdict),
          state->reason.code ? reason_code_name(state->reason.code) : "",
          state->stopped ? ", stopped" : "", state->settled ? ", settled" : "");
    stored->state = *state;
    stored->state.reason.message = NULL;
    report(stored);
}

void database_retire(struct node *node)
{
    struct world *world = node->world;
    if (!node->retired) {
        TRACE(world, "home: node %u is retired", node->number);
        node->retired = true;
        node->retired_after = world->commits;
        world->retired = memory_grow(world->retired, &world->retired_capacity,
                                     world->retired_count + 1, sizeof *world->retired);
        world->retired[world->retired_count++] = node;
    }
}

void database_fence(struct world *world, uint32_t target)
{
    TRACE(world, "target %u is fenced", target);
    for (size_t i = 0; i < world->retired_count; i++) {
        world->retired[i]->refused[target] = true;
    }
    for (struct backend *backend = world->backends; backend; backend = backend->next) {
        if (backend->stage != BACKEND_OVER && backend->load->node->retired &&
            backend_target(backend) == target) {
            backend_terminate(backend);
        }
    }
    log_flush(world, target);
}

void database_free(struct stored *stored)
{
    group_free(stored->report);
    spec_free(stored->spec);
    free(stored->outcomes.facts);
    free(stored->journal.facts);
    free(stored->backoffs);
}
