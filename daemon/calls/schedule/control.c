/* `schedule_pause`, `schedule_resume` and `schedule_remove`. */
#include "calls/methods.h"
#include "calls/schedule/answers.h"
#include "store/actions.h"
#include "json/write.h"

static const char *action_of(const struct request *request)
{
    return request->method == METHOD_SCHEDULE_PAUSE    ? "pause"
           : request->method == METHOD_SCHEDULE_RESUME ? "resume"
                                                       : "remove";
}

static void on_changed(void *context, const struct pg_reply *reply)
{
    struct call *call = context;
    const struct request *asked = call->request;
    if (!call_check(call, reply)) {
        return;
    }
    struct pg_row row = pg_first_row(reply, &sql_control_schedule);
    if (!inquiry_check(call, &row)) {
        return;
    }
    inquiry_log(call, action_of(asked));
    struct buffer out = {0};
    json_begin_object(&out, NULL);
    if (asked->method == METHOD_SCHEDULE_REMOVE) {
        json_put_string(&out, "name", asked->schedule.name);
        json_put_integer(&out, "running", pg_read_integer(&row, "running"));
    } else {
        answer_put_schedule(&out, pg_first_row(reply, &sql_schedule_by_name));
    }
    json_put_integer(&out, "discarded", pg_read_integer(&row, "discarded"));
    json_end_object(&out);
    call_succeed(call, &out);
}

void schedule_control_begin(struct call *call)
{
    const struct request *asked = call->request;
    struct pg_value name = pg_text(asked->schedule.name);
    struct pg_request *request = pg_request_new();
    pg_request_query(request, SQL(control_schedule, .name = name, .user = inquiry_user(call),
                                  .action = pg_text(action_of(asked)), .note = pg_text(asked->note),
                                  .discards = pg_boolean(asked->discard)));
    store_schedule_action(request, asked);
    pg_request_query(request, SQL(schedule_by_name, .name = name));
    call_read(call, request, on_changed);
}
