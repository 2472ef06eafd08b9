/* --database on the command line: what it cannot go with, and how it is shown again. */
#pragma once

#include "base/arena.h"
#include "cli/base/args.h"

/* True without the flag. The error never quotes the conninfo. */
bool database_flag_check(const char *command, const struct args *args, struct error *error);
/* False if the command refuses the flag, whatever else is given. */
bool database_flag_is_taken(const char *command);
/* Whether the command submits work, and so may create or upgrade Settle's schema. */
bool database_flag_sets_up(const char *command, const struct args *args);
/* The conninfo as one word for a shell, with no password. `without_password` is the daemon's
 * version of it, or NULL if that is not known. */
const char *database_flag_word(struct arena *arena, const char *conninfo,
                               const char *without_password);
