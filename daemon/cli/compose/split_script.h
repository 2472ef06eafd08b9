/* A script without a transaction: a job for each statement. Jobs share no session, so what a SET
 * changes becomes a setting of the jobs after it, and other state of a session is refused. */
#pragma once

#include "cli/compose/builder.h"

/* Like builder_put_source, but adds an entry for each statement. */
bool split_script_put(struct builder *builder, const struct args *own, const char *name,
                      struct source *source, struct error *error);
