#include "calls/schedule/answers.h"

#include "base/duration.h"
#include "base/memory.h"
#include "json/write.h"

static void put_duration(struct buffer *out, const char *name, int64_t duration_ms)
{
    char text[DURATION_TEXT_SIZE];
    json_put_string(out, name, duration_ms > 0 ? duration_format(duration_ms, text) : NULL);
}

static void put_slot_time(struct buffer *out, const char *name, int64_t slot_us)
{
    char text[SLOT_TEXT_SIZE];
    json_put_string(out, name, slot_us != 0 ? slot_format(slot_us, text) : NULL);
}

void answer_put_timing(struct buffer *out, const struct timing *timing, bool broken)
{
    CLEANUP(buffer_free) struct buffer words = {0};
    if (!broken) {
        timing_describe(timing, &words);
    }
    json_put_string(out, "cron", timing->expression);
    put_duration(out, "every", timing->every_ms);
    json_put_string(out, "time_zone", timing->zone_name);
    json_put_string(out, "description", words.data);
}

void answer_put_schedule(struct buffer *out, struct pg_row row)
{
    CLEANUP(arena_free) struct arena arena = {0};
    struct schedule schedule;
    struct error unused;
    bool broken = !schedule_read(&row, &arena, &schedule, &unused);
    json_put_string(out, "name", schedule.name);
    json_put_string(out, "user", pg_read_text(&row, "owner"));
    answer_put_timing(out, &schedule.timing, broken);
    json_put_string(out, "catch_up", catch_up_names[schedule.catch_up]);
    put_duration(out, "catch_up_window",
                 schedule.catch_up != CATCH_UP_NONE ? schedule.catch_up_window_ms : 0);
    json_put_string(out, "overlap", overlap_names[schedule.overlap]);
    put_duration(out, "jitter", schedule.jitter_ms);
    json_put_integer_if(out, "pause_after", schedule.pause_after > 0, schedule.pause_after);
    put_duration(out, "expect_every", schedule.expect_every_ms);
    json_put_boolean(out, "paused", !pg_read_is_null(&row, "paused_reason"));
    json_put_string(out, "paused_reason", pg_read_text(&row, "paused_reason"));
    json_put_string(out, "note", pg_read_text(&row, "note"));
    json_put_string(out, "problem", pg_read_text(&row, "problem"));
    put_slot_time(out, "next_slot", pg_read_time(&row, "next_slot"));
    json_put_time(out, "last_success_at", pg_read_time(&row, "last_success_at"));
    json_put_integer(out, "failures", pg_read_integer(&row, "failures"));
    json_put_boolean(out, "overdue", pg_read_boolean(&row, "overdue"));
    json_put_integer(out, "running", pg_read_integer(&row, "running"));
    json_put_integer(out, "queued", pg_read_integer(&row, "queued"));
    json_put_time(out, "created_at", pg_read_time(&row, "created_at"));
    json_put_time(out, "changed_at", pg_read_time(&row, "changed_at"));
}

void answer_put_slot(struct buffer *out, struct pg_row row)
{
    static const char *const texts[] = {"cause", "state", "reason", "message", "key"};
    put_slot_time(out, "slot", pg_read_time(&row, "slot"));
    put_slot_time(out, "last_slot", pg_read_time(&row, "last_slot"));
    json_put_integer_if(out, "slots", !pg_read_is_null(&row, "slots"),
                        pg_read_integer(&row, "slots"));
    put_slot_time(out, "previous_slot", pg_read_time(&row, "previous_slot"));
    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        json_put_string(out, texts[i], pg_read_text(&row, texts[i]));
    }
    json_put_integer(out, "unknown", pg_read_integer(&row, "unknown"));
    json_put_time(out, "recorded_at", pg_read_time(&row, "recorded_at"));
    json_put_time(out, "settled_at", pg_read_time(&row, "settled_at"));
}

void answer_put_times(struct buffer *out, const struct inquiry *inquiry)
{
    const struct request *asked = inquiry->call->request;
    CLEANUP(buffer_free) struct buffer local = {0};
    bool broken = inquiry->broken && inquiry->timing == &inquiry->stored.timing;
    uint32_t count = broken ? 0 : asked->count != 0 ? asked->count : SCHEDULE_TIMES_DEFAULT;
    int64_t slot_us = asked->from_us != 0 ? asked->from_us : inquiry->now_us;
    int64_t end_us = slot_us + SCHEDULE_YEARS_AHEAD * INT64_C(366) * 24 * 3600 * US_PER_SECOND;
    json_begin_array(out, "times");
    json_begin_array(&local, NULL);
    for (;
         count > 0 && (slot_us = timing_next_us(inquiry->timing, slot_us)) != 0 && slot_us < end_us;
         count--) {
        put_slot_time(out, NULL, slot_us);
        char text[SLOT_TEXT_SIZE];
        json_put_string(&local, NULL, slot_format_local(slot_us, inquiry->timing->zone, text));
    }
    json_end_array(&local);
    json_end_array(out);
    json_put_raw(out, "local_times", local.data);
}
