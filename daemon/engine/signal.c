/* `abort` by signal. The signal commits before its listeners are looked for, and a new group looks
 * for its signals after its own commit, so of two that cross one always sees the other. */
#include <stdlib.h>

#include "base/memory.h"
#include "engine/adopt.h"
#include "engine/confirm.h"
#include "engine/writer.h"
#include "store/controls.h"
#include "json/write.h"

struct signal_abort {
    struct call *call;
    struct write write;
};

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
    if (!check_written(signal, written)) {
        return;
    }
    struct row row = row_at(written->results[0], 0);
    struct buffer out = {0};
    json_begin_object(&out, NULL);
    json_put_integer(&out, "groups", row_integer(&row));
    json_end_object(&out);
    adoption_hurry(signal->call->engine->node->adoption);
    confirm_then_answer(signal->call, store_listeners_stopped, &out,
                        "the signal is aborted, but some of its groups are not yet known to have "
                        "stopped: a daemon or a target does not answer");
    free(signal);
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
    *signal = (struct signal_abort){call, {compose_signal, on_signal, signal}};
    writer_add(call->engine->node->writer, &signal->write);
}
