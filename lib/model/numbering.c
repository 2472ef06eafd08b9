#include "model/numbering.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "model/entry.h"
#include "model/growth.h"

struct numbered_target {
    const char *name;
    uint32_t index;
    uint32_t last_entry; /* the latest entry that has this target */
    struct numbered_target *older;
};

void numbering_add_target(struct numbering *numbering, const char *name)
{
    struct numbered_target *target = names_find(&numbering->names, name, strlen(name));
    if (target == NULL) {
        target = arena_array(&numbering->scratch, 1, sizeof *target);
        target->name = arena_string(&numbering->spec->arena, name);
        target->index = numbering->spec->target_count++;
        target->older = numbering->newest;
        numbering->newest = target;
        names_add(&numbering->names, target->name, target);
    } else if (target->last_entry == numbering->entry) {
        return;
    }
    target->last_entry = numbering->entry;
    numbering->taken = memory_grow(numbering->taken, &numbering->taken_capacity,
                                   numbering->taken_count + 1, sizeof *numbering->taken);
    numbering->taken[numbering->taken_count++] = target->index;
}

bool numbering_refuse_size(struct error *error)
{
    return error_set(error, ERROR_TOO_LARGE,
                     "jobs: a group has at most 1,000,000 jobs, counting each row, chunk and "
                     "target; split the work into several groups, or give \"range\" a larger step");
}

bool numbering_end_entry(struct numbering *numbering, struct error *error)
{
    struct spec *spec = numbering->spec;
    struct entry *entry = &spec->entries[numbering->entry++];
    size_t count = numbering->taken_count;
    numbering->weight += (uint64_t)count * (entry->row_count > 0 ? entry->row_count : 1);
    if (numbering->weight > SPEC_JOBS_MAX) {
        return numbering_refuse_size(error);
    }
    uint32_t *targets = arena_array(&spec->arena, count, sizeof *targets);
    for (size_t i = 0; i < count; i++) {
        targets[i] = numbering->taken[i];
    }
    entry->targets = targets;
    entry->target_count = (uint32_t)count;
    entry->first_job = spec->job_count;
    entry->job_count = entry->target_count * entry->row_count;
    spec->job_count += entry->job_count;
    numbering->taken_count = 0;
    return true;
}

void numbering_finish(struct numbering *numbering)
{
    struct spec *spec = numbering->spec;
    const char **names = arena_array(&spec->arena, spec->target_count, sizeof *names);
    for (const struct numbered_target *at = numbering->newest; at != NULL; at = at->older) {
        names[at->index] = at->name;
    }
    spec->targets = names;
    if (spec->entry_count == 1 && entry_grows(spec->entries)) {
        growth_begin(spec);
    }
}

void numbering_free(struct numbering *numbering)
{
    names_free(&numbering->names);
    arena_free(&numbering->scratch);
    free(numbering->taken);
}
