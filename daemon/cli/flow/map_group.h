/* The group that `map`, `backfill` or `repeat` is given: one statement, and a source of jobs. */
#pragma once

#include "cli/base/cli.h"
#include "cli/compose/map_source.h"
#include "cli/csv/csv_table.h"

/* Begins zeroed but for its first two members. */
struct map {
    struct cli *cli;
    bool runs_later; /* so its tables need not be there yet */
    const char *key;
    struct buffer sql; /* empty for --call */
    size_t param_count;
    enum map_source source;
    struct csv_table csv; /* for --query it has only the columns, and for the others nothing */
    const char *job_key;  /* the template as the daemon takes it, or NULL */
};

extern const struct flag map_statement_flags[];
extern const struct flag map_flags[];
/* --param, where the source gives none. */
extern const struct flag map_param_flags[];

/* Begins an object with the member `group` in `out`. Free the map whatever the result. */
bool map_put_group(struct map *map, struct buffer *out, struct error *error);
void map_free(struct map *map);
