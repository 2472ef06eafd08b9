#include "duties/scheduler.h"

#include <stdlib.h>
#include <utlist.h>

#include "base/log.h"
#include "base/memory.h"
#include "core/slots.h"
#include "duties/due_schedule.h"
#include "store/schedules.h"

enum {
    READ_MAX = 64,  /* in one poll */
    BUSY_MAX = 128, /* no poll is sent while so many are under way */
    /* A schedule whose plan was not stored rests, so that it cannot keep the daemon from others. */
    OUTDATED_REST_MS = 10,
    FAILED_REST_MS = 500,
    POLL_TIMEOUT_MS = 30000,
};

struct scheduler {
    struct due_context context; /* first, so that it leads back here */
    struct due_schedule *held;  /* under way, or resting */
    size_t busy;
    struct timer *timer;
    int64_t timer_at_us; /* monotonic */
    bool polling;
    bool woken; /* since the last poll was sent */
    bool reconsidering;
};

static void poll_within(struct scheduler *scheduler, int64_t delay_us)
{
    int64_t at_us = timestamp_monotonic_us() + delay_us;
    if (!timer_is_set(scheduler->timer) || at_us < scheduler->timer_at_us) {
        scheduler->timer_at_us = at_us;
        timer_set_us(scheduler->timer, delay_us);
    }
}

/* By the home's clock; 0 is never. */
static void poll_at(struct scheduler *scheduler, int64_t time_us)
{
    if (time_us != 0) {
        poll_within(scheduler, time_us - timestamp_now_us());
    }
}

static void release(struct scheduler *scheduler, struct due_schedule *due)
{
    DL_DELETE(scheduler->held, due);
    due_schedule_free(due);
}

static void on_ended(struct due_schedule *due, enum due_ending ending)
{
    struct scheduler *scheduler = (struct scheduler *)due->context;
    int64_t rest_ms = ending == DUE_STORED   ? 0
                      : ending == DUE_FAILED ? FAILED_REST_MS
                                             : OUTDATED_REST_MS;
    scheduler->busy--;
    due->rests_until_us = timestamp_monotonic_us() + rest_ms * US_PER_MS;
    poll_within(scheduler, rest_ms * US_PER_MS);
}

static void note_overdue(const PGresult *names)
{
    for (int i = 0; i < PQntuples(names); i++) {
        struct pg_row row = pg_row(names, i);
        log_event(LOG_LEVEL_WARNING, "schedule_overdue",
                  &(struct log_field){"schedule", pg_read_text(&row, "name")}, 1);
    }
}

/* After a failure the next heartbeat has it try again. */
static void on_polled(void *context, const struct pg_reply *reply)
{
    struct scheduler *scheduler = context;
    scheduler->polling = false;
    if (reply->status == PG_FAILED) {
        log_message(LOG_LEVEL_WARNING, "schedules_failed", "%s", reply->error.message);
    }
    if (reply->status != PG_OK || scheduler->context.home->closing ||
        !home_node(scheduler->context.home)) {
        return;
    }
    note_overdue(pg_result(reply, &sql_raise_overdue));
    const PGresult *rows = pg_result(reply, &sql_due_schedules);
    for (int i = 0; i < PQntuples(rows); i++) {
        struct due_schedule *due = due_schedule_begin(&scheduler->context, pg_row(rows, i));
        DL_APPEND(scheduler->held, due);
        scheduler->busy++;
    }
    struct pg_row next = pg_first_row(reply, &sql_next_due_schedule);
    if (scheduler->woken || PQntuples(rows) >= READ_MAX) {
        poll_within(scheduler, 0);
    } else {
        poll_at(scheduler, pg_read_time(&next, "due_at"));
    }
}

static void list_held(struct scheduler *scheduler, struct buffer *names)
{
    int64_t now_us = timestamp_monotonic_us();
    for (struct due_schedule *due = scheduler->held, *next; due; due = next) {
        next = due->next;
        if (due->rests_until_us != 0 && due->rests_until_us <= now_us) {
            release(scheduler, due);
            continue;
        }
        pg_array_add(names, pg_text(due->schedule.name));
        if (due->rests_until_us != 0) {
            poll_within(scheduler, due->rests_until_us - now_us);
        }
    }
}

static void on_timer(void *context)
{
    struct scheduler *scheduler = context;
    struct home *home = scheduler->context.home;
    const struct node *node = home_node(home);
    scheduler->woken = scheduler->polling;
    if (!node || home->stopping || scheduler->polling || scheduler->busy >= BUSY_MAX) {
        return;
    }
    CLEANUP(buffer_free) struct buffer held = {0};
    struct pg_request *request = pg_request_new();
    list_held(scheduler, &held);
    if (scheduler->reconsidering) {
        scheduler->reconsidering = false;
        pg_request_query(request, SQL(reconsider_schedules, .node = pg_bigint(node->id)));
    }
    pg_request_query(request, SQL(due_schedules, .node = pg_bigint(node->id),
                                  .held = pg_array(&held), .room = pg_integer(READ_MAX),
                                  .wait_ms = pg_bigint(home->settings.request_wait_ms),
                                  .step_ms = pg_bigint(SLOT_CLOCK_STEP_MS),
                                  .horizon_days = pg_integer(SLOT_HORIZON_DAYS)));
    pg_request_query(request, SQL(next_due_schedule));
    pg_request_query(request, SQL(raise_overdue));
    pg_request_set_timeout(request, POLL_TIMEOUT_MS);
    scheduler->polling = true;
    pg_pool_send(home->own_reads, request, on_polled, scheduler);
}

static void on_looked(void *context, const struct pg_reply *reply)
{
    if (reply->status == PG_OK) {
        struct pg_row row = pg_first_row(reply, &sql_first_due_schedule);
        poll_at(context, pg_read_time(&row, "due_at"));
    }
}

void scheduler_look(struct scheduler *scheduler, struct pg_pool *session)
{
    const struct engine_settings *settings = &scheduler->context.home->settings;
    if (!settings->is_private) {
        struct pg_request *request = pg_request_new();
        pg_request_query(request,
                         SQL(first_due_schedule, .step_ms = pg_bigint(SLOT_CLOCK_STEP_MS)));
        pg_request_set_timeout(request, settings->lease_ms);
        pg_pool_send(session, request, on_looked, scheduler);
    }
}

void scheduler_reconsider(struct scheduler *scheduler)
{
    scheduler->reconsidering = true;
}

struct scheduler *scheduler_new(struct home *home, struct runner *runner, struct calls *calls)
{
    struct scheduler *scheduler = memory_zeroed(1, sizeof *scheduler);
    struct worker *worker = home->settings.is_private ? NULL : worker_new(home->base);
    scheduler->context = (struct due_context){home, runner, calls, worker, on_ended};
    scheduler->timer = timer_new(home->base, on_timer, scheduler);
    return scheduler;
}

void scheduler_close(struct scheduler *scheduler)
{
    if (scheduler->context.worker) {
        worker_free(scheduler->context.worker);
    }
}

void scheduler_free(struct scheduler *scheduler)
{
    while (scheduler->held) {
        release(scheduler, scheduler->held);
    }
    timer_free(scheduler->timer);
    free(scheduler);
}
