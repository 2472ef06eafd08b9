/* Has the targets prepare an entry before it is submitted or amended, so that a mistake in it costs
 * neither the key nor a revision. */
#pragma once

#include "cli/base/cli.h"

/* `group` is a whole document. Fails if the daemon refuses it, or if the entry's statement or undo
 * can run on none of the targets that answer; that is only a warning if `may_work_later`, unless
 * the fault is in the syntax. Work that the key has already is never refused. `columns` gets those
 * of a `query`, if any target has told them. */
bool first_look(struct cli *cli, struct json group, int64_t entry, bool may_work_later,
                struct json *columns, struct error *error);
