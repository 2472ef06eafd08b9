/* What the files and scripts of an atomic group leave set. In psql that would reach the statements
 * after them, and here it ends with its job, so a job that would be run without it is refused. */
#pragma once

#include "cli/source.h"

/* Begins zeroed. */
struct leftovers {
    struct arena arena;
    struct leftover *items;
    size_t count, capacity;
    bool shared; /* a job that is one SET has changed a setting for all after it */
};

void leftovers_free(struct leftovers *leftovers);
/* Takes each job in turn. Returns how many lines it has refused, which are those of earlier jobs.
 */
size_t leftovers_pass(struct leftovers *leftovers, const struct source *source,
                      struct source_shape shape);
/* The same for a job whose SQL is not known. */
size_t leftovers_refuse(struct leftovers *leftovers);
