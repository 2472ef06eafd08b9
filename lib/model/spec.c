#include "model/spec.h"

#include <stdlib.h>

#include "base/memory.h"
#include "model/entry.h"
#include "model/growth.h"

void spec_free(struct spec *spec)
{
    if (spec != NULL) {
        for (int kind = 0; kind < FOLLOW_UP_KINDS; kind++) {
            spec_free(spec->follow_ups[kind].spec);
        }
        growth_free(spec->growth);
        arena_free(&spec->arena);
        free(spec);
    }
}

bool spec_rate_is_valid(double rate)
{
    return rate >= 1e-6 && rate <= 1e9;
}

bool spec_wants_one_winner(const struct spec *spec)
{
    return (spec->mode == MODE_RACE || spec->mode == MODE_ANY) &&
           spec->on_verdict == ON_VERDICT_CANCEL;
}

/* The last entry that starts at or before the job, which passes over those that have no jobs. */
const struct entry *spec_entry_of(const struct spec *spec, uint32_t job)
{
    uint32_t low = 0;
    uint32_t high = spec->entry_count;
    while (high - low > 1) {
        uint32_t middle = low + (high - low) / 2;
        if (spec->entries[middle].first_job <= job) {
            low = middle;
        } else {
            high = middle;
        }
    }
    return &spec->entries[low];
}

uint32_t spec_target_of(const struct spec *spec, uint32_t job)
{
    if (spec->growth) {
        return spec->growth->jobs[job].target;
    }
    const struct entry *entry = spec_entry_of(spec, job);
    return entry->targets[(job - entry->first_job) / entry->row_count];
}

bool spec_next_stretch(const struct spec *spec, const struct entry *entry, struct stretch *stretch)
{
    uint32_t place = stretch->number++;
    if (spec->growth ? stretch->end == spec->job_count : place == entry->target_count) {
        return false;
    }
    if (!spec->growth) {
        stretch->target = entry->targets[place];
        stretch->first = entry->first_job + place * entry->row_count;
        stretch->end = stretch->first + entry->row_count;
        return true;
    }
    stretch->first = stretch->end;
    stretch->target = spec_target_of(spec, stretch->first);
    while (stretch->end < spec->job_count &&
           spec_target_of(spec, stretch->end) == stretch->target) {
        stretch->end++;
    }
    return true;
}

bool spec_runs_in_order(const struct spec *spec)
{
    return spec->in_order || growth_is(spec, EXPANSION_REPEAT);
}

bool spec_job_has_no_effect(const struct spec *spec, uint32_t job)
{
    return spec_entry_of(spec, job)->read_only || growth_kind_of(spec, job) == GROWN_EMPTY;
}

static uint32_t job_params(const struct spec *spec, uint32_t job, struct arena *arena,
                           const struct param **params)
{
    const struct entry *entry = spec_entry_of(spec, job);
    if (spec->growth) {
        *params = entry->run.params;
        return growth_add_params(spec, job, arena, params, entry->run.param_count);
    }
    *params = entry_params(entry, (job - entry->first_job) % entry->row_count, arena);
    return entry_width(entry);
}

uint32_t spec_params(const struct spec *spec, uint32_t job, enum step_kind kind,
                     struct arena *arena, const struct param **params)
{
    const struct entry *entry = spec_entry_of(spec, job);
    uint32_t width = job_params(spec, job, arena, params);
    if (kind == STEP_DO) {
        return width;
    }
    const struct param *own = *params;
    uint32_t count = entry->undo == NULL ? 0 : entry->undo->param_count;
    struct param *resolved = arena_array(arena, count, sizeof *resolved);
    *params = resolved;
    for (uint32_t i = 0; i < count; i++) {
        const struct param *param = &entry->undo->params[i];
        /* A query's row may be too short for an amended undo, which the server then refuses. */
        if (param->type == PARAM_OWN && param->source >= width) {
            return i;
        }
        resolved[i] = param->type == PARAM_OWN ? own[param->source] : *param;
    }
    return entry->expansion == EXPANSION_TABLE ? growth_add_params(spec, job, arena, params, count)
                                               : count;
}

uint32_t spec_result_source(const struct spec *spec, uint32_t job, const struct param *param)
{
    const struct entry *source = &spec->entries[param->source];
    return source == spec_entry_of(spec, job) ? job : source->first_job;
}

const char *spec_job_key(const struct spec *spec, uint32_t job, struct arena *arena)
{
    const struct entry *entry = spec_entry_of(spec, job);
    if (entry->key == NULL || entry->expansion == EXPANSION_NONE) {
        return entry->key;
    }
    if (growth_kind_of(spec, job) != GROWN_READY) {
        return NULL;
    }
    CLEANUP(buffer_free) struct buffer key = {0};
    struct error unused;
    const struct param *params;
    uint32_t width = job_params(spec, job, arena, &params);
    /* Every key was expanded without fault before its job was stored. */
    (void)entry_key(entry, params, width, &key, &unused);
    return arena_bytes(arena, key.data, key.length);
}

const char *mode_name(enum mode mode)
{
    static const char *const names[] = {
        [MODE_ALL] = "all",
        [MODE_ALL_SETTLED] = "all_settled",
        [MODE_RACE] = "race",
        [MODE_ANY] = "any",
    };
    return names[mode];
}
