#include "engine/wait.h"

#include <stdlib.h>
#include <utlist.h>

#include "base/memory.h"
#include "base/timestamp.h"
#include "engine/owned.h"
#include "engine/report.h"
#include "pg/connection.h"
#include "store/controls.h"

enum {
    POLL_MIN_MS = 5,
    POLL_MAX_MS = 250,
    POLL_GROUPS_MAX = 1000,
    /* A group is polled at intervals of this fraction of its age. */
    POLLS_PER_AGE = 4,
    PATIENCE_LEASE_MAX_MS = 60000,
    PATIENCE_MARGIN_MS = 5000,
};

/* The calls that wait for one group. */
struct vigil {
    struct id group;
    struct call *calls;
    bool polled;
    int64_t since_us, due_us; /* monotonic */
    struct vigil *prev, *next;
    UT_hash_handle hh;
};

struct waiting {
    struct engine *engine;
    struct vigil *vigils;
    struct vigil *polled;
    struct event *timer;
    bool hurried; /* the timer is set to its shortest */
    struct id asked[POLL_GROUPS_MAX];
    int asked_count; /* 0 unless a poll is out */
};

static bool is_order(const struct call *call)
{
    enum method method = call->request->method;
    return method == METHOD_ABORT || method == METHOD_PAUSE || method == METHOD_RESUME ||
           method == METHOD_AMEND;
}

static bool is_over(const struct call *call, struct glance glance)
{
    const struct request *request = call->request;
    if (!glance.found || glance.round > call->round) {
        return true;
    }
    /* A poll may be older than the round that the call began. */
    if (glance.round < call->round) {
        return false;
    }
    switch (request->method) {
    case METHOD_ABORT:
        return glance.stopped || glance.settled;
    case METHOD_PAUSE:
    case METHOD_RESUME:
    case METHOD_AMEND:
        return !glance.ordered;
    case METHOD_STATUS:
    case METHOD_TRACE:
    case METHOD_RESOLVE:
        return true;
    default:
        return glance.settled || request->until == UNTIL_ACCEPTED ||
               (request->until == UNTIL_VERDICT && glance.decided) || call->timed_out;
    }
}

static struct glance glance_at(const struct group_state *state, bool ordered)
{
    return (struct glance){true,           state->round,   state->verdict != VERDICT_PENDING,
                           state->stopped, state->settled, ordered};
}

static struct vigil *find_vigil(const struct waiting *waiting, struct id group)
{
    struct vigil *vigil;
    HASH_FIND(hh, waiting->vigils, &group, sizeof group, vigil);
    return vigil;
}

static void set_polled(struct waiting *waiting, struct vigil *vigil, bool polled)
{
    if (vigil->polled) {
        DL_DELETE(waiting->polled, vigil);
    }
    vigil->polled = polled;
    if (!polled) {
        return;
    }
    vigil->since_us = vigil->due_us = timestamp_monotonic_us();
    DL_APPEND(waiting->polled, vigil);
    if (!waiting->hurried && waiting->asked_count == 0) {
        waiting->hurried = true;
        pg_timer_set(waiting->timer, POLL_MIN_MS);
    }
}

static void leave_vigil(struct call *call)
{
    struct waiting *waiting = call->engine->waiting;
    struct vigil *vigil = call->vigil;
    DL_DELETE2(vigil->calls, call, prev_in_line, next_in_line);
    call->vigil = NULL;
    if (!vigil->calls) {
        set_polled(waiting, vigil, false);
        HASH_DELETE(hh, waiting->vigils, vigil);
        free(vigil);
    }
}

static void refuse_late_order(struct call *call)
{
    call_refuse(call, ERROR_UNAVAILABLE,
                "the order is stored, but is not yet known to be carried out: the daemon that runs "
                "the group, or one of its targets, does not answer");
}

static void enter_vigil(struct call *call, bool polled)
{
    struct waiting *waiting = call->engine->waiting;
    if (!call->answer) {
        call_drop(call);
        return;
    }
    if (call->timed_out) {
        refuse_late_order(call);
        return;
    }
    struct vigil *vigil = find_vigil(waiting, call->group);
    if (!vigil) {
        vigil = memory_zeroed(1, sizeof *vigil);
        vigil->group = call->group;
        HASH_ADD(hh, waiting->vigils, group, sizeof vigil->group, vigil);
    }
    DL_APPEND2(vigil->calls, call, prev_in_line, next_in_line);
    call->vigil = vigil;
    set_polled(waiting, vigil, polled);
}

static void aim(struct call *call, struct id group, const struct group_state *state)
{
    call->group = group;
    call->round = call->round ? call->round : state->round;
    call->saw_settled = state->settled;
}

void wait_for_loaded(struct call *call, struct loaded *loaded)
{
    const struct group_state *state = group_state(loaded->group);
    aim(call, loaded->row.id, state);
    if (is_over(call, glance_at(state, false))) {
        report_send(call, loaded);
    } else {
        enter_vigil(call, false);
    }
}

void wait_for_row(struct call *call, struct group_row *row)
{
    struct loaded *loaded = owned_running(call->engine, row->key, &row->id);
    aim(call, row->id, &row->state);
    if (loaded && loaded->row.state.round >= row->state.round) {
        wait_for_loaded(call, loaded);
    } else if (is_over(call, glance_at(&row->state, row->ordered))) {
        report_send_stored(call, row);
    } else {
        enter_vigil(call, true);
    }
    group_row_clear(row);
}

static void on_row(void *context, const struct pg_reply *reply)
{
    struct call *call = context;
    CLEANUP(group_row_clear) struct group_row row = {0};
    if (!call_check(call, reply)) {
        return;
    }
    /* The key may have been freed, and taken by another group, during the wait. */
    bool found = group_row_read(reply->results[0], 0, &row) &&
                 (call->round == 0 || id_equal(row.id, call->group));
    if (call_may_reach(call, found, &row)) {
        wait_for_row(call, &row);
    }
}

static void look_up(struct call *call)
{
    const struct id *group = call->round ? &call->group : NULL;
    struct loaded *loaded = owned_running(call->engine, call->request->key, group);
    if (loaded) {
        if (call_may_reach(call, true, &loaded->row)) {
            wait_for_loaded(call, loaded);
        }
        return;
    }
    struct pg_request *request = pg_request_new();
    store_group_row_by_key(request, call->request->key);
    store_read_barrier(request);
    call_read(call, request, on_row);
}

void wait_for_stored(struct call *call)
{
    if (call->timed_out) {
        struct error error = engine_unavailable(call->engine);
        call_fail(call, &error);
    } else {
        enter_vigil(call, true);
    }
}

void wait_begin(struct call *call)
{
    wait_start_clock(call);
    look_up(call);
}

void wait_cancel(struct call *call)
{
    leave_vigil(call);
    call_drop(call);
}

static void on_timeout(evutil_socket_t socket, short what, void *context)
{
    (void)socket, (void)what;
    struct call *call = context;
    call->timed_out = true;
    if (call->vigil) {
        leave_vigil(call);
        look_up(call);
    }
}

int64_t wait_patience_ms(const struct engine *engine)
{
    int64_t lease_ms = engine->settings.lease_ms;
    return (lease_ms < PATIENCE_LEASE_MAX_MS ? lease_ms : PATIENCE_LEASE_MAX_MS) +
           PATIENCE_MARGIN_MS;
}

void wait_start_clock(struct call *call)
{
    int64_t timeout_ms =
        is_order(call) ? wait_patience_ms(call->engine) : call->request->timeout_ms;
    if (timeout_ms >= 0) {
        call->timer = evtimer_new(call->engine->base, on_timeout, call);
        pg_timer_set(call->timer, timeout_ms);
    }
}

/* Answering a call may end others, so the search starts over each time. */
static struct call *take_finished(struct waiting *waiting, struct id group, struct glance glance)
{
    const struct vigil *vigil = find_vigil(waiting, group);
    struct call *call = vigil ? vigil->calls : NULL;
    while (call && !is_over(call, glance)) {
        call = call->next_in_line;
    }
    if (call) {
        leave_vigil(call);
    }
    return call;
}

void waiting_review(struct loaded *loaded)
{
    struct waiting *waiting = loaded->engine->waiting;
    struct call *call;
    while (loaded->node && (call = take_finished(waiting, loaded->row.id,
                                                 glance_at(group_state(loaded->group), false)))) {
        wait_for_loaded(call, loaded);
    }
    struct vigil *vigil = find_vigil(waiting, loaded->row.id);
    if (vigil) {
        set_polled(waiting, vigil, !loaded->node);
    }
}

void waiting_dismiss(struct engine *engine, const struct error *error)
{
    while (engine->waiting->vigils) {
        struct call *call = engine->waiting->vigils->calls;
        leave_vigil(call);
        call_fail(call, error);
    }
}

static void schedule_poll(struct waiting *waiting)
{
    int64_t now_us = timestamp_monotonic_us();
    int64_t due_us = now_us + POLL_MAX_MS * US_PER_MS;
    for (const struct vigil *vigil = waiting->polled; vigil; vigil = vigil->next) {
        due_us = vigil->due_us < due_us ? vigil->due_us : due_us;
    }
    int64_t delay_ms = (due_us - now_us) / US_PER_MS + 1;
    if (waiting->polled) {
        pg_timer_set(waiting->timer, delay_ms > POLL_MIN_MS ? delay_ms : POLL_MIN_MS);
    }
}

static void on_glances(void *context, const struct pg_reply *reply)
{
    struct waiting *waiting = context;
    for (int i = 0; reply->status == PG_OK && i < waiting->asked_count; i++) {
        struct glance glance = glance_read(reply->results[0], i);
        const struct vigil *vigil;
        struct call *call;
        while ((vigil = find_vigil(waiting, waiting->asked[i])) && vigil->polled &&
               (call = take_finished(waiting, waiting->asked[i], glance))) {
            look_up(call);
        }
    }
    waiting->asked_count = 0;
    schedule_poll(waiting);
}

static void on_poll(evutil_socket_t socket, short what, void *context)
{
    (void)socket, (void)what;
    struct waiting *waiting = context;
    struct buffer groups = {0};
    int64_t now_us = timestamp_monotonic_us();
    waiting->hurried = false;
    for (struct vigil *vigil = waiting->polled; vigil; vigil = vigil->next) {
        if (vigil->due_us > now_us || waiting->asked_count == POLL_GROUPS_MAX) {
            continue;
        }
        int64_t interval_us = (now_us - vigil->since_us) / POLLS_PER_AGE;
        int64_t most_us = POLL_MAX_MS * US_PER_MS;
        vigil->due_us = now_us + (interval_us < most_us ? interval_us : most_us);
        if (engine_node(waiting->engine)) {
            char text[ID_TEXT_SIZE];
            list_add_text(&groups, id_format(vigil->group, text));
            waiting->asked[waiting->asked_count++] = vigil->group;
        }
    }
    if (waiting->asked_count == 0) {
        schedule_poll(waiting);
        return;
    }
    struct pg_request *request = pg_request_new();
    store_glances(request, &groups);
    pg_pool_send(waiting->engine->reads, request, on_glances, waiting);
}

struct waiting *waiting_new(struct engine *engine)
{
    struct waiting *waiting = memory_zeroed(1, sizeof *waiting);
    waiting->engine = engine;
    waiting->timer = evtimer_new(engine->base, on_poll, waiting);
    return waiting;
}

void waiting_free(struct waiting *waiting)
{
    event_free(waiting->timer);
    free(waiting);
}
