/* Fencing a group's earlier owners in another target: retire them, end their backends, and only
 * then read the journal, whose missing rows prove nothing before that. */
#include <stdlib.h>

#include "base/backoff.h"
#include "base/invariant.h"
#include "base/memory.h"
#include "base/timestamp.h"
#include "pg/journal_range.sql.h"
#include "runner/routes.h"
#include "runner/state.h"
#include "store/details.h"
#include "store/fence.sql.h"
#include "store/journal.h"

enum {
    PAUSE_MIN_MS = 2,
    PAUSE_MAX_MS = 250,
    PAUSE_DOWN_MS = 1000, /* thousands of groups may wait for one target */
};

/* In this order. Any failure leads back to the first. */
enum fence_stage {
    FENCE_RETIRE, /* the earlier owners are barred from opening job connections */
    FENCE_EVICT,  /* their backends are ended, until none is left */
    FENCE_READ,   /* the journal is read */
};

struct fence {
    struct group_view *view;
    struct target *target;
    uint32_t group_target;
    enum fence_stage stage;
    int64_t pause_ms;
};

static void set_stage(struct fence *fence, enum fence_stage stage)
{
    INVARIANT(stage == FENCE_RETIRE || (stage == fence->stage + 1 && stage <= FENCE_READ));
    fence->stage = stage;
}

/* A multirange in the making. */
struct job_set {
    struct buffer text;
    uint32_t first, end;
};

static void set_flush(struct job_set *set)
{
    if (set->first < set->end) {
        buffer_add_format(&set->text, "%c[%u,%u)", set->text.length ? ',' : '{', set->first,
                          set->end);
    }
}

static void set_add(struct job_set *set, uint32_t job)
{
    if (job != set->end) {
        set_flush(set);
        set->first = job;
    }
    set->end = job + 1;
}

static char *set_finish(struct job_set *set)
{
    set_flush(set);
    buffer_add_string(&set->text, set->text.length ? "}" : "{}");
    return buffer_take(&set->text);
}

struct wanted {
    struct job_set unended, undoable;
    uint32_t least_generation;
};

static void want_jobs(struct wanted *wanted, const struct group *group, const struct entry *entry,
                      struct stretch stretch)
{
    for (uint32_t job = stretch.first; job < stretch.end; job++) {
        struct job_status status = group_job(group, job);
        bool unended = status.state < JOB_FULFILLED;
        if (unended || (entry->undo && status.effect == EFFECT_APPLIED)) {
            set_add(unended ? &wanted->unended : &wanted->undoable, job);
            if (status.generation < wanted->least_generation) {
                wanted->least_generation = status.generation;
            }
        }
    }
}

/* Only the group target's own jobs: two targets may share a journal, and each has its own fence. */
static void ask_rows(const struct fence *fence, struct pg_request *request)
{
    const struct group_view *view = fence->view;
    struct wanted wanted = {.least_generation = INT32_MAX};
    for (uint32_t e = 0; e < view->spec->entry_count; e++) {
        const struct entry *entry = &view->spec->entries[e];
        for (struct stretch at = {0}; spec_next_stretch(view->spec, entry, &at);) {
            if (at.target == fence->group_target) {
                want_jobs(&wanted, view->group, entry, at);
            }
        }
    }
    CLEANUP(memory_release) char *unended = set_finish(&wanted.unended);
    CLEANUP(memory_release) char *undoable = set_finish(&wanted.undoable);
    pg_request_query(request, SQL(unrecorded_commits, .group = pg_id(view->row.id),
                                  .unended = pg_text(unended), .undoable = pg_text(undoable),
                                  .least_generation = pg_integer(wanted.least_generation)));
    pg_request_query(request, SQL(journal_barrier));
}

static void hand_over(const struct fence *fence, const PGresult *result)
{
    const struct group_view *view = fence->view;
    int count = PQntuples(result);
    struct fact *facts = memory_zeroed((size_t)count + 1, sizeof *facts);
    for (int i = 0; i < count; i++) {
        struct journal_row row = journal_row_read(result, i);
        facts[i] = row.fact;
        facts[i].detail = detail_read(result, i);
        facts[i].detail->commit_order = row.commit_order;
    }
    core_group_target_fenced(runner_of(view)->core, view->group, fence->group_target, facts,
                             (size_t)count, timestamp_monotonic_us());
    home_wake(view->home);
}

static void fence_free(struct fence *fence)
{
    group_view_release(fence->view);
    free(fence);
}

static void proceed(void *context);

static void pause_fence(struct fence *fence)
{
    home_defer(fence->view->home, fence->pause_ms, proceed, fence);
    fence->pause_ms = backoff_next_ms(fence->pause_ms, PAUSE_MIN_MS, PAUSE_MAX_MS);
}

static void on_reply(void *context, const struct pg_reply *reply)
{
    struct fence *fence = context;
    if (!runner_of(fence->view)) {
        fence_free(fence);
        return;
    }
    if (reply->status != PG_OK) {
        /* After a failover the retirement may be gone. */
        set_stage(fence, FENCE_RETIRE);
        home_defer(fence->view->home, target_fail(fence->target, &reply->error), proceed, fence);
        return;
    }
    struct pg_row row =
        pg_first_row(reply, &sql_retire_nodes, &sql_evict_nodes, &sql_unrecorded_commits);
    if (fence->stage == FENCE_READ) {
        hand_over(fence, row.result);
        fence_free(fence);
    } else if (fence->stage == FENCE_EVICT && pg_read_integer(&row, "backends_left") > 0) {
        pause_fence(fence);
    } else {
        set_stage(fence, fence->stage + 1);
        proceed(fence);
    }
}

static void proceed(void *context)
{
    struct fence *fence = context;
    const struct group_view *view = fence->view;
    struct target *target = fence->target;
    if (!runner_of(view)) {
        fence_free(fence);
        return;
    }
    if (!target->configured || !target->route.found || !target->route.identity ||
        route_differs(target)) {
        target_wake(target);
        fence->pause_ms = target_last_error(target) ? PAUSE_DOWN_MS : fence->pause_ms;
        pause_fence(fence);
        return;
    }
    struct pg_request *request = pg_request_new();
    if (fence->stage == FENCE_RETIRE) {
        pg_request_query(request, SQL(retire_nodes, .nodes = pg_text(view->row.past_owners),
                                      .target = pg_text(target->name)));
    } else if (fence->stage == FENCE_EVICT) {
        pg_request_query(request, SQL(evict_nodes, .nodes = pg_text(view->row.past_owners),
                                      .target = pg_text(target->name)));
    } else {
        ask_rows(fence, request);
    }
    pg_pool_send(target->admin, request, on_reply, fence);
}

void fence_begin(struct group_view *view, uint32_t group_target)
{
    struct fence *fence = memory_zeroed(1, sizeof *fence);
    *fence = (struct fence){group_view_hold(view),
                            target_named(runner_of(view), view->spec->targets[group_target]),
                            group_target, FENCE_RETIRE, PAUSE_MIN_MS};
    proceed(fence);
}
