/* The jobs that a group has found, as the home stores them, and the promises about them. */
#include <string.h>

#include "base/text.h"
#include "sim/world.h"

void growth_read(const struct stored *stored, struct spec *spec, uint32_t total)
{
    for (uint32_t job = 0; spec->growth && job < total; job++) {
        if (stored->grown_jobs[job].kind != 0) {
            growth_put(spec->growth, job, stored->grown_jobs[job], NULL);
        } else if (job >= spec->job_count) {
            promise_broken(stored, "job %u is counted, but was never stored", job);
            return;
        }
    }
}

static struct grown_row copy_row(struct stored *stored, const struct cut *cut, size_t index,
                                 uint32_t job)
{
    struct grown_row row = {job, cut->jobs[index]};
    row.grown.values = arena_string(&stored->world->arena, row.grown.values);
    row.grown.target = spec_target_of(stored->spec, cut->job);
    return row;
}

struct grown_rows growth_rows_of(struct stored *stored, const struct cut_part *part)
{
    struct grown_rows out = {0};
    if (!part->cut) {
        return out;
    }
    out.rows = arena_array(&stored->world->arena, part->end - part->from + 1, sizeof *out.rows);
    for (size_t i = part->from; i < part->end; i++) {
        out.rows[out.count++] = copy_row(stored, part->cut, i, part->first_job + (uint32_t)i - 1);
    }
    if (part->end == part->cut->count) {
        out.rows[out.count++] = copy_row(stored, part->cut, 0, part->cut->job);
        stored->world->cases[CASE_CUT_IN_PARTS] += part->from > 1;
    }
    return out;
}

static void check_replaced(const struct stored *stored, const struct grown_row *row)
{
    const struct truth *truth = &stored->jobs[row->job];
    const struct grown_job *old = &stored->spec->growth->jobs[row->job];
    uint64_t *cases = stored->world->cases;
    if (growth_is(stored->spec, EXPANSION_REPEAT)) {
        cases[CASE_PASS_ADDED]++;
        return;
    }
    REQUIRE(stored, truth->effect == EFFECT_NONE, "job %u is cut again after it has run", row->job);
    cases[old->kind == GROWN_REMAINDER ? CASE_CUT : CASE_SPLIT]++;
    cases[CASE_NOTHING_FOUND] += row->grown.kind == GROWN_EMPTY;
    cases[CASE_CUT_IN_RETRY] += stored->state.round > 1;
}

void growth_store(struct stored *stored, struct grown_rows rows, uint32_t total)
{
    uint32_t before = stored->spec->job_count;
    for (size_t i = 0; i < rows.count; i++) {
        const struct grown_row *row = &rows.rows[i];
        TRACE(stored->world, "home: %s job %u is '%c' %.12s of %u", stored->spec->key, row->job,
              row->grown.kind, row->grown.values ? row->grown.values : "", total);
        if (row->job < before) {
            check_replaced(stored, row);
        } else {
            stored->world->cases[CASE_PART_REPLACED] += stored->grown_jobs[row->job].kind != 0;
            stored->jobs[row->job].behaviours[STEP_DO] = workload_behaviour(stored);
            stored->jobs[row->job].behaviours[STEP_UNDO] = workload_behaviour(stored);
        }
        stored->grown_jobs[row->job] = row->grown;
    }
    if (rows.count > 0) {
        growth_read(stored, stored->spec, total);
    }
    REQUIRE(stored, stored->spec->job_count == total, "a record counts %u jobs of %u", total,
            stored->spec->job_count);
}

bool growth_check_start(const struct load *load, const struct attempt *attempt)
{
    const struct stored *stored = load->stored;
    for (uint32_t i = 0; stored->spec->growth && i < attempt->step_count; i++) {
        uint32_t job = attempt->steps[i].job;
        if (job >= stored->spec->job_count) {
            promise_broken(stored, "job %u starts before it is stored", job);
            return false;
        }
        const struct grown_job *own = &load->spec->growth->jobs[job];
        const struct grown_job *home = &stored->spec->growth->jobs[job];
        REQUIRE(stored,
                load->node->retired ||
                    (own->kind == home->kind && text_equal(own->values, home->values)),
                "job %u starts with bounds that are not the stored ones", job);
        REQUIRE(stored, attempt->cut ? attempt->step_count == 1 : own->kind != GROWN_REMAINDER,
                "job %u is run, where it had to be cut", job);
    }
    return true;
}

bool growth_began_badly(const struct stored *stored)
{
    uint32_t failed[TARGETS] = {0};
    for (uint32_t job = 0; growth_is(stored->spec, EXPANSION_TABLE) &&
                           !stored->spec->max_failures && job < stored->spec->job_count;
         job++) {
        const struct truth *truth = &stored->jobs[job];
        bool may_fail = truth->behaviours[STEP_DO] != BEHAVIOUR_SOUND || truth->refused;
        if (may_fail && ++failed[spec_target_of(stored->spec, job)] == FIRST_CHUNKS) {
            return true;
        }
    }
    return false;
}

void growth_check_settled(const struct stored *stored)
{
    const struct spec *spec = stored->spec;
    const struct counts *counts = group_counts(stored->report);
    if (!spec->growth || stored->state.verdict != VERDICT_FULFILLED) {
        return;
    }
    if (counts->fulfilled < counts->total) {
        REQUIRE(stored, spec->mode == MODE_ALL_SETTLED,
                "True: it settles as fulfilled with a job that is not");
        return;
    }
    bool repeats = growth_is(spec, EXPANSION_REPEAT);
    for (uint32_t i = 0; i < spec->target_count; i++) {
        const struct table *table = &stored->tables[i];
        REQUIRE(stored, !repeats || stored->jobs[spec->growth->targets[i].last_job].keys == 0,
                "True: it finishes well, though its last pass on target %u changed rows", i);
        REQUIRE(stored, (table->throughout & ~table->changed) == 0,
                "Once: it finishes well, and has missed a row on its target %u", i);
    }
    REQUIRE(stored, counts->table_rows_done == counts->table_rows,
            "True: it finishes well, but shows rows as left");
    stored->world->cases[repeats ? CASE_REPEAT_FINISHED : CASE_ROWS_FINISHED]++;
}
