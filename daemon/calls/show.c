/* `show`: a group's work as it was submitted and amended, and by whom. */
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "calls/methods.h"
#include "home/view_reader.h"
#include "protocol/amendment.h"
#include "store/amendments.sql.h"
#include "store/snapshot.h"
#include "json/write.h"

struct showing {
    struct call *call;
    struct group_view *snapshot;
    struct buffer out;
};

/* The text of a named statement is the operator's, so only an admin sees it. */
static void put_objects(struct buffer *out, const char *name, struct json objects,
                        const char *const secrets[2])
{
    CLEANUP(arena_free) struct arena arena = {0};
    struct json_cursor items = json_open(objects);
    json_begin_array(out, name);
    for (struct json object; json_next_item(&items, &object);) {
        struct json_cursor members = json_open(object);
        json_begin_object(out, NULL);
        for (struct json member, value; json_next_member(&members, &member, &value);) {
            if (!secrets ||
                !(json_is_string(member, secrets[0]) || json_is_string(member, secrets[1]))) {
                json_put_value(out, json_string(member, &arena), value);
            }
        }
        json_end_object(out);
    }
    json_end_array(out);
}

static void put_amendments(struct buffer *out, const PGresult *rows, bool admin)
{
    static const char *const called[] = {"called_sql", "undo_called_sql"};
    json_begin_array(out, "amendments");
    for (int i = 0; i < PQntuples(rows); i++) {
        struct pg_row row = pg_row(rows, i);
        json_begin_object(out, NULL);
        json_put_integer(out, "revision", pg_read_integer(&row, "revision"));
        json_put_string(out, "user", pg_read_text(&row, "submitter"));
        json_put_time(out, "at", pg_read_time(&row, "amended_at"));
        json_put_time(out, "run_at", pg_read_time(&row, "run_at"));
        amendment_put_values(out, pg_read_text(&row, "guards"));
        put_objects(out, "statements", json_trusted(pg_read_text(&row, "statements")),
                    admin ? NULL : called);
        json_end_object(out);
    }
    json_end_array(out);
}

static void put_commits(struct buffer *out, const PGresult *rows)
{
    json_begin_array(out, "committed");
    for (int i = 0; i < PQntuples(rows); i++) {
        struct pg_row row = pg_row(rows, i);
        json_begin_object(out, NULL);
        json_put_integer(out, "revision", pg_read_integer(&row, "revision"));
        json_put_integer(out, "jobs", pg_read_integer(&row, "jobs"));
        json_put_value(out, "indexes", json_trusted(pg_read_text(&row, "indexes")));
        json_end_object(out);
    }
    json_end_array(out);
}

/* Copies an object, with `put` for its member `special`. */
static void put_changed(struct buffer *out, const char *name, struct json object,
                        const char *special, void (*put)(struct buffer *out, struct json value))
{
    CLEANUP(arena_free) struct arena arena = {0};
    struct json_cursor members = json_open(object);
    json_begin_object(out, name);
    for (struct json member, value; json_next_member(&members, &member, &value);) {
        if (!json_is_string(member, special)) {
            json_put_value(out, json_string(member, &arena), value);
        } else if (put) {
            put(out, value);
        }
    }
    json_end_object(out);
}

static void put_jobs_without_rows(struct buffer *out, struct json jobs)
{
    struct json_cursor entries = json_open(jobs);
    json_begin_array(out, "jobs");
    for (struct json entry; json_next_item(&entries, &entry);) {
        put_changed(out, NULL, entry, "each", NULL);
    }
    json_end_array(out);
}

static void put_document(void *context)
{
    struct showing *showing = context;
    struct json document = json_trusted(showing->snapshot->document);
    if (showing->call->request->without_rows) {
        put_changed(&showing->out, "group", document, "jobs", put_jobs_without_rows);
    } else {
        json_put_value(&showing->out, "group", document);
    }
}

static void answer(void *context)
{
    CLEANUP(memory_release) struct showing *showing = context;
    group_view_release(showing->snapshot);
    json_end_object(&showing->out);
    call_succeed(showing->call, &showing->out);
}

static void on_snapshot(void *context, struct group_view *snapshot, const struct error *error)
{
    struct showing *showing = context;
    if (snapshot) {
        showing->snapshot = group_view_hold(snapshot);
        worker_run(showing->call->home->worker, put_document, answer, showing);
        return;
    }
    call_fail(showing->call, error);
    buffer_free(&showing->out);
    free(showing);
}

static void on_history(void *context, const struct pg_reply *reply)
{
    static const char *const called[] = {"sql", "undo_sql"};
    struct call *call = context;
    CLEANUP(group_row_clear) struct group_row row = {0};
    if (!call_check(call, reply) || !call_may_see(call, group_row_find(reply, &row), &row)) {
        return;
    }
    struct showing *showing = memory_zeroed(1, sizeof *showing);
    struct buffer *out = &showing->out;
    struct pg_row bindings = pg_first_row(reply, &sql_group_bindings);
    showing->call = call;
    json_begin_object(out, NULL);
    json_put_string(out, "key", row.key);
    json_put_string(out, "user", row.user);
    json_put_time(out, "accepted_at", row.accepted_at_us);
    json_put_integer(out, "revision", row.revision);
    put_amendments(out, pg_result(reply, &sql_group_amendments), call->request->admin);
    put_commits(out, pg_result(reply, &sql_commits_by_revision));
    if (call->request->without_group) {
        answer(showing);
        return;
    }
    put_objects(out, "entries",
                json_member(json_trusted(pg_read_text(&bindings, "bindings")), "entries"),
                call->request->admin ? NULL : called);
    group_view_read_document(call->home, call->group, on_snapshot, showing);
}

static void on_found(struct call *call, struct group_row *row, const struct pg_reply *reply)
{
    (void)reply;
    if (!call_needs_report(call, row)) {
        return;
    }
    struct pg_request *request = pg_request_new();
    struct pg_value group = pg_id(row->id);
    call->group = row->id;
    pg_request_query(request, SQL(begin_snapshot));
    store_group_row_by_id(request, row->id);
    pg_request_query(request, SQL(group_bindings, .group = group));
    pg_request_query(request, SQL(group_amendments, .group = group));
    pg_request_query(request, SQL(commits_by_revision, .group = group));
    pg_request_query(request, SQL(group_journal_barrier, .group = group));
    pg_request_query(request, SQL(end_snapshot));
    call_read(call, request, on_history);
}

void show_begin(struct call *call)
{
    call_look_up(call, call_look_up_request(call), on_found);
}
