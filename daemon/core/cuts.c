#include "core/cuts.h"

#include <string.h>

#include "base/invariant.h"
#include "core/attempt.h"
#include "core/retry.h"

enum {
    PART_JOBS_MAX = 5000
};

struct cut *cuts_ask(const struct group_target *group_target, uint32_t job)
{
    const struct spec *spec = group_target->active->spec;
    if (growth_kind_of(spec, job) != GROWN_REMAINDER &&
        !(spec->growth && spec->growth->jobs[job].too_big)) {
        return NULL;
    }
    struct cut *cut = cut_new(job);
    if (growth_is(spec, EXPANSION_TABLE)) {
        chunks_choose_size(group_target, cut);
    }
    return cut;
}

static void add(struct active_group *active, struct pending_outcome outcome)
{
    active->writes.cut_jobs += outcome.cut->count - 1;
    active->writes.cut_bytes += outcome.cut->bytes;
    pending_writes_add(active, outcome);
}

bool cuts_take(struct attempt_state *attempt)
{
    struct active_group *active = attempt->active;
    struct cut *cut = attempt->info.cut;
    INVARIANT(cut && cut->count > 0);
    if (!growth_has_room(active->spec->growth, active->writes.cut_jobs + cut->count - 1,
                         active->writes.cut_bytes + cut->bytes)) {
        return false;
    }
    struct pending_outcome outcome = attempt_outcome(attempt, 0, JOB_WAITING);
    outcome.fact.attempts--;
    outcome.awaited = true;
    /* A chunk that is split goes on in a new generation, so that a home which is restored to before
     * the split cannot take the commit of a half for that of the whole. */
    outcome.journaled = growth_kind_of(active->spec, cut->job) == GROWN_REMAINDER;
    outcome.fact.generation += !outcome.journaled;
    outcome.cut = cut;
    attempt->info.cut = NULL;
    attempt_group_target(attempt)->in_backoff++;
    add(active, outcome);
    return true;
}

bool cuts_await_next_pass(struct group_target *group_target, uint32_t job)
{
    struct active_group *active = group_target->active;
    const struct growth *growth = active->spec->growth;
    if (!growth_is(active->spec, EXPANSION_REPEAT) ||
        growth->targets[group_target_number(group_target)].last_job != job) {
        return false;
    }
    if (!group_target->adds_pass) {
        struct pending_outcome outcome = pending_outcome_of(active, job, STEP_DO, JOB_RUNNING);
        outcome.journaled = true;
        outcome.cut = cut_new(job);
        cut_add(outcome.cut, GROWN_READY, NULL, growth->jobs[job].size);
        cut_add(outcome.cut, GROWN_READY, NULL, growth->jobs[job].size + 1);
        group_target->adds_pass = true;
        active->unended++;
        add(active, outcome);
    }
    return true;
}

static void forget(struct pending_writes *writes, const struct cut *cut)
{
    writes->cut_jobs -= cut->count - 1;
    writes->cut_bytes -= cut->bytes;
}

/* The verdict is not to wait behind a million rows that will not run. */
static void drop(struct active_group *active, struct pending_outcome *outcome)
{
    forget(&active->writes, outcome->cut);
    cut_free(outcome->cut);
    outcome->cut = NULL;
    outcome->fact.generation -= !outcome->journaled;
    outcome->journaled = true;
    active->writes.cut_stored = 0;
}

static void count_cut(struct counts *counts, const struct spec *spec, const struct cut *cut)
{
    counts->total += (uint32_t)cut->count - 1;
    counts_add(counts, (struct job){0}, (int32_t)cut->count - 1);
    counts->table_rows -= growth_table_rows(spec, cut->job);
    for (size_t i = 0; growth_is(spec, EXPANSION_TABLE) && i < cut->count; i++) {
        counts->table_rows += cut->jobs[i].size;
    }
}

bool cuts_compose(struct active_group *active, struct pending_outcome *outcome)
{
    struct pending_writes *writes = &active->writes;
    const struct cut *cut = outcome->cut;
    if (active->gate != GATE_OPEN && outcome->awaited) {
        drop(active, outcome);
        return true;
    }
    size_t from = writes->cut_stored + 1;
    size_t end = from;
    for (size_t bytes = 0;
         end < cut->count && end - from < PART_JOBS_MAX && bytes < RECORD_BYTES_MAX; end++) {
        bytes += cut->jobs[end].values ? strlen(cut->jobs[end].values) : 0;
    }
    writes->record.part = (struct cut_part){cut, from, end, active->spec->job_count};
    writes->cut_stored = end < cut->count ? end - 1 : 0;
    if (end == cut->count) {
        count_cut(&writes->record.counts, active->spec, cut);
    }
    return end == cut->count;
}

void cuts_recorded(struct active_group *active, const struct pending_outcome *outcome)
{
    struct group_target *group_target = &active->group_targets[outcome->group_target];
    uint32_t first = active->spec->job_count;
    jobs_add_cut(active->group, outcome->cut);
    forget(&active->writes, outcome->cut);
    cut_free(outcome->cut);
    plan_offer(group_target, first, active->spec->job_count);
    in_order_add(group_target, first, active->spec->job_count);
    if (outcome->awaited) {
        active->unended += active->spec->job_count - first;
        retry_recorded(active, outcome);
    } else {
        group_target->adds_pass = false;
        cancel_waiting(active, group_target);
    }
}
