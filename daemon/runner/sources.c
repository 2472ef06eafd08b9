/* The results that an attempt's `$result` parameters read. */
#include <stdlib.h>

#include "base/memory.h"
#include "runner/state.h"
#include "runner/work_item.h"
#include "store/details.h"

enum {
    RETRY_DELAY_MS = 100
};

/* The attempt may be stopped, and its node lost, while the home is asked. */
struct fetch {
    struct group_view *view;
    uint64_t attempt;
};

static void add_source(struct work_item *item, size_t *capacity, uint32_t source)
{
    uint32_t count = item->work.source_count;
    if (group_job(item->view->group, source).state != JOB_FULFILLED) {
        return;
    }
    for (uint32_t i = 0; i < count; i++) {
        if (item->sources[i].job == source) {
            return;
        }
    }
    item->sources = memory_grow(item->sources, capacity, count + 1, sizeof *item->sources);
    item->sources[count] = (struct source){source, group_view_kept(item->view, source)};
    item->work.sources = item->sources;
    item->work.source_count++;
}

/* The steps of an atomic group read each other's results, and after a retry also those of jobs that
 * an earlier round left fulfilled. */
static void list_sources(struct work_item *item)
{
    const struct work *work = &item->work;
    uint32_t index = work->steps[0].job;
    bool may_read = work->spec->atomic ? group_counts(item->view->group)->fulfilled > 0
                                       : spec_entry_of(work->spec, index)->uses_results;
    if (work->kind == STEP_DO && !may_read) {
        return;
    }
    CLEANUP(arena_free) struct arena arena = {0};
    size_t capacity = 0;
    for (uint32_t step = 0; step < work->step_count; step++) {
        const struct param *params;
        index = work->steps[step].job;
        uint32_t count = spec_params(work->spec, index, work->kind, &arena, &params);
        for (uint32_t i = 0; i < count; i++) {
            if (params[i].type == PARAM_RESULT) {
                add_source(item, &capacity, spec_result_source(work->spec, index, &params[i]));
            }
        }
    }
}

static struct work_item *find_attempt(struct fetch *fetch)
{
    struct work_item *item =
        runner_of(fetch->view) ? work_item_find(fetch->view, fetch->attempt) : NULL;
    if (!item) {
        group_view_release(fetch->view);
        free(fetch);
    }
    return item;
}

static void ask(void *context);

static void on_details(void *context, const struct pg_reply *reply)
{
    struct fetch *fetch = context;
    struct work_item *item = find_attempt(fetch);
    if (!item) {
        return;
    }
    if (reply->status != PG_OK) {
        home_defer(item->view->home, RETRY_DELAY_MS, ask, fetch);
        return;
    }
    item->fetched = memory_zeroed(item->work.source_count, sizeof(struct detail *));
    for (uint32_t i = 0; i < item->work.source_count; i++) {
        item->sources[i].detail = item->fetched[i] =
            detail_read(pg_result(reply, &sql_step_details), (int)i);
        if (item->fetched[i] && item->work.kind == STEP_DO) {
            group_view_keep(item->view, item->sources[i].job, item->fetched[i]);
        }
    }
    group_view_release(fetch->view);
    free(fetch);
    work_item_offer(item);
}

static void ask(void *context)
{
    struct fetch *fetch = context;
    const struct work_item *item = find_attempt(fetch);
    if (!item) {
        return;
    }
    uint32_t count = item->work.source_count;
    CLEANUP(memory_release) struct wanted_detail *wants = memory_zeroed(count, sizeof *wants);
    for (uint32_t i = 0; i < count; i++) {
        uint32_t source = item->sources[i].job;
        wants[i] = (struct wanted_detail){source, group_job(item->view->group, source).generation,
                                          STEP_DO, JOB_FULFILLED};
    }
    struct pg_request *request = pg_request_new();
    store_details(request, item->work.group, wants, count, INT64_MAX);
    pg_pool_send(item->view->home->own_reads, request, on_details, fetch);
}

bool sources_gather(struct work_item *item)
{
    list_sources(item);
    for (uint32_t i = 0; i < item->work.source_count; i++) {
        if (!item->sources[i].detail) {
            struct fetch *fetch = memory_zeroed(1, sizeof *fetch);
            *fetch = (struct fetch){group_view_hold(item->view), item->id};
            ask(fetch);
            return false;
        }
    }
    return true;
}
