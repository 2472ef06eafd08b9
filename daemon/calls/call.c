#include "calls/call.h"

#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <utlist.h>

#include "base/invariant.h"
#include "base/memory.h"
#include "calls/disconnect_guard.h"
#include "calls/state.h"

void call_enqueue(struct call *call)
{
    DL_APPEND2(call->calls->fresh, call, prev_in_line, next_in_line);
    home_wake(call->home);
}

bool calls_admit(const struct calls *calls, const struct caller *caller, struct request *request,
                 struct error *error)
{
    return calls->hooks.admit(calls->hooks.context, caller, request, error);
}

static void answer_with(struct call *call, const struct error *error, struct buffer *result)
{
    call_answer *answer = call->answer;
    call->answer = NULL;
    if (answer) {
        answer(call->context, error, result);
    }
}

void call_drop(struct call *call)
{
    struct calls *calls = call->calls;
    struct home *home = call->home;
    INVARIANT(!call->wait.waiters && calls->abandoned.bytes >= call->abandoned_bytes);
    disconnect_guard_leave(call);
    DL_DELETE(calls->all, call);
    calls->abandoned.count -= call->abandoned;
    calls->abandoned.bytes -= call->abandoned_bytes;
    timer_free(call->wait.timer);
    request_free(call->request);
    free(call);
    if (home->stopping) {
        home_wake(home);
    }
}

void call_succeed(struct call *call, struct buffer *result)
{
    answer_with(call, NULL, result);
    buffer_free(result);
    call_drop(call);
}

void call_fail(struct call *call, const struct error *error)
{
    answer_with(call, error, NULL);
    call_drop(call);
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

void call_unavailable(struct call *call)
{
    struct error error = home_unavailable(call->home);
    call_fail(call, &error);
}

struct node *call_node(struct call *call)
{
    struct node *node = home_node(call->home);
    if (!node) {
        call_unavailable(call);
    }
    return node;
}

bool call_check(struct call *call, const struct pg_reply *reply)
{
    if (call->home->closing) {
        call_drop(call);
        return false;
    }
    if (reply->status != PG_OK) {
        call_fail(call, &reply->error);
        return false;
    }
    return true;
}

bool call_may_see(struct call *call, bool found, const struct group_row *row)
{
    const struct request *request = call->request;
    if (!found && call->round != 0) {
        call_refuse(call, ERROR_NOT_FOUND,
                    "the group \"%s\" was stored and is gone: it has expired, or a restore or a "
                    "failover has lost it. Its jobs may have been applied",
                    request->key);
        return false;
    }
    if (!found) {
        call_refuse(call, ERROR_NOT_FOUND, "no group has the key \"%s\", or none any longer",
                    request->key);
        return false;
    }
    if (!request_may_see(request, row->user)) {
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
    pg_request_set_timeout(request, CALL_READ_TIMEOUT_MS);
    pg_pool_send(call->home->reads, request, done, call);
}

void call_cut_short(struct call *call, const struct error *error)
{
    answer_with(call, error, NULL);
}

static void on_written(void *context, const struct written *written)
{
    struct call *call = context;
    if (written->error) {
        call_fail(call, written->error);
    } else {
        call->written(call, written);
    }
}

void call_write(struct call *call, write_compose *compose, write_done *written)
{
    const struct node *node = call_node(call);
    if (node) {
        call->written = written;
        call->write = (struct write){compose, on_written, call};
        writer_add(node->writer, &call->write);
    }
}
