#include "runner/adoption.h"

#include <stdlib.h>

#include "base/log.h"
#include "base/memory.h"
#include "base/timestamp.h"
#include "home/view_reader.h"
#include "runner/ownership.h"
#include "runner/routes.h"
#include "runner/state.h"
#include "json/write.h"

enum {
    RELOAD_DELAY_MS = 200,
};

struct adoption {
    struct retried_write write;
    struct timer *timer;
};

static void put_queue_rooms(const struct admission *admission, struct buffer *out)
{
    json_begin_object(out, NULL);
    for (struct known_queue *queue = admission->queues.known; queue; queue = queue->hh.next) {
        uint32_t room;
        if (admission_queue_room(admission, queue, &room)) {
            json_put_integer(out, queue->name, room);
        }
    }
    json_end_object(out);
}

static void compose(void *context, struct pg_request *request)
{
    struct runner *runner = context;
    CLEANUP(buffer_free) struct buffer queue_rooms = {0};
    put_queue_rooms(&runner->admission, &queue_rooms);
    store_adopt(request, runner->home->node->id, admission_offer(&runner->admission),
                queue_rooms.data);
}

static void read_group(void *context);

static bool fits(void *context, const struct group_row *row)
{
    const struct runner *runner = runner_of(context);
    return !runner ||
           admission_may_load_big(&runner->admission, &row->controls, timestamp_now_us());
}

static void on_read(void *context, struct group_view *snapshot, const struct error *error)
{
    struct group_view *view = context;
    if (runner_of(view) && snapshot) {
        group_view_take_body(view, snapshot);
        ownership_start(view);
    } else if (runner_of(view) && error->code == ERROR_UNAVAILABLE) {
        home_defer(view->home, RELOAD_DELAY_MS, read_group, view);
        return;
    } else if (runner_of(view) && error->code == ERROR_OVERLOADED) {
        ownership_give_up(view, RELEASE_DEFERRED);
    } else if (runner_of(view)) {
        const struct log_field fields[] = {{"key", view->row.key}, {"message", error->message}};
        log_event(LOG_LEVEL_ERROR, "unreadable", fields, COUNT_OF(fields));
        ownership_give_up(view, RELEASE_UNREADABLE);
    }
    group_view_release(view);
}

static void read_group(void *context)
{
    struct group_view *view = context;
    if (runner_of(view)) {
        group_view_read_to_run(view->home, view->row.id, fits, on_read, view);
    } else {
        group_view_release(view);
    }
}

static void set_timer(struct runner *runner)
{
    int64_t delay_us = runner->admission.wake_at_us - timestamp_monotonic_us();
    timer_set_ms(runner->adoption->timer, delay_us > 0 ? delay_us / US_PER_MS + 1 : 0);
}

static void on_adopted(void *context, const struct written *written)
{
    struct runner *runner = context;
    struct group_row row;
    uint32_t count = 0;
    for (; group_row_read(pg_result(written->reply, &sql_adopted_groups), (int)count, &row);
         count++) {
        struct group_view *view = group_view_new(runner->home, &row);
        ownership_add(runner, view);
        read_group(view);
    }
    if (admission_answered(&runner->admission, count, pending_work_read(written->reply),
                           moment_now())) {
        set_timer(runner);
    }
}

void adoption_hurry(struct runner *runner)
{
    if (!runner->admission.closed) {
        retried_write_ask(&runner->adoption->write);
    }
}

void adoption_review(struct runner *runner)
{
    if (admission_wants_more(&runner->admission)) {
        retried_write_ask(&runner->adoption->write);
    }
}

void adoption_expect(struct runner *runner, struct pending_work pending_work)
{
    if (admission_expect(&runner->admission, pending_work, moment_now())) {
        set_timer(runner);
    }
    if (pending_work.backlog) {
        adoption_review(runner);
    }
}

bool adoption_reserve(struct runner *runner, const struct spec *spec, size_t document_length,
                      bool *needs_peer)
{
    struct new_group group = {.queue = spec->queue,
                              .due = spec->run_at_us <= timestamp_now_us(),
                              .big = group_view_is_big(document_length, spec->job_count),
                              .served = routes_serve(runner, spec)};
    *needs_peer = admission_needs_peer(&runner->admission, group);
    return admission_reserve(&runner->admission, group, runner->adoption->write.busy);
}

void adoption_unreserve(struct runner *runner)
{
    admission_unreserve(&runner->admission);
}

static void on_timer(void *context)
{
    struct runner *runner = context;
    admission_wake(&runner->admission);
    adoption_hurry(runner);
}

struct adoption *adoption_new(struct runner *runner)
{
    struct adoption *adoption = memory_zeroed(1, sizeof *adoption);
    adoption->write = (struct retried_write){runner->home->node, compose, on_adopted, runner};
    adoption->timer = timer_new(runner->home->base, on_timer, runner);
    return adoption;
}

void adoption_free(struct adoption *adoption)
{
    timer_free(adoption->timer);
    free(adoption);
}
