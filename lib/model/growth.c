#include "model/growth.h"

#include <stdlib.h>
#include <string.h>

#include "base/invariant.h"
#include "base/memory.h"
#include "json/read.h"

void growth_begin(struct spec *spec)
{
    growth_free(spec->growth);
    struct growth *growth = arena_array(&spec->arena, 1, sizeof *growth);
    bool repeats = spec->entries->expansion == EXPANSION_REPEAT;
    growth->spec = spec;
    growth->targets = arena_array(&spec->arena, spec->target_count, sizeof *growth->targets);
    spec->growth = growth;
    spec->job_count = 0;
    for (uint32_t i = 0; i < spec->target_count; i++) {
        struct grown_job first = {NULL, repeats, i, repeats ? GROWN_READY : GROWN_REMAINDER};
        growth_put(growth, i, first, NULL);
    }
}

void growth_free(struct growth *growth)
{
    if (growth) {
        free(growth->jobs);
    }
}

void growth_put(struct growth *growth, uint32_t job, struct grown_job grown, const char *table_key)
{
    struct spec *spec = growth->spec;
    struct grown_target *target = &growth->targets[grown.target];
    INVARIANT(job <= spec->job_count && grown.target < spec->target_count);
    if (job == spec->job_count) {
        growth->jobs = memory_grow(growth->jobs, &growth->capacity, job + 1, sizeof grown);
        spec->entries->job_count = ++spec->job_count;
        target->last_job = job;
    } else {
        growth->table_rows -= growth_table_rows(spec, job);
    }
    grown.values = arena_string(&spec->arena, grown.values);
    growth->jobs[job] = grown;
    growth->bytes += grown.values ? strlen(grown.values) : 0;
    growth->table_rows += growth_table_rows(spec, job);
    if (table_key) {
        target->table_key = arena_string(&spec->arena, table_key);
    }
}

void growth_apply(struct growth *growth, const struct cut *cut)
{
    for (size_t i = 0; i < cut->count; i++) {
        struct grown_job grown = cut->jobs[i];
        grown.target = growth->jobs[cut->job].target;
        growth_put(growth, i == 0 ? cut->job : growth->spec->job_count, grown,
                   i == 0 ? cut->table_key : NULL);
    }
}

bool growth_has_room(const struct growth *growth, size_t jobs, size_t bytes)
{
    return growth->spec->job_count + jobs <= SPEC_JOBS_MAX &&
           growth->bytes + bytes <= GROWTH_BYTES_MAX;
}

uint32_t growth_add_params(const struct spec *spec, uint32_t job, struct arena *arena,
                           const struct param **params, uint32_t count)
{
    if (growth_kind_of(spec, job) == GROWN_EMPTY) {
        return 0;
    }
    struct json values = json_trusted(spec->growth->jobs[job].values);
    struct param *all = arena_array(arena, count + json_count(values), sizeof *all);
    for (uint32_t i = 0; i < count; i++) {
        all[i] = (*params)[i];
    }
    struct json_cursor items = json_open(values);
    for (struct json value; json_next_item(&items, &value); count++) {
        all[count].text = json_string(value, arena);
        all[count].type = all[count].text ? PARAM_STRING : PARAM_NULL;
    }
    *params = all;
    return count;
}

struct cut *cut_new(uint32_t job)
{
    struct cut *cut = memory_zeroed(1, sizeof *cut);
    cut->job = job;
    return cut;
}

void cut_add(struct cut *cut, enum grown_kind kind, const char *values, int64_t size)
{
    cut->jobs = memory_grow(cut->jobs, &cut->capacity, cut->count + 1, sizeof *cut->jobs);
    cut->jobs[cut->count++] =
        (struct grown_job){arena_string(&cut->arena, values), size, .kind = kind};
    cut->bytes += values ? strlen(values) : 0;
}

void cut_clear(struct cut *cut)
{
    arena_free(&cut->arena);
    free(cut->jobs);
    *cut = (struct cut){cut->job, cut->chunk_size, cut->chunks_max};
}

void cut_free(struct cut *cut)
{
    if (cut) {
        cut_clear(cut);
        free(cut);
    }
}
