/* From observed to durable: what a round has to store, and showing it once it is stored. */
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "core/round.h"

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

uint64_t ledger_length(const struct ledger *ledger)
{
    return ledger->recorded + (ledger->count - ledger->head);
}

bool ledger_is_full(const struct ledger *ledger)
{
    return ledger->count - ledger->head >= BACKLOG_FACTS_MAX || ledger->bytes >= BACKLOG_BYTES_MAX;
}

static bool absorb(struct ledger *ledger, const struct note *note)
{
    if (ledger->count == ledger->head + ledger->sent) {
        return false;
    }
    struct note *last = &ledger->notes[ledger->count - 1];
    return last->lane == note->lane && last->journaled == note->journaled &&
           last->failure == note->failure && last->started_at_us == note->started_at_us &&
           last->at_us == note->at_us &&
           last->cancel_requested_at_us == note->cancel_requested_at_us &&
           fact_absorb(&last->fact, &note->fact);
}

void ledger_add(struct round *round, struct note note)
{
    struct ledger *ledger = &round->ledger;
    struct fact *fact = &note.fact;
    for (uint32_t end = fact->last + 1; fact->first < end; fact->first = fact->last + 1) {
        fact->last = (end - fact->first > FACT_JOBS_MAX ? fact->first + FACT_JOBS_MAX : end) - 1;
        if (!absorb(ledger, &note)) {
            ledger->notes =
                memory_grow(ledger->notes, &ledger->capacity, ledger->count + 1, sizeof note);
            ledger->notes[ledger->count++] = note;
            ledger->bytes += size_of(&note);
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

static void show_ending(struct round *round, const struct note *note)
{
    const struct fact *fact = &note->fact;
    const struct detail *detail = fact->detail;
    group_apply_outcome(round->group, fact);
    if (fact->kind == FACT_DO && fact->state == JOB_FULFILLED) {
        for (uint32_t job = fact->first; job <= fact->last; job++) {
            plan_job_fulfilled(round, job);
        }
    }
    struct group_event event = {.type = event_for(fact),
                                .at_us = home_time(round->core, note->at_us),
                                .job = fact->first,
                                .job_count = fact->last - fact->first + 1,
                                .undo = fact->kind == FACT_UNDO,
                                .attempt = fact->attempts,
                                .effect = fact->effect,
                                .code = failure_code_name(detail ? detail->failure : note->failure),
                                .duration_us =
                                    note->started_at_us ? note->at_us - note->started_at_us : 0};
    actions_publish(round, note->lane, event, detail ? detail->sqlstate : "");
}

void ledger_add_ending(struct round *round, struct note note)
{
    if (note.journaled && !note.unflushed) {
        show_ending(round, &note);
        return;
    }
    for (uint32_t job = note.fact.first; job <= note.fact.last; job++) {
        round->group->jobs[job].use = USE_TAKEN;
    }
    ledger_add(round, note);
}

static bool has_finished(const struct round *round)
{
    return round->standing.verdict != VERDICT_PENDING && round->open == 0 && round->unfenced == 0 &&
           !undo_is_owed(round);
}

void ledger_review(struct round *round)
{
    struct ledger *ledger = &round->ledger;
    const struct standing *stored = &round->group->standing;
    bool due = ledger->count > ledger->head || round->standing.verdict != stored->verdict ||
               round->standing.stopped != stored->stopped || has_finished(round);
    if (due && !ledger->asked) {
        ledger->asked = true;
        round->core->recording++;
        actions_add(round, ACTION_RECORD, 0);
    }
}

static const char *why_cancelled(const struct round *round, const struct fact *fact)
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
    switch (round->standing.reason.code) {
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
    if (round->spec->continues) {
        return "the group was stopped after its verdict";
    }
    return round->standing.winner != NO_JOB ? "another job won" : "another job was rejected";
}

static void complete_detail(const struct round *round, struct note *note)
{
    if (!note->fact.detail) {
        note->fact.detail = detail_new();
        note->fact.detail->failure = note->failure;
    }
    struct detail *detail = note->fact.detail;
    if (detail->started_at_us == 0) {
        detail->started_at_us = home_time(round->core, note->started_at_us);
    }
    if (detail->ended_at_us == 0 && note->fact.state != JOB_RUNNING) {
        detail->ended_at_us = home_time(round->core, note->at_us);
    }
    detail->cancel_requested_at_us = home_time(round->core, note->cancel_requested_at_us);
    if (note->fact.state == JOB_CANCELLED && !detail->message) {
        detail->message = memory_string(why_cancelled(round, &note->fact));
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

static void gather_facts(struct round *round)
{
    struct ledger *ledger = &round->ledger;
    size_t most = ledger->count - ledger->head;
    most = most < RECORD_FACTS_MAX ? most : RECORD_FACTS_MAX;
    ledger->facts = most > 0 ? memory_zeroed(most, sizeof *ledger->facts) : NULL;
    ledger->record = (struct record){.counts = round->group->counts, .facts = ledger->facts};
    for (size_t bytes = 0; ledger->sent < most && bytes < RECORD_BYTES_MAX; ledger->sent++) {
        struct note *note = &ledger->notes[ledger->head + ledger->sent];
        if (!note->journaled) {
            ledger->bytes -= size_of(note);
            complete_detail(round, note);
            bytes += size_of(note);
            ledger->facts[ledger->record.fact_count++] = note->fact;
        }
        if (note->fact.state >= JOB_FULFILLED) {
            count_ending(&ledger->record.counts, round->group, &note->fact);
        }
    }
}

/* As much of the observed standing as the notes up to number `through` justify. */
static struct standing standing_through(const struct round *round, uint64_t through)
{
    const struct ledger *ledger = &round->ledger;
    if (through < ledger->verdict_after) {
        return round->group->standing;
    }
    struct standing standing = round->standing;
    standing.stopped &= through >= ledger->stopped_after;
    if (through == ledger_length(ledger) && has_finished(round)) {
        standing.settled = true;
        standing.settled_at_us = home_time(round->core, round->core->now_us);
    }
    return standing;
}

const struct record *core_record(struct core *core, struct group *group, int64_t now_us)
{
    struct round *round = group->round;
    if (!round || !round->ledger.asked) {
        return NULL;
    }
    struct ledger *ledger = &round->ledger;
    core->now_us = now_us;
    if (!ledger->out) {
        ledger->out = true;
        gather_facts(round);
        ledger->record.standing = standing_through(round, ledger->recorded + ledger->sent);
    }
    return &ledger->record;
}

static void show_facts(struct round *round)
{
    struct ledger *ledger = &round->ledger;
    for (size_t i = 0; i < ledger->sent; i++) {
        /* A copy, because showing one note may add others and move them all. */
        struct note note = ledger->notes[ledger->head + i];
        if (note.awaited) {
            retry_release(round, &note);
        } else if (note.fact.state >= JOB_FULFILLED) {
            show_ending(round, &note);
        }
    }
}

static void drop_record(struct ledger *ledger)
{
    facts_free(ledger->facts, ledger->record.fact_count);
    ledger->facts = NULL;
    ledger->head += ledger->sent;
    ledger->recorded += ledger->sent;
    ledger->sent = 0;
    ledger->out = ledger->asked = false;
    size_t left = ledger->count - ledger->head;
    if (ledger->head > left) {
        memmove(ledger->notes, ledger->notes + ledger->head, left * sizeof *ledger->notes);
        ledger->head = 0;
        ledger->count = left;
    }
}

static void publish_standing(struct round *round, enum event_type type, int64_t at_us)
{
    const struct standing *standing = &round->group->standing;
    const struct counts *counts = &round->group->counts;
    struct group_event event = {.type = type,
                                .at_us = at_us,
                                .verdict = standing->verdict,
                                .rejected = counts->rejected,
                                .incomplete = round->spec->mode == MODE_ALL_SETTLED &&
                                              counts->fulfilled < counts->total,
                                .code = reason_code_name(standing->reason.code)};
    actions_publish(round, 0, event, standing->reason.sqlstate);
}

static void show_standing(struct round *round, const struct standing *stored)
{
    struct standing *standing = &round->group->standing;
    bool decided = stored->verdict != standing->verdict;
    if (!decided && stored->stopped == standing->stopped && !stored->settled) {
        return;
    }
    char *message = standing->reason.message;
    *standing = *stored;
    standing->reason.message = memory_string(stored->reason.message);
    free(message);
    if (decided) {
        publish_standing(round, EVENT_VERDICT, standing->verdict_at_us);
    }
    if (standing->settled) {
        publish_standing(round, EVENT_SETTLED, standing->settled_at_us);
    }
    actions_add(round, ACTION_WAKE_WAITERS, 0);
}

void core_recorded(struct core *core, struct group *group, int64_t now_us)
{
    struct round *round = group->round;
    if (!round || !round->ledger.out) {
        return;
    }
    core->now_us = now_us;
    show_facts(round);
    show_standing(round, &round->ledger.record.standing);
    drop_record(&round->ledger);
    core->recording--;
    if (group->standing.settled) {
        round_unload(round);
    } else {
        round_advance(round);
    }
}

void ledger_free(struct round *round)
{
    struct ledger *ledger = &round->ledger;
    for (size_t i = ledger->head; i < ledger->count; i++) {
        detail_free(ledger->notes[i].fact.detail);
    }
    round->core->recording -= ledger->asked;
    free(ledger->notes);
    free(ledger->facts);
}
