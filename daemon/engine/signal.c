/* `abort` by signal. The signal commits before its listeners are looked for, and a new group looks
 * for its signals after its own commit, so of two that cross one always sees the other. */
#include <stdlib.h>

#include "base/memory.h"
#include "base/timestamp.h"
#include "engine/adopt.h"
#include "engine/wait.h"
#include "engine/writer.h"
#include "store/orders.h"
#include "json/write.h"

enum {
    POLL_MIN_MS = 2,
    POLL_MAX_MS = 100,
};

struct signal_abort {
    struct call *call;
    struct write write;
    int64_t groups;
    int64_t poll_ms;
    int64_t ends_at_us; /* monotonic */
};

static void poll_listeners(void *context);

static void on_polled(void *context, const struct pg_reply *reply)
{
    struct signal_abort *signal = context;
    struct call *call = signal->call;
    if (!call_check(call, reply)) {
        free(signal);
        return;
    }
    struct row row = row_at(reply->results[0], 0);
    if (row_boolean(&row)) {
        struct buffer out = {0};
        json_begin_object(&out, NULL);
        json_put_integer(&out, "groups", signal->groups);
        json_end_object(&out);
        call_succeed(call, &out);
    } else if (!call->answer || timestamp_monotonic_us() > signal->ends_at_us) {
        call_refuse(call, ERROR_UNAVAILABLE,
                    "the signal is aborted, but some of its groups are not yet known to have "
                    "stopped: a daemon or a target does not answer");
    } else {
        engine_defer(call->engine, signal->poll_ms, poll_listeners, signal);
        signal->poll_ms = 2 * signal->poll_ms < POLL_MAX_MS ? 2 * signal->poll_ms : POLL_MAX_MS;
        return;
    }
    free(signal);
}

static void poll_listeners(void *context)
{
    struct signal_abort *signal = context;
    if (!call_node(signal->call)) {
        free(signal);
        return;
    }
    struct pg_request *request = pg_request_new();
    store_listeners_stopped(request, signal->call->request);
    store_read_barrier(request);
    pg_pool_send(signal->call->engine->reads, request, on_polled, signal);
}

static bool check_written(struct signal_abort *signal, const struct written *written)
{
    if (written->error) {
        call_fail(signal->call, written->error);
        free(signal);
    }
    return !written->error;
}

static void compose_aborts(void *context, struct pg_request *request)
{
    const struct signal_abort *signal = context;
    store_abort_listeners(request, signal->call->request);
}

static void on_aborts(void *context, const struct written *written)
{
    struct signal_abort *signal = context;
    if (check_written(signal, written)) {
        struct row row = row_at(written->results[0], 0);
        signal->groups = row_integer(&row);
        adoption_hurry(signal->call->engine->node->adoption);
        poll_listeners(signal);
    }
}

static void compose_signal(void *context, struct pg_request *request)
{
    const struct signal_abort *signal = context;
    store_signal(request, signal->call->request);
}

static void on_signal(void *context, const struct written *written)
{
    struct signal_abort *signal = context;
    if (check_written(signal, written)) {
        signal->write = (struct write){compose_aborts, on_aborts, signal};
        writer_add(signal->call->engine->node->writer, &signal->write);
    }
}

void signal_begin(struct call *call)
{
    struct signal_abort *signal = memory_zeroed(1, sizeof *signal);
    *signal = (struct signal_abort){
        .call = call,
        .write = {compose_signal, on_signal, signal},
        .poll_ms = POLL_MIN_MS,
        .ends_at_us = timestamp_monotonic_us() + wait_patience_ms(call->engine) * US_PER_MS,
    };
    writer_add(call->engine->node->writer, &signal->write);
}
