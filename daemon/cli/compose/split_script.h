/* A script without a transaction: a job for each statement. */
#pragma once

#include "cli/compose/builder.h"

/* Like builder_put_source, but adds an entry for each statement. */
bool split_script_put(struct builder *builder, const struct args *own, const char *name,
                      struct source *source, struct error *error);
