/* Keeps a file to the schema that it migrates. */
#pragma once

#include "cli/compose/sql_source.h"

/* Puts the schema before each bare name that a statement changes, or whose rows it
 * changes, also in a DO. If the schema lacks it, that would otherwise be done to one of the same
 * name later on the search_path. settle.check_fallbacks sees to functions and EXECUTE. */
void confine_to_schema(struct source *source, const char *schema);
