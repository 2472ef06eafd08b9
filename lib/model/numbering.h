/* Gives a spec's entries their targets and job indexes, one entry after another. Start it as
 * {.spec = spec}. What it sets belongs to the spec. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/error.h"
#include "model/names.h"
#include "model/spec.h"

struct numbering {
    struct spec *spec;
    uint32_t entry; /* the one that is taking targets */
    struct names names;
    struct numbered_target *newest;
    struct arena scratch;
    uint32_t *taken; /* the targets that this entry has so far */
    size_t taken_count;
    size_t taken_capacity;
    uint64_t weight; /* jobs so far, and one for each target of an entry that has none */
};

/* A target that the entry has already is passed over. */
void numbering_add_target(struct numbering *numbering, const char *name);
/* Fails with ERROR_TOO_LARGE once the group has too many jobs. */
bool numbering_end_entry(struct numbering *numbering, struct error *error);
/* Sets spec.targets and spec.growth, after the last entry. */
void numbering_finish(struct numbering *numbering);
void numbering_free(struct numbering *numbering);

/* Fills in the refusal of more than SPEC_JOBS_MAX jobs, and returns false. */
bool numbering_refuse_size(struct error *error);
