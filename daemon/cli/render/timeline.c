#include "cli/render/timeline.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "cli/base/format.h"
#include "cli/base/json_get.h"

enum {
    LABEL_WIDTH = 30
};

const char *const mark_names[MARK_KIND_COUNT] = {
    [MARK_RETRY] = "retry",         [MARK_STOPPED] = "cancelled",  [MARK_FAILURE] = "failed",
    [MARK_FULFILLED] = "read only", [MARK_CANCEL] = "cancel sent", [MARK_UNDONE] = "undone",
    [MARK_COMMIT] = "commit",
};

static const char *label_for(struct arena *arena, struct json job, int index_width)
{
    const char *params = json_list_text(arena, json_member(job, "params"));
    const char *name = json_get_text(arena, job, "name");
    const char *target = json_get_unless_default(arena, job, "target");
    if (*params) {
        name = arena_format(arena, "%s%s(%s)", name, *name ? " " : "", params);
    }
    return printable(arena,
                     arena_format(arena, "%-*" PRId64 " %s%s%s", index_width,
                                  json_get_integer(job, "index"), target, *target ? " " : "", name),
                     LABEL_WIDTH);
}

static void read_lanes(struct timeline *timeline, struct arena *arena, struct json trace)
{
    struct json_cursor jobs = json_get_items(trace, "jobs");
    int index_width = snprintf(NULL, 0, "%" PRId64, timeline->report.total - 1);
    timeline->lanes =
        arena_array(arena, json_count(json_member(trace, "jobs")), sizeof *timeline->lanes);
    for (struct json job; json_next_item(&jobs, &job);) {
        timeline->lanes[timeline->lane_count++] = (struct lane){
            .job = json_get_integer(job, "index"),
            .label = label_for(arena, job, index_width),
            .state = printable(arena, json_get_text(arena, job, "state"), 0),
            .effect = printable(arena, json_get_text(arena, job, "effect"), 0),
            .late = json_get_flag(job, "cancel_requested") &&
                    json_has_text(job, "state", "fulfilled") &&
                    !json_has_text(job, "effect", "none"),
        };
    }
}

static int by_job(const void *job, const void *lane)
{
    int64_t difference = *(const int64_t *)job - ((const struct lane *)lane)->job;
    return (difference > 0) - (difference < 0);
}

/* MARK_KIND_COUNT for an event that leaves no mark. */
static enum mark_kind mark_for(struct json event, const struct lane *lane)
{
    static const char *const events[MARK_KIND_COUNT] = {
        [MARK_RETRY] = "retrying", [MARK_STOPPED] = "cancelled",       [MARK_FAILURE] = "rejected",
        [MARK_UNDONE] = "undone",  [MARK_CANCEL] = "cancel_requested",
    };
    if (json_has_text(event, "event", "fulfilled")) {
        if (json_get_flag(event, "undo")) {
            return MARK_UNDONE;
        }
        return strcmp(lane->effect, "none") == 0 ? MARK_FULFILLED : MARK_COMMIT;
    }
    for (enum mark_kind kind = 0; kind < MARK_KIND_COUNT; kind++) {
        if (events[kind] && json_has_text(event, "event", events[kind])) {
            return kind;
        }
    }
    return MARK_KIND_COUNT;
}

/* The job that decides a verdict commits before it, whatever two clocks make of that. */
static bool comes_after_verdict(const struct timeline *timeline, struct json event, int64_t at_us)
{
    const struct decision *last =
        timeline->decision_count > 0 ? &timeline->decisions[timeline->decision_count - 1] : NULL;
    struct json report = timeline->report.json;
    bool lost_race = json_has(report, "winner") &&
                     json_get_integer(report, "winner") != json_get_integer(event, "job");
    return last && last->round == json_get_integer(event, "round") && at_us > last->at_us &&
           (lost_race || strcmp(last->verdict, "rejected") == 0);
}

/* `open` has each lane's bar that has not ended, or NULL. */
static void read_job_event(struct timeline *timeline, struct bar **open, struct json event,
                           int64_t at_us)
{
    int64_t job = json_get_integer(event, "job");
    struct lane *lane = bsearch(&job, timeline->lanes, timeline->lane_count, sizeof *lane, by_job);
    if (!lane) {
        return;
    }
    size_t place = (size_t)(lane - timeline->lanes);
    enum mark_kind kind = mark_for(event, lane);
    bool starts = json_has_text(event, "event", "started");
    if (open[place] && (starts || (kind != MARK_CANCEL && kind != MARK_KIND_COUNT))) {
        open[place]->end_us = at_us;
        open[place] = NULL;
    }
    if (starts) {
        open[place] = &timeline->bars[timeline->bar_count++];
        *open[place] = (struct bar){place, at_us, at_us, json_get_flag(event, "undo")};
        timeline->has_undo_bar |= open[place]->undo;
    } else if (kind != MARK_KIND_COUNT) {
        timeline->marks[timeline->mark_count++] = (struct mark){place, kind, at_us};
        timeline->has_mark[kind] = true;
        lane->late |= kind == MARK_COMMIT && comes_after_verdict(timeline, event, at_us);
    }
}

struct timeline timeline_read(struct arena *arena, struct json trace)
{
    size_t count = json_count(json_member(trace, "events"));
    struct timeline timeline = {
        .report = report_read(arena, trace),
        .start_us = json_get_time_us(trace, "accepted_at"),
        .bars = arena_array(arena, count, sizeof *timeline.bars),
        .marks = arena_array(arena, count, sizeof *timeline.marks),
        .decisions = arena_array(arena, count, sizeof *timeline.decisions),
    };
    read_lanes(&timeline, arena, trace);
    struct bar **open = arena_array(arena, timeline.lane_count, sizeof *open);
    timeline.end_us = timeline.report.settled ? 0 : json_get_time_us(trace, "now");
    struct json_cursor events = json_get_items(trace, "events");
    for (struct json event; json_next_item(&events, &event);) {
        int64_t at_us = json_get_time_us(event, "at");
        if (at_us == 0) {
            continue;
        }
        timeline.start_us =
            at_us < timeline.start_us || !timeline.start_us ? at_us : timeline.start_us;
        timeline.end_us = at_us > timeline.end_us ? at_us : timeline.end_us;
        if (json_has_text(event, "event", "verdict")) {
            timeline.decisions[timeline.decision_count++] = (struct decision){
                at_us, json_get_integer(event, "round"),
                printable(arena, verdict_text(arena, event, json_get_integer(event, "rejected")),
                          0)};
        } else if (json_has(event, "job")) {
            read_job_event(&timeline, open, event, at_us);
        }
    }
    timeline.end_us = timeline.end_us > timeline.start_us ? timeline.end_us : timeline.start_us + 1;
    for (size_t i = 0; i < timeline.lane_count; i++) {
        timeline.has_late_lane |= timeline.lanes[i].late;
        if (open[i] && !timeline.report.settled) {
            open[i]->end_us = timeline.end_us;
        }
    }
    return timeline;
}

double timeline_place(const struct timeline *timeline, int64_t at_us)
{
    return (double)(at_us - timeline->start_us) / (double)(timeline->end_us - timeline->start_us);
}

const char *lane_outcome(struct arena *arena, const struct lane *lane)
{
    return arena_format(arena, "%s, %s%s", lane->state, lane->effect, lane->late ? "  LATE" : "");
}
