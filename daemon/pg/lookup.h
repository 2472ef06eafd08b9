/* Resolves one host name on a worker thread. The lookup frees itself once it is answered. */
#pragma once

#include <stddef.h>

#include "loop/worker.h"

struct lookup;
/* A list of threads. A name that is slow to resolve keeps only its own thread busy. */
struct resolver;

/* The numeric addresses are valid during the call. With none, `failure` says why. */
typedef void lookup_done(void *context, char *const *addresses, size_t count, const char *failure);

struct lookup *lookup_start(struct resolver **resolvers, struct event_base *base, const char *name,
                            lookup_done *done, void *context);
/* `done` will not be called. Accepts NULL. */
void lookup_abandon(struct lookup *lookup);
/* Waits for the lookups that are out. */
void resolvers_free(struct resolver *resolvers);
