#include "calls/methods.h"

#include "base/invariant.h"
#include "base/memory.h"
#include "runner/own.h"
#include "runner/routes.h"

static void abort_begin(struct call *call)
{
    if (call->request->signal) {
        signal_begin(call);
    } else {
        control_begin(call);
    }
}

static void pause_begin(struct call *call)
{
    if (call->request->sequence) {
        sequence_resume_begin(call);
    } else if (call->request->queue) {
        queue_control_begin(call);
    } else {
        control_begin(call);
    }
}

static void (*const methods[])(struct call *call) = {
    [METHOD_SUBMIT] = submit_begin,
    [METHOD_WAIT] = wait_begin,
    [METHOD_STATUS] = wait_begin,
    [METHOD_TRACE] = wait_begin,
    [METHOD_ABORT] = abort_begin,
    [METHOD_PAUSE] = pause_begin,
    [METHOD_RESUME] = pause_begin,
    [METHOD_RETRY] = repair_begin,
    [METHOD_UNDO] = repair_begin,
    [METHOD_RESOLVE] = repair_begin,
    [METHOD_AMEND] = amend_begin,
    [METHOD_FORGET] = forget_begin,
    [METHOD_RECONCILE] = reconcile_begin,
    [METHOD_LIST] = list_begin,
    [METHOD_ACTIONS] = actions_begin,
    [METHOD_COUNTS] = counts_begin,
    [METHOD_WATCH] = relay_watch_begin,
    [METHOD_CHECK] = check_begin,
    [METHOD_MOVE] = move_begin,
    [METHOD_INFO] = info_begin,
    [METHOD_SHOW] = show_begin,
    [METHOD_MIGRATIONS] = histories_begin,
    [METHOD_SCHEDULE_ADD] = schedule_add_begin,
    [METHOD_SCHEDULE_LIST] = schedule_list_begin,
    [METHOD_SCHEDULE_SHOW] = schedule_show_begin,
    [METHOD_SCHEDULE_PAUSE] = schedule_control_begin,
    [METHOD_SCHEDULE_RESUME] = schedule_control_begin,
    [METHOD_SCHEDULE_RUN] = schedule_run_begin,
    [METHOD_SCHEDULE_BACKFILL] = schedule_backfill_begin,
    [METHOD_SCHEDULE_REMOVE] = schedule_control_begin,
    [METHOD_SCHEDULE_NEXT] = schedule_next_begin,
};

void method_begin(struct call *call)
{
    struct request *request = call->request;
    struct error error;
    if (request->spec &&
        !(routes_cover_globs(call->runner, request->spec, &error) &&
          (request->method == METHOD_AMEND || request->method == METHOD_MIGRATIONS ||
           own_check_new(call->runner, request->spec, &error)))) {
        request->refusal = arena_string(&request->arena, error.message);
    }
    INVARIANT(request->method < COUNT_OF(methods) && methods[request->method]);
    methods[request->method](call);
}
