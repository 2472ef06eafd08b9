#include "home/view_reader.h"

#include <stdlib.h>
#include <string.h>
#include <utlist.h>

#include "base/memory.h"
#include "base/timestamp.h"
#include "protocol/amendment.h"
#include "protocol/revision.h"
#include "protocol/spec_json.h"
#include "store/growth.h"
#include "store/snapshot.h"

enum {
    SMALL_BYTES_MAX = 16 * 1024,
    SMALL_JOBS_MAX = 10000,
    READ_GROUPS_MAX = 48, /* in one request, which holds all their documents at once */
};

struct reading {
    struct home *home;
    group_view_ready *ready;
    void *context;
    struct group_view *view;
    struct error error;
    char *bindings;
    struct buffer document;
    uint32_t parts;
    group_view_fits *fits; /* NULL unless the group is read to run */
    bool in_line;
    struct buffer outcomes, commits, grown_jobs; /* packed */
    char *statements;
    int64_t rows_changed;
    bool only_document;
    struct id id;
    size_t first, count; /* its statements, in the request that has them */
    struct reading *prev, *next;
};

static void read_part(struct reading *reading);

static struct reading **line_of(const struct reading *reading)
{
    return &reading->home->views.long_readings[reading->fits != NULL];
}

static struct pg_pool *pool_of(const struct reading *reading)
{
    return reading->fits ? reading->home->own_reads : reading->home->reads;
}

static void finish(void *context)
{
    struct reading *reading = context;
    struct home *home = reading->home;
    struct group_view *view = reading->view;
    if (home->closing) {
        error_set(&reading->error, ERROR_UNAVAILABLE, "the daemon is stopping");
    }
    if (view && (view->group || view->document) && !home->closing) {
        reading->ready(reading->context, view, NULL);
    } else {
        reading->ready(reading->context, NULL, &reading->error);
    }
    group_view_release(view);
    if (reading->in_line) {
        DL_DELETE(*line_of(reading), reading);
        if (*line_of(reading)) {
            read_part(*line_of(reading));
        }
    }
    buffer_free(&reading->document);
    free(reading->bindings);
    buffer_free(&reading->outcomes);
    buffer_free(&reading->commits);
    buffer_free(&reading->grown_jobs);
    free(reading->statements);
    free(reading);
}

static void decode(void *context)
{
    struct reading *reading = context;
    struct group_view *view = reading->view;
    struct json document;
    if (!json_check(reading->document.data, reading->document.length, &document, &reading->error)) {
        reading->error.code = ERROR_INTERNAL;
        error_prefix(&reading->error, "the stored group is damaged: ");
        return;
    }
    if (reading->only_document) {
        buffer_set_length(&reading->document,
                          (size_t)(document.text - reading->document.data) + document.length);
        buffer_drop(&reading->document, reading->document.length - document.length);
        view->document = buffer_take(&reading->document);
        return;
    }
    view->spec = spec_from_stored(document, json_trusted(reading->bindings), &reading->error);
    if (!view->spec) {
        return;
    }
    if (!growth_unpack(view->spec, &reading->grown_jobs) ||
        (view->spec->growth && view->spec->job_count != view->row.counts.total) ||
        !revision_apply(view->spec, reading->statements)) {
        error_set(&reading->error, ERROR_INTERNAL,
                  "the stored group is damaged: its jobs or its revisions do not fit it");
        return;
    }
    view->spec->revision = view->row.revision;
    amendment_apply(view->spec, view->row.amendment);
    view->spec->correlation_id = arena_string(&view->spec->arena, view->row.correlation_id);
    view->group = group_new(view->spec, &view->row.state);
    group_add_rows_changed(view->group, reading->rows_changed);
    struct fact fact;
    for (size_t at = 0; fact_unpack(&reading->outcomes, &at, &fact);) {
        group_apply_outcome(view->group, &fact);
    }
    for (size_t at = 0; fact_unpack(&reading->commits, &at, &fact);) {
        group_apply_journal(view->group, &fact);
    }
}

bool group_view_is_big(size_t document_length, uint32_t job_count)
{
    return document_length > SMALL_BYTES_MAX || job_count > SMALL_JOBS_MAX;
}

/* For a big group. */
static bool check_room(struct reading *reading)
{
    return !reading->fits || reading->fits(reading->context, &reading->view->row) ||
           error_set(&reading->error, ERROR_OVERLOADED, "max_groups_mb is full");
}

static void begin_decoding(struct reading *reading)
{
    bool big = group_view_is_big(reading->document.length + reading->grown_jobs.length,
                                 reading->view->row.counts.total);
    size_t revised = reading->statements ? strlen(reading->statements) : 0;
    if (!big && reading->outcomes.length + revised <= SMALL_BYTES_MAX) {
        decode(reading);
    } else if (!big || check_room(reading)) {
        worker_run(reading->fits ? reading->home->own_worker : reading->home->worker, decode,
                   finish, reading);
        return;
    }
    finish(reading);
}

static bool check_reply(struct reading *reading, const struct pg_reply *reply)
{
    if (reply->status == PG_OK && !reading->home->closing) {
        return true;
    }
    reading->error = reply->error;
    finish(reading);
    return false;
}

static void on_part(void *context, const struct pg_reply *reply)
{
    struct reading *reading = context;
    if (!check_reply(reading, reply)) {
        return;
    }
    if (PQntuples(pg_result(reply, &sql_read_part)) == 0) {
        begin_decoding(reading);
        return;
    }
    struct pg_row row = pg_first_row(reply, &sql_read_part);
    size_t length;
    const char *bytes = pg_read_bytes(&row, "bytes", &length);
    buffer_add(&reading->document, bytes, length);
    reading->parts++;
    read_part(reading);
}

static void read_part(struct reading *reading)
{
    if (reading->home->closing || !check_room(reading)) {
        home_defer(reading->home, 0, finish, reading);
        return;
    }
    struct pg_request *request = pg_request_new();
    pg_request_query(request, SQL(read_part, .group = pg_id(reading->view->row.id),
                                  .part = pg_integer(reading->parts)));
    pg_pool_send(pool_of(reading), request, on_part, reading);
}

/* The reading has its view, and any facts. */
static void take_document(struct reading *reading, struct stored_document document)
{
    if (document.format > SPEC_FORMAT) {
        error_set(&reading->error, ERROR_INTERNAL, "a newer settled has stored this group");
        finish(reading);
        return;
    }
    reading->bindings = memory_string(document.bindings);
    reading->statements = memory_string(document.statements);
    if (document.grown_jobs) {
        buffer_add(&reading->grown_jobs, document.grown_jobs, document.grown_length);
    }
    if (document.text) {
        buffer_add(&reading->document, document.text, document.length);
        begin_decoding(reading);
        return;
    }
    reading->in_line = true;
    DL_APPEND(*line_of(reading), reading);
    if (*line_of(reading) == reading) {
        read_part(reading);
    }
}

static void on_snapshot(struct reading *reading, const struct pg_reply *reply)
{
    struct home *home = reading->home;
    struct group_row row;
    if (!check_reply(reading, reply)) {
        return;
    }
    if (!group_row_find(reply, &row)) {
        error_set(&reading->error, ERROR_NOT_FOUND, "the group is no longer retained");
        finish(reading);
        return;
    }
    reading->view = group_view_new(home, &row);
    if (!reading->only_document) {
        struct pg_row commits = pg_first_row(reply, &sql_group_commits);
        reading->rows_changed = pg_read_integer(&commits, "all_rows_changed");
        facts_collect(&reading->outcomes, pg_result(reply, &sql_group_outcomes));
        facts_collect(&reading->commits, pg_result(reply, &sql_group_commits));
    }
    if (reading->fits) {
        reading->view->carry_over = carry_over_read(reply);
    }
    take_document(reading, document_read(reply));
}

static void on_snapshots(void *context, const struct pg_reply *reply)
{
    for (struct reading *reading = context, *next; reading; reading = next) {
        struct pg_reply own = *reply;
        next = reading->next;
        if (reply->status == PG_OK) {
            own.results += reading->first;
            own.queries += reading->first;
            own.count = reading->count;
        }
        on_snapshot(reading, &own);
    }
}

static void fail_all(void *readings)
{
    on_snapshots(readings, &(struct pg_reply){.status = PG_UNSENT});
}

/* They are all read by one pool, in one request. */
static void send_all(struct reading *readings)
{
    if (readings->home->closing) {
        home_defer(readings->home, 0, fail_all, readings);
        return;
    }
    struct pg_request *request = pg_request_new();
    pg_request_query(request, SQL(begin_snapshot));
    for (struct reading *reading = readings; reading; reading = reading->next) {
        reading->first = pg_request_statements(request);
        if (reading->only_document) {
            store_document(request, reading->id);
        } else {
            store_snapshot(request, reading->id, reading->fits != NULL);
        }
        reading->count = pg_request_statements(request) - reading->first;
    }
    pg_request_query(request, SQL(end_snapshot));
    pg_pool_send(pool_of(readings), request, on_snapshots, readings);
}

static struct reading *reading_new(struct reading asked)
{
    struct reading *reading = memory_zeroed(1, sizeof *reading);
    *reading = asked;
    return reading;
}

void group_view_read(struct home *home, struct id id, group_view_ready *ready, void *context)
{
    send_all(reading_new((struct reading){home, ready, context, .id = id}));
}

void group_view_read_document(struct home *home, struct id id, group_view_ready *ready,
                              void *context)
{
    send_all(reading_new((struct reading){home, ready, context, .id = id, .only_document = true}));
}

void group_view_read_to_run(struct group_view *const *views, size_t count, group_view_fits *fits,
                            group_view_ready *ready)
{
    struct reading *readings = NULL;
    size_t groups = 0;
    uint64_t jobs = 0;
    for (size_t i = 0; i < count; i++) {
        struct reading *reading = reading_new((struct reading){
            views[i]->home, ready, views[i], .id = views[i]->row.id, .fits = fits});
        jobs += views[i]->row.counts.total;
        if (readings && (groups == READ_GROUPS_MAX || jobs > SMALL_JOBS_MAX)) {
            send_all(readings);
            readings = NULL;
            groups = 0;
            jobs = views[i]->row.counts.total;
        }
        DL_APPEND(readings, reading);
        groups++;
    }
    if (readings) {
        send_all(readings);
    }
}

bool group_view_take_adopted(struct group_view *view, const PGresult *adopted, int index,
                             group_view_fits *fits, group_view_ready *ready)
{
    struct pg_row columns = pg_row(adopted, index);
    struct stored_document document = document_of_row(&columns);
    if (!document.text) {
        return false;
    }
    struct group_row row;
    group_row_read(adopted, index, &row);
    struct reading *reading = reading_new((struct reading){view->home, ready, view, .fits = fits});
    reading->view = group_view_new(view->home, &row);
    reading->view->carry_over =
        (struct carry_over){(uint32_t)pg_read_integer(&columns, "term"), NO_JOB};
    take_document(reading, document);
    return true;
}
