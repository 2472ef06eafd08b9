/* Making a record of a group's pending writes, and showing them once the home has stored it. */
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/invariant.h"
#include "base/memory.h"
#include "core/retry.h"
#include "core/sequence.h"

static void set_stage(struct active_group *active, enum record_stage stage)
{
    enum record_stage before = active->writes.stage;
    INVARIANT(stage == (before == RECORD_OUT ? RECORD_IDLE : before + 1));
    INVARIANT(before == RECORD_IDLE || active->core->recording > 0);
    active->writes.stage = stage;
    active->core->recording += before == RECORD_IDLE;
    active->core->recording -= stage == RECORD_IDLE;
}

static bool has_finished(const struct active_group *active)
{
    return active->state.verdict != VERDICT_PENDING && active->unended == 0 &&
           active->unfenced == 0 && !active->attempts && !undo_is_owed(active);
}

void record_review(struct active_group *active)
{
    struct pending_writes *writes = &active->writes;
    const struct group_state *stored = &active->group->state;
    bool due = writes->count > writes->first || active->state.verdict != stored->verdict ||
               active->state.stopped != stored->stopped || has_finished(active);
    if (due && writes->stage == RECORD_IDLE) {
        set_stage(active, RECORD_ASKED);
        actions_add(active, ACTION_RECORD, 0);
    }
}

static const char *why_cancelled(const struct active_group *active, const struct fact *fact)
{
    if (fact->kind == FACT_UNDO) {
        return "the undo of a later job failed";
    }
    if (fact->detail->failure == FAILURE_DEPENDENCY) {
        return "a job that it comes after was not fulfilled";
    }
    if (fact->detail->failure == FAILURE_ROLLED_BACK) {
        return "another job of its atomic group was rejected";
    }
    switch (active->state.reason.code) {
    case REASON_DEADLINE:
        return "the group's deadline passed";
    case REASON_MAX_FAILURES:
        return "too many jobs were rejected";
    case REASON_DEPENDENCY:
        return "a group that this one comes after did not succeed";
    case REASON_ABORTED:
    case REASON_DISCONNECTED:
        return "the group was aborted";
    default:
        break;
    }
    if (active->spec->continues) {
        return "the group was stopped after its verdict";
    }
    return active->state.winner != NO_JOB ? "another job won" : "another job was rejected";
}

static void complete_detail(const struct active_group *active, struct pending_outcome *outcome)
{
    if (!outcome->fact.detail) {
        outcome->fact.detail = detail_new();
        outcome->fact.detail->failure = outcome->failure;
    }
    struct detail *detail = outcome->fact.detail;
    if (detail->started_at_us == 0) {
        detail->started_at_us = home_time(active->core, outcome->started_at_us);
    }
    if (detail->ended_at_us == 0 && outcome->fact.state != JOB_RUNNING) {
        detail->ended_at_us = home_time(active->core, outcome->at_us);
    }
    detail->cancel_requested_at_us = home_time(active->core, outcome->cancel_requested_at_us);
    if (outcome->fact.state == JOB_CANCELLED && !detail->message) {
        detail->message = memory_string(why_cancelled(active, &outcome->fact));
    }
}

void record_count_ending(struct counts *counts, const struct group *group,
                         const struct pending_outcome *outcome)
{
    const struct fact *fact = &outcome->fact;
    uint32_t jobs = fact->last - fact->first + 1;
    if (fact->kind == FACT_UNDO) {
        counts->applied -= fact->state == JOB_FULFILLED ? jobs : 0;
        counts->undone += fact->state == JOB_FULFILLED ? jobs : 0;
        return;
    }
    for (uint32_t job = fact->first, next; job <= fact->last; job = next) {
        next = jobs_alike_end(group, job, fact->last + 1);
        counts_add(counts, group->jobs[job], -(int32_t)(next - job));
    }
    struct job ended = {.state = fact->state, .effect = fact->effect, .uncounted = fact->uncounted};
    counts_add(counts, ended, (int32_t)jobs);
    counts->rows_changed += outcome->rows_changed;
    for (uint32_t job = fact->first; fact->state == JOB_FULFILLED && job <= fact->last; job++) {
        counts->table_rows_done += growth_table_rows(group->spec, job);
    }
}

static void gather_facts(struct active_group *active)
{
    struct pending_writes *writes = &active->writes;
    size_t most = MIN(writes->count - writes->first, (size_t)RECORD_FACTS_MAX);
    writes->facts = most > 0 ? memory_zeroed(most, sizeof *writes->facts) : NULL;
    writes->record = (struct record){.counts = active->group->counts, .facts = writes->facts};
    for (size_t bytes = 0; writes->sent < most && bytes < RECORD_BYTES_MAX; writes->sent++) {
        struct pending_outcome *outcome = &writes->outcomes[writes->first + writes->sent];
        if (outcome->cut && (writes->record.part.cut || !cuts_compose(active, outcome))) {
            return;
        }
        if (outcome->cut) {
            writes->facts[writes->record.fact_count++] = outcome->fact;
        } else {
            writes->bytes -= pending_outcome_size(outcome);
            complete_detail(active, outcome);
            bytes += pending_outcome_size(outcome);
            writes->facts[writes->record.fact_count++] = outcome->fact;
        }
        if (outcome->fact.state >= JOB_FULFILLED) {
            record_count_ending(&writes->record.counts, active->group, outcome);
        }
    }
}

/* As much of the observed state as the outcomes up to number `through` justify. */
static struct group_state state_through(const struct active_group *active, uint64_t through)
{
    const struct pending_writes *writes = &active->writes;
    if (through < writes->verdict_after) {
        return active->group->state;
    }
    struct group_state state = active->state;
    state.stopped &= through >= writes->stopped_after;
    if (through == pending_writes_length(writes) && has_finished(active)) {
        state.settled = true;
        state.holds_sequence =
            sequence_is_held(active->spec, &state, &writes->record.counts, active->undo.failed);
        state.settled_at_us = home_time(active->core, active->core->now_us);
    }
    return state;
}

void record_compose(struct active_group *active)
{
    struct pending_writes *writes = &active->writes;
    struct record *record = &writes->record;
    set_stage(active, RECORD_OUT);
    gather_facts(active);
    record->state = state_through(active, writes->recorded + writes->sent);
    INVARIANT(!record->state.settled || record->counts.waiting + record->counts.running == 0);
}

static void show_facts(struct active_group *active)
{
    struct pending_writes *writes = &active->writes;
    for (size_t i = 0; i < writes->sent; i++) {
        /* A copy, because showing one outcome may add others and move them all. */
        struct pending_outcome outcome = writes->outcomes[writes->first + i];
        if (outcome.cut) {
            cuts_recorded(active, &outcome);
        } else if (outcome.awaited) {
            retry_recorded(active, &outcome);
        } else if (outcome.fact.state >= JOB_FULFILLED) {
            pending_writes_show_ending(active, &outcome);
        }
    }
}

static void drop_record(struct pending_writes *writes)
{
    facts_free(writes->facts, writes->record.fact_count);
    writes->facts = NULL;
    writes->first += writes->sent;
    writes->recorded += writes->sent;
    writes->sent = 0;
    size_t left = writes->count - writes->first;
    if (writes->first > left) {
        memmove(writes->outcomes, writes->outcomes + writes->first,
                left * sizeof *writes->outcomes);
        writes->first = 0;
        writes->count = left;
    }
}

static void publish_state(struct active_group *active, enum event_type type, int64_t at_us)
{
    const struct group_state *state = &active->group->state;
    const struct counts *counts = &active->group->counts;
    struct group_event event = {.type = type,
                                .at_us = at_us,
                                .verdict = state->verdict,
                                .rejected = counts->rejected,
                                .incomplete = active->spec->mode == MODE_ALL_SETTLED &&
                                              counts->fulfilled < counts->total,
                                .code = reason_code_name(state->reason.code)};
    actions_publish(active, 0, event, state->reason.sqlstate);
}

static void show_state(struct active_group *active, const struct group_state *stored)
{
    struct group_state *state = &active->group->state;
    bool decided = stored->verdict != state->verdict;
    if (!decided && stored->stopped == state->stopped && !stored->settled) {
        return;
    }
    char *message = state->reason.message;
    *state = *stored;
    state->reason.message = memory_string(stored->reason.message);
    free(message);
    if (decided) {
        publish_state(active, EVENT_VERDICT, state->verdict_at_us);
    }
    if (state->settled) {
        publish_state(active, EVENT_SETTLED, state->settled_at_us);
    }
    actions_add(active, ACTION_WAKE_WAITERS, 0);
}

void record_stored(struct active_group *active)
{
    show_facts(active);
    show_state(active, &active->writes.record.state);
    drop_record(&active->writes);
    set_stage(active, RECORD_IDLE);
}

void record_settled_in_commit(struct active_group *active, int64_t at_us)
{
    INVARIANT(active->group->counts.fulfilled == active->spec->job_count);
    record_discard(active);
    active->writes = (struct pending_writes){0};
    show_state(active, &(struct group_state){.round = active->state.round,
                                             .verdict = VERDICT_FULFILLED,
                                             .reason.job = NO_JOB,
                                             .winner = NO_JOB,
                                             .settled = true,
                                             .verdict_at_us = at_us,
                                             .settled_at_us = at_us});
}

void record_discard(struct active_group *active)
{
    struct pending_writes *writes = &active->writes;
    for (size_t i = writes->first; i < writes->count; i++) {
        detail_free(writes->outcomes[i].fact.detail);
        cut_free(writes->outcomes[i].cut);
    }
    active->core->recording -= writes->stage != RECORD_IDLE;
    free(writes->outcomes);
    free(writes->facts);
}
