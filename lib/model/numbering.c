#include "model/numbering.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"

struct numbered_target {
    const char *name;
    uint32_t last_entry; /* to have taken it */
};

void numbering_add_target(struct numbering *numbering, const char *name)
{
    struct spec *spec = numbering->spec;
    uint32_t target = 0;
    if (!names_find(&numbering->names, name, strlen(name), &target)) {
        target = spec->target_count++;
        numbering->targets = memory_grow(numbering->targets, &numbering->capacity,
                                         spec->target_count, sizeof *numbering->targets);
        numbering->targets[target].name = arena_string(&spec->arena, name);
        names_add(&numbering->names, numbering->targets[target].name, target);
    } else if (numbering->targets[target].last_entry == numbering->entry) {
        return;
    }
    numbering->targets[target].last_entry = numbering->entry;
    numbering->taken = memory_grow(numbering->taken, &numbering->taken_capacity,
                                   numbering->taken_count + 1, sizeof *numbering->taken);
    numbering->taken[numbering->taken_count++] = target;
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
    for (uint32_t i = 0; i < spec->target_count; i++) {
        names[i] = numbering->targets[i].name;
    }
    spec->targets = names;
}

void numbering_free(struct numbering *numbering)
{
    names_free(&numbering->names);
    free(numbering->targets);
    free(numbering->taken);
}
