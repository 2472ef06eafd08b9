/* The methods that only look: schedule_list, schedule_show and schedule_next. */
#include <string.h>

#include "base/memory.h"
#include "calls/methods.h"
#include "calls/schedule/answers.h"
#include "json/write.h"

static void on_listed(void *context, const struct pg_reply *reply)
{
    struct call *call = context;
    if (!call_check(call, reply)) {
        return;
    }
    const PGresult *rows = pg_result(reply, &sql_list_schedules);
    int limit = (int)call->request->filter.limit;
    struct buffer out = {0};
    json_begin_object(&out, NULL);
    json_begin_array(&out, "schedules");
    for (int i = 0; i < PQntuples(rows) && i < limit; i++) {
        json_begin_object(&out, NULL);
        answer_put_schedule(&out, pg_row(rows, i));
        json_end_object(&out);
    }
    json_end_array(&out);
    struct pg_row last = pg_row(rows, limit - 1);
    json_put_string(&out, "next_cursor",
                    PQntuples(rows) > limit ? pg_read_text(&last, "name") : NULL);
    json_end_object(&out);
    call_succeed(call, &out);
}

void schedule_list_begin(struct call *call)
{
    const struct list_filter *filter = &call->request->filter;
    struct pg_request *request = pg_request_new();
    pg_request_query(request, SQL(list_schedules, .user = inquiry_user(call),
                                  .cursor = pg_text(filter->cursor ? filter->cursor : ""),
                                  .overdue = pg_if(filter->overdue != TRISTATE_ANY,
                                                   pg_boolean(filter->overdue == TRISTATE_YES)),
                                  .limit = pg_integer(filter->limit + 1)));
    call_read(call, request, on_listed);
}

static void on_shown(void *context, const struct pg_reply *reply)
{
    struct inquiry *inquiry = context;
    struct call *call = inquiry->call;
    if (!call_check(call, reply)) {
        return;
    }
    struct pg_row row = pg_first_row(reply, &sql_schedule_by_name);
    if (pg_read_time(&row, "changed_at") != inquiry->changed_at_us) {
        call_enqueue(call);
        return;
    }
    const PGresult *slots = pg_result(reply, &sql_recent_slots);
    struct buffer out = {0};
    struct json work = {0};
    struct error unused;
    json_begin_object(&out, NULL);
    answer_put_schedule(&out, row);
    answer_put_times(&out, inquiry);
    bool is_json = json_check(inquiry->stored.work, strlen(inquiry->stored.work), &work, &unused);
    json_put_value(&out, "group", is_json ? work : (struct json){0});
    json_begin_array(&out, "record");
    for (int i = 0; i < PQntuples(slots); i++) {
        json_begin_object(&out, NULL);
        answer_put_slot(&out, pg_row(slots, i));
        json_end_object(&out);
    }
    json_end_array(&out);
    json_end_object(&out);
    call_succeed(call, &out);
}

static void read_record(struct inquiry *inquiry)
{
    const struct request *asked = inquiry->call->request;
    struct pg_request *request = pg_request_new();
    pg_request_query(request, SQL(recent_slots, .name = pg_text(asked->schedule.name),
                                  .limit = pg_integer(asked->filter.limit)));
    pg_request_query(request, SQL(schedule_by_name, .name = pg_text(asked->schedule.name)));
    inquiry_send(inquiry, request, on_shown);
}

void schedule_show_begin(struct call *call)
{
    inquiry_begin(call, read_record);
}

static void answer_next(struct inquiry *inquiry)
{
    struct buffer out = {0};
    if (!inquiry_check_fires(inquiry)) {
        return;
    }
    json_begin_object(&out, NULL);
    answer_put_times(&out, inquiry);
    answer_put_timing(&out, inquiry->timing, false);
    json_end_object(&out);
    call_succeed(inquiry->call, &out);
}

void schedule_next_begin(struct call *call)
{
    inquiry_begin(call, answer_next);
}
