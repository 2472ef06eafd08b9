#include "pg/lookup.h"

#include <netdb.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <utlist.h>

#include "base/memory.h"

enum {
    ADDRESSES_MAX = 16,
    RESOLVERS_MAX = 256,
};

struct resolver {
    struct worker *worker;
    uint32_t lookups;
    char *name; /* of the last that it was given */
    struct resolver *next;
};

struct lookup {
    struct resolver *resolver;
    char *name;
    lookup_done *done;
    void *context;
    atomic_bool abandoned;
    int status;
    char *addresses[ADDRESSES_MAX];
    size_t count;
};

static void resolve(void *context)
{
    struct lookup *lookup = context;
    /* A slow resolver must not build up a backlog of questions that nobody is waiting for. */
    if (lookup->abandoned) {
        return;
    }
    struct addrinfo hints = {.ai_socktype = SOCK_STREAM};
    struct addrinfo *found = NULL;
    lookup->status = getaddrinfo(lookup->name, NULL, &hints, &found);
    if (lookup->status != 0) {
        return;
    }
    for (struct addrinfo *each = found; each && lookup->count < ADDRESSES_MAX;
         each = each->ai_next) {
        char text[NI_MAXHOST];
        lookup->status = getnameinfo(each->ai_addr, each->ai_addrlen, text, sizeof text, NULL, 0,
                                     NI_NUMERICHOST);
        if (lookup->status == 0) {
            lookup->addresses[lookup->count++] = memory_string(text);
        }
    }
    freeaddrinfo(found);
}

static void answer(void *context)
{
    struct lookup *lookup = context;
    lookup->resolver->lookups--;
    if (!lookup->abandoned) {
        lookup->done(lookup->context, lookup->addresses, lookup->count,
                     gai_strerror(lookup->status));
    }
    for (size_t i = 0; i < lookup->count; i++) {
        free(lookup->addresses[i]);
    }
    free(lookup->name);
    free(lookup);
}

static struct resolver *choose(struct resolver **resolvers, struct event_base *base,
                               const char *name)
{
    struct resolver *best = NULL;
    uint32_t count = 0;
    for (struct resolver *each = *resolvers; each; each = each->next, count++) {
        if (strcmp(each->name, name) == 0) {
            return each;
        }
        best = !best || each->lookups < best->lookups ? each : best;
    }
    if (!best || (best->lookups > 0 && count < RESOLVERS_MAX)) {
        best = memory_zeroed(1, sizeof *best);
        best->worker = worker_new(base);
        LL_PREPEND(*resolvers, best);
    }
    free(best->name);
    best->name = memory_string(name);
    return best;
}

struct lookup *lookup_start(struct resolver **resolvers, struct event_base *base, const char *name,
                            lookup_done *done, void *context)
{
    struct lookup *lookup = memory_zeroed(1, sizeof *lookup);
    lookup->resolver = choose(resolvers, base, name);
    lookup->resolver->lookups++;
    lookup->name = memory_string(name);
    lookup->done = done;
    lookup->context = context;
    worker_run(lookup->resolver->worker, resolve, answer, lookup);
    return lookup;
}

void lookup_abandon(struct lookup *lookup)
{
    if (lookup) {
        lookup->abandoned = true;
    }
}

void resolvers_free(struct resolver *resolvers)
{
    struct resolver *each;
    struct resolver *next;
    LL_FOREACH_SAFE (resolvers, each, next) {
        worker_free(each->worker);
        free(each->name);
        free(each);
    }
}
