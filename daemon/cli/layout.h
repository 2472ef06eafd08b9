/* Where a CSV file's header is and what parts its cells. A layout points into the text and the
 * arena that it was found with. */
#pragma once

#include "cli/args.h"
#include "cli/records.h"

struct layout {
    const char *text; /* from the header's line on */
    char delimiter;
    struct record header;
    const char **wanted; /* the names in --columns */
    size_t wanted_count;
};

/* With --columns the header is the first row that has those names, so a title above it does no
 * harm. Without, it is the first row. */
bool layout_find(struct layout *layout, const struct args *args, const char *text,
                 struct arena *arena, struct error *error);
/* How many cells of the record have this name; `column` is the last of them. */
size_t layout_find_column(const struct record *record, const char *name, size_t *column);
