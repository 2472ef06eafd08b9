/* The control connection: one request at a time carries every cancel and terminate that is due. */
#include <string.h>
#include <utlist.h>

#include "base/memory.h"
#include "exec/internal.h"

enum {
    ANSWER_TIMEOUT_MS = 2000,
    RETRY_MS = 250,
};

/* The call stays in the select list: in WHERE it could be made before the guards. */
#define OF_THAT_BACKEND                                                                            \
    " FROM pg_stat_get_activity($1) a WHERE a.backend_start = $2 AND a.usesysid = $3"

static const char *const signal_sql[] = {
    [SIGNAL_CANCEL] = "SELECT pg_cancel_backend(a.pid)" OF_THAT_BACKEND,
    [SIGNAL_TERMINATE] = "SELECT pg_terminate_backend(a.pid)" OF_THAT_BACKEND,
};

static struct slot *next_signalled(const struct executor *executor)
{
    struct slot *slot;
    DL_FOREACH (executor->slots, slot) {
        if (slot->signal_out) {
            return slot;
        }
    }
    return NULL;
}

static void settle_signal(struct slot *slot, enum pg_status status)
{
    /* With no answer the signal may yet arrive, and hit whatever the backend runs by then. */
    if (status == PG_LOST) {
        slot_lose(slot, "");
        return;
    }
    if (status != PG_OK && slot->signal_out == SIGNAL_TERMINATE) {
        slot->signal_wanted = SIGNAL_TERMINATE;
    }
    slot->signal_out = SIGNAL_NONE;
    slot->run->signal_delivered |= status == PG_OK;
    run_advance(slot->run);
}

static void on_answer(void *context, const struct pg_reply *reply)
{
    struct executor *executor = context;
    if (executor->closing) {
        return;
    }
    if (reply->status == PG_OK && executor->strays_out > 0) {
        executor->stray_count -= executor->strays_out;
        memmove(executor->strays, executor->strays + executor->strays_out,
                executor->stray_count * sizeof *executor->strays);
    }
    struct slot *slot;
    while ((slot = next_signalled(executor))) {
        settle_signal(slot, reply->status);
    }
    executor->signalling = false;
    pg_timer_set(executor->signal_event, reply->status == PG_OK ? 0 : RETRY_MS);
}

static void add_signal(struct pg_request **request, enum signal signal,
                       const struct pg_backend *backend)
{
    if (!*request) {
        *request = pg_request_new();
    }
    pg_request_add(*request, signal_sql[signal]);
    pg_bind_backend(*request, backend);
}

static void send_signals(evutil_socket_t socket, short what, void *argument)
{
    (void)socket, (void)what;
    struct executor *executor = argument;
    if (executor->signalling) {
        return;
    }
    struct pg_request *request = NULL;
    struct slot *slot;
    DL_FOREACH (executor->slots, slot) {
        if (slot->signal_wanted) {
            add_signal(&request, slot->signal_wanted, &slot->backend);
            slot->terminated |= slot->signal_wanted == SIGNAL_TERMINATE;
            slot->signal_out = slot->signal_wanted;
            slot->signal_wanted = SIGNAL_NONE;
        }
    }
    executor->strays_out = executor->stray_count;
    for (size_t i = 0; i < executor->stray_count; i++) {
        add_signal(&request, SIGNAL_TERMINATE, &executor->strays[i]);
    }
    if (request) {
        executor->signalling = true;
        pg_request_set_timeout(request, ANSWER_TIMEOUT_MS);
        pg_pool_send(executor->control, request, on_answer, executor);
    }
}

void signal_slot(struct slot *slot, enum signal signal)
{
    slot->signal_wanted = signal;
    event_active(slot->executor->signal_event, EV_TIMEOUT, 0);
}

void signal_stray(struct executor *executor, struct pg_backend backend)
{
    executor->strays = memory_grow(executor->strays, &executor->stray_capacity,
                                   executor->stray_count + 1, sizeof *executor->strays);
    executor->strays[executor->stray_count++] = backend;
    event_active(executor->signal_event, EV_TIMEOUT, 0);
}

void signal_init(struct executor *executor)
{
    executor->signal_event = evtimer_new(executor->base, send_signals, executor);
    executor->control =
        pg_pool_new(executor->options.server, &(struct pg_pool_options){.purpose = "control",
                                                                        .size = 1,
                                                                        .as_login_role = true,
                                                                        .urgent = true,
                                                                        .unwatched = true});
}
