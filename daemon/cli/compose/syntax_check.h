/* Checking the syntax of --lines on the server before any of them runs. Each line is a job, so a
 * mistake in one would otherwise be found only after those before it have committed. */
#pragma once

#include "cli/base/cli.h"
#include "cli/compose/sql_source.h"

/* Begins zeroed but for the arena. */
struct syntax_lines {
    struct arena *arena;
    struct syntax_line *items;
    size_t count, capacity;
};

void syntax_add_line(struct syntax_lines *lines, const struct source *line,
                     struct source_shape shape);
/* Prints each line that is wrong. */
bool syntax_check(struct cli *cli, const char *key, const struct syntax_lines *lines,
                  struct error *error);
