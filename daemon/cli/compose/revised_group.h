/* The document that `settle amend` sends: the group's work as it is now, with the command's
 * changes. It states no guard but the command's, so the group keeps its others. */
#pragma once

#include "cli/base/cli.h"

/* --job, -c, -f and --call. */
extern const struct flag revision_flags[];

/* `shown` is the answer to `show`. Writes a whole document, and sets `entry` to the one whose
 * statement or undo the command replaces, or to -1. */
bool revised_group_put(struct cli *cli, struct json shown, struct buffer *out, int64_t *entry,
                       struct error *error);
