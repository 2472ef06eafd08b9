/* The statuses of a page's jobs are noted at one moment. Their details, which do not change, are
 * then read and written a slice at a time, so that a big page does not hold up the loop. Pages of
 * several slices take turns, because max_output_mb counts an answer only once it is whole. */
#include "calls/report/report.h"

#include <stdlib.h>
#include <string.h>
#include <utlist.h>

#include "base/memory.h"
#include "base/timestamp.h"
#include "calls/state.h"
#include "home/view_reader.h"
#include "model/entry.h"
#include "protocol/live_json.h"
#include "protocol/report_json.h"
#include "runner/live.h"
#include "store/details.h"
#include "json/write.h"

enum {
    SLICE_JOBS = 500,
    LONG_REPORTS_AT_ONCE = 4,
    ERRORS_MAX = 1000,
    ERRORS_BYTES_MAX = 4 * 1024 * 1024,
};

struct report {
    struct call *call;
    struct calls *calls;
    struct group_view *view;
    bool is_long;
    struct group_row row; /* borrows from the group, but for its reason's message */
    struct live live;
    uint32_t *jobs;
    struct job_status *statuses;
    size_t count;
    size_t written;
    uint32_t next_offset;
    uint32_t *rejected;         /* for `all_rejected` */
    bool wanted[SLICE_JOBS][2]; /* by kind of step, the details that are being read */
    struct buffer out;
    struct report *prev, *next;
};

static void note_statuses(void *context);

static void pass_turn(struct calls *calls)
{
    struct report *next = calls->long_reports;
    if (next) {
        DL_DELETE(calls->long_reports, next);
        home_defer(calls->home, 0, note_statuses, next);
    } else {
        calls->long_reports_begun--;
    }
}

static void report_free(struct report *report)
{
    if (report->is_long) {
        pass_turn(report->calls);
    }
    group_view_release(report->view);
    free(report->row.state.reason.message);
    live_clear(&report->live);
    free(report->jobs);
    free(report->statuses);
    free(report->rejected);
    buffer_free(&report->out);
    free(report);
}

static void select_page(struct report *report)
{
    const struct page *page = &report->call->request->page;
    uint32_t total = report->row.counts.total;
    uint32_t left = page->offset < total ? total - page->offset : 0;
    size_t most = left < page->limit ? left : page->limit;
    report->jobs = memory_zeroed(most + 1, sizeof *report->jobs);
    report->statuses = memory_zeroed(most + 1, sizeof *report->statuses);
    report->next_offset = NO_JOB;
    for (uint32_t job = page->offset; job < total; job++) {
        struct job_status status = group_job(report->view->group, job);
        if ((page->by_state && status.state != page->state) ||
            (page->by_effect && status.effect != page->effect)) {
            continue;
        }
        if (report->count == most) {
            report->next_offset = job;
            break;
        }
        report->jobs[report->count] = job;
        report->statuses[report->count++] = status;
    }
}

static bool wants_run(const struct report *report, size_t i)
{
    const struct job_status *status = &report->statuses[i];
    if (status->state == JOB_FULFILLED) {
        return !group_view_kept(report->view, report->jobs[i]);
    }
    return status->state > JOB_FULFILLED || (status->state == JOB_WAITING && status->attempts > 0);
}

static bool wants_undo(const struct report *report, size_t i)
{
    return report->statuses[i].undo_due && report->statuses[i].undo_state > JOB_FULFILLED;
}

static size_t slice_end(const struct report *report)
{
    size_t end = report->written + SLICE_JOBS;
    return end < report->count ? end : report->count;
}

static struct detail *next_detail(const PGresult *details, int *index, bool wanted)
{
    return wanted ? detail_read(details, (*index)++) : NULL;
}

/* Returns false once the page is full. It always takes one job. */
static bool put_job(struct report *report, const struct detail *run, const struct detail *undo)
{
    struct buffer *out = &report->out;
    size_t before = out->length;
    size_t i = report->written;
    json_begin_object(out, NULL);
    report_put_job(out, report->view->spec, report->jobs[i], &report->statuses[i], run, undo);
    json_end_object(out);
    if (out->length > PAGE_BYTES_MAX - sizeof "],\"next_offset\":1000000}" && i > 0) {
        buffer_set_length(out, before);
        report->next_offset = report->jobs[i];
        report->count = i;
        return false;
    }
    report->written++;
    return true;
}

/* The details may end early, at their limit of bytes. */
static void put_slice(struct report *report, const PGresult *details)
{
    int index = 0;
    bool room = true;
    for (size_t n = 0, end = slice_end(report); room && report->written < end; n++) {
        uint32_t job = report->jobs[report->written];
        enum job_state state = report->statuses[report->written].state;
        bool fetch_run = report->wanted[n][STEP_DO];
        bool fetch_undo = report->wanted[n][STEP_UNDO];
        if (index + fetch_run + fetch_undo > PQntuples(details)) {
            return;
        }
        struct detail *run = next_detail(details, &index, fetch_run);
        struct detail *undo = next_detail(details, &index, fetch_undo);
        if (state == JOB_RUNNING) {
            run = detail_new();
            const struct live_steps *running = live_find(&report->live, job);
            run->started_at_us = running ? running->started_at_us : 0;
        }
        bool kept = state == JOB_FULFILLED && !fetch_run;
        room = put_job(report, kept ? group_view_kept(report->view, job) : run, undo);
        detail_free(run);
        detail_free(undo);
    }
}

static void finish(struct report *report)
{
    json_end_array(&report->out);
    report_put_next_offset(&report->out, report->next_offset);
    if (report->call->request->method == METHOD_TRACE) {
        trace_finish(report->call, report->view, &report->out, report->jobs, report->count,
                     &report->live);
    } else {
        json_end_object(&report->out);
        call_succeed(report->call, &report->out);
    }
    report_free(report);
}

static void proceed(void *context);

static void on_details(void *context, const struct pg_reply *reply)
{
    struct report *report = context;
    if (call_check(report->call, reply)) {
        put_slice(report, pg_result(reply, &sql_step_details));
        proceed(report);
    } else {
        report_free(report);
    }
}

static void read_details(struct report *report, const struct wanted_detail *wants, size_t count,
                         int64_t most_bytes, pg_done *done)
{
    struct pg_request *request = pg_request_new();
    store_details(request, report->row.id, wants, count, most_bytes);
    pg_pool_send(report->call->home->reads, request, done, report);
}

static size_t list_wants(struct report *report, struct wanted_detail *wants)
{
    size_t count = 0;
    for (size_t i = report->written, n = 0; i < slice_end(report); i++, n++) {
        const struct job_status *status = &report->statuses[i];
        report->wanted[n][STEP_DO] = wants_run(report, i);
        report->wanted[n][STEP_UNDO] = wants_undo(report, i);
        if (report->wanted[n][STEP_DO]) {
            wants[count++] =
                (struct wanted_detail){report->jobs[i], status->generation, STEP_DO, status->state};
        }
        if (report->wanted[n][STEP_UNDO]) {
            wants[count++] = (struct wanted_detail){report->jobs[i], status->generation, STEP_UNDO,
                                                    status->undo_state};
        }
    }
    return count;
}

static void proceed(void *context)
{
    struct report *report = context;
    if (!report->call->answer) {
        call_drop(report->call);
        report_free(report);
        return;
    }
    struct wanted_detail wants[2 * SLICE_JOBS];
    size_t count = list_wants(report, wants);
    if (count > 0) {
        read_details(report, wants, count, PAGE_BYTES_MAX, on_details);
        return;
    }
    put_slice(report, NULL);
    if (report->written == report->count) {
        finish(report);
    } else {
        home_defer(report->call->home, 0, proceed, report);
    }
}

static void begin(struct report *report, const char *errors)
{
    json_begin_object(&report->out, NULL);
    report_put_group(&report->out, report->call, &report->row, &report->live, errors);
    json_begin_array(&report->out, "jobs");
    proceed(report);
}

static void on_errors(void *context, const struct pg_reply *reply)
{
    struct report *report = context;
    if (!call_check(report->call, reply)) {
        report_free(report);
        return;
    }
    CLEANUP(buffer_free) struct buffer errors = {0};
    json_begin_array(&errors, NULL);
    for (int i = 0; i < PQntuples(pg_result(reply, &sql_step_details)); i++) {
        struct detail *detail = detail_read(pg_result(reply, &sql_step_details), i);
        json_begin_object(&errors, NULL);
        json_put_integer(&errors, "job", report->rejected[i]);
        if (detail) {
            report_put_failure(&errors, detail);
        }
        json_end_object(&errors);
        detail_free(detail);
    }
    json_end_array(&errors);
    begin(report, errors.data);
}

static void read_errors(struct report *report)
{
    CLEANUP(memory_release) struct wanted_detail *wants = memory_zeroed(ERRORS_MAX, sizeof *wants);
    size_t count = 0;
    report->rejected = memory_zeroed(ERRORS_MAX, sizeof *report->rejected);
    for (uint32_t job = 0; job < report->row.counts.total && count < ERRORS_MAX; job++) {
        struct job_status status = group_job(report->view->group, job);
        if (status.state == JOB_REJECTED) {
            report->rejected[count] = job;
            wants[count++] = (struct wanted_detail){job, status.generation, STEP_DO, JOB_REJECTED};
        }
    }
    read_details(report, wants, count, ERRORS_BYTES_MAX, on_errors);
}

static void note_statuses(void *context)
{
    struct report *report = context;
    struct group_view *view = report->view;
    struct group_row *row = &report->row;
    if (!report->call->answer) {
        call_drop(report->call);
        report_free(report);
        return;
    }
    *row = view->row;
    row->state = *group_state(view->group);
    row->state.reason.message = memory_string(row->state.reason.message);
    row->counts = *group_counts(view->group);
    row->grows_by = view->spec->growth ? (char *)entry_expansion_name(view->spec->entries) : NULL;
    report->live = live_of(view);
    select_page(report);
    if (row->state.reason.code == REASON_ALL_REJECTED) {
        read_errors(report);
    } else {
        begin(report, NULL);
    }
}

void report_send(struct call *call, struct group_view *view)
{
    struct calls *calls = call->calls;
    struct report *report = memory_zeroed(1, sizeof *report);
    report->call = call;
    report->calls = calls;
    report->view = group_view_hold(view);
    report->is_long = call->request->page.limit > SLICE_JOBS && view->spec->job_count > SLICE_JOBS;
    if (report->is_long && calls->long_reports_begun == LONG_REPORTS_AT_ONCE) {
        DL_APPEND(calls->long_reports, report);
        return;
    }
    calls->long_reports_begun += report->is_long;
    note_statuses(report);
}

static void on_snapshot(void *context, struct group_view *snapshot, const struct error *error)
{
    if (snapshot) {
        group_view_show_running(snapshot);
        group_view_remember(snapshot);
        report_send(context, snapshot);
    } else {
        call_fail(context, error);
    }
}

static bool is_recent(const struct home *home, const struct group_row *row)
{
    const struct group_view *recent = home->views.recent;
    return recent && id_equal(recent->row.id, row->id) && row->state.settled &&
           group_state(recent->group)->round == row->state.round &&
           group_counts(recent->group)->unknown == row->counts.unknown &&
           group_state(recent->group)->holds_sequence == row->state.holds_sequence &&
           recent->row.revision == row->revision &&
           recent->row.controls.concurrency == row->controls.concurrency &&
           recent->row.controls.rate == row->controls.rate;
}

/* The counts of a group whose owner died stay behind its journal until it is adopted. */
static bool row_is_enough(const struct request *request, const struct group_row *row)
{
    return request->page.limit == 0 && !request->page.by_state && !request->page.by_effect &&
           request->method != METHOD_TRACE && row->state.reason.code != REASON_ALL_REJECTED &&
           (row->state.settled ||
            (row->counts.total >= GROUP_VIEW_MANY_JOBS && (row->owner != 0 || !row->past_owners)));
}

/* An empty list would pass for an answer to these. */
static bool asks_for_jobs(const struct request *request)
{
    const struct page *page = &request->page;
    return request->method == METHOD_TRACE ||
           (request->method == METHOD_STATUS &&
            (page->by_state || page->by_effect || page->offset > 0));
}

static void send_row(struct call *call, const struct group_row *row)
{
    uint32_t offset = call->request->page.offset;
    struct buffer out = {0};
    CLEANUP(live_clear) struct live live = live_from_json(row->live);
    json_begin_object(&out, NULL);
    report_put_group(&out, call, row, &live, NULL);
    json_put_raw(&out, "jobs", "[]");
    report_put_next_offset(&out, offset < row->counts.total && !row->erased ? offset : NO_JOB);
    json_end_object(&out);
    call_succeed(call, &out);
}

void report_send_stored(struct call *call, struct group_row *row)
{
    if (!call->answer) {
        call_drop(call);
    } else if (row->erased || row_is_enough(call->request, row)) {
        if (!asks_for_jobs(call->request) || call_needs_report(call, row)) {
            send_row(call, row);
        }
    } else if (is_recent(call->home, row)) {
        group_view_remember(call->home->views.recent);
        report_send(call, call->home->views.recent);
    } else {
        group_view_read(call->home, row->id, on_snapshot, call);
    }
    group_row_clear(row);
}
