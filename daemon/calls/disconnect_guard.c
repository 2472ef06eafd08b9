#include "calls/disconnect_guard.h"

#include <stdlib.h>
#include <string.h>
#include <utlist.h>

#include "base/hash.h"
#include "base/invariant.h"
#include "base/memory.h"
#include "calls/state.h"
#include "runner/adoption.h"
#include "store/controls.h"

struct disconnect_guard {
    struct calls *calls;
    char *key;
    uint32_t waiters;
    struct id group;
    uint32_t round; /* 0 while the home has nothing to forget */
    bool vanished;  /* the last waiter to leave did so without an answer */
    struct write write;
    struct disconnect_guard *prev, *next;
    UT_hash_handle hh;
};

static void guard_free(struct disconnect_guard *guard)
{
    free(guard->key);
    free(guard);
}

void disconnect_guard_join(struct call *call)
{
    struct calls *calls = call->calls;
    struct disconnect_guard *guard;
    HASH_FIND_STR(calls->guards, call->request->key, guard);
    if (!guard) {
        guard = memory_zeroed(1, sizeof *guard);
        guard->calls = calls;
        guard->key = memory_string(call->request->key);
        HASH_ADD_KEYPTR(hh, calls->guards, guard->key, strlen(guard->key), guard);
    }
    guard->waiters++;
    call->guard = guard;
}

static void compose(void *context, struct pg_request *request)
{
    const struct disconnect_guard *guard = context;
    pg_request_query(request, SQL(drop_disconnect_guard, .group = pg_id(guard->group),
                                  .round = pg_integer(guard->round),
                                  .instance = pg_bigint(guard->calls->home->instance),
                                  .vanished = pg_boolean(guard->vanished)));
}

static void on_written(void *context, const struct written *written)
{
    struct disconnect_guard *guard = context;
    struct node *node = home_node(guard->calls->home);
    if (written->error) {
        if (node) {
            writer_add_later(node->writer, &guard->write);
        }
        return;
    }
    if (guard->vanished) {
        adoption_hurry(guard->calls->runner);
    }
    DL_DELETE(guard->calls->left_guards, guard);
    guard_free(guard);
}

void disconnect_guard_leave(struct call *call)
{
    struct calls *calls = call->calls;
    struct disconnect_guard *guard = call->guard;
    if (!guard) {
        return;
    }
    if (call->round != 0) {
        guard->group = call->group;
        guard->round = call->wait.saw_settled ? 0 : call->round;
        guard->vanished = call->abandoned;
    }
    INVARIANT(guard->waiters > 0);
    if (--guard->waiters > 0) {
        return;
    }
    HASH_DELETE(hh, calls->guards, guard);
    if (guard->round == 0) {
        guard_free(guard);
        return;
    }
    guard->write = (struct write){compose, on_written, guard};
    DL_APPEND(calls->left_guards, guard);
    if (home_node(calls->home)) {
        writer_add(calls->home->node->writer, &guard->write);
    }
}

void calls_resume(struct calls *calls)
{
    struct disconnect_guard *guard;
    DL_FOREACH (calls->left_guards, guard) {
        writer_add(calls->home->node->writer, &guard->write);
    }
}

void disconnect_guards_free(struct calls *calls)
{
    for (struct disconnect_guard *guard = calls->left_guards, *next; guard; guard = next) {
        next = guard->next;
        guard_free(guard);
    }
}
