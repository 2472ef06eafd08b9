#include "store/schedules.h"

#include "base/memory.h"
#include "base/word.h"
#include "json/write.h"

bool schedule_read(struct pg_row *row, struct arena *arena, struct schedule *schedule,
                   struct error *error)
{
    struct timing *timing = &schedule->timing;
    *schedule = (struct schedule){arena_string(arena, pg_read_text(row, "name"))};
    timing->expression = arena_string(arena, pg_read_text(row, "cron"));
    timing->every_ms = pg_read_integer(row, "every_ms");
    timing->zone_name = arena_string(arena, pg_read_text(row, "time_zone"));
    bool known = word_parse(catch_up_names, COUNT_OF(catch_up_names), pg_read_text(row, "catch_up"),
                            &schedule->catch_up);
    schedule->catch_up_window_ms = pg_read_integer(row, "catch_up_window_ms");
    known &= word_parse(overlap_names, COUNT_OF(overlap_names), pg_read_text(row, "overlap"),
                        &schedule->overlap);
    schedule->jitter_ms = pg_read_integer(row, "jitter_ms");
    schedule->pause_after = (uint32_t)pg_read_integer(row, "pause_after");
    schedule->expect_every_ms = pg_read_integer(row, "expect_every_ms");
    if (!known) {
        return error_set(error, ERROR_WRONG_STATE, "its catch_up or its overlap is not known");
    }
    return !timing->expression || cron_parse(timing->expression, &timing->cron, error) ||
           error_prefix(error, "cron: ");
}

bool zone_read(struct pg_row *row, struct arena *arena, struct timing *timing, struct error *error)
{
    struct json list = json_trusted(pg_read_text(row, "spans"));
    struct zone_span *spans = arena_array(arena, json_count(list) + 1, sizeof *spans);
    struct json_cursor items = json_open(list);
    timing->zone = (struct zone){spans};
    for (struct json pair, from, offset; json_next_item(&items, &pair);) {
        struct json_cursor numbers = json_open(pair);
        if (json_next_item(&numbers, &from) && json_next_item(&numbers, &offset)) {
            spans[timing->zone.count++] =
                (struct zone_span){json_integer_or(from, 0), json_integer_or(offset, 0)};
        }
    }
    return list.text || error_set(error, ERROR_WRONG_STATE, "the home has no time zone \"%s\"",
                                  timing->zone_name);
}

struct slot_state slot_state_read(struct pg_row *row)
{
    return (struct slot_state){
        .cursor = {pg_read_time(row, "counted_to"), pg_read_time(row, "last_slot"),
                   pg_read_time(row, "resumed_at"), pg_read_time(row, "planned_at")},
        .last_run_us = pg_read_time(row, "last_run"),
        .paused = pg_read_boolean(row, "paused"),
        .running = (uint32_t)pg_read_integer(row, "running"),
        .queued = (uint32_t)pg_read_integer(row, "queued"),
        .has_backlog = pg_read_boolean(row, "has_backlog"),
        .first = {pg_read_time(row, "slot"), pg_read_time(row, "previous_slot")},
    };
}

static void put_record(struct buffer *out, const struct slot_record *record)
{
    static const char *const reasons[] = {
        [SKIP_MISSED] = "missed", [SKIP_OVERLAP] = "overlap", [SKIP_PAUSED] = "paused"};
    json_begin_object(out, NULL);
    json_put_time(out, "slot", record->slot.at_us);
    json_put_time(out, "last_slot", record->last_us);
    json_put_integer(out, "slots", record->count);
    json_put_time(out, "previous_slot", record->slot.previous_us);
    json_put_string(out, "cause", record->cause == SLOT_TIMER ? "timer" : "catch_up");
    json_put_string(out, "state", record->skip == SKIP_NONE ? "queued" : "skipped");
    json_put_string(out, "reason", reasons[record->skip]);
    json_end_object(out);
}

void store_plan(struct pg_request *request, const char *name, struct id stamp,
                const struct slot_plan *plan, bool keys_kept)
{
    CLEANUP(buffer_free) struct buffer out = {0};
    json_begin_object(&out, NULL);
    json_put_time(&out, "counted_to", plan->cursor.counted_to_us);
    json_put_time(&out, "last_slot", plan->cursor.last_slot_us);
    json_put_time(&out, "resumed_at", plan->cursor.resumed_at_us);
    json_put_time(&out, "planned_at", plan->cursor.planned_at_us);
    json_put_time(&out, "next_slot", plan->next_slot_us);
    json_put_time(&out, "due_at", plan->due_at_us);
    json_put_time(&out, "replacing", plan->replacing_us);
    json_put_time(&out, "start", plan->start.at_us);
    json_begin_array(&out, "records");
    for (size_t i = 0; i < plan->record_count; i++) {
        put_record(&out, &plan->records[i]);
    }
    json_end_array(&out);
    json_end_object(&out);
    pg_request_query(request, SQL(advance_schedule, .name = pg_text(name), .stamp = pg_id(stamp),
                                  .plan = pg_text(out.data), .keys_kept = pg_boolean(keys_kept)));
}

void store_schedule(struct pg_request *request, const struct schedule_change *change)
{
    const struct schedule *schedule = change->schedule;
    const struct timing *timing = &schedule->timing;
    CLEANUP(buffer_free) struct buffer out = {0};
    json_begin_object(&out, NULL);
    json_put_string(&out, "name", schedule->name);
    json_put_string(&out, "owner", change->owner);
    json_put_string(&out, "cron", timing->expression);
    json_put_integer_if(&out, "every_ms", timing->every_ms != 0, timing->every_ms);
    json_put_string(&out, "time_zone", timing->zone_name);
    json_put_string(&out, "catch_up", catch_up_names[schedule->catch_up]);
    json_put_integer(&out, "catch_up_window_ms", schedule->catch_up_window_ms);
    json_put_string(&out, "overlap", overlap_names[schedule->overlap]);
    json_put_integer(&out, "jitter_ms", schedule->jitter_ms);
    json_put_integer_if(&out, "pause_after", schedule->pause_after != 0, schedule->pause_after);
    json_put_integer_if(&out, "expect_every_ms", schedule->expect_every_ms != 0,
                        schedule->expect_every_ms);
    json_put_boolean(&out, "keys_expire", change->keys_expire);
    json_put_time(&out, "counted_to", change->now_us);
    json_put_time(&out, "last_slot", timing_previous_us(timing, change->now_us + 1));
    json_put_time(&out, "next_slot", timing_next_us(timing, change->now_us));
    json_end_object(&out);
    pg_request_query(request, SQL(put_schedule, .definition = pg_text(out.data),
                                  .work = pg_text(schedule->work), .was = pg_time(change->was_us)));
}
