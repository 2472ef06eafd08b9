#include "core/graph.h"

#include <stdlib.h>

#include "base/memory.h"

bool graph_build(struct graph *graph, const struct spec *spec)
{
    size_t edges = 0;
    for (uint32_t e = 0; e < spec->entry_count; e++) {
        edges += spec->entries[e].after_count;
    }
    if (edges == 0) {
        return false;
    }
    graph->starts = memory_zeroed((size_t)spec->entry_count + 1, sizeof *graph->starts);
    graph->dependents = memory_zeroed(edges, sizeof *graph->dependents);
    for (uint32_t e = 0; e < spec->entry_count; e++) {
        for (uint32_t i = 0; i < spec->entries[e].after_count; i++) {
            graph->starts[spec->entries[e].after[i]]++;
        }
    }
    for (uint32_t e = 0; e < spec->entry_count; e++) {
        graph->starts[e + 1] += graph->starts[e];
    }
    /* Each start is now its list's end, and filling backwards moves it into place. */
    for (uint32_t e = spec->entry_count; e-- > 0;) {
        for (uint32_t i = 0; i < spec->entries[e].after_count; i++) {
            graph->dependents[--graph->starts[spec->entries[e].after[i]]] = e;
        }
    }
    return true;
}

void graph_free(struct graph *graph)
{
    free(graph->starts);
    free(graph->dependents);
}
