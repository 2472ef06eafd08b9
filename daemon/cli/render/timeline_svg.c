#include <inttypes.h>
#include <string.h>

#include "base/memory.h"
#include "cli/base/output.h"
#include "cli/render/timeline.h"

enum {
    WIDTH = 1100,
    MARGIN = 16,
    TRACK_LEFT = 260,
    TRACK_WIDTH = 620,
    TOP = 104,
    LANE_HEIGHT = 24,
    BAR_HEIGHT = 12,
    FOOTER_HEIGHT = 96,
    TICK_COUNT = 4,
    TITLE_COLUMNS = 120,
    CHARACTER_WIDTH = 8,
};

#define RED "#c62828"
#define GREEN "#2e7d32"
#define ORANGE "#e65100"
#define GREY "#616161"
#define BLUE_BAR "#90caf9"
#define ORANGE_BAR "#ffcc80"

/* Each around the origin. They differ in shape as well as in colour. */
static const char *const mark_shapes[MARK_KIND_COUNT] = {
    [MARK_RETRY] = "<path d='M-4 -6L5 0L-4 6Z' fill='" GREY "'/>",
    [MARK_STOPPED] = "<rect x='-4' y='-4' width='8' height='8' fill='" GREY "'/>",
    [MARK_FAILURE] = "<path d='M-5 -5L5 5M5 -5L-5 5' stroke='" RED "' stroke-width='3'/>",
    [MARK_FULFILLED] = "<circle r='5' fill='white' stroke='" GREEN "' stroke-width='2'/>",
    [MARK_CANCEL] = "<path d='M-5 -12L5 -12L0 -3Z' fill='" ORANGE "'/>",
    [MARK_UNDONE] = "<path d='M0 -7L7 0L0 7L-7 0Z' fill='" ORANGE "'/>",
    [MARK_COMMIT] = "<circle r='6' fill='" GREEN "' stroke='white'/>",
};

/* `text` is printable, which leaves only markup and two characters that XML forbids. */
static void add_text(struct buffer *out, double x, double y, const char *attributes,
                     const char *text)
{
    buffer_add_format(out, "<text x='%.1f' y='%.1f' %s>", x, y, attributes);
    for (; *text; text++) {
        if (strchr("<>&'\"", *text)) {
            buffer_add_format(out, "&#%d;", *text);
        } else if (strncmp(text, "\xef\xbf\xbe", 3) == 0 || strncmp(text, "\xef\xbf\xbf", 3) == 0) {
            buffer_add_string(out, "&#xfffd;");
            text += 2;
        } else {
            buffer_add_char(out, *text);
        }
    }
    buffer_add_string(out, "</text>\n");
}

static void add_mark(struct buffer *out, enum mark_kind kind, double x, double y)
{
    buffer_add_format(out, "<g transform='translate(%.1f %.1f)'>%s</g>\n", x, y, mark_shapes[kind]);
}

static void add_box(struct buffer *out, double x, double middle, double width, int height,
                    const char *fill)
{
    buffer_add_format(out, "<rect x='%.1f' y='%.1f' width='%.1f' height='%d' fill='%s'/>\n", x,
                      middle - height / 2.0, width, height, fill);
}

static double x_of(const struct timeline *timeline, int64_t at_us)
{
    return TRACK_LEFT + timeline_place(timeline, at_us) * TRACK_WIDTH;
}

static double y_of(size_t lane)
{
    return TOP + ((double)lane + 0.5) * LANE_HEIGHT;
}

static void add_heading(const struct timeline *timeline, struct arena *arena, struct buffer *out)
{
    const struct report *report = &timeline->report;
    const char *reason = reason_text(arena, json_member(report->json, "reason"));
    const char *title = arena_format(arena, "%s: %s%s%s", report->key,
                                     verdict_text(arena, report->json, report->rejected),
                                     *reason ? ", " : "", reason);
    const char *shown = (int64_t)timeline->lane_count < report->total
                            ? arena_format(arena, " (%zu shown)", timeline->lane_count)
                            : "";
    add_text(out, MARGIN, 28, "font-size='14' font-weight='bold'",
             printable(arena, title, TITLE_COLUMNS));
    add_text(out, MARGIN, 48, "fill='" GREY "'",
             arena_format(arena,
                          "Accepted %s. %s%s: %" PRId64 " applied, %" PRId64 " undone, %" PRId64
                          " unknown.%s",
                          time_text(arena, timeline->start_us),
                          counted(arena, report->total, "job"), shown, report->applied,
                          report->undone, report->unknown, report->settled ? "" : " Not settled."));
}

static void add_lanes(const struct timeline *timeline, struct arena *arena, struct buffer *out)
{
    for (size_t i = 0; i < timeline->lane_count; i++) {
        const struct lane *lane = &timeline->lanes[i];
        if (lane->late || i % 2 == 0) {
            add_box(out, MARGIN / 2.0, y_of(i), WIDTH - MARGIN, LANE_HEIGHT,
                    lane->late ? "#ffebee" : "#f5f5f5");
        }
        add_text(out, MARGIN, y_of(i) + 4, "", lane->label);
        add_text(out, TRACK_LEFT + TRACK_WIDTH + MARGIN, y_of(i) + 4,
                 lane->late ? "fill='" RED "' font-weight='bold'" : "", lane_outcome(arena, lane));
    }
}

static void add_time(const struct timeline *timeline, double bottom, struct arena *arena,
                     struct buffer *out)
{
    int64_t span_us = timeline->end_us - timeline->start_us;
    for (int tick = 0; tick <= TICK_COUNT; tick++) {
        int64_t offset_us = span_us * tick / TICK_COUNT;
        double x = x_of(timeline, timeline->start_us + offset_us);
        buffer_add_format(out, "<path d='M%.1f %dV%.1f' stroke='#ddd'/>\n", x, TOP, bottom + 4);
        add_text(out, x, bottom + 18, "text-anchor='middle' fill='" GREY "'",
                 elapsed_text(arena, offset_us));
    }
    for (size_t i = 0; i < timeline->decision_count; i++) {
        const struct decision *decision = &timeline->decisions[i];
        const char *colour = strcmp(decision->verdict, "fulfilled") == 0 ? GREEN : RED;
        double x = x_of(timeline, decision->at_us);
        int top = TOP - 10 - (int)(i % 2) * 16;
        buffer_add_format(
            out, "<path d='M%.1f %dV%.1f' stroke='%s' stroke-width='2' stroke-dasharray='5 3'/>\n",
            x, TOP - 10, bottom, colour);
        add_text(out, x, top - 5, arena_format(arena, "text-anchor='middle' fill='%s'", colour),
                 arena_format(arena, "%s at %s", decision->verdict,
                              elapsed_text(arena, decision->at_us - timeline->start_us)));
    }
}

/* Returns where the next entry begins. */
static double add_meaning(struct buffer *out, double x, double y, const char *name)
{
    add_text(out, x + 22, y + 4, "", name);
    return x + 40 + (double)strlen(name) * CHARACTER_WIDTH;
}

static void add_legend(const struct timeline *timeline, double y, struct buffer *out)
{
    add_box(out, MARGIN, y, 16, BAR_HEIGHT, BLUE_BAR);
    double x = add_meaning(out, MARGIN, y, "running");
    if (timeline->has_undo_bar) {
        add_box(out, x, y, 16, BAR_HEIGHT, ORANGE_BAR);
        x = add_meaning(out, x, y, "undoing");
    }
    for (size_t kind = MARK_KIND_COUNT; kind-- > 0;) {
        if (timeline->has_mark[kind]) {
            add_mark(out, (enum mark_kind)kind, x + 8, kind == MARK_CANCEL ? y + 8 : y);
            x = add_meaning(out, x, y, mark_names[kind]);
        }
    }
    if (timeline->has_late_lane) {
        add_text(out, MARGIN, y + 28, "fill='" RED "'", LATE_MEANING);
    }
}

void timeline_add_svg(const struct timeline *timeline, struct buffer *out)
{
    CLEANUP(arena_free) struct arena arena = {0};
    double bottom = TOP + (double)timeline->lane_count * LANE_HEIGHT;
    buffer_add_format(
        out,
        "<svg xmlns='http://www.w3.org/2000/svg' width='%d' height='%.0f' "
        "viewBox='0 0 %d %.0f' font-family='monospace' font-size='12' fill='#212121'>\n"
        "<rect width='100%%' height='100%%' fill='white'/>\n",
        WIDTH, bottom + FOOTER_HEIGHT, WIDTH, bottom + FOOTER_HEIGHT);
    add_heading(timeline, &arena, out);
    add_lanes(timeline, &arena, out);
    for (size_t i = 0; i < timeline->bar_count; i++) {
        const struct bar *bar = &timeline->bars[i];
        double left = x_of(timeline, bar->start_us);
        add_box(out, left, y_of(bar->lane), x_of(timeline, bar->end_us) - left + 1, BAR_HEIGHT,
                bar->undo ? ORANGE_BAR : BLUE_BAR);
    }
    add_time(timeline, bottom, &arena, out);
    for (size_t i = 0; i < timeline->mark_count; i++) {
        const struct mark *mark = &timeline->marks[i];
        add_mark(out, mark->kind, x_of(timeline, mark->at_us), y_of(mark->lane));
    }
    add_legend(timeline, bottom + 48, out);
    buffer_add_string(out, "</svg>\n");
}
