#include "engine/tether.h"

#include <stdlib.h>
#include <string.h>
#include <utlist.h>

#include "base/memory.h"
#include "engine/adopt.h"
#include "engine/writer.h"
#include "store/controls.h"

struct tether {
    struct engine *engine;
    char *key;
    uint32_t waiters;
    struct id group;
    uint32_t round; /* 0 while the home has nothing to forget */
    bool vanished;  /* the last waiter to leave did so without an answer */
    struct write write;
    struct tether *prev, *next;
    UT_hash_handle hh;
};

static void tether_free(struct tether *tether)
{
    free(tether->key);
    free(tether);
}

void tether_join(struct call *call)
{
    struct engine *engine = call->engine;
    struct tether *tether;
    HASH_FIND_STR(engine->tethers, call->request->key, tether);
    if (!tether) {
        tether = memory_zeroed(1, sizeof *tether);
        tether->engine = engine;
        tether->key = memory_string(call->request->key);
        HASH_ADD_KEYPTR(hh, engine->tethers, tether->key, strlen(tether->key), tether);
    }
    tether->waiters++;
    call->tether = tether;
}

static void compose(void *context, struct pg_request *request)
{
    const struct tether *tether = context;
    store_untether(request, tether->group, tether->round, tether->engine->instance,
                   tether->vanished);
}

static void on_written(void *context, const struct written *written)
{
    struct tether *tether = context;
    struct node *node = engine_node(tether->engine);
    if (written->error) {
        if (node) {
            writer_add_later(node->writer, &tether->write);
        }
        return;
    }
    if (tether->vanished) {
        adoption_hurry(node->adoption);
    }
    DL_DELETE(tether->engine->loose_tethers, tether);
    tether_free(tether);
}

void tether_leave(struct call *call)
{
    struct engine *engine = call->engine;
    struct tether *tether = call->tether;
    if (!tether) {
        return;
    }
    if (call->round != 0) {
        tether->group = call->group;
        tether->round = call->saw_settled ? 0 : call->round;
        tether->vanished = call->abandoned;
    }
    if (--tether->waiters > 0) {
        return;
    }
    HASH_DELETE(hh, engine->tethers, tether);
    if (tether->round == 0) {
        tether_free(tether);
        return;
    }
    tether->write = (struct write){compose, on_written, tether};
    DL_APPEND(engine->loose_tethers, tether);
    if (engine_node(engine)) {
        writer_add(engine->node->writer, &tether->write);
    }
}

void tethers_resume(struct engine *engine)
{
    struct tether *tether;
    DL_FOREACH (engine->loose_tethers, tether) {
        writer_add(engine->node->writer, &tether->write);
    }
}

void tethers_free(struct engine *engine)
{
    for (struct tether *tether = engine->loose_tethers, *next; tether; tether = next) {
        next = tether->next;
        tether_free(tether);
    }
}
