#include "home/group_view.h"

#include <stdlib.h>

#include "base/invariant.h"
#include "base/memory.h"
#include "protocol/live_json.h"

enum {
    KEPT_GROUP_BYTES_MAX = 256 * 1024,
    KEPT_BYTES_MAX = 16 * 1024 * 1024,
    KEPT_RESULTS_MAX = 64,
    RECENT_MS = 5000,
};

struct kept {
    uint32_t job;
    struct detail *detail;
    struct kept *next;
};

struct group_view *group_view_new(struct home *home, struct group_row *row)
{
    struct group_view *view = memory_zeroed(1, sizeof *view);
    view->home = home;
    view->holders = 1;
    view->row = *row;
    view->carry_over.first_fulfilled = NO_JOB;
    *row = (struct group_row){0};
    return view;
}

struct group_view *group_view_hold(struct group_view *view)
{
    view->holders++;
    return view;
}

void group_view_release(struct group_view *view)
{
    INVARIANT(!view || view->holders > 0);
    if (!view || --view->holders > 0) {
        return;
    }
    for (struct kept *kept = view->kept, *next; kept; kept = next) {
        next = kept->next;
        detail_free(kept->detail);
        free(kept);
    }
    view->home->views.kept_bytes -= view->kept_bytes;
    free(view->ownership);
    free(view->document);
    free(view->carry_over.backoffs);
    group_free(view->group);
    spec_free(view->spec);
    group_row_clear(&view->row);
    free(view);
}

void group_view_take_body(struct group_view *view, struct group_view *from)
{
    view->spec = from->spec;
    view->group = from->group;
    view->carry_over = from->carry_over;
    from->carry_over.backoffs = NULL;
    from->spec = NULL;
    from->group = NULL;
}

void group_view_keep(struct group_view *view, uint32_t job, const struct detail *detail)
{
    /* Each counts as a share of the room at least, which keeps the list short. */
    size_t least = KEPT_GROUP_BYTES_MAX / KEPT_RESULTS_MAX;
    size_t size = detail_size(detail) > least ? detail_size(detail) : least;
    if (view->kept_bytes + size > KEPT_GROUP_BYTES_MAX ||
        view->home->views.kept_bytes + size > KEPT_BYTES_MAX || group_view_kept(view, job)) {
        return;
    }
    struct kept *kept = memory_zeroed(1, sizeof *kept);
    *kept = (struct kept){job, detail_copy(detail), view->kept};
    view->kept = kept;
    view->kept_bytes += size;
    view->home->views.kept_bytes += size;
}

const struct detail *group_view_kept(const struct group_view *view, uint32_t job)
{
    for (const struct kept *kept = view->kept; kept; kept = kept->next) {
        if (kept->job == job) {
            return kept->detail;
        }
    }
    return NULL;
}

/* A failure that was stored after the live state shows as the same attempt, waiting. */
void group_view_show_running(struct group_view *snapshot)
{
    CLEANUP(live_clear) struct live live = live_from_json(snapshot->row.live);
    for (size_t i = 0; i < live.running_count; i++) {
        const struct live_steps *steps = &live.running[i];
        if (steps->first < snapshot->spec->job_count &&
            (steps->kind == STEP_UNDO ||
             group_job(snapshot->group, steps->first).attempts < steps->attempt)) {
            group_show_running(snapshot->group, steps->first, steps->first + steps->count - 1,
                               steps->kind);
        }
    }
}

void group_view_remember(struct group_view *view)
{
    struct group_views *views = &view->home->views;
    if (group_state(view->group)->settled && view->spec->job_count >= GROUP_VIEW_MANY_JOBS) {
        group_view_hold(view);
        group_view_release(views->recent);
        views->recent = view;
        views->recent_at_us = timestamp_monotonic_us();
    }
}

void group_view_expire_recent(struct home *home)
{
    struct group_views *views = &home->views;
    if (home->closing || timestamp_monotonic_us() - views->recent_at_us > RECENT_MS * US_PER_MS) {
        group_view_release(views->recent);
        views->recent = NULL;
    }
}
