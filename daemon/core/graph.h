/* The `after` relation reversed: for each entry, those that wait for it. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "model/spec.h"

/* Entry `e` is named by dependents[starts[e]] up to, but not including, dependents[starts[e + 1]].
 */
struct graph {
    uint32_t *starts;
    uint32_t *dependents;
};

/* False, with nothing to free, if no entry has an `after`. */
bool graph_build(struct graph *graph, const struct spec *spec);
void graph_free(struct graph *graph);
