/* `abort` by signal. The signal commits before its listeners are looked for, and a new group looks
 * for its signals after its own commit, so of two that cross one always sees the other. */
#include "calls/confirm.h"
#include "calls/methods.h"
#include "runner/adoption.h"
#include "store/controls.h"
#include "json/write.h"

static void compose_aborts(void *context, struct pg_request *request)
{
    const struct call *call = context;
    store_abort_listeners(request, call->request);
}

static void on_aborts(void *context, const struct written *written)
{
    struct call *call = context;
    struct pg_row row = pg_first_row(written->reply, &sql_abort_listeners);
    struct buffer out = {0};
    json_begin_object(&out, NULL);
    json_put_integer(&out, "groups", pg_read_integer(&row, "groups"));
    json_end_object(&out);
    adoption_hurry(call->runner);
    confirm_then_answer(call, store_listeners_stopped, &out,
                        "the signal is aborted, but some of its groups are not yet known to have "
                        "stopped: a daemon or a target does not answer");
}

static void compose_signal(void *context, struct pg_request *request)
{
    const struct call *call = context;
    store_signal(request, call->request);
}

static void on_signal(void *context, const struct written *written)
{
    (void)written;
    call_write(context, compose_aborts, on_aborts);
}

void signal_begin(struct call *call)
{
    call_write(call, compose_signal, on_signal);
}
