/* Aligned columns. A zeroed table is empty and ready; it owns a printable copy of every cell. A
 * column with nothing under its heading is left out, unless `keep_empty` is set.
 *
 * On a terminal that is too narrow, wide cells take several lines. If that is not enough, the last
 * columns go under their row as `HEADING: text`. */
#pragma once

#include "cli/base/output.h"

struct table {
    struct arena arena;
    struct table_cell *cells; /* row by row, the headings first */
    size_t cell_count, capacity;
    size_t column_count;
    bool keep_empty;
    int cell_width_max; /* for all but the last column; 0: no limit */
    int line_width_max; /* cut each line here instead of wrapping it; 0: no limit */
};

/* All headings come before the first cell. */
void table_heading(struct table *table, const char *text);
/* Headings separated by single spaces. */
void table_headings(struct table *table, const char *words);
void table_cell(struct table *table, enum colour colour, const char *text);
void table_text(struct table *table, const char *text);
/* A state, effect or verdict, in its colour. */
void table_word(struct table *table, const char *word);
/* A cell for each of these members of the object, whose names are separated by single spaces. */
void table_members(struct table *table, struct json object, const char *names);
/* Adds nothing if there are no rows. */
void table_render(struct table *table, const char *indent, struct buffer *out);
/* False, having printed nothing, if there are no rows. */
bool table_print(struct table *table);
void table_free(struct table *table);
