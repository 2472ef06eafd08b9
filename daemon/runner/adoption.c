#include "runner/adoption.h"

#include <stdlib.h>

#include "base/invariant.h"
#include "base/log.h"
#include "base/memory.h"
#include "base/timestamp.h"
#include "home/retried_write.h"
#include "home/view_reader.h"
#include "runner/ownership.h"
#include "runner/queues.h"
#include "runner/routes.h"
#include "runner/state.h"

enum {
    LOADING_MAX = 128,
    /* Beyond max_groups, so that a full node can still stop a group. */
    URGENT_ROOM = 128,
    OVERDUE_PAUSE_MS = 100,
    RELOAD_DELAY_MS = 200,
};

struct adoption {
    struct runner *runner;
    struct retried_write write;
    struct timer *timer;
    int64_t timer_at_us; /* monotonic */
    uint32_t asked;      /* the room that was offered last */
    bool backlog;
    bool crowded; /* the last offer was taken up in full, and more groups wait */
};

static uint32_t room_below(const struct runner *runner, uint64_t limit)
{
    uint64_t taken = (uint64_t)HASH_COUNT(runner->groups) + runner->accepting;
    uint64_t room = limit > taken && !runner->home->stopping ? limit - taken : 0;
    uint32_t readable = runner->loading < LOADING_MAX ? LOADING_MAX - runner->loading : 0;
    return room < readable ? (uint32_t)room : readable;
}

static void compose(void *context, struct pg_request *request)
{
    struct runner *runner = context;
    uint64_t max_groups = runner->home->settings.max_groups;
    CLEANUP(buffer_free) struct buffer queue_rooms = {0};
    queues_put_rooms(runner, &queue_rooms);
    struct capacity capacity = {room_below(runner, max_groups + URGENT_ROOM),
                                room_below(runner, max_groups), queue_rooms.data};
    runner->adoption->asked = capacity.room;
    store_adopt(request, runner->home->node->id, &capacity);
}

static void read_group(void *context);

/* A group that is being stopped has to settle, room or not. */
static bool fits(void *context, const struct group_row *row)
{
    const struct runner *runner = runner_of(context);
    return !runner || !ownership_memory_is_full(runner) ||
           group_row_is_stopping(row, timestamp_now_us());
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

/* Each heartbeat brings the next such time again, which sets the timer right after a step. */
static void wake_at(struct adoption *adoption, int64_t home_us)
{
    int64_t at_us = home_us - timestamp_offset_us();
    if (home_us == 0 || (adoption->timer_at_us != 0 && adoption->timer_at_us <= at_us)) {
        return;
    }
    int64_t delay_us = at_us - timestamp_monotonic_us();
    adoption->timer_at_us = at_us;
    timer_set_ms(adoption->timer, delay_us > 0 ? delay_us / US_PER_MS + 1 : 0);
}

static void on_adopted(void *context, const struct written *written)
{
    struct runner *runner = context;
    struct adoption *adoption = runner->adoption;
    struct group_row row;
    uint32_t count = 0;
    for (; group_row_read(pg_result(written->reply, &sql_adopted_groups), (int)count, &row);
         count++) {
        struct group_view *view = group_view_new(runner->home, &row);
        ownership_add(runner, view);
        read_group(view);
    }
    struct pending_work pending_work = pending_work_read(written->reply);
    adoption->backlog = pending_work.backlog;
    adoption->crowded = pending_work.backlog && count >= adoption->asked;
    /* What is overdue and was not taken waits for room, or is locked by a peer. */
    int64_t soon_us = timestamp_now_us() + OVERDUE_PAUSE_MS * US_PER_MS;
    bool stuck =
        count == 0 && pending_work.wake_at_us != 0 && pending_work.wake_at_us <= timestamp_now_us();
    wake_at(adoption, stuck ? soon_us : pending_work.wake_at_us);
}

void adoption_hurry(struct runner *runner)
{
    struct adoption *adoption = runner->adoption;
    if (!runner->home->stopping) {
        retried_write_ask(&adoption->write);
    }
}

void adoption_review(struct runner *runner)
{
    struct adoption *adoption = runner->adoption;
    if (adoption->backlog && runner->loading <= LOADING_MAX / 2 &&
        room_below(runner, runner->home->settings.max_groups) > 0) {
        retried_write_ask(&adoption->write);
    }
}

void adoption_expect(struct runner *runner, struct pending_work pending_work)
{
    struct adoption *adoption = runner->adoption;
    adoption->backlog |= pending_work.backlog;
    wake_at(adoption, pending_work.wake_at_us);
    if (pending_work.backlog) {
        adoption_review(runner);
    }
}

bool adoption_lacks_room(const struct runner *runner)
{
    const struct adoption *adoption = runner->adoption;
    return adoption->backlog && HASH_COUNT(runner->groups) >= runner->home->settings.max_groups;
}

bool adoption_is_idle(const struct runner *runner)
{
    const struct adoption *adoption = runner->adoption;
    return !adoption->backlog && !adoption->write.busy && runner->loading == 0;
}

static bool has_room(const struct runner *runner)
{
    const struct adoption *adoption = runner->adoption;
    uint64_t offered = adoption->backlog && adoption->write.busy ? adoption->asked : 0;
    return !adoption->crowded && HASH_COUNT(runner->groups) + runner->accepting + offered <
                                     runner->home->settings.max_groups;
}

bool adoption_reserve(struct runner *runner, const struct spec *spec, size_t document_length)
{
    bool reserved = (!group_view_is_big(document_length, spec->job_count) ||
                     !ownership_memory_is_full(runner)) &&
                    routes_serve(runner, spec) && !runner->home->stopping &&
                    queues_let_in(runner, spec->queue) && has_room(runner);
    runner->accepting += reserved;
    return reserved;
}

void adoption_unreserve(struct runner *runner)
{
    INVARIANT(runner->accepting > 0);
    runner->accepting--;
}

static void on_timer(void *context)
{
    struct adoption *adoption = context;
    adoption->timer_at_us = 0;
    adoption_hurry(adoption->runner);
}

struct adoption *adoption_new(struct runner *runner)
{
    struct adoption *adoption = memory_zeroed(1, sizeof *adoption);
    adoption->runner = runner;
    adoption->write = (struct retried_write){runner->home->node, compose, on_adopted, runner};
    adoption->timer = timer_new(runner->home->base, on_timer, adoption);
    return adoption;
}

void adoption_free(struct adoption *adoption)
{

    timer_free(adoption->timer);
    free(adoption);
}
