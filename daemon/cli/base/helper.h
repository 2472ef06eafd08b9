/* A program that is installed beside this one, and that the command runs for a while. It speaks the
 * daemon's protocol on its standard input, a socket pair that has no name. */
#pragma once

#include <sys/types.h>

#include "base/error.h"
#include "client/settle.h"

/* The connection to it, or NULL. `words` are its name and its arguments, and then NULL. `purpose`
 * is what an error says that it is needed for. */
settle_client *helper_start(pid_t *pid, char *const *words, const char *purpose,
                            struct error *error);
/* Ends it unless `pid` is 0, and waits until it has gone. Close the connection first. Returns its
 * status as waitpid does, or 0. */
int helper_stop(pid_t *pid);
