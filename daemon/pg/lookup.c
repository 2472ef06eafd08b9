#include "pg/lookup.h"

#include <netdb.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdlib.h>

#include "base/memory.h"

enum {
    ADDRESSES_MAX = 16
};

struct lookup {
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

struct lookup *lookup_start(struct worker *worker, const char *name, lookup_done *done,
                            void *context)
{
    struct lookup *lookup = memory_zeroed(1, sizeof *lookup);
    lookup->name = memory_string(name);
    lookup->done = done;
    lookup->context = context;
    worker_run(worker, resolve, answer, lookup);
    return lookup;
}

void lookup_abandon(struct lookup *lookup)
{
    if (lookup) {
        lookup->abandoned = true;
    }
}
