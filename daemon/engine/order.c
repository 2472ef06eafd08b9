/* `abort`, `pause` and `resume`, of a group or a queue. An order is stored first. It is answered
 * once the group's owner has carried it out, or every node has the queue's new rules. */
#include <stdlib.h>

#include "base/memory.h"
#include "base/timestamp.h"
#include "engine/adopt.h"
#include "engine/confirm.h"
#include "engine/owned.h"
#include "engine/queues.h"
#include "engine/wait.h"
#include "store/controls.h"
#include "store/node.h"
#include "json/write.h"

struct order {
    struct call *call;
    struct write write;
};

static void write_order(struct call *call, struct write write)
{
    const struct node *node = call_node(call);
    if (node) {
        struct order *order = memory_zeroed(1, sizeof *order);
        *order = (struct order){call, write};
        order->write.context = order;
        writer_add(node->writer, &order->write);
    }
}

/* Frees the order. Ends the call and returns NULL if the write failed. */
static struct call *take_call(struct order *order, const struct written *written)
{
    struct call *call = order->call;
    free(order);
    if (written->error) {
        call_fail(call, written->error);
        return NULL;
    }
    return call;
}

static void compose(void *context, struct pg_request *request)
{
    const struct call *call = ((struct order *)context)->call;
    int64_t me = call->engine->node->id;
    if (call->request->method == METHOD_ABORT) {
        store_abort(request, call->group, call->request->reason, me);
    } else {
        store_pause(request, call->group, call->request, me);
    }
    store_group_row_by_id(request, call->group);
    store_read_barrier(request);
}

static void on_written(void *context, const struct written *written)
{
    struct call *call = take_call(context, written);
    CLEANUP(group_row_clear) struct group_row row = {0};
    if (!call || !call_may_reach(call, group_row_read(written->results[1], 0, &row), &row)) {
        return;
    }
    struct node *node = call->engine->node;
    owned_take_controls(node, &row);
    if (row.owner == 0 && !row.state.settled) {
        adoption_hurry(node->adoption);
    }
    wait_for_row(call, &row);
}

static bool sets_pace(const struct request *request)
{
    return request->limits.concurrency > 0 || request->limits.rate > 0;
}

static void order_for(void *context, struct loaded *loaded, const struct error *error)
{
    struct call *call = context;
    if (!loaded) {
        call_fail(call, error);
    } else if (loaded->spec->atomic && sets_pace(call->request)) {
        call_refuse(
            call, ERROR_INVALID,
            "%s: the jobs of an \"atomic\" group are one transaction, so it would have no effect",
            call->request->limits.rate > 0 ? "rate" : "concurrency");
    } else {
        write_order(call, (struct write){compose, on_written});
    }
}

static void on_row(void *context, const struct pg_reply *reply)
{
    struct call *call = context;
    CLEANUP(group_row_clear) struct group_row row = {0};
    if (!call_check(call, reply) ||
        !call_may_reach(call, group_row_read(reply->results[0], 0, &row), &row)) {
        return;
    }
    if (row.erased && call->request->method == METHOD_ABORT) {
        wait_for_row(call, &row);
    } else if (call_needs_report(call, &row)) {
        call->group = row.id;
        if (sets_pace(call->request)) {
            loaded_read(call->engine, row.id, order_for, call);
        } else {
            write_order(call, (struct write){compose, on_written});
        }
    }
}

/* The gate closes and the cancels go out without waiting for the home. */
static void abort_at_once(struct loaded *loaded, const char *reason)
{
    struct controls *controls = &loaded->row.controls;
    if (controls->abort == REASON_NONE) {
        controls->abort = REASON_ABORTED;
        controls->abort_message = memory_string(reason);
        core_control(loaded->node->core, loaded->group, controls, timestamp_monotonic_us());
    }
}

void order_begin(struct call *call)
{
    struct loaded *loaded = owned_running(call->engine, call->request->key, NULL);
    wait_start_clock(call);
    if (!loaded) {
        struct pg_request *request = pg_request_new();
        store_group_row_by_key(request, call->request->key);
        call_read(call, request, on_row);
        return;
    }
    if (!call_may_reach(call, true, &loaded->row)) {
        return;
    }
    if (call->request->method == METHOD_ABORT) {
        abort_at_once(loaded, call->request->reason);
    }
    call->group = loaded->row.id;
    order_for(call, loaded, NULL);
}

static void compose_for_queue(void *context, struct pg_request *request)
{
    const struct call *call = ((struct order *)context)->call;
    store_queue_order(request, call->request);
    queues_ask(call->engine->node, request);
}

static void ask_if_heard(struct pg_request *request, const struct request *order)
{
    (void)order;
    store_queues_are_known(request);
}

static void on_queue_written(void *context, const struct written *written)
{
    struct call *call = take_call(context, written);
    if (!call) {
        return;
    }
    const char *name = call->request->queue;
    struct buffer out = {0};
    queues_update(call->engine->node, written->results[written->count - 1]);
    json_begin_object(&out, NULL);
    queues_put(&out, "queue", name, queues_state(call->engine, name));
    json_end_object(&out);
    confirm_then_answer(call, ask_if_heard, &out,
                        "the queue's change is stored, but not yet known to be in force "
                        "everywhere: a daemon does not answer");
}

void queue_order_begin(struct call *call)
{
    write_order(call, (struct write){compose_for_queue, on_queue_written});
}
