/* The group that `settle run` and `settle check` are given: a JSON document with the flags laid
 * over it, or statements from -c, --call, .sql files and --lines. */
#pragma once

#include "cli/compose/group_flags.h"
#include "cli/compose/syntax_check.h"

extern const struct flag run_input_flags[];

/* Adds the member `group` to the object begun in `params`, and sets `key`. Unless `lines` is NULL,
 * it gets those of --lines, for syntax_check. */
bool run_input_put_group(struct cli *cli, bool dry_run, struct buffer *params,
                         struct syntax_lines *lines, const char **key, struct error *error);

/* Whether the argument names a JSON group, and run_input_put_group for such a file. */
bool json_group_is_named(const struct given *given);
bool json_group_put(struct cli *cli, const char *path, bool dry_run, struct buffer *params,
                    const char **key, struct error *error);
