/* The members of a report that are about the whole group. */
#include <string.h>

#include "base/memory.h"
#include "base/timestamp.h"
#include "calls/replay.h"
#include "calls/report/queue_json.h"
#include "calls/report/report.h"
#include "protocol/live_json.h"
#include "protocol/report_json.h"
#include "runner/own.h"
#include "runner/target.h"
#include "runner/waits.h"
#include "json/write.h"

static void put_job_index(struct buffer *out, const char *name, uint32_t job)
{
    if (job == NO_JOB) {
        json_put_null(out, name);
    } else {
        json_put_integer(out, name, job);
    }
}

static void put_reason(struct buffer *out, const struct reason *reason, const char *errors)
{
    if (reason->code == REASON_NONE) {
        json_put_null(out, "reason");
        return;
    }
    json_begin_object(out, "reason");
    json_put_string(out, "code", reason_code_name(reason->code));
    put_job_index(out, "job", reason->code == REASON_JOB_REJECTED ? reason->job : NO_JOB);
    json_put_string(out, "sqlstate", reason->sqlstate[0] ? reason->sqlstate : NULL);
    json_put_string(out, "message", reason->message);
    if (errors) {
        json_put_raw(out, "errors", errors);
    }
    json_end_object(out);
}

static bool is_paused(const struct group_row *row)
{
    return row->controls.paused && !row->state.settled;
}

static void put_totals(struct buffer *out, const struct group_row *row)
{
    const struct counts *counts = &row->counts;
    int64_t start_us = row->controls.start_at_us;
    int64_t end_us = row->state.settled ? row->state.settled_at_us : timestamp_now_us();
    bool none_counted = counts->uncounted + counts->unknown > 0 && counts->rows_changed == 0 &&
                        counts->uncounted == counts->applied + counts->undone;
    json_put_integer_if(out, "rows_changed", !none_counted, counts->rows_changed);
    json_put_integer(out, "uncounted", counts->uncounted);
    json_put_integer_if(out, "duration_ms", start_us != 0,
                        row->earlier_ms +
                            (end_us > start_us ? (end_us - start_us) / US_PER_MS : 0));
}

static void put_growth(struct buffer *out, const struct group_row *row)
{
    if (!row->grows_by) {
        json_put_null(out, "growth");
        return;
    }
    bool is_table = strcmp(row->grows_by, "table") == 0;
    json_begin_object(out, "growth");
    json_put_string(out, "by", row->grows_by);
    json_put_integer_if(out, "rows", is_table, row->counts.table_rows);
    json_put_integer_if(out, "rows_done", is_table, row->counts.table_rows_done);
    json_end_object(out);
}

static void put_summary(struct buffer *out, const struct group_row *row, const char *errors)
{
    const struct group_state *state = &row->state;
    json_put_string(out, "key", row->key);
    json_put_string(out, "correlation_id", row->correlation_id);
    json_put_string(out, "mode", row->mode);
    json_put_string(out, "queue", row->queue);
    json_put_string(out, "tenant", row->tenant);
    json_put_string(out, "sequence", row->sequence);
    json_put_integer(out, "priority", row->priority);
    json_put_integer(out, "round", state->round);
    json_put_string(out, "verdict", verdict_name(state->verdict));
    json_put_boolean(out, "settled", state->settled);
    json_put_boolean(out, "paused", is_paused(row));
    json_put_boolean(out, "holds_sequence", state->holds_sequence);
    put_job_index(out, "winner", state->winner);
    put_reason(out, &state->reason, errors);
    report_put_counts(out, "counts", &row->counts);
    put_totals(out, row);
    json_put_time(out, "accepted_at", row->accepted_at_us);
    json_put_time(out, "run_at", row->run_at_us);
    json_put_time(out, "settled_at", state->settled_at_us);
}

void report_put_summary(struct buffer *out, const struct group_row *row)
{
    put_summary(out, row, NULL);
}

static void add_own_waits(struct live *waits, const struct runner *runner,
                          const struct group_row *row)
{
    CLEANUP(arena_free) struct arena arena = {0};
    struct queue_state queue = queues_state(runner, row->queue);
    char time[TIMESTAMP_TEXT_SIZE];
    if (row->controls.paused) {
        live_add_wait(waits, (struct live_wait){
                                 "paused", NULL,
                                 row->paused_by_crashes
                                     ? "it is paused because the daemons that ran it kept crashing"
                                     : "it is paused"});
    }
    if (row->run_at_us > timestamp_now_us() && row->owner == 0) {
        live_add_wait(waits,
                      (struct live_wait){"run_at", NULL,
                                         arena_format(&arena, "it is not due before %s",
                                                      timestamp_format(row->run_at_us, time))});
    } else if (queue.paused) {
        live_add_wait(waits, (struct live_wait){
                                 "queue", NULL,
                                 arena_format(&arena, "the queue \"%s\" is paused", row->queue)});
    }
}

static void add_unserved(struct live *waits, const struct runner *runner, const char *name)
{
    const struct target *target = target_find(runner, name);
    const char *error = target && target->configured ? target_last_error(target) : NULL;
    live_add_wait(waits,
                  (struct live_wait){
                      "target", name,
                      error ? error : "no running daemon has this target with the group's others"});
}

/* The home counts only the services' targets. */
static bool is_unserved(const struct runner *runner, const struct group_row *row)
{
    return row->unserved_target && row->owner == 0 && !own_serves(runner, row);
}

struct live report_waits(const struct runner *runner, const struct group_row *row,
                         const struct live *live)
{
    struct live waits = {0};
    if (!row->state.settled && row->controls.abort == REASON_NONE) {
        add_own_waits(&waits, runner, row);
    }
    if (is_unserved(runner, row) && live_is_empty(live)) {
        add_unserved(&waits, runner, row->unserved_target);
    }
    for (size_t i = 0; i < live->wait_count; i++) {
        live_add_wait(&waits, live->waits[i]);
    }
    if (waits.wait_count == 0 && live_is_empty(live) && row->counts.waiting > 0 &&
        !row->controls.behind && row->controls.abort == REASON_NONE) {
        if (row->unserved_target && own_serves(runner, row)) {
            live_add_wait(&waits,
                          (struct live_wait){
                              "daemon", NULL,
                              "no daemon has it now, and no service is running to take it on"});
        } else {
            waits_add_from_row(&waits, runner, row);
        }
    }
    return waits;
}

void report_put_group(struct buffer *out, const struct call *call, const struct group_row *row,
                      const struct live *live, const char *errors)
{
    CLEANUP(live_clear) struct live waits = report_waits(call->runner, row, live);
    report_add_sequence_wait(&waits, call->request, row);
    const char *paused_reason = row->paused_by_crashes ? "crashes" : "request";
    put_summary(out, row, errors);
    json_put_time(out, "verdict_at", row->state.verdict_at_us);
    json_put_integer(out, "revision", row->revision);
    put_growth(out, row);
    json_put_raw(out, "follow_ups", row->state.settled && row->follow_ups ? row->follow_ups : "[]");
    json_put_boolean(out, "replayed", call->replay.replayed);
    replay_put_differences(out, call);
    json_put_string(out, "erased", row->erased);
    if (call->replay.id_unrecorded) {
        json_put_boolean(out, "correlation_id_unrecorded", true);
    }
    json_put_string(out, "paused_reason", is_paused(row) ? paused_reason : NULL);
    live_put_waits(out, &waits);
    limits_put(out, row->controls.concurrency, row->controls.rate);
}

void report_put_next_offset(struct buffer *out, uint32_t job)
{
    put_job_index(out, "next_offset", job);
}
