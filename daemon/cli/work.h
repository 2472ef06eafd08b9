/* The group that `settle run` and `settle check` are given: a JSON document with the flags laid
 * over it, or statements from -c, --call, .sql files and --lines. */
#pragma once

#include "cli/group.h"
#include "cli/syntax.h"

extern const struct flag work_source_flags[];

/* Adds the member `group` to the object begun in `params`, and returns the key, or NULL. Unless
 * `lines` is NULL, it gets those of --lines, for syntax_check. */
const char *work_put_group(struct session *session, bool dry_run, struct buffer *params,
                           struct syntax_lines *lines, struct error *error);

/* The half of that which reads a JSON group. */
bool work_is_document(const struct given *given);
const char *work_put_document(struct session *session, const char *path, bool dry_run,
                              struct buffer *params, struct error *error);
