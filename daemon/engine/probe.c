/* Work that only looks, on a job connection: `hold_while` and a dry run. */
#include <utlist.h>

#include "base/memory.h"
#include "base/timestamp.h"
#include "engine/dispatch.h"

/* The core numbers its attempts from 1. */
#define FIRST_PROBE_ID (UINT64_C(1) << 63)

void probe_run(struct target *target, const struct work *work, probe_done *done, void *context)
{
    struct node *node = target->engine->node;
    struct job_work *job = job_work_new(node, target, FIRST_PROBE_ID + node->probes++);
    job->work = *work;
    job->began_at_us = timestamp_monotonic_us();
    job->done = done;
    job->context = context;
    job_work_offer(job);
}

void probe_end(struct job_work *job, struct detail *detail, const char *trouble)
{
    probe_done *done = job->done;
    void *context = job->context;
    job_work_free(job);
    done(context, detail, trouble);
}

static struct job_work *find_hopeless(const struct target *target, int64_t now_us, bool trouble)
{
    struct job_work *job;
    DL_FOREACH (target->ready, job) {
        int64_t waited_us = now_us - job->began_at_us;
        if (!job->loaded && waited_us > (trouble ? 0 : job->work.timeout_ms * US_PER_MS)) {
            return job;
        }
    }
    return NULL;
}

void probes_review(struct target *target)
{
    if (!target->ready) {
        return;
    }
    CLEANUP(memory_release)
    char *trouble = target->migrating ? NULL : memory_string(target_trouble(target));
    int64_t now_us = timestamp_monotonic_us();
    struct job_work *job;
    while ((job = find_hopeless(target, now_us, trouble != NULL))) {
        probe_end(job, NULL, trouble ? trouble : "none of the target's connections came free");
    }
}
