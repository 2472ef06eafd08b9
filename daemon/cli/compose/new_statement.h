/* The statement and the undo that `settle amend` gives an entry. */
#pragma once

#include "cli/base/cli.h"

/* Whether the command has either. */
bool new_statement_is_given(const struct args *args);
/* Adds both to the entry that is begun in `out`: the command's, or else those that it has now.
 * `entry` is as it was submitted, and `run` has the members of its present statement. */
bool new_statement_put(const struct args *args, struct arena *arena, struct json entry,
                       struct json run, struct json undo, struct buffer *out, struct error *error);
