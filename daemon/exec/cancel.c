/* The control connection: one request at a time carries every cancel and terminate that is due. */
#include <string.h>
#include <utlist.h>

#include "base/memory.h"
#include "exec/executor.sql.h"
#include "exec/run.h"

enum {
    ANSWER_TIMEOUT_MS = 2000,
    RETRY_MS = 250,
};

static struct slot *next_cancelled(const struct executor *executor)
{
    struct slot *slot;
    DL_FOREACH (executor->slots, slot) {
        if (slot->cancel_out) {
            return slot;
        }
    }
    return NULL;
}

static void take_answer(struct slot *slot, enum pg_status status)
{
    /* With no answer the cancel may yet arrive, and hit whatever the backend runs by then. */
    if (status == PG_LOST) {
        slot_lose(slot, "");
        return;
    }
    if (status != PG_OK && slot->cancel_out == CANCEL_BACKEND) {
        slot->cancel_wanted = CANCEL_BACKEND;
    }
    slot->cancel_out = CANCEL_NONE;
    slot->run->interrupt.cancel_delivered |= status == PG_OK;
    run_advance(slot->run);
}

static void on_answer(void *context, const struct pg_reply *reply)
{
    struct executor *executor = context;
    if (executor->closing) {
        return;
    }
    if (reply->status == PG_OK && executor->cancels.orphans_out > 0) {
        executor->cancels.orphan_count -= executor->cancels.orphans_out;
        memmove(executor->cancels.orphans,
                executor->cancels.orphans + executor->cancels.orphans_out,
                executor->cancels.orphan_count * sizeof *executor->cancels.orphans);
    }
    struct slot *slot;
    while ((slot = next_cancelled(executor))) {
        take_answer(slot, reply->status);
    }
    executor->cancels.is_out = false;
    /* After a failure, cancels that were asked for meanwhile wait for the retry too. */
    timer_stop(executor->cancels.timer);
    timer_set_ms(executor->cancels.timer, reply->status == PG_OK ? 0 : RETRY_MS);
}

static void add_cancel(struct pg_request **request, enum cancel_kind kind,
                       const struct pg_backend *backend)
{
    if (!*request) {
        *request = pg_request_new();
    }
    pg_request_query(*request, kind == CANCEL_STATEMENT
                                   ? SQL(cancel_statement, PG_BACKEND(backend))
                                   : SQL(terminate_backend, PG_BACKEND(backend)));
}

static void send_cancels(void *context)
{
    struct executor *executor = context;
    if (executor->cancels.is_out) {
        return;
    }
    struct pg_request *request = NULL;
    struct slot *slot;
    DL_FOREACH (executor->slots, slot) {
        if (slot->cancel_wanted) {
            add_cancel(&request, slot->cancel_wanted, &slot->backend);
            slot->terminated |= slot->cancel_wanted == CANCEL_BACKEND;
            slot->cancel_out = slot->cancel_wanted;
            slot->cancel_wanted = CANCEL_NONE;
        }
    }
    executor->cancels.orphans_out = executor->cancels.orphan_count;
    for (size_t i = 0; i < executor->cancels.orphan_count; i++) {
        add_cancel(&request, CANCEL_BACKEND, &executor->cancels.orphans[i]);
    }
    if (request) {
        executor->cancels.is_out = true;
        pg_request_set_timeout(request, ANSWER_TIMEOUT_MS);
        pg_pool_send(executor->control, request, on_answer, executor);
    }
}

void cancel_slot(struct slot *slot, enum cancel_kind kind)
{
    /* A cancel must never reach a COMMIT. */
    INVARIANT(slot->run->state != RUN_COMMITTING && !slot->pipelined);
    slot->cancel_wanted = kind;
    timer_activate(slot->executor->cancels.timer);
}

void cancel_orphan(struct executor *executor, struct pg_backend backend)
{
    executor->cancels.orphans =
        memory_grow(executor->cancels.orphans, &executor->cancels.orphan_capacity,
                    executor->cancels.orphan_count + 1, sizeof *executor->cancels.orphans);
    executor->cancels.orphans[executor->cancels.orphan_count++] = backend;
    timer_activate(executor->cancels.timer);
}

void cancel_init(struct executor *executor)
{
    executor->cancels.timer = timer_new(executor->base, send_cancels, executor);
    executor->control =
        pg_pool_new(executor->options.server, &(struct pg_pool_options){.purpose = "control",
                                                                        .size = 1,
                                                                        .as_login_role = true,
                                                                        .urgent = true,
                                                                        .unwatched = true});
}
