/* `abort`, `pause` and `resume`, of a group or a queue. The new controls are stored, and the owner
 * then acts on them; only an abort of a group that runs here takes effect before it is stored. The
 * call is answered once the owner has acted, or every node has the queue's new rules. */
#include <string.h>

#include "base/memory.h"
#include "calls/confirm.h"
#include "calls/methods.h"
#include "calls/report/queue_json.h"
#include "calls/wait.h"
#include "home/view_reader.h"
#include "runner/ownership.h"
#include "store/actions.h"
#include "store/controls.h"
#include "store/queues.h"
#include "json/write.h"

static void compose(void *context, struct pg_request *request)
{
    const struct call *call = context;
    int64_t me = call->home->node->id;
    if (call->request->method == METHOD_ABORT) {
        pg_request_query(request,
                         SQL(abort_group, .group = pg_id(call->group),
                             .reason = pg_text(call->request->reason), .node = pg_bigint(me)));
    } else {
        store_pause(request, call->group, call->request, me);
    }
    store_group_action(request, call->request, call->group);
    store_group_row_by_id(request, call->group);
    pg_request_query(request, SQL(read_barrier));
}

static void on_written(void *context, const struct written *written)
{
    struct call *call = context;
    CLEANUP(group_row_clear) struct group_row row = {0};
    if (call_may_see(call, group_row_find(written->reply, &row), &row)) {
        wait_for_controls(call, &row);
    }
}

static bool sets_limits(const struct request *request)
{
    return request->limits.concurrency > 0 || request->limits.rate > 0;
}

static void store_controls(void *context, struct group_view *view, const struct error *error)
{
    struct call *call = context;
    if (!view) {
        call_fail(call, error);
    } else if (view->spec->atomic && sets_limits(call->request)) {
        call_refuse(
            call, ERROR_INVALID,
            "%s: the jobs of an \"atomic\" group are one transaction, so it would have no effect",
            call->request->limits.rate > 0 ? "rate" : "concurrency");
    } else {
        call_write(call, compose, on_written);
    }
}

static void on_found(struct call *call, struct group_row *row, const struct pg_reply *reply)
{
    (void)reply;
    if (row->erased && call->request->method == METHOD_ABORT) {
        wait_for_row(call, row);
    } else if (call_needs_report(call, row)) {
        call->group = row->id;
        if (sets_limits(call->request)) {
            group_view_read(call->home, row->id, store_controls, call);
        } else {
            call_write(call, compose, on_written);
        }
    }
}

void control_begin(struct call *call)
{
    struct group_view *view = ownership_running(call->runner, call->request->key, NULL);
    wait_start_clock(call);
    if (!view) {
        call_look_up(call, call_look_up_request(call), on_found);
    } else if (call_may_see(call, true, &view->row)) {
        if (call->request->method == METHOD_ABORT) {
            ownership_abort(view, call->request->reason);
        }
        call->group = view->row.id;
        store_controls(call, view, NULL);
    }
}

static void compose_for_queue(void *context, struct pg_request *request)
{
    const struct call *call = context;
    store_pause_queue(request, call->request);
    store_queue_action(request, call->request);
    queues_ask(call->runner, request);
}

static void ask_if_heard(struct pg_request *request, const struct request *asked)
{
    (void)asked;
    pg_request_query(request, SQL(queue_rules_are_known));
}

static void on_queue_written(void *context, const struct written *written)
{
    struct call *call = context;
    const char *name = call->request->queue;
    struct buffer out = {0};
    queues_update(call->runner, written->reply);
    json_begin_object(&out, NULL);
    queues_put(&out, "queue", name, queues_state(call->runner, name));
    json_end_object(&out);
    confirm_then_answer(call, ask_if_heard, &out,
                        "the queue's change is stored, but not yet known to be in force "
                        "everywhere: a daemon does not answer");
}

void queue_control_begin(struct call *call)
{
    const char *name = call->request->queue;
    if (strchr(name, '*') && !queues_state(call->runner, name).paused) {
        call_refuse(call, ERROR_INVALID, "queue: \"%s\" is a glob; name one queue at a time", name);
        return;
    }
    call_write(call, compose_for_queue, on_queue_written);
}
