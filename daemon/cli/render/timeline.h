/* A trace laid out in time, a lane a job, for the terminal and for SVG to draw. All of it lies in
 * the arena that it was read with. */
#pragma once

#include "cli/base/report.h"

enum mark_kind {
    MARK_RETRY, /* the kinds rise in importance: where two meet, the later one is drawn */
    MARK_STOPPED,
    MARK_FAILURE,
    MARK_FULFILLED, /* with nothing applied: a read-only job */
    MARK_CANCEL,
    MARK_UNDONE,
    MARK_COMMIT,
    MARK_KIND_COUNT,
};

struct mark {
    size_t lane;
    enum mark_kind kind;
    int64_t at_us;
};

/* One attempt. */
struct bar {
    size_t lane;
    int64_t start_us, end_us;
    bool undo;
};

struct lane {
    int64_t job;
    const char *label;
    const char *state;
    const char *effect;
    bool late; /* it committed after the verdict, or after it was asked to stop */
};

struct decision {
    int64_t at_us;
    int64_t round;
    const char *verdict;
};

struct timeline {
    struct report report;
    int64_t start_us, end_us; /* end_us is the greater */
    struct lane *lanes;
    size_t lane_count;
    struct bar *bars;
    size_t bar_count;
    struct mark *marks;
    size_t mark_count;
    struct decision *decisions;
    size_t decision_count;
    /* What a legend has to explain. */
    bool has_mark[MARK_KIND_COUNT], has_undo_bar, has_late_lane;
};

#define LATE_MEANING "LATE: it committed after the verdict, or the cancel came too late to stop it"

/* What a legend calls each kind. */
extern const char *const mark_names[MARK_KIND_COUNT];

struct timeline timeline_read(struct arena *arena, struct json trace);
/* From 0 at the start to 1 at the end. */
double timeline_place(const struct timeline *timeline, int64_t at_us);
/* Such as "rejected, none" or "fulfilled, applied  LATE". */
const char *lane_outcome(struct arena *arena, const struct lane *lane);

void timeline_print(const struct timeline *timeline);
void timeline_add_svg(const struct timeline *timeline, struct buffer *out);
