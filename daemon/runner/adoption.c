#include "runner/adoption.h"

#include <stdlib.h>

#include "base/log.h"
#include "base/memory.h"
#include "base/timestamp.h"
#include "core/offer.h"
#include "home/view_reader.h"
#include "runner/own.h"
#include "runner/ownership.h"
#include "runner/routes.h"
#include "runner/state.h"

enum {
    RELOAD_DELAY_MS = 200,
};

struct adoption {
    struct retried_write write;
    struct timer *timer;
};

static void compose(void *context, struct pg_request *request)
{
    struct runner *runner = context;
    store_adopt(request, runner->home->node->id, offer_make(&runner->admission));
}

/* A private daemon asks for its own groups by their ids, whatever their ranks. */
static void compose_own(void *context, struct pg_request *request)
{
    struct runner *runner = context;
    own_ask(runner, request, offer_make(&runner->admission)->urgent_room);
}

bool adoption_start_arrivals(struct runner *runner)
{
    bool any = false;
    struct admitted *next;
    while (home_node(runner->home) && (next = admission_next_arrival(&runner->admission))) {
        ownership_start(ownership_of(next)->view);
        any = true;
    }
    return any && !runner->admission.arrivals;
}

static void read_group(void *context);

/* It is asked only of a big group. */
static bool fits(void *context, const struct group_row *row)
{
    const struct group_view *view = context;
    struct runner *runner = runner_of(view);
    if (!runner) {
        return true;
    }
    admission_note_slow(&view->ownership->admitted);
    home_wake(runner->home);
    return admission_may_load_big(&runner->admission, &row->controls, timestamp_now_us());
}

static void on_read(void *context, struct group_view *snapshot, const struct error *error)
{
    struct group_view *view = context;
    struct runner *runner = runner_of(view);
    if (runner && snapshot) {
        group_view_take_body(view, snapshot);
        admission_note_read(&runner->admission, &view->ownership->admitted);
    } else if (runner && error->code == ERROR_UNAVAILABLE) {
        admission_note_slow(&view->ownership->admitted);
        home_defer(view->home, RELOAD_DELAY_MS, read_group, group_view_hold(view));
    } else if (runner && error->code == ERROR_OVERLOADED) {
        ownership_give_up(view, RELEASE_DEFERRED);
    } else if (runner) {
        const struct log_field fields[] = {{"key", view->row.key}, {"message", error->message}};
        log_event(LOG_LEVEL_ERROR, "unreadable", fields, COUNT_OF(fields));
        ownership_give_up(view, RELEASE_UNREADABLE);
    }
    home_wake(view->home);
    group_view_release(view);
}

static void read_group(void *context)
{
    struct group_view *view = context;
    if (runner_of(view)) {
        group_view_read_to_run(&view, 1, fits, on_read);
    } else {
        group_view_release(view);
    }
}

static void set_timer(struct runner *runner)
{
    int64_t delay_us = runner->admission.wake_at_us - timestamp_monotonic_us();
    timer_set_ms(runner->adoption->timer, delay_us > 0 ? delay_us / US_PER_MS + 1 : 0);
}

static uint32_t take_groups(struct runner *runner, const PGresult *groups)
{
    struct group_row row;
    CLEANUP(memory_release)
    struct group_view **views = memory_zeroed((size_t)PQntuples(groups) + 1, sizeof(void *));
    size_t unread = 0;
    int count = 0;
    for (; group_row_read(groups, count, &row); count++) {
        struct group_view *view = group_view_new(runner->home, &row);
        struct ticket ticket = ticket_read(groups, count);
        ticket.tenant = view->row.tenant ? view->row.tenant : "";
        admission_add_adopted(&runner->admission, &ownership_add(runner, view)->admitted, &ticket,
                              admission_is_urgent(&view->row.controls, timestamp_now_us()));
        if (!group_view_take_adopted(view, groups, count, fits, on_read)) {
            views[unread++] = view;
        }
    }
    group_view_read_to_run(views, unread, fits, on_read);
    return (uint32_t)count;
}

static void on_adopted(void *context, const struct written *written)
{
    struct runner *runner = context;
    const PGresult *visited = pg_result(written->reply, &sql_adopt_groups);
    size_t visit_count = (size_t)PQntuples(visited);
    CLEANUP(memory_release) struct visit *visits = memory_zeroed(visit_count + 1, sizeof *visits);
    for (size_t i = 0; i < visit_count; i++) {
        visits[i] = visit_read(visited, (int)i);
    }
    CLEANUP(outlook_clear) struct outlook outlook = outlook_read(written->reply);
    uint32_t count = take_groups(runner, pg_result(written->reply, &sql_adopted_groups));
    if (offer_answered(&runner->admission, &(struct answer){count, visits, visit_count, outlook},
                       moment_now())) {
        set_timer(runner);
    }
}

static void on_own_adopted(void *context, const struct written *written)
{
    struct runner *runner = context;
    uint32_t count = take_groups(runner, pg_result(written->reply, &sql_adopted_groups));
    offer_answered(&runner->admission, &(struct answer){count}, moment_now());
    own_hear(runner, written->reply);
}

void adoption_hurry(struct runner *runner)
{
    offer_hurry(&runner->admission);
    home_wake(runner->home);
}

void adoption_review(struct runner *runner)
{
    bool may_adopt = !runner->home->settings.is_private || runner->own.all;
    if (may_adopt && !runner->adoption->write.busy && offer_is_due(&runner->admission)) {
        retried_write_ask(&runner->adoption->write);
    }
}

void adoption_expect(struct runner *runner, const struct outlook *outlook)
{
    if (offer_expect(&runner->admission, outlook, moment_now())) {
        set_timer(runner);
    }
    home_wake(runner->home);
}

bool adoption_reserve(struct runner *runner, const struct spec *spec, size_t document_length,
                      struct admitted *room, bool *needs_peer)
{
    CLEANUP(buffer_free) struct buffer targets = {0};
    struct new_group group = {.ticket = ticket_of(spec, &targets),
                              .due = spec->run_at_us <= timestamp_now_us(),
                              .big = group_view_is_big(document_length, spec->job_count),
                              .served = routes_serve(runner, spec)};
    *needs_peer = admission_needs_peer(&runner->admission, &group);
    return admission_reserve(&runner->admission, &group, room);
}

void adoption_unreserve(struct runner *runner, struct admitted *room)
{
    if (room->party) {
        admission_remove(&runner->admission, room);
    }
}

void adoption_leave_out(struct runner *runner, const struct spec *spec, const struct group_row *row)
{
    const struct controls *controls = &row->controls;
    CLEANUP(buffer_free) struct buffer targets = {0};
    bool due = controls->start_at_us <= row->accepted_at_us;
    admission_leave_out(&runner->admission,
                        &(struct new_group){.ticket = ticket_of(spec, &targets),
                                            .due = due && !controls->behind,
                                            .served = routes_serve(runner, spec)});
    adoption_expect(runner, &(struct outlook){.wake_at_us = due || controls->behind
                                                                ? controls->deadline_at_us
                                                                : controls->start_at_us});
}

static void on_timer(void *context)
{
    struct runner *runner = context;
    offer_wake(&runner->admission);
    home_wake(runner->home);
}

struct adoption *adoption_new(struct runner *runner)
{
    struct adoption *adoption = memory_zeroed(1, sizeof *adoption);
    bool own = runner->home->settings.is_private;
    adoption->write = (struct retried_write){runner->home->node, own ? compose_own : compose,
                                             own ? on_own_adopted : on_adopted, runner};
    adoption->timer = timer_new(runner->home->base, on_timer, runner);
    return adoption;
}

void adoption_free(struct adoption *adoption)
{
    timer_free(adoption->timer);
    free(adoption);
}
