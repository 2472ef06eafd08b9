/* Where the jobs of `map`, `backfill` and `repeat` come from, apart from a CSV file. */
#pragma once

#include "cli/base/cli.h"

enum map_source {
    MAP_CSV,
    MAP_RANGE,
    /* With the rest, the daemon finds the jobs. */
    MAP_DATES,
    MAP_QUERY,
    MAP_TABLE,
    MAP_REPEAT,
};

extern const struct flag map_source_flags[];
extern const struct flag table_flags[];
extern const struct flag chunk_flags[];
extern const struct flag repeat_flags[];

bool map_source_choose(const struct cli *cli, enum map_source *source, struct error *error);
/* Adds the source's member to the entry that is begun in `out`. */
bool map_source_put(struct cli *cli, enum map_source source, struct buffer *out,
                    struct error *error);
