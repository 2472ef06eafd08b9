#include "engine/refresh.h"

#include <stdlib.h>

#include "base/memory.h"
#include "engine/loaded.h"
#include "store/retention.h"

struct refresh {
    struct engine *engine;
    struct id group;
    refresh_done *done;
    void *context;
};

static void finish(struct refresh *refresh, const struct error *error)
{
    refresh->done(refresh->context, error);
    free(refresh);
}

static void on_stored(void *context, const struct pg_reply *reply)
{
    finish(context, reply->status == PG_OK ? NULL : &reply->error);
}

static void on_snapshot(void *context, struct loaded *snapshot, const struct error *error)
{
    struct refresh *refresh = context;
    /* A document that cannot be read must not hold up all pruning behind it. */
    if (!snapshot && error->code != ERROR_INTERNAL) {
        finish(refresh, error->code == ERROR_NOT_FOUND ? NULL : error);
        return;
    }
    struct pg_request *request = pg_request_new();
    store_fresh_fingerprint(request, refresh->group, snapshot ? snapshot->spec : NULL);
    pg_pool_send(refresh->engine->reads, request, on_stored, refresh);
}

void refresh_fingerprint(struct engine *engine, struct id group, refresh_done *done, void *context)
{
    struct refresh *refresh = memory_zeroed(1, sizeof *refresh);
    *refresh = (struct refresh){engine, group, done, context};
    loaded_read(engine, group, on_snapshot, refresh);
}
