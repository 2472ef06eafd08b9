/* Resolves one host name on a worker thread. The lookup frees itself once it is answered. */
#pragma once

#include <stddef.h>

#include "loop/worker.h"

struct lookup;

/* The numeric addresses are valid during the call. With none, `failure` says why. */
typedef void lookup_done(void *context, char *const *addresses, size_t count, const char *failure);

struct lookup *lookup_start(struct worker *worker, const char *name, lookup_done *done,
                            void *context);
/* `done` will not be called. Accepts NULL. */
void lookup_abandon(struct lookup *lookup);
