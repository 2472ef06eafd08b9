/* Has the targets prepare entries before they are submitted or amended, so that a mistake in one
 * costs neither the key nor a revision. */
#pragma once

#include "cli/base/cli.h"

struct look {
    int64_t first, last; /* the entries to judge */
    bool may_work_later; /* so any fault but one of syntax is only a warning */
    const char *subject; /* what a warning calls them; or NULL */
    bool is_new;         /* they are judged even if the key has this work already */
    bool *warned;        /* set with the warning, unless NULL */
};

/* `group` is a whole document. Fails if the daemon refuses it, or if a statement or undo can run on
 * none of the targets that answer. `columns` gets those of a `query`, if any target has told them.
 */
bool first_look(struct cli *cli, struct json group, struct look look, struct json *columns,
                struct error *error);
