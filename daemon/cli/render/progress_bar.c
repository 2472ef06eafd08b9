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

/* Jobs a second, or 0 if that cannot be told yet. */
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

static void describe(struct buffer *out, struct arena *arena, const struct report *report,
                     int64_t ended, double rate)
{
    buffer_add_format(out, "%" PRId64 "/%" PRId64 " jobs", ended, report->total);
    if (report->rejected > 0) {
        buffer_add_format(out, ", %" PRId64 " rejected", report->rejected);
    }
    buffer_add_format(out, ", %" PRId64 " running", report->running);
    if (json_get_flag(report->json, "paused")) {
        buffer_add_string(out, ", paused");
    } else if (report->decided && report->waiting + report->running == 0) {
        buffer_add_format(out, ", settling with %" PRId64 " applied", report->applied);
    } else if (is_held(report)) {
        buffer_add_string(out, ", held");
    } else if (rate > 0) {
        double left_us = (double)(report->total - ended) / rate * 1e6;
        buffer_add_format(out, ", %.*f/s, %s left", rate < 10 ? 1 : 0, rate,
                          elapsed_text(arena, left_us < 1e6 ? US_PER_SECOND : (int64_t)left_us));
    }
}

void progress_bar_show(struct progress_bar *progress, const struct report *report)
{
    CLEANUP(arena_free) struct arena arena = {0};
    CLEANUP(buffer_free) struct buffer text = {0};
    int64_t now_us = timestamp_monotonic_us();
    int64_t ended = report->total - report->waiting - report->running;
    int64_t percent = report->total > 0 ? ended * 100 / report->total : 0;
    tell_new_holds(progress, report, &arena);
    describe(&text, &arena, report, ended, measure_rate(progress, now_us, ended));
    if (is_terminal(stderr)) {
        char bar[BAR_WIDTH + 1] = {0};
        memset(bar, '-', BAR_WIDTH);
        memset(bar, '#', (size_t)(percent * BAR_WIDTH / 100));
        say_status(arena_format(&arena, "[%s] %3" PRId64 "%% %s", bar, percent, text.data));
    } else if (progress->line_at_us == 0) {
        progress->line_at_us = now_us + FIRST_LINE_S * US_PER_SECOND;
    } else if (now_us >= progress->line_at_us) {
        say("%" PRId64 "%%, %s", percent, text.data);
        progress->line_at_us = now_us + LINE_INTERVAL_S * US_PER_SECOND;
    }
}

void progress_bar_free(struct progress_bar *progress)
{
    buffer_free(&progress->holds);
}
