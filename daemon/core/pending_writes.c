/* From observed to durable: what a round has to store, and showing it once it is stored. */
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "core/active_group.h"

enum {
    RECORD_FACTS_MAX = 2000,
    RECORD_BYTES_MAX = 1024 * 1024,
    /* Enough to fill the next record while one is out. */
    BACKLOG_FACTS_MAX = 2 * RECORD_FACTS_MAX,
    BACKLOG_BYTES_MAX = 4 * RECORD_BYTES_MAX,
};

static size_t size_of(const struct note *note)
{
    return note->fact.detail ? detail_size(note->fact.detail) : 0;
}

uint64_t pending_writes_length(const struct pending_writes *writes)
{
    return writes->recorded + (writes->count - writes->head);
}

bool pending_writes_is_full(const struct pending_writes *writes)
{
    return writes->count - writes->head >= BACKLOG_FACTS_MAX || writes->bytes >= BACKLOG_BYTES_MAX;
}

static bool absorb(struct pending_writes *writes, const struct note *note)
{
    if (writes->count == writes->head + writes->sent) {
        return false;
    }
    struct note *last = &writes->notes[writes->count - 1];
    return last->group_target == note->group_target && last->journaled == note->journaled &&
           last->failure == note->failure && last->started_at_us == note->started_at_us &&
           last->at_us == note->at_us &&
           last->cancel_requested_at_us == note->cancel_requested_at_us &&
           fact_absorb(&last->fact, &note->fact);
}

void pending_writes_add(struct active_group *active, struct note note)
{
    struct pending_writes *writes = &active->writes;
    struct fact *fact = &note.fact;
    for (uint32_t end = fact->last + 1; fact->first < end; fact->first = fact->last + 1) {
        fact->last = (end - fact->first > FACT_JOBS_MAX ? fact->first + FACT_JOBS_MAX : end) - 1;
        if (!absorb(writes, &note)) {
            writes->notes =
                memory_grow(writes->notes, &writes->capacity, writes->count + 1, sizeof note);
            writes->notes[writes->count++] = note;
            writes->bytes += size_of(&note);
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

static void show_ending(struct active_group *active, const struct note *note)
{
    const struct fact *fact = &note->fact;
    const struct detail *detail = fact->detail;
    group_apply_outcome(active->group, fact);
    if (fact->kind == FACT_DO && fact->state == JOB_FULFILLED) {
        for (uint32_t job = fact->first; job <= fact->last; job++) {
            plan_job_fulfilled(active, job);
        }
    }
    struct group_event event = {.type = event_for(fact),
                                .at_us = home_time(active->core, note->at_us),
                                .job = fact->first,
                                .job_count = fact->last - fact->first + 1,
                                .undo = fact->kind == FACT_UNDO,
                                .attempt = fact->attempts,
                                .effect = fact->effect,
                                .code = failure_code_name(detail ? detail->failure : note->failure),
                                .duration_us =
                                    note->started_at_us ? note->at_us - note->started_at_us : 0};
    actions_publish(active, note->group_target, event, detail ? detail->sqlstate : "");
}

void pending_writes_add_ending(struct active_group *active, struct note note)
{
    if (note.journaled && !note.unflushed) {
        show_ending(active, &note);
        return;
    }
    for (uint32_t job = note.fact.first; job <= note.fact.last; job++) {
        active->group->jobs[job].use = USE_TAKEN;
    }
    pending_writes_add(active, note);
}

static bool has_finished(const struct active_group *active)
{
    return active->state.verdict != VERDICT_PENDING && active->open == 0 && active->unfenced == 0 &&
           !undo_is_owed(active);
}

void pending_writes_review(struct active_group *active)
{
    struct pending_writes *writes = &active->writes;
    const struct group_state *stored = &active->group->state;
    bool due = writes->count > writes->head || active->state.verdict != stored->verdict ||
               active->state.stopped != stored->stopped || has_finished(active);
    if (due && !writes->asked) {
        writes->asked = true;
        active->core->recording++;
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

static void complete_detail(const struct active_group *active, struct note *note)
{
    if (!note->fact.detail) {
        note->fact.detail = detail_new();
        note->fact.detail->failure = note->failure;
    }
    struct detail *detail = note->fact.detail;
    if (detail->started_at_us == 0) {
        detail->started_at_us = home_time(active->core, note->started_at_us);
    }
    if (detail->ended_at_us == 0 && note->fact.state != JOB_RUNNING) {
        detail->ended_at_us = home_time(active->core, note->at_us);
    }
    detail->cancel_requested_at_us = home_time(active->core, note->cancel_requested_at_us);
    if (note->fact.state == JOB_CANCELLED && !detail->message) {
        detail->message = memory_string(why_cancelled(active, &note->fact));
    }
}

static void count_ending(struct counts *counts, const struct group *group, const struct fact *fact)
{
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
    counts_add(counts, (struct job){.state = fact->state, .effect = fact->effect}, (int32_t)jobs);
}

static void gather_facts(struct active_group *active)
{
    struct pending_writes *writes = &active->writes;
    size_t most = writes->count - writes->head;
    most = most < RECORD_FACTS_MAX ? most : RECORD_FACTS_MAX;
    writes->facts = most > 0 ? memory_zeroed(most, sizeof *writes->facts) : NULL;
    writes->record = (struct record){.counts = active->group->counts, .facts = writes->facts};
    for (size_t bytes = 0; writes->sent < most && bytes < RECORD_BYTES_MAX; writes->sent++) {
        struct note *note = &writes->notes[writes->head + writes->sent];
        if (!note->journaled) {
            writes->bytes -= size_of(note);
            complete_detail(active, note);
            bytes += size_of(note);
            writes->facts[writes->record.fact_count++] = note->fact;
        }
        if (note->fact.state >= JOB_FULFILLED) {
            count_ending(&writes->record.counts, active->group, &note->fact);
        }
    }
}

/* As much of the observed state as the notes up to number `through` justify. */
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
        state.settled_at_us = home_time(active->core, active->core->now_us);
    }
    return state;
}

const struct record *core_record(struct core *core, struct group *group, int64_t now_us)
{
    struct active_group *active = group->active;
    if (!active || !active->writes.asked) {
        return NULL;
    }
    struct pending_writes *writes = &active->writes;
    core->now_us = now_us;
    if (!writes->out) {
        writes->out = true;
        gather_facts(active);
        writes->record.state = state_through(active, writes->recorded + writes->sent);
    }
    return &writes->record;
}

static void show_facts(struct active_group *active)
{
    struct pending_writes *writes = &active->writes;
    for (size_t i = 0; i < writes->sent; i++) {
        /* A copy, because showing one note may add others and move them all. */
        struct note note = writes->notes[writes->head + i];
        if (note.awaited) {
            retry_release(active, &note);
        } else if (note.fact.state >= JOB_FULFILLED) {
            show_ending(active, &note);
        }
    }
}

static void drop_record(struct pending_writes *writes)
{
    facts_free(writes->facts, writes->record.fact_count);
    writes->facts = NULL;
    writes->head += writes->sent;
    writes->recorded += writes->sent;
    writes->sent = 0;
    writes->out = writes->asked = false;
    size_t left = writes->count - writes->head;
    if (writes->head > left) {
        memmove(writes->notes, writes->notes + writes->head, left * sizeof *writes->notes);
        writes->head = 0;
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

void core_recorded(struct core *core, struct group *group, int64_t now_us)
{
    struct active_group *active = group->active;
    if (!active || !active->writes.out) {
        return;
    }
    core->now_us = now_us;
    show_facts(active);
    show_state(active, &active->writes.record.state);
    drop_record(&active->writes);
    core->recording--;
    if (group->state.settled) {
        active_group_unload(active);
    } else {
        active_group_advance(active);
    }
}

void pending_writes_free(struct active_group *active)
{
    struct pending_writes *writes = &active->writes;
    for (size_t i = writes->head; i < writes->count; i++) {
        detail_free(writes->notes[i].fact.detail);
    }
    active->core->recording -= writes->asked;
    free(writes->notes);
    free(writes->facts);
}
