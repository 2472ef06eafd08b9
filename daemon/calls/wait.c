#include "calls/wait.h"

#include <stdlib.h>
#include <utlist.h>

#include "base/hash.h"
#include "base/memory.h"
#include "base/timestamp.h"
#include "calls/methods.h"
#include "calls/report/report.h"
#include "calls/state.h"
#include "runner/adoption.h"
#include "runner/own.h"
#include "runner/ownership.h"
#include "store/controls.h"

enum {
    POLL_MIN_MS = 5,
    POLL_MAX_MS = 250,
    POLL_GROUPS_MAX = 1000,
    /* A group is polled at intervals of this fraction of its age. */
    POLLS_PER_AGE = 4,
    CONTROL_LEASE_MAX_MS = 60000,
    CONTROL_MARGIN_MS = 5000,
};

/* The calls that wait for one group. */
struct waiters {
    struct id group;
    struct call *calls;
    bool polled;
    int64_t since_us, due_us; /* monotonic */
    struct waiters *prev, *next;
    UT_hash_handle hh;
};

struct waiting {
    struct home *home;
    struct waiters *by_group;
    struct waiters *polled;
    struct timer *timer;
    bool hurried; /* the timer is set to its shortest */
    struct id asked[POLL_GROUPS_MAX];
    int asked_count; /* 0 unless a poll is out */
};

static bool is_control(const struct call *call)
{
    enum method method = call->request->method;
    return method == METHOD_ABORT || method == METHOD_PAUSE || method == METHOD_RESUME ||
           method == METHOD_AMEND;
}

static bool wait_is_over(const struct call *call, struct group_status status)
{
    const struct request *request = call->request;
    if (!status.found || status.round > call->round) {
        return true;
    }
    /* A poll may be older than the round that the call began. */
    if (status.round < call->round) {
        return false;
    }
    switch (request->method) {
    case METHOD_ABORT:
        return status.stopped || status.settled;
    case METHOD_PAUSE:
    case METHOD_RESUME:
    case METHOD_AMEND:
        return !status.new_controls;
    case METHOD_STATUS:
    case METHOD_TRACE:
    case METHOD_RESOLVE:
        return true;
    default:
        return status.settled || request->until == UNTIL_ACCEPTED ||
               (request->until == UNTIL_VERDICT && status.decided) || call->wait.timed_out;
    }
}

static struct group_status status_of(const struct group_state *state, bool new_controls)
{
    return (struct group_status){true,           state->round,   state->verdict != VERDICT_PENDING,
                                 state->stopped, state->settled, new_controls};
}

static struct waiters *find_waiters(const struct waiting *waiting, struct id group)
{
    struct waiters *waiters;
    HASH_FIND(hh, waiting->by_group, &group, sizeof group, waiters);
    return waiters;
}

static void set_polled(struct waiting *waiting, struct waiters *waiters, bool polled)
{
    if (waiters->polled) {
        DL_DELETE(waiting->polled, waiters);
    }
    waiters->polled = polled;
    if (!polled) {
        return;
    }
    waiters->since_us = waiters->due_us = timestamp_monotonic_us();
    DL_APPEND(waiting->polled, waiters);
    if (!waiting->hurried && waiting->asked_count == 0) {
        waiting->hurried = true;
        timer_set_ms(waiting->timer, POLL_MIN_MS);
    }
}

static void leave_waiters(struct call *call)
{
    struct waiting *waiting = call->calls->waiting;
    struct waiters *waiters = call->wait.waiters;
    DL_DELETE2(waiters->calls, call, prev_in_line, next_in_line);
    call->wait.waiters = NULL;
    if (!waiters->calls) {
        set_polled(waiting, waiters, false);
        HASH_DELETE(hh, waiting->by_group, waiters);
        free(waiters);
    }
}

static void refuse_late_control(struct call *call)
{
    call_refuse(call, ERROR_UNAVAILABLE,
                "the request is stored, but not yet known to be carried out: the daemon that runs "
                "the group, or one of its targets, does not answer");
}

static void join_waiters(struct call *call, bool polled)
{
    struct waiting *waiting = call->calls->waiting;
    if (!call->answer) {
        call_drop(call);
        return;
    }
    if (call->wait.timed_out) {
        refuse_late_control(call);
        return;
    }
    struct waiters *waiters = find_waiters(waiting, call->group);
    if (!waiters) {
        waiters = memory_zeroed(1, sizeof *waiters);
        waiters->group = call->group;
        HASH_ADD(hh, waiting->by_group, group, sizeof waiters->group, waiters);
    }
    DL_APPEND2(waiters->calls, call, prev_in_line, next_in_line);
    call->wait.waiters = waiters;
    set_polled(waiting, waiters, polled);
}

static void note_group(struct call *call, struct id group, const struct group_state *state)
{
    call->group = group;
    call->round = call->round ? call->round : state->round;
    call->wait.saw_settled = state->settled;
    if (!state->settled) {
        own_note_call(call->runner, group, call->request->method);
    }
}

/* Whether the view could answer that the group runs, though a peer has said that it has settled. */
static bool may_lag(const struct call *call, const struct group_view *view)
{
    return view->settlement_sent && !group_state(view->group)->settled &&
           wait_is_over(call, (struct group_status){.found = true, .round = call->round});
}

void wait_for_view(struct call *call, struct group_view *view)
{
    const struct group_state *state = group_state(view->group);
    note_group(call, view->row.id, state);
    if (wait_is_over(call, status_of(state, false))) {
        report_send(call, view);
    } else {
        join_waiters(call, false);
    }
}

void wait_for_row(struct call *call, struct group_row *row)
{
    struct group_view *view = ownership_running(call->runner, row->key, &row->id);
    note_group(call, row->id, &row->state);
    bool lags = view && row->state.settled && may_lag(call, view) &&
                view->row.state.round == row->state.round;
    if (view && !lags && view->row.state.round >= row->state.round) {
        wait_for_view(call, view);
    } else if (wait_is_over(call, status_of(&row->state, row->new_controls))) {
        report_send_stored(call, row);
    } else {
        join_waiters(call, true);
    }
    group_row_clear(row);
}

void wait_for_controls(struct call *call, struct group_row *row)
{
    ownership_take_controls(call->runner, row);
    if (row->owner == 0 && !row->state.settled) {
        adoption_hurry(call->runner);
    }
    wait_for_row(call, row);
}

static void on_found(struct call *call, struct group_row *row, const struct pg_reply *reply)
{
    (void)reply;
    wait_for_row(call, row);
}

static void look_up(struct call *call)
{
    const struct id *group = call->round ? &call->group : NULL;
    struct group_view *view = ownership_running(call->runner, call->request->key, group);
    if (view && !may_lag(call, view)) {
        if (call_may_see(call, true, &view->row)) {
            wait_for_view(call, view);
        }
        return;
    }
    struct pg_request *request = call_look_up_request(call);
    pg_request_query(request, SQL(read_barrier));
    call_look_up(call, request, on_found);
}

void wait_for_stored(struct call *call)
{
    own_note_call(call->runner, call->group, call->request->method);
    if (call->wait.timed_out) {
        call_unavailable(call);
    } else {
        join_waiters(call, true);
    }
}

void wait_begin(struct call *call)
{
    wait_start_clock(call);
    if ((call->request->filed_id != 0 || call->request->after_filed) && !call->filed.is_over) {
        call_await_filed(call);
    } else {
        look_up(call);
    }
}

void wait_cancel(struct call *call)
{
    leave_waiters(call);
    call_drop(call);
}

static void on_timeout(void *context)
{
    struct call *call = context;
    call->wait.timed_out = true;
    if (call->wait.waiters) {
        leave_waiters(call);
        look_up(call);
    }
}

int64_t wait_control_timeout_ms(const struct home *home)
{
    int64_t lease_ms = home->settings.lease_ms;
    return (lease_ms < CONTROL_LEASE_MAX_MS ? lease_ms : CONTROL_LEASE_MAX_MS) + CONTROL_MARGIN_MS;
}

void wait_start_clock(struct call *call)
{
    int64_t timeout_ms =
        is_control(call) ? wait_control_timeout_ms(call->home) : call->request->timeout_ms;
    if (timeout_ms >= 0 && !call->wait.timer) {
        call->wait.timer = timer_new(call->home->base, on_timeout, call);
        timer_set_ms(call->wait.timer, timeout_ms);
    }
}

/* Answering a call may end others, so the search starts over each time. */
static struct call *take_finished(struct waiting *waiting, struct id group,
                                  struct group_status status)
{
    const struct waiters *waiters = find_waiters(waiting, group);
    struct call *call = waiters ? waiters->calls : NULL;
    while (call && !wait_is_over(call, status)) {
        call = call->next_in_line;
    }
    if (call) {
        leave_waiters(call);
    }
    return call;
}

void calls_review_group(struct calls *calls, struct group_view *view)
{
    struct waiting *waiting = calls->waiting;
    struct call *call;
    while (
        ownership_lasts(view) &&
        (call = take_finished(waiting, view->row.id, status_of(group_state(view->group), false)))) {
        wait_for_view(call, view);
    }
    struct waiters *waiters = find_waiters(waiting, view->row.id);
    if (waiters) {
        set_polled(waiting, waiters, !ownership_lasts(view));
    }
}

void calls_dismiss_waiting(struct calls *calls)
{
    while (calls->waiting->by_group) {
        struct call *call = calls->waiting->by_group->calls;
        leave_waiters(call);
        call_unavailable(call);
    }
}

static void schedule_poll(struct waiting *waiting)
{
    int64_t now_us = timestamp_monotonic_us();
    int64_t due_us = now_us + POLL_MAX_MS * US_PER_MS;
    for (const struct waiters *waiters = waiting->polled; waiters; waiters = waiters->next) {
        due_us = waiters->due_us < due_us ? waiters->due_us : due_us;
    }
    int64_t delay_ms = (due_us - now_us) / US_PER_MS + 1;
    if (waiting->polled) {
        timer_set_ms(waiting->timer, delay_ms > POLL_MIN_MS ? delay_ms : POLL_MIN_MS);
    }
}

static void refuse_if_stalled(struct waiting *waiting, struct id group)
{
    const struct waiters *waiters;
    const char *why;
    while ((waiters = find_waiters(waiting, group)) && waiters->polled &&
           (why = own_stall(waiters->calls->runner, group))) {
        struct call *call = waiters->calls;
        leave_waiters(call);
        call_refuse(call, ERROR_WRONG_STATE, "\"%s\" cannot go on: %s", call->request->key, why);
    }
}

static void on_statuses(void *context, const struct pg_reply *reply)
{
    struct waiting *waiting = context;
    for (int i = 0; reply->status == PG_OK && i < waiting->asked_count; i++) {
        struct group_status status = group_status_read(pg_result(reply, &sql_group_statuses), i);
        const struct waiters *waiters;
        struct call *call;
        while ((waiters = find_waiters(waiting, waiting->asked[i])) && waiters->polled &&
               (call = take_finished(waiting, waiting->asked[i], status))) {
            look_up(call);
        }
        refuse_if_stalled(waiting, waiting->asked[i]);
    }
    waiting->asked_count = 0;
    schedule_poll(waiting);
}

static void on_poll(void *context)
{
    struct waiting *waiting = context;
    CLEANUP(buffer_free) struct buffer groups = {0};
    int64_t now_us = timestamp_monotonic_us();
    waiting->hurried = false;
    for (struct waiters *waiters = waiting->polled; waiters; waiters = waiters->next) {
        if (waiters->due_us > now_us || waiting->asked_count == POLL_GROUPS_MAX) {
            continue;
        }
        int64_t interval_us = (now_us - waiters->since_us) / POLLS_PER_AGE;
        int64_t most_us = POLL_MAX_MS * US_PER_MS;
        waiters->due_us = now_us + (interval_us < most_us ? interval_us : most_us);
        if (home_node(waiting->home)) {
            pg_array_add(&groups, pg_id(waiters->group));
            waiting->asked[waiting->asked_count++] = waiters->group;
        }
    }
    if (waiting->asked_count == 0) {
        schedule_poll(waiting);
        return;
    }
    struct pg_request *request = pg_request_new();
    pg_request_query(request, SQL(group_statuses, .groups = pg_array(&groups)));
    pg_pool_send(waiting->home->reads, request, on_statuses, waiting);
}

struct waiting *waiting_new(struct home *home)
{
    struct waiting *waiting = memory_zeroed(1, sizeof *waiting);
    waiting->home = home;
    waiting->timer = timer_new(home->base, on_poll, waiting);
    return waiting;
}

void waiting_free(struct waiting *waiting)
{
    timer_free(waiting->timer);
    free(waiting);
}
