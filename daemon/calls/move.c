/* `move`: binds a target's name to the database that the configuration now leads to. */
#include "runner/move.h"
#include "calls/methods.h"
#include "json/write.h"

static void on_moved(void *context, bool moved, const struct error *error)
{
    struct call *call = context;
    if (error) {
        call_fail(call, error);
        return;
    }
    struct buffer out = {0};
    json_begin_object(&out, NULL);
    json_put_string(&out, "target", call->request->target);
    json_put_boolean(&out, "moved", moved);
    json_end_object(&out);
    call_succeed(call, &out);
}

void move_begin(struct call *call)
{
    const struct request *request = call->request;
    struct target *target = target_find(call->runner, request->target);
    if (target && target->configured) {
        move_target(target, &(struct move_request){request->user, request->force, on_moved, call});
    } else {
        call_refuse(call, ERROR_INVALID,
                    "target: no target is named \"%s\"; `settle info` lists those that are "
                    "configured",
                    request->target);
    }
}
