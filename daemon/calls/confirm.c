#include "calls/confirm.h"

#include <stdlib.h>

#include "base/backoff.h"
#include "base/memory.h"
#include "base/timestamp.h"
#include "calls/wait.h"
#include "store/controls.h"
#include "store/queues.h"

enum {
    POLL_MIN_MS = 2,
    POLL_MAX_MS = 100,
};

struct confirmation {
    struct call *call;
    confirm_ask *ask;
    struct buffer result;
    const char *doubt;
    int64_t poll_ms;
    int64_t ends_at_us; /* monotonic */
};

static void confirmation_free(struct confirmation *confirmation)
{
    buffer_free(&confirmation->result);
    free(confirmation);
}

static void poll_home(void *context);

static void on_polled(void *context, const struct pg_reply *reply)
{
    struct confirmation *confirmation = context;
    struct call *call = confirmation->call;
    if (!call_check(call, reply)) {
        confirmation_free(confirmation);
        return;
    }
    struct pg_row row =
        pg_first_row(reply, &sql_listeners_have_stopped, &sql_queue_rules_are_known);
    if (pg_read_boolean(&row, "confirmed")) {
        call_succeed(call, &confirmation->result);
    } else if (!call->answer || timestamp_monotonic_us() > confirmation->ends_at_us) {
        call_refuse(call, ERROR_UNAVAILABLE, "%s", confirmation->doubt);
    } else {
        confirmation->poll_ms = backoff_next_ms(confirmation->poll_ms, POLL_MIN_MS, POLL_MAX_MS);
        home_defer(call->home, confirmation->poll_ms, poll_home, confirmation);
        return;
    }
    confirmation_free(confirmation);
}

static void poll_home(void *context)
{
    struct confirmation *confirmation = context;
    struct call *call = confirmation->call;
    if (!call_node(call)) {
        confirmation_free(confirmation);
        return;
    }
    struct pg_request *request = pg_request_new();
    confirmation->ask(request, call->request);
    pg_request_query(request, SQL(read_barrier));
    pg_pool_send(call->home->reads, request, on_polled, confirmation);
}

void confirm_then_answer(struct call *call, confirm_ask *ask, struct buffer *result,
                         const char *doubt)
{
    struct confirmation *confirmation = memory_zeroed(1, sizeof *confirmation);
    *confirmation = (struct confirmation){
        .call = call,
        .ask = ask,
        .result = *result,
        .doubt = doubt,
        .ends_at_us = timestamp_monotonic_us() + wait_control_timeout_ms(call->home) * US_PER_MS,
    };
    *result = (struct buffer){0};
    poll_home(confirmation);
}
