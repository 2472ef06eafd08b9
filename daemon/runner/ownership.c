#include "runner/ownership.h"

#include <stdlib.h>
#include <string.h>

#include "base/invariant.h"
#include "base/memory.h"
#include "base/timestamp.h"
#include "protocol/amendment.h"
#include "runner/state.h"
#include "runner/target.h"

static void set_state(struct ownership *ownership, enum ownership_state state)
{
    INVARIANT(ownership->state ==
              (state == OWNERSHIP_ENDED ? OWNERSHIP_RUNNING : OWNERSHIP_LOADING));
    ownership->state = state;
}

struct group_view *ownership_find(const struct runner *runner, const char *key)
{
    struct ownership *ownership;
    HASH_FIND_STR(runner->groups, key, ownership);
    return ownership ? ownership->view : NULL;
}

struct group_view *ownership_running(const struct runner *runner, const char *key,
                                     const struct id *id)
{
    struct group_view *view = home_node(runner->home) ? ownership_find(runner, key) : NULL;
    bool found =
        view && view->ownership->state == OWNERSHIP_RUNNING && (!id || id_equal(*id, view->row.id));
    return found ? view : NULL;
}

bool ownership_lasts(const struct group_view *view)
{
    return view->ownership && view->ownership->state <= OWNERSHIP_RUNNING;
}

struct ownership *ownership_add(struct runner *runner, struct group_view *view)
{
    INVARIANT(!view->ownership);
    /* Somebody has cleared its owner in the home. Only a new node can fence the attempts that run.
     */
    const struct group_view *same = ownership_find(runner, view->row.key);
    if (same && id_equal(same->row.id, view->row.id)) {
        struct error error;
        error_set(&error, ERROR_UNAVAILABLE, "the home no longer has a group as this node left it");
        node_lose(runner->home->node, &error);
    }
    struct ownership *ownership = memory_zeroed(1, sizeof *ownership);
    *ownership = (struct ownership){runner, group_view_hold(view), .revision = view->row.revision};
    view->ownership = ownership;
    HASH_ADD_KEYPTR(hh, runner->groups, view->row.key, strlen(view->row.key), ownership);
    return ownership;
}

struct group_view *ownership_accept(struct runner *runner, struct group_row *row, struct spec *spec)
{
    struct group_view *view = group_view_new(runner->home, row);
    view->spec = spec;
    spec->correlation_id = arena_string(&spec->arena, view->row.correlation_id);
    view->group = group_new(spec, &view->row.state);
    CLEANUP(buffer_free) struct buffer targets = {0};
    struct ticket ticket = ticket_of(spec, &targets);
    admission_add_new(&runner->admission, &ownership_add(runner, view)->admitted, &ticket);
    return view;
}

static bool take_amendment(struct group_view *view)
{
    if (!view->ownership->owes_amendment || view->comparisons > 0) {
        return false;
    }
    view->ownership->owes_amendment = false;
    amendment_apply(view->spec, view->row.amendment);
    return true;
}

static void hand_controls_to_core(struct group_view *view)
{
    core_control(view->ownership->runner->core, view->group, &view->row.controls,
                 timestamp_monotonic_us());
    home_wake(view->home);
}

void ownership_amend(struct group_view *view)
{
    if (runner_of(view) && take_amendment(view)) {
        hand_controls_to_core(view);
    }
}

void ownership_abort(struct group_view *view, const char *reason)
{
    struct controls *controls = &view->row.controls;
    if (controls->abort == REASON_NONE) {
        controls->abort = REASON_ABORTED;
        controls->abort_message = memory_string(reason);
        hand_controls_to_core(view);
    }
}

void ownership_start(struct group_view *view)
{
    struct runner *runner = view->ownership->runner;
    const struct spec *spec = view->spec;
    CLEANUP(memory_release)
    struct group_target_setup *group_targets =
        memory_zeroed(spec->target_count + 1, sizeof *group_targets);
    for (uint32_t i = 0; i < spec->target_count; i++) {
        const struct target *target = target_named(runner, spec->targets[i]);
        /* A node is fenced in the home before its groups are released. */
        group_targets[i] = (struct group_target_setup){target->number, target->remote,
                                                       target->remote && view->row.past_owners};
    }
    take_amendment(view);
    struct ownership *ownership = view->ownership;
    set_state(ownership, OWNERSHIP_RUNNING);
    ownership->since_us = ownership->compared_at_us = timestamp_monotonic_us();
    admission_loaded(&runner->admission, &ownership->admitted, group_size(view->group),
                     runner->core, ownership->since_us);
    core_add(runner->core, view->group,
             &(struct group_setup){view, view->row.controls, group_targets, &view->carry_over,
                                   &ownership->admitted, view->row.user,
                                   view->row.past_owners != NULL},
             ownership->since_us);
    free(view->carry_over.backoffs);
    view->carry_over = (struct carry_over){0};
    runner->hooks.group_changed(runner->hooks.context, view);
    home_wake(runner->home);
}

static void end_ownership(struct group_view *view)
{
    struct runner *runner = view->ownership->runner;
    struct ownership *ownership = view->ownership;
    INVARIANT(!ownership->attempts);
    set_state(ownership,
              ownership->state == OWNERSHIP_RUNNING ? OWNERSHIP_ENDED : OWNERSHIP_GIVEN_UP);
    HASH_DELETE(hh, runner->groups, ownership);
    admission_remove(&runner->admission, &ownership->admitted);
    runner->hooks.group_changed(runner->hooks.context, view);
    group_view_release(view);
}

void ownership_give_up(struct group_view *view, enum release why)
{
    view->ownership->releasing = why;
    ownership_unload(view);
}

void ownership_unload(struct group_view *view)
{
    struct runner *runner = view->ownership->runner;
    if (view->ownership->releasing) {
        record_ask(view);
    } else {
        view->row.counts = *group_counts(view->group);
        free(view->row.live);
        view->row.live = NULL;
        group_view_remember(view);
    }
    end_ownership(view);
    home_wake(runner->home);
}

void ownership_drop_all(struct runner *runner)
{
    while (runner->groups) {
        end_ownership(runner->groups->view);
    }
}

void ownership_take_controls(struct runner *runner, struct group_row *row)
{
    struct group_view *view = ownership_find(runner, row->key);
    if (!view || !id_equal(view->row.id, row->id) || view->row.state.round != row->state.round) {
        return;
    }
    const char *known = view->row.amendment;
    view->ownership->owes_amendment |=
        row->amendment && (!known || strcmp(known, row->amendment) != 0);
    group_row_take_controls(&view->row, row);
    view->row.controls.outdated = view->row.revision > view->ownership->revision;
    if (view->ownership->state == OWNERSHIP_RUNNING) {
        take_amendment(view);
        hand_controls_to_core(view);
    }
}
