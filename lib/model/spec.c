#include "model/spec.h"

#include <stdlib.h>

#include "base/memory.h"
#include "model/entry.h"

void spec_free(struct spec *spec)
{
    if (spec != NULL) {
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
    const struct entry *entry = spec_entry_of(spec, job);
    return entry->targets[(job - entry->first_job) / entry->row_count];
}

static const struct param *job_params(const struct entry *entry, uint32_t job, struct arena *arena)
{
    return entry_params(entry, (job - entry->first_job) % entry->row_count, arena);
}

uint32_t spec_params(const struct spec *spec, uint32_t job, enum step_kind kind,
                     struct arena *arena, const struct param **params)
{
    const struct entry *entry = spec_entry_of(spec, job);
    const struct param *own = job_params(entry, job, arena);
    if (kind == STEP_DO) {
        *params = own;
        return entry_width(entry);
    }
    uint32_t count = entry->undo == NULL ? 0 : entry->undo->param_count;
    struct param *resolved = arena_array(arena, count, sizeof *resolved);
    for (uint32_t i = 0; i < count; i++) {
        const struct param *param = &entry->undo->params[i];
        resolved[i] = param->type == PARAM_OWN ? own[param->source] : *param;
    }
    *params = resolved;
    return count;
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
    CLEANUP(buffer_free) struct buffer key = {0};
    struct error unused;
    /* Every key was expanded without fault before the group was accepted. */
    (void)entry_key(entry, job_params(entry, job, arena), &key, &unused);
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
