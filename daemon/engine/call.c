#include "engine/call.h"

#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <utlist.h>

#include "base/memory.h"
#include "base/timestamp.h"
#include "engine/routes.h"
#include "engine/tether.h"
#include "engine/wait.h"

enum {
    JOIN_PATIENCE_MS = 3000,
    READ_TIMEOUT_MS = 60000,
};

struct call *engine_call(struct engine *engine, struct request *request, engine_answer *answer,
                         void *context)
{
    struct call *call = memory_zeroed(1, sizeof *call);
    *call = (struct call){engine, request, answer, context};
    DL_APPEND(engine->calls, call);
    call_begin_again(call);
    return call;
}

void call_begin_again(struct call *call)
{
    DL_APPEND2(call->engine->fresh, call, prev_in_line, next_in_line);
    engine_pump(call->engine);
}

static void answer_with(struct call *call, const struct error *error, struct buffer *result)
{
    engine_answer *answer = call->answer;
    call->answer = NULL;
    if (answer) {
        answer(call->context, error, result);
    }
}

static void call_free(struct call *call)
{
    struct engine *engine = call->engine;
    tether_leave(call);
    DL_DELETE(engine->calls, call);
    engine->stats.abandoned_calls -= call->abandoned;
    engine->stats.abandoned_bytes -= call->abandoned_bytes;
    if (call->timer) {
        event_free(call->timer);
    }
    request_free(call->request);
    free(call);
    if (engine->stop) {
        engine_pump(engine);
    }
}

void call_succeed(struct call *call, struct buffer *result)
{
    answer_with(call, NULL, result);
    buffer_free(result);
    call_free(call);
}

void call_fail(struct call *call, const struct error *error)
{
    answer_with(call, error, NULL);
    call_free(call);
}

void call_drop(struct call *call)
{
    call_free(call);
}

void call_refuse(struct call *call, enum error_code code, const char *format, ...)
{
    CLEANUP(buffer_free) struct buffer message = {0};
    va_list arguments;
    va_start(arguments, format);
    buffer_add_vformat(&message, format, arguments);
    va_end(arguments);
    struct error error;
    error_set(&error, code, "%s", buffer_text(&message));
    call_fail(call, &error);
}

struct node *call_node(struct call *call)
{
    struct node *node = engine_node(call->engine);
    if (!node) {
        struct error error = engine_unavailable(call->engine);
        call_fail(call, &error);
    }
    return node;
}

bool call_check(struct call *call, const struct pg_reply *reply)
{
    if (call->engine->closing) {
        call_drop(call);
        return false;
    }
    if (reply->status != PG_OK) {
        call_fail(call, &reply->error);
    }
    return reply->status == PG_OK;
}

bool call_may_reach(struct call *call, bool found, const struct group_row *row)
{
    const struct request *request = call->request;
    if (!found) {
        call_refuse(call, ERROR_NOT_FOUND, "no group has the key \"%s\", or none any longer",
                    request->key);
        return false;
    }
    if (!request->admin && strcmp(request->user, row->user) != 0) {
        call_refuse(call, ERROR_FORBIDDEN, "the key \"%s\" belongs to another user", row->key);
        return false;
    }
    return true;
}

bool call_needs_report(struct call *call, const struct group_row *row)
{
    if (row->erased) {
        call_refuse(call, ERROR_WRONG_STATE,
                    "the group \"%s\" is %s, so its jobs are no longer kept; it ended %s, with %u "
                    "of %u jobs applied",
                    row->key, row->erased, verdict_name(row->state.verdict), row->counts.applied,
                    row->counts.total);
    }
    return !row->erased;
}

void call_read(struct call *call, struct pg_request *request, pg_done *done)
{
    pg_request_set_timeout(request, READ_TIMEOUT_MS);
    pg_pool_send(call->engine->reads, request, done, call);
}

void call_cut_short(struct call *call, const struct error *error)
{
    answer_with(call, error, NULL);
}

void engine_abandon(struct call *call)
{
    call->answer = NULL;
    call->abandoned = true;
    call->abandoned_bytes = call->request->document ? call->request->document_length : 0;
    call->engine->stats.abandoned_calls++;
    call->engine->stats.abandoned_bytes += call->abandoned_bytes;
    if (call->vigil) {
        wait_cancel(call);
    }
}

static void begin(struct call *call)
{
    struct request *request = call->request;
    struct error error;
    if (request->spec && !routes_cover_globs(call->engine, request->spec, &error)) {
        request->refusal = arena_string(&request->arena, error.message);
    }
    switch (request->method) {
    case METHOD_SUBMIT:
        submit_begin(call);
        break;
    case METHOD_WAIT:
    case METHOD_STATUS:
    case METHOD_TRACE:
        wait_begin(call);
        break;
    case METHOD_ABORT:
        (request->signal ? signal_begin : order_begin)(call);
        break;
    case METHOD_PAUSE:
    case METHOD_RESUME:
        (request->queue ? queue_order_begin : order_begin)(call);
        break;
    case METHOD_RETRY:
    case METHOD_UNDO:
    case METHOD_RESOLVE:
        change_begin(call);
        break;
    case METHOD_AMEND:
        amend_begin(call);
        break;
    case METHOD_FORGET:
        forget_begin(call);
        break;
    case METHOD_RECONCILE:
        reconcile_begin(call);
        break;
    case METHOD_LIST:
        list_begin(call);
        break;
    case METHOD_WATCH:
        watch_begin_call(call);
        break;
    case METHOD_CHECK:
        check_begin(call);
        break;
    case METHOD_MOVE:
        move_begin(call);
        break;
    case METHOD_INFO:
        info_begin(call);
        break;
    }
}

/* A new call is refused quickly. One in doubt is as patient as a call that waits for a group. */
static bool waits_for_join(const struct call *call)
{
    const struct engine *engine = call->engine;
    if (engine_node(engine) || engine->stop || engine->refused) {
        return false;
    }
    int64_t homeless_ms = (timestamp_monotonic_us() - engine->homeless_since_us) / US_PER_MS;
    if (call->doubted_count > 0) {
        return homeless_ms < engine->settings.lease_ms && !call->timed_out;
    }
    return engine->failed_joins == 0 && homeless_ms < JOIN_PATIENCE_MS;
}

void calls_begin(struct engine *engine)
{
    struct call *call = engine->fresh;
    engine->fresh = NULL;
    for (struct call *next; call; call = next) {
        next = call->next_in_line;
        bool needs_node = call->request->method != METHOD_INFO;
        if (needs_node && waits_for_join(call)) {
            DL_APPEND2(engine->fresh, call, prev_in_line, next_in_line);
        } else if (!needs_node || call_node(call)) {
            begin(call);
        }
    }
}

void calls_dismiss(struct engine *engine, const struct error *error)
{
    waiting_dismiss(engine, error);
    while (engine->fresh) {
        struct call *call = engine->fresh;
        DL_DELETE2(engine->fresh, call, prev_in_line, next_in_line);
        call_fail(call, error);
    }
    for (struct call *call = engine->calls; call; call = call->next) {
        call_cut_short(call, error);
    }
}
