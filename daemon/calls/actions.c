/* `actions`: who has done what, newest first. */
#include "store/actions.h"
#include "base/memory.h"
#include "calls/methods.h"
#include "store/search.h"
#include "json/write.h"

static void on_listed(void *context, const struct pg_reply *reply)
{
    static const char *const texts[] = {"caller", "method", "kind", "subject"};
    struct call *call = context;
    if (!call_check(call, reply)) {
        return;
    }
    const PGresult *rows = pg_result(reply, &sql_list_actions);
    struct buffer out = {0};
    json_begin_object(&out, NULL);
    json_begin_array(&out, "actions");
    for (int i = 0; i < PQntuples(rows); i++) {
        struct pg_row row = pg_row(rows, i);
        json_begin_object(&out, NULL);
        json_put_time(&out, "at", pg_read_time(&row, "at"));
        for (size_t k = 0; k < COUNT_OF(texts); k++) {
            json_put_string(&out, texts[k], pg_read_text(&row, texts[k]));
        }
        json_put_raw(&out, "detail", pg_read_text(&row, "detail"));
        json_end_object(&out);
    }
    json_end_array(&out);
    json_end_object(&out);
    call_succeed(call, &out);
}

/* Whoever may see a group sees what anybody has done to it. */
static void list(struct call *call, const struct id *group)
{
    const struct request *asked = call->request;
    const char *subject = group ? asked->key : asked->queue ? asked->queue : asked->schedule.name;
    const char *kind = group ? "group" : asked->queue ? "queue" : subject ? "schedule" : NULL;
    struct pg_request *request = pg_request_new();
    pg_request_query(request, SQL(plan_for_values));
    pg_request_query(request, SQL(list_actions, .kind = pg_text(kind), .subject = pg_text(subject),
                                  .group = group ? pg_id(*group) : pg_text(NULL),
                                  .submitter = pg_text(group || asked->admin ? NULL : asked->user),
                                  .limit = pg_bigint(asked->filter.limit)));
    call_read(call, request, on_listed);
}

static void on_found(struct call *call, struct group_row *row, const struct pg_reply *reply)
{
    (void)reply;
    list(call, &row->id);
}

void actions_begin(struct call *call)
{
    if (call->request->key) {
        call_look_up(call, call_look_up_request(call), on_found);
    } else {
        list(call, NULL);
    }
}
