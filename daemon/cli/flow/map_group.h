/* The group that `settle map` is given: one statement, with the rows of a CSV file or a range. */
#pragma once

#include "cli/base/cli.h"
#include "cli/csv/csv_table.h"

/* Begins zeroed but for its first member. */
struct map {
    struct cli *cli;
    const char *key;
    struct buffer sql; /* empty for --call */
    size_t param_count;
    struct csv_table csv; /* empty for --range */
    const char *job_key;  /* for --csv: the template as the daemon takes it, or NULL */
};

extern const struct flag map_statement_flags[];
extern const struct flag map_flags[];

/* Begins an object with the member `group` in `out`. Free the map whatever the result. */
bool map_put_group(struct map *map, struct buffer *out, struct error *error);
void map_free(struct map *map);
