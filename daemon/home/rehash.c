#include "home/rehash.h"

#include <stdlib.h>

#include "base/memory.h"
#include "home/view_reader.h"
#include "store/retention.h"

struct rehash {
    struct home *home;
    struct id group;
    rehash_done *done;
    void *context;
};

static void finish(struct rehash *rehash, const struct error *error)
{
    rehash->done(rehash->context, error);
    free(rehash);
}

static void on_stored(void *context, const struct pg_reply *reply)
{
    finish(context, reply->status == PG_OK ? NULL : &reply->error);
}

static void on_snapshot(void *context, struct group_view *snapshot, const struct error *error)
{
    struct rehash *rehash = context;
    /* A document that cannot be read must not hold up all pruning behind it. */
    if (!snapshot && error->code != ERROR_INTERNAL) {
        finish(rehash, error->code == ERROR_NOT_FOUND ? NULL : error);
        return;
    }
    struct pg_request *request = pg_request_new();
    store_fresh_fingerprint(request, rehash->group, snapshot ? snapshot->spec : NULL);
    pg_pool_send(rehash->home->reads, request, on_stored, rehash);
}

void rehash_fingerprint(struct home *home, struct id group, rehash_done *done, void *context)
{
    struct rehash *rehash = memory_zeroed(1, sizeof *rehash);
    *rehash = (struct rehash){home, group, done, context};
    group_view_read(home, group, on_snapshot, rehash);
}
