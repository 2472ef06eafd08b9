/* The results that an attempt's `$result` parameters read. */
#include <stdlib.h>

#include "base/memory.h"
#include "engine/dispatch.h"
#include "store/details.h"

enum {
    RETRY_DELAY_MS = 100
};

/* The attempt may be stopped, and its node lost, while the home is asked. */
struct fetch {
    struct loaded *loaded;
    uint64_t attempt;
};

static void add_source(struct job_work *job, size_t *capacity, uint32_t source)
{
    uint32_t count = job->work.source_count;
    if (group_job(job->loaded->group, source).state != JOB_FULFILLED) {
        return;
    }
    for (uint32_t i = 0; i < count; i++) {
        if (job->sources[i].job == source) {
            return;
        }
    }
    job->sources = memory_grow(job->sources, capacity, count + 1, sizeof *job->sources);
    job->sources[count] = (struct source){source, loaded_kept(job->loaded, source)};
    job->work.sources = job->sources;
    job->work.source_count++;
}

/* The steps of an atomic group read each other's results, and after a retry also those of jobs that
 * an earlier round left fulfilled. */
static void list_sources(struct job_work *job)
{
    const struct work *work = &job->work;
    uint32_t index = work->steps[0].job;
    bool may_read = work->spec->atomic ? group_counts(job->loaded->group)->fulfilled > 0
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
                add_source(job, &capacity, spec_result_source(work->spec, index, &params[i]));
            }
        }
    }
}

static struct job_work *find_attempt(struct fetch *fetch)
{
    const struct node *node = fetch->loaded->node;
    struct job_work *job = node && !node->lost ? job_work_find(node, fetch->attempt) : NULL;
    if (!job) {
        loaded_release(fetch->loaded);
        free(fetch);
    }
    return job;
}

static void ask(void *context);

static void on_details(void *context, const struct pg_reply *reply)
{
    struct fetch *fetch = context;
    struct job_work *job = find_attempt(fetch);
    if (!job) {
        return;
    }
    if (reply->status != PG_OK) {
        engine_defer(job->node->engine, RETRY_DELAY_MS, ask, fetch);
        return;
    }
    job->fetched = memory_zeroed(job->work.source_count, sizeof(struct detail *));
    for (uint32_t i = 0; i < job->work.source_count; i++) {
        struct row row = row_at(reply->results[0], (int)i);
        job->sources[i].detail = job->fetched[i] = detail_read(&row);
        if (job->fetched[i] && job->work.kind == STEP_DO) {
            loaded_keep(job->loaded, job->sources[i].job, job->fetched[i]);
        }
    }
    loaded_release(fetch->loaded);
    free(fetch);
    job_work_offer(job);
}

static void ask(void *context)
{
    struct fetch *fetch = context;
    const struct job_work *job = find_attempt(fetch);
    if (!job) {
        return;
    }
    uint32_t count = job->work.source_count;
    CLEANUP(memory_release) struct want *wants = memory_zeroed(count, sizeof *wants);
    for (uint32_t i = 0; i < count; i++) {
        uint32_t source = job->sources[i].job;
        wants[i] = (struct want){source, group_job(job->loaded->group, source).generation, STEP_DO,
                                 JOB_FULFILLED};
    }
    struct pg_request *request = pg_request_new();
    store_details(request, job->work.group, wants, count, INT64_MAX);
    pg_pool_send(job->node->engine->reads, request, on_details, fetch);
}

bool sources_gather(struct job_work *job)
{
    list_sources(job);
    for (uint32_t i = 0; i < job->work.source_count; i++) {
        if (!job->sources[i].detail) {
            struct fetch *fetch = memory_zeroed(1, sizeof *fetch);
            *fetch = (struct fetch){loaded_hold(job->loaded), job->id};
            ask(fetch);
            return false;
        }
    }
    return true;
}
