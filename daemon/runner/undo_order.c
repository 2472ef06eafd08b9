/* Reading for the core in which order a group's jobs committed, so that it can undo them. */
#include "runner/state.h"
#include "store/snapshot.h"

enum {
    RETRY_DELAY_MS = 100
};

static void ask_order(void *context);

static void on_order(void *context, const struct pg_reply *reply)
{
    struct group_view *view = context;
    if (runner_of(view) && reply->status != PG_OK) {
        home_defer(view->home, RETRY_DELAY_MS, ask_order, view);
        return;
    }
    if (runner_of(view)) {
        size_t count;
        uint32_t *jobs = commit_order_read(reply, &count);
        core_undo_ordered(runner_of(view)->core, view->group, jobs, count,
                          timestamp_monotonic_us());
        home_wake(view->home);
    }
    group_view_release(view);
}

static void ask_order(void *context)
{
    struct group_view *view = context;
    if (!runner_of(view)) {
        group_view_release(view);
        return;
    }
    struct pg_request *request = pg_request_new();
    pg_request_query(request, SQL(commit_order, .group = pg_id(view->row.id)));
    pg_pool_send(view->home->own_reads, request, on_order, view);
}

void undo_order_ask(struct group_view *view)
{
    ask_order(group_view_hold(view));
}
