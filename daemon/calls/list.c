/* `list`: groups, newest first. A cursor is the id of the last group of a page. */
#include "calls/methods.h"
#include "calls/report/report.h"
#include "store/search.h"
#include "json/write.h"

static void on_listed(void *context, const struct pg_reply *reply)
{
    struct call *call = context;
    if (!call_check(call, reply)) {
        return;
    }
    const PGresult *rows = pg_result(reply, &sql_list_groups);
    int limit = (int)call->request->filter.limit;
    char cursor[ID_TEXT_SIZE];
    struct buffer out = {0};
    struct group_row row;
    json_begin_object(&out, NULL);
    json_begin_array(&out, "groups");
    for (int i = 0; i < limit && group_row_read(rows, i, &row); i++) {
        json_begin_object(&out, NULL);
        report_put_summary(&out, &row);
        json_put_string(&out, "user", row.user);
        json_put_boolean(&out, "owned", row.owner != 0);
        json_end_object(&out);
        id_format(row.id, cursor);
        group_row_clear(&row);
    }
    json_end_array(&out);
    json_put_string(&out, "next_cursor", PQntuples(rows) > limit ? cursor : NULL);
    json_end_object(&out);
    call_succeed(call, &out);
}

void list_begin(struct call *call)
{
    const struct request *asked = call->request;
    const char *cursor = asked->filter.cursor;
    struct id before;
    if (cursor && !id_parse(cursor, &before)) {
        call_refuse(call, ERROR_INVALID, "cursor: must be the next_cursor of an earlier list");
        return;
    }
    struct pg_request *request = pg_request_new();
    store_list(request, &asked->filter, asked->admin ? NULL : asked->user, cursor ? &before : NULL);
    call_read(call, request, on_listed);
}
