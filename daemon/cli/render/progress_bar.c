#include "cli/render/progress_bar.h"

#include <inttypes.h>
#include <string.h>

#include "base/memory.h"
#include "base/timestamp.h"
#include "cli/base/json_get.h"
#include "cli/base/output.h"

enum {
    BAR_WIDTH = 24,
    BAR_INTERVAL_MS = 250,
    POLL_INTERVAL_MS = 1000, /* without a terminal */
    LINE_INTERVAL_S = 10,
    FIRST_LINE_S = 2,
};

int64_t progress_bar_interval_ms(void)
{
    return is_terminal(stderr) ? BAR_INTERVAL_MS : POLL_INTERVAL_MS;
}

/* How much is done in a second, or 0 if that cannot be told yet. */
static double measure_rate(struct progress_bar *progress, int64_t now_us, int64_t ended)
{
    size_t count = progress->sample_count;
    if (count == 0 ||
        now_us - progress->samples[(count - 1) % PROGRESS_SAMPLES].at_us >= US_PER_SECOND) {
        progress->samples[count % PROGRESS_SAMPLES].at_us = now_us;
        progress->samples[count % PROGRESS_SAMPLES].ended = ended;
        progress->sample_count = ++count;
    }
    size_t oldest = count > PROGRESS_SAMPLES ? count % PROGRESS_SAMPLES : 0;
    int64_t span_us = now_us - progress->samples[oldest].at_us;
    int64_t gained = ended - progress->samples[oldest].ended;
    return span_us > 0 && gained > 0 ? (double)gained * 1e6 / (double)span_us : 0;
}

/* A group that gets on is not held, although some of its jobs wait their turn. */
static bool is_hold(const struct report *report, struct json item)
{
    bool in_line =
        json_has_text(item, "code", "queue") || json_has_text(item, "code", "connections");
    return in_line ? report->running == 0 : !waiting_is_routine(item);
}

static bool is_held(const struct report *report)
{
    struct json_cursor items = json_get_items(report->json, "waiting_for");
    for (struct json item; report->running == 0 && json_next_item(&items, &item);) {
        if (is_hold(report, item)) {
            return true;
        }
    }
    return false;
}

static void tell_new_holds(struct progress_bar *progress, const struct report *report,
                           struct arena *arena)
{
    struct buffer holds = {0};
    struct json_cursor items = json_get_items(report->json, "waiting_for");
    for (struct json item; json_next_item(&items, &item);) {
        if (!is_hold(report, item)) {
            continue;
        }
        const char *text = waiting_text(arena, item);
        const char *line = arena_format(arena, "\n%s\n", text);
        if (!strstr(buffer_text(&progress->holds), line)) {
            bool lags = progress->lag_limit && json_has_text(item, "code", "hold_while") &&
                        json_has_text(item, "message", "hold_while is true");
            say("%s %s", json_has_text(item, "code", "target") ? "waiting for" : "held:",
                lags ? arena_format(arena, "a standby is more than %s behind", progress->lag_limit)
                     : text);
        }
        buffer_add_string(&holds, line);
    }
    buffer_free(&progress->holds);
    progress->holds = holds;
}

/* How far the group has come, in the unit that suits it. */
struct measure {
    int64_t done;
    int64_t total; /* 0 if it cannot be known */
    const char *text;
};

static struct measure measure_of(struct arena *arena, const struct report *report)
{
    struct json growth = json_member(report->json, "growth");
    int64_t changed = json_get_integer(report->json, "rows_changed");
    int64_t ended = report->total - report->waiting - report->running;
    if (json_has_text(growth, "by", "repeat")) {
        return (struct measure){changed, 0,
                                arena_format(arena, "%s changed in %" PRId64 " pass%s",
                                             counted(arena, changed, "row"), report->jobs_fulfilled,
                                             report->jobs_fulfilled == 1 ? "" : "es")};
    }
    if (!json_has_text(growth, "by", "table")) {
        return (struct measure){
            ended, report->total,
            arena_format(arena, "%" PRId64 "/%" PRId64 " jobs", ended, report->total)};
    }
    int64_t done = json_get_integer(growth, "rows_done");
    int64_t rows = json_get_integer(growth, "rows");
    const char *text = arena_format(arena, "%" PRId64 "/%" PRId64 " rows", done, rows);
    if (changed != done && json_has(report->json, "rows_changed")) {
        text = arena_format(arena, "%s, %" PRId64 " changed", text, changed);
    }
    return (struct measure){done, rows, text};
}

static void add_pacing(struct buffer *out, const struct report *report)
{
    struct json_cursor items = json_get_items(report->json, "waiting_for");
    for (struct json item; json_next_item(&items, &item);) {
        if (json_has_text(item, "code", "wal_rate")) {
            buffer_add_string(out, ", held by --max-wal-rate");
        } else if (json_has_text(item, "code", "rate") && json_has(report->json, "growth")) {
            buffer_add_string(out, ", held by --rate");
        }
    }
}

static void describe(struct buffer *out, struct arena *arena, const struct report *report,
                     struct measure measure, double rate)
{
    buffer_add_string(out, measure.text);
    if (report->rejected > 0) {
        buffer_add_format(out, ", %" PRId64 " rejected", report->rejected);
    }
    if (!json_has(report->json, "growth")) {
        buffer_add_format(out, ", %" PRId64 " running", report->running);
    }
    if (json_get_flag(report->json, "paused")) {
        buffer_add_string(out, ", paused");
    } else if (report->decided && report->waiting + report->running == 0) {
        buffer_add_format(out, ", settling with %" PRId64 " applied", report->applied);
    } else if (is_held(report)) {
        buffer_add_string(out, ", held");
    } else if (rate > 0) {
        double left_us = (double)(measure.total - measure.done) / rate * 1e6;
        buffer_add_format(out, ", %.*f/s", rate < 10 ? 1 : 0, rate);
        if (measure.total > 0) {
            buffer_add_format(
                out, ", %s left",
                elapsed_text(arena, left_us < 1e6 ? US_PER_SECOND : (int64_t)left_us));
        }
    }
    add_pacing(out, report);
}

void progress_bar_show(struct progress_bar *progress, const struct report *report)
{
    CLEANUP(arena_free) struct arena arena = {0};
    CLEANUP(buffer_free) struct buffer text = {0};
    int64_t now_us = timestamp_monotonic_us();
    struct measure measure = measure_of(&arena, report);
    int64_t percent = measure.total > 0 ? measure.done * 100 / measure.total : 0;
    const char *share = measure.total > 0 ? arena_format(&arena, "%" PRId64 "%%, ", percent) : "";
    tell_new_holds(progress, report, &arena);
    describe(&text, &arena, report, measure, measure_rate(progress, now_us, measure.done));
    if (is_terminal(stderr) && measure.total == 0) {
        say_status(text.data);
    } else if (is_terminal(stderr)) {
        char bar[BAR_WIDTH + 1] = {0};
        memset(bar, '-', BAR_WIDTH);
        memset(bar, '#', (size_t)(percent * BAR_WIDTH / 100));
        say_status(arena_format(&arena, "[%s] %3" PRId64 "%% %s", bar, percent, text.data));
    } else if (progress->line_at_us == 0) {
        progress->line_at_us = now_us + FIRST_LINE_S * US_PER_SECOND;
    } else if (now_us >= progress->line_at_us) {
        say("%s%s", share, text.data);
        progress->line_at_us = now_us + LINE_INTERVAL_S * US_PER_SECOND;
    }
}

void progress_bar_free(struct progress_bar *progress)
{
    buffer_free(&progress->holds);
}
