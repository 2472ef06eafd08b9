/* `schedule_run` and `schedule_backfill`, which put slots in a schedule's queue for the scheduler
 * to start. */
#include <string.h>
#include <sys/param.h>

#include "base/memory.h"
#include "calls/methods.h"
#include "calls/schedule/answers.h"
#include "store/actions.h"
#include "json/write.h"

static void on_requested(void *context, const struct pg_reply *reply)
{
    struct call *call = context;
    if (!call_check(call, reply)) {
        return;
    }
    struct pg_row row = pg_first_row(reply, &sql_request_run);
    if (!inquiry_check(call, &row)) {
        return;
    }
    if (!pg_read_boolean(&row, "replayed")) {
        inquiry_log(call, "run");
    }
    struct buffer out = {0};
    json_begin_object(&out, NULL);
    json_put_boolean(&out, "replayed", pg_read_boolean(&row, "replayed"));
    answer_put_slot(&out, pg_first_row(reply, &sql_requested_slot));
    json_end_object(&out);
    call_succeed(call, &out);
}

static void request_run(struct inquiry *inquiry)
{
    struct call *call = inquiry->call;
    struct pg_value name = pg_text(inquiry->stored.name);
    /* A whole second could be one of the schedule's own slots. */
    int64_t slot_us = inquiry->now_us + (inquiry->now_us % US_PER_SECOND == 0);
    struct pg_request *request = pg_request_new();
    pg_request_query(request,
                     SQL(request_run, .name = name, .user = inquiry_user(call),
                         .was = pg_time(inquiry->changed_at_us),
                         .request_id = pg_text(call->request->request_id), .slot = pg_time(slot_us),
                         .previous = pg_time(timing_previous_us(inquiry->timing, slot_us)),
                         .most = pg_integer(SCHEDULE_QUEUE_MAX)));
    store_schedule_action(request, call->request);
    pg_request_query(request, SQL(requested_slot, .name = name));
    call_read(call, request, on_requested);
}

void schedule_run_begin(struct call *call)
{
    inquiry_begin(call, request_run);
}

/* The row is empty if no slot has that state. */
static struct pg_row find_state(const PGresult *counts, const char *state)
{
    int i = 0;
    for (; i < PQntuples(counts); i++) {
        struct pg_row row = pg_row(counts, i);
        if (strcmp(pg_read_text(&row, "state"), state) == 0) {
            break;
        }
    }
    return pg_row(counts, i);
}

static void on_backfilled(void *context, const struct pg_reply *reply)
{
    static const char *const states[] = {"missing", "queued",  "running",  "succeeded",
                                         "failed",  "partial", "forgotten"};
    struct call *call = context;
    int64_t added = 0;
    if (!call_check(call, reply)) {
        return;
    }
    if (!call->request->dry_run) {
        struct pg_row row = pg_first_row(reply, &sql_backfill_schedule);
        if (!inquiry_check(call, &row)) {
            return;
        }
        added = pg_read_integer(&row, "added");
        inquiry_log(call, "backfill");
    }
    struct pg_row schedule = pg_first_row(reply, &sql_schedule_by_name);
    struct buffer out = {0};
    json_begin_object(&out, NULL);
    json_put_time(&out, "from", call->request->from_us);
    json_put_time(&out, "to", call->request->to_us);
    json_put_integer(&out, "added", added);
    json_put_boolean(&out, "paused", !pg_read_is_null(&schedule, "paused_reason"));
    const PGresult *counts = pg_result(reply, &sql_count_slot_states);
    struct pg_row partial = find_state(counts, "partial");
    const char *gaps = pg_read_text(&partial, "gaps");
    json_put_raw(&out, "gaps", gaps ? gaps : "[]");
    json_begin_object(&out, "counts");
    for (size_t i = 0; i < COUNT_OF(states); i++) {
        struct pg_row row = find_state(counts, states[i]);
        json_put_integer(&out, states[i], pg_read_integer(&row, "count"));
    }
    json_end_object(&out);
    json_end_object(&out);
    call_succeed(call, &out);
}

/* Narrows the request's range to the first and the last of them. */
static bool list_slots(const struct inquiry *inquiry, struct buffer *slots, struct buffer *previous,
                       struct error *error)
{
    struct request *asked = inquiry->call->request;
    int64_t end_us = asked->to_us != 0 ? MIN(asked->to_us, inquiry->now_us) : inquiry->now_us;
    int64_t last_us = timing_previous_us(inquiry->timing, asked->from_us);
    int64_t first_us = timing_next_us(inquiry->timing, asked->from_us - 1);
    uint32_t count = 0;
    for (int64_t slot_us = first_us; slot_us != 0 && slot_us <= end_us; count++) {
        if (count == SCHEDULE_QUEUE_MAX) {
            return error_set(error, ERROR_TOO_LARGE,
                             "the range has more than 10,000 slots; backfill it in parts");
        }
        pg_array_add(slots, pg_time(slot_us));
        pg_array_add(previous, pg_time(last_us));
        last_us = slot_us;
        slot_us = timing_next_us(inquiry->timing, slot_us);
    }
    if (count == 0) {
        return error_set(error, ERROR_INVALID, "the schedule has had no slot in that range");
    }
    asked->from_us = first_us;
    asked->to_us = last_us;
    return true;
}

static void backfill(struct inquiry *inquiry)
{
    struct call *call = inquiry->call;
    CLEANUP(buffer_free) struct buffer slots = {0};
    CLEANUP(buffer_free) struct buffer previous = {0};
    struct error error;
    if (!list_slots(inquiry, &slots, &previous, &error)) {
        call_fail(call, &error);
        return;
    }
    struct pg_value name = pg_text(inquiry->stored.name);
    struct pg_value keys_kept =
        pg_boolean(call->home->settings.key_retain_ms == SPEC_RETAIN_FOREVER);
    struct pg_request *request = pg_request_new();
    if (!call->request->dry_run) {
        pg_request_query(request,
                         SQL(backfill_schedule, .name = name, .user = inquiry_user(call),
                             .was = pg_time(inquiry->changed_at_us), .slots = pg_array(&slots),
                             .previous = pg_array(&previous), .keys_kept = keys_kept,
                             .most = pg_integer(SCHEDULE_QUEUE_MAX)));
    }
    pg_request_query(request, SQL(count_slot_states, .name = name, .slots = pg_array(&slots),
                                  .previous = pg_array(&previous), .keys_kept = keys_kept));
    pg_request_query(request, SQL(schedule_by_name, .name = name));
    call_read(call, request, on_backfilled);
}

void schedule_backfill_begin(struct call *call)
{
    inquiry_begin(call, backfill);
}
