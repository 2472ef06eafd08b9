/* A group's document, for people. */
#pragma once

#include "cli/base/cli.h"

/* A line or more for each member of a group, an entry or a change to one, but not for the entries.
 */
void work_print_members(struct cli *cli, const char *prefix, struct json object);
/* Prints nothing unless `sql` is a string. */
void work_print_sql(struct arena *arena, const char *label, struct json sql);
