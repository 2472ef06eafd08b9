#include <limits.h>
#include <string.h>

#include "base/memory.h"
#include "cli/base/output.h"
#include "cli/render/timeline.h"

enum {
    OUTCOME_WIDTH = 24,
    TRACK_MIN = 20,
    TRACK_MAX = 160,
    TRACK_SLACK = 2, /* past the end, for marks that meet there */
};

static const char mark_letters[MARK_KIND_COUNT + 1] = {
    [MARK_RETRY] = 'r',  [MARK_STOPPED] = '/', [MARK_FAILURE] = '!', [MARK_FULFILLED] = 'o',
    [MARK_CANCEL] = 'x', [MARK_UNDONE] = 'U',  [MARK_COMMIT] = 'C',
};

struct canvas {
    const struct timeline *timeline;
    size_t width;
    char *cells; /* a track for each lane, and at least one; each ends in a NUL */
};

static char *cell_at(const struct canvas *canvas, size_t lane, int64_t at_us)
{
    double last = (double)(canvas->width - TRACK_SLACK - 1);
    size_t column = (size_t)(timeline_place(canvas->timeline, at_us) * last + 0.5);
    return &canvas->cells[lane * (canvas->width + 1) + column];
}

static bool follows_verdict(const struct canvas *canvas, const struct mark *mark)
{
    const struct timeline *timeline = canvas->timeline;
    for (size_t i = 0; i < timeline->decision_count; i++) {
        int64_t at_us = timeline->decisions[i].at_us;
        if (at_us < mark->at_us && cell_at(canvas, 0, at_us) == cell_at(canvas, 0, mark->at_us)) {
            return true;
        }
    }
    return false;
}

/* Marks come in time order, so one that meets another moves right, and the order still shows. */
static void paint_mark(const struct canvas *canvas, const struct mark *mark)
{
    char letter = mark_letters[mark->kind];
    char *cell = cell_at(canvas, mark->lane, mark->at_us);
    while ((strchr(mark_letters, *cell) || (*cell == '|' && follows_verdict(canvas, mark))) &&
           *cell != letter && cell[1] != '\0') {
        cell++;
    }
    const char *other = strchr(mark_letters, *cell);
    if (!other || other - mark_letters < mark->kind) {
        *cell = letter;
    }
}

static void paint(struct canvas *canvas, struct arena *arena)
{
    const struct timeline *timeline = canvas->timeline;
    canvas->cells = arena_array(arena, timeline->lane_count + 1, canvas->width + 1);
    for (size_t lane = 0; lane <= timeline->lane_count; lane++) {
        memset(cell_at(canvas, lane, timeline->start_us), ' ', canvas->width);
    }
    for (size_t i = 0; i < timeline->bar_count; i++) {
        const struct bar *bar = &timeline->bars[i];
        char *last = cell_at(canvas, bar->lane, bar->end_us);
        for (char *cell = cell_at(canvas, bar->lane, bar->start_us); cell <= last; cell++) {
            *cell = bar->undo ? '~' : '=';
        }
    }
    for (size_t i = 0; i < timeline->decision_count; i++) {
        for (size_t lane = 0; lane <= timeline->lane_count; lane++) {
            *cell_at(canvas, lane, timeline->decisions[i].at_us) = '|';
        }
    }
    for (size_t i = 0; i < timeline->mark_count; i++) {
        paint_mark(canvas, &timeline->marks[i]);
    }
}

static const enum colour cell_colours[UCHAR_MAX + 1] = {
    ['C'] = COLOUR_GREEN,  ['!'] = COLOUR_RED,    ['x'] = COLOUR_YELLOW,
    ['/'] = COLOUR_YELLOW, ['U'] = COLOUR_YELLOW, ['|'] = COLOUR_BOLD,
};

static void add_lane(const struct canvas *canvas, size_t place, int label_width,
                     struct arena *arena, struct buffer *out)
{
    const struct lane *lane = &canvas->timeline->lanes[place];
    buffer_add_format(out, "%s%*s", lane->label, label_width - display_width(lane->label), "");
    for (const char *cell = cell_at(canvas, place, canvas->timeline->start_us); *cell; cell++) {
        add_coloured(out, cell_colours[(unsigned char)*cell], (char[]){*cell, '\0'});
    }
    buffer_add_string(out, "  ");
    add_coloured(out, lane->late ? COLOUR_RED : colour_of(lane->effect), lane_outcome(arena, lane));
    buffer_add_char(out, '\n');
}

static void print_legend(const struct timeline *timeline)
{
    CLEANUP(buffer_free) struct buffer legend = {0};
    buffer_add_format(&legend, "= running  %s| verdict",
                      timeline->has_undo_bar ? "~ undoing  " : "");
    for (size_t kind = MARK_KIND_COUNT; kind-- > 0;) {
        if (timeline->has_mark[kind]) {
            buffer_add_format(&legend, "  %c %s", mark_letters[kind], mark_names[kind]);
        }
    }
    print_line(COLOUR_DIM, "%s", legend.data);
    if (timeline->has_late_lane) {
        print_line(COLOUR_RED, LATE_MEANING);
    }
}

void timeline_print(const struct timeline *timeline)
{
    CLEANUP(arena_free) struct arena arena = {0};
    CLEANUP(buffer_free) struct buffer out = {0};
    int label_width = 0;
    for (size_t i = 0; i < timeline->lane_count; i++) {
        int width = display_width(timeline->lanes[i].label) + 2;
        label_width = width > label_width ? width : label_width;
    }
    int width = terminal_columns(stdout) - label_width - OUTCOME_WIDTH - 3;
    width = width < TRACK_MIN ? TRACK_MIN : width > TRACK_MAX ? TRACK_MAX : width;
    struct canvas canvas = {timeline, (size_t)width};
    paint(&canvas, &arena);

    print_line(COLOUR_BOLD, "Accepted %s", time_text(&arena, timeline->start_us));
    print_line(COLOUR_DIM, "%*s0%*s", label_width, "", width - TRACK_SLACK - 1,
               elapsed_text(&arena, timeline->end_us - timeline->start_us));
    for (size_t i = 0; i < timeline->lane_count; i++) {
        add_lane(&canvas, i, label_width, &arena, &out);
    }
    print_rendered(&out);
    for (size_t i = 0; i < timeline->decision_count; i++) {
        const struct decision *decision = &timeline->decisions[i];
        int column = (int)(cell_at(&canvas, 0, decision->at_us) - canvas.cells);
        print_line(colour_of(decision->verdict), "%*s^ %s at %s", label_width + column, "",
                   decision->verdict, elapsed_text(&arena, decision->at_us - timeline->start_us));
    }
    print_blank_line();
    print_legend(timeline);
    print_blank_line();
}
