/* `trace`: events are not stored, so they are told again from rounds, outcomes and the journal. */
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/timestamp.h"
#include "calls/report/report.h"
#include "protocol/event_json.h"
#include "store/history.h"
#include "json/write.h"

enum {
    HISTORY_ROWS_MAX = 20000,
    READ_TIMEOUT_MS = 30000,
};

struct trace {
    struct call *call;
    struct group_view *view;
    struct buffer out;
    struct past_round current; /* as the report has it */
    struct group_event *events;
    size_t count;
    size_t capacity;
};

static void trace_free(struct trace *trace)
{
    group_view_release(trace->view);
    buffer_free(&trace->out);
    free(trace->events);
    free(trace);
}

static void add_event(struct trace *trace, struct group_event event, enum event_type type,
                      int64_t at_us)
{
    if (at_us == 0) {
        return;
    }
    event.type = type;
    event.at_us = at_us;
    event.key = trace->view->row.key;
    event.correlation_id = trace->view->row.correlation_id;
    trace->events = memory_grow(trace->events, &trace->capacity, trace->count + 1, sizeof event);
    trace->events[trace->count++] = event;
}

static void add_round(struct trace *trace, struct past_round round)
{
    struct group_event event = {.round = round.round,
                                .verdict = round.verdict,
                                .rejected = round.rejected,
                                .code = round.reason_code};
    add_event(trace, event, EVENT_VERDICT, round.verdict_at_us);
    add_event(trace, event, EVENT_SETTLED, round.settled_at_us);
}

static enum event_type ending_of(const struct history_row *row)
{
    switch (row->state) {
    case JOB_FULFILLED:
        return row->undo ? EVENT_UNDONE : EVENT_FULFILLED;
    case JOB_REJECTED:
        return EVENT_REJECTED;
    case JOB_CANCELLED:
        return EVENT_CANCELLED;
    default:
        return EVENT_RETRYING;
    }
}

static void add_history_row(struct trace *trace, const struct history_row *row)
{
    const struct spec *spec = trace->view->spec;
    bool no_effect = spec_job_has_no_effect(spec, row->job);
    enum effect under_way = row->undo ? EFFECT_APPLIED : EFFECT_PENDING;
    /* An interrupted attempt is not spent, but it had its number. */
    bool interrupted = row->state == JOB_WAITING && row->failure &&
                       strcmp(row->failure, failure_code_name(FAILURE_INTERRUPTED)) == 0;
    struct group_event event = {.round = row->round,
                                .job = row->job,
                                .job_count = 1,
                                .undo = row->undo,
                                .target = spec->targets[spec_target_of(spec, row->job)],
                                .attempt = row->attempts + interrupted,
                                .effect = no_effect ? EFFECT_NONE : under_way};
    add_event(trace, event, EVENT_STARTED, row->started_at_us);
    add_event(trace, event, EVENT_CANCEL_REQUESTED, row->cancel_requested_at_us);
    if (row->state != JOB_RUNNING) {
        event.effect = no_effect ? EFFECT_NONE : row->effect;
        event.code = row->failure;
        event.sqlstate = row->sqlstate;
        add_event(trace, event, ending_of(row), row->ended_at_us);
    }
}

static void add_running(struct trace *trace, const struct live_steps *steps, const uint32_t *jobs,
                        size_t count)
{
    struct history_row row = {.round = trace->current.round,
                              .undo = steps->kind == STEP_UNDO,
                              .state = JOB_RUNNING,
                              .attempts = steps->attempt,
                              .started_at_us = steps->started_at_us};
    for (size_t i = 0; i < count && jobs[i] < steps->first + steps->count; i++) {
        if (jobs[i] >= steps->first) {
            row.job = jobs[i];
            add_history_row(trace, &row);
        }
    }
}

static uint32_t round_at(const struct trace *trace, const PGresult *rounds, int64_t at_us)
{
    int low = 0;
    int high = PQntuples(rounds);
    while (low < high) {
        int middle = low + (high - low) / 2;
        if (past_round_read(rounds, middle).settled_at_us < at_us) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return low < PQntuples(rounds) ? past_round_read(rounds, low).round : trace->current.round;
}

static int compare(int64_t left, int64_t right)
{
    return (left > right) - (left < right);
}

/* Of events at one moment, the verdict follows the job that decided it. */
static int by_time(const void *left_event, const void *right_event)
{
    const struct group_event *left = left_event;
    const struct group_event *right = right_event;
    int64_t keys[][2] = {{left->at_us, right->at_us},
                         {left->type, right->type},
                         {left->job, right->job},
                         {left->undo, right->undo}};
    for (size_t i = 0; i < COUNT_OF(keys); i++) {
        if (keys[i][0] != keys[i][1]) {
            return compare(keys[i][0], keys[i][1]);
        }
    }
    return 0;
}

static int by_job(const void *left_event, const void *right_event)
{
    const struct group_event *left = left_event;
    const struct group_event *right = right_event;
    int difference = compare(left->job_count > 0 ? left->job : NO_JOB,
                             right->job_count > 0 ? right->job : NO_JOB);
    return difference != 0 ? difference : by_time(left, right);
}

/* An attempt may be on record in several places, each with its own reading of the clock. */
static bool repeats(const struct group_event *event, const struct group_event *before)
{
    bool under_way = event->type == EVENT_STARTED || event->type == EVENT_CANCEL_REQUESTED;
    return event->type == before->type && event->job == before->job &&
           event->undo == before->undo && event->round == before->round &&
           event->attempt == before->attempt && (under_way || event->at_us == before->at_us);
}

static void put_events(struct trace *trace)
{
    struct group_event *events = trace->events;
    size_t count = 0;
    qsort(events, trace->count, sizeof *events, by_job);
    for (size_t i = 0; i < trace->count; i++) {
        if (count == 0 || !repeats(&events[i], &events[count - 1])) {
            events[count++] = events[i];
        }
    }
    qsort(events, count, sizeof *events, by_time);
    json_begin_array(&trace->out, "events");
    for (size_t i = 0; i < count; i++) {
        event_put(&trace->out, &events[i], events[i].job_count > 0 ? events[i].job : NO_JOB);
    }
    json_end_array(&trace->out);
}

static void on_history(void *context, const struct pg_reply *reply)
{
    struct trace *trace = context;
    if (!call_check(trace->call, reply)) {
        trace_free(trace);
        return;
    }
    const PGresult *rounds = pg_result(reply, &sql_past_rounds);
    const PGresult *history = pg_result(reply, &sql_job_history);
    for (int i = 0; i < PQntuples(rounds); i++) {
        add_round(trace, past_round_read(rounds, i));
    }
    for (int i = 0; i < PQntuples(history); i++) {
        struct history_row row = history_row_read(history, i);
        if (row.round == 0) {
            row.round = round_at(trace, rounds, row.started_at_us);
        }
        add_history_row(trace, &row);
    }
    put_events(trace);
    json_put_time(&trace->out, "now", timestamp_now_us());
    json_put_boolean(&trace->out, "events_truncated", PQntuples(history) == HISTORY_ROWS_MAX);
    json_end_object(&trace->out);
    call_succeed(trace->call, &trace->out);
    trace_free(trace);
}

void trace_finish(struct call *call, struct group_view *view, struct buffer *report,
                  const uint32_t *jobs, size_t count, const struct live *live)
{
    const struct group_state *state = group_state(view->group);
    const struct counts *counts = group_counts(view->group);
    struct trace *trace = memory_zeroed(1, sizeof *trace);
    *trace = (struct trace){call, group_view_hold(view), *report,
                            .current = {state->round, state->verdict,
                                        reason_code_name(state->reason.code), state->verdict_at_us,
                                        state->settled_at_us, counts->rejected}};
    *report = (struct buffer){0};
    add_event(trace, (struct group_event){.round = 1}, EVENT_ACCEPTED, view->row.accepted_at_us);
    add_round(trace, trace->current);
    for (size_t i = 0; i < live->running_count; i++) {
        add_running(trace, &live->running[i], jobs, count);
    }

    struct pg_request *request = pg_request_new();
    store_history(request, view->row.id, jobs, count, HISTORY_ROWS_MAX);
    pg_request_set_timeout(request, READ_TIMEOUT_MS);
    pg_pool_send(call->home->reads, request, on_history, trace);
}
