/* A migration's text and settings for one tenant. */
#pragma once

#include "cli/compose/sql_source.h"
#include "cli/migrate/folder.h"

/* The command's arguments, with the schema as the variable `schema` and first in the search_path.
 */
const struct args *file_text_args(const struct args *args, const char *schema, struct arena *arena);
/* The up half, with its placeholders and variables filled. `args` are those of file_text_args. */
struct source file_text_read(const struct args *args, const struct migration_file *file,
                             const char *schema, struct arena *arena);
/* As variables_read, but a name may be any that a placeholder can have. */
bool file_text_check_variables(const struct args *args, struct arena *arena, struct error *error);
