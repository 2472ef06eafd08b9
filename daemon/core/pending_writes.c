#include "core/pending_writes.h"

#include "base/memory.h"
#include "core/active_group.h"

enum {
    /* Enough to fill the next record while one is out. */
    BACKLOG_FACTS_MAX = 2 * RECORD_FACTS_MAX,
    BACKLOG_BYTES_MAX = 4 * RECORD_BYTES_MAX,
};

struct pending_outcome pending_outcome_of(const struct active_group *active, uint32_t job,
                                          enum step_kind kind, enum job_state state)
{
    struct pending_outcome outcome = {.fact = jobs_fact(active->group, job, kind),
                                      .group_target = spec_target_of(active->spec, job),
                                      .at_us = active->core->now_us};
    outcome.fact.state = state;
    return outcome;
}

void pending_outcome_count_rows(struct pending_outcome *outcome, const struct detail *detail)
{
    int64_t rows = outcome->fact.effect == EFFECT_APPLIED ? detail_rows_changed(detail) : 0;
    outcome->fact.uncounted = rows < 0;
    outcome->rows_changed = rows < 0 ? 0 : rows;
}

uint64_t pending_writes_length(const struct pending_writes *writes)
{
    return writes->recorded + (writes->count - writes->first);
}

bool pending_writes_is_full(const struct pending_writes *writes)
{
    return writes->count - writes->first >= BACKLOG_FACTS_MAX || writes->bytes >= BACKLOG_BYTES_MAX;
}

static bool absorb(struct pending_writes *writes, const struct pending_outcome *outcome)
{
    if (writes->count == writes->first + writes->sent) {
        return false;
    }
    struct pending_outcome *last = &writes->outcomes[writes->count - 1];
    bool absorbed = !last->cut && !outcome->cut && last->group_target == outcome->group_target &&
                    last->failure == outcome->failure &&
                    last->started_at_us == outcome->started_at_us &&
                    last->at_us == outcome->at_us &&
                    last->cancel_requested_at_us == outcome->cancel_requested_at_us &&
                    fact_absorb(&last->fact, &outcome->fact);
    last->rows_changed += absorbed ? outcome->rows_changed : 0;
    return absorbed;
}

void pending_writes_add(struct active_group *active, struct pending_outcome outcome)
{
    struct pending_writes *writes = &active->writes;
    struct fact *fact = &outcome.fact;
    for (uint32_t end = fact->last + 1; fact->first < end; fact->first = fact->last + 1) {
        fact->last = fact_last_before(fact->first, end);
        if (!absorb(writes, &outcome)) {
            writes->outcomes =
                memory_grow(writes->outcomes, &writes->capacity, writes->count + 1, sizeof outcome);
            writes->outcomes[writes->count++] = outcome;
            writes->bytes += pending_outcome_size(&outcome);
        }
    }
}

static enum event_type event_for(const struct fact *fact)
{
    if (fact->state == JOB_FULFILLED) {
        return fact->kind == FACT_UNDO ? EVENT_UNDONE : EVENT_FULFILLED;
    }
    return fact->state == JOB_REJECTED ? EVENT_REJECTED : EVENT_CANCELLED;
}

void pending_writes_show_ending(struct active_group *active, const struct pending_outcome *outcome)
{
    const struct fact *fact = &outcome->fact;
    const struct detail *detail = fact->detail;
    group_set_job_state(active->group, fact);
    group_add_rows_changed(active->group, outcome->rows_changed);
    if (fact->kind == FACT_DO && fact->state == JOB_FULFILLED) {
        for (uint32_t job = fact->first; job <= fact->last; job++) {
            plan_job_fulfilled(active, job);
        }
    }
    struct group_event event = actions_event_of(fact, event_for(fact));
    event.at_us = home_time(active->core, outcome->at_us);
    event.code = failure_code_name(detail ? detail->failure : outcome->failure);
    event.duration_us = outcome->started_at_us ? outcome->at_us - outcome->started_at_us : 0;
    actions_publish(active, outcome->group_target, event, detail ? detail->sqlstate : "");
}

void pending_writes_add_ending(struct active_group *active, struct pending_outcome outcome)
{
    if (outcome.journaled) {
        pending_writes_show_ending(active, &outcome);
        return;
    }
    for (uint32_t job = outcome.fact.first; job <= outcome.fact.last; job++) {
        active->group->jobs[job].use = USE_TAKEN;
    }
    pending_writes_add(active, outcome);
}
