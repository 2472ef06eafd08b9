#include "cli/render/schedule_view.h"

#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "base/memory.h"
#include "base/timestamp.h"
#include "cli/base/json_get.h"
#include "cli/render/table.h"
#include "cli/render/work_text.h"

enum {
    CLOCK_LENGTH = sizeof "2026-03-01T09:00:00" - 1
};

struct local_slot {
    int64_t time_us, offset_s;
};

static struct local_slot read_local(struct arena *arena, struct json value)
{
    const char *text = json_text(arena, value);
    struct error unused;
    int64_t time_us = 0, clock_us = 0;
    timestamp_parse(text, &time_us, &unused);
    timestamp_parse(arena_format(arena, "%.*sZ", CLOCK_LENGTH, text), &clock_us, &unused);
    return (struct local_slot){time_us, (clock_us - time_us) / US_PER_SECOND};
}

bool schedule_view_take_zone(struct arena *arena, struct json answer)
{
    bool agrees = true;
    setenv("TZ", json_get_text(arena, answer, "time_zone"), 1);
    tzset();
    struct json_cursor times = json_get_items(answer, "local_times");
    for (struct json time; json_next_item(&times, &time);) {
        struct local_slot slot = read_local(arena, time);
        agrees &= local_offset_s(slot.time_us / US_PER_SECOND) == slot.offset_s;
    }
    return agrees;
}

void schedule_view_times(struct cli *cli, struct json answer)
{
    struct arena *arena = &cli->arena;
    struct json_cursor times = json_get_items(answer, "local_times");
    struct local_slot last = {0};
    for (struct json time; json_next_item(&times, &time);) {
        struct local_slot slot = read_local(arena, time);
        struct tm clock;
        char text[64];
        gmtime_r(&(time_t){slot.time_us / US_PER_SECOND + slot.offset_s}, &clock);
        strftime(text, sizeof text, "%a %e %b %Y %H:%M:%S", &clock);
        print_line(COLOUR_NONE, "  %s %s%s%s", text,
                   slot.offset_s ? offset_text(arena, slot.offset_s) : "UTC",
                   last.time_us ? arena_format(arena, ", %s later",
                                               elapsed_text(arena, slot.time_us - last.time_us))
                                : "",
                   last.time_us && last.offset_s != slot.offset_s ? "; the clocks have changed"
                                                                  : "");
        last = slot;
    }
}

static const char *phrase(struct json object, const char *member, const char *const (*phrases)[2])
{
    while ((*phrases)[0] && !json_has_text(object, member, (*phrases)[0])) {
        phrases++;
    }
    return (*phrases)[1];
}

static void print_standing(struct cli *cli, struct json schedule)
{
    static const char *const pauses[][2] = {{"failures", " because its runs kept failing"},
                                            {"broken", " because it is broken"},
                                            {NULL, ""}};
    struct arena *arena = &cli->arena;
    const char *note = json_get_text(arena, schedule, "note");
    if (json_get_flag(schedule, "paused")) {
        print_line(
            COLOUR_YELLOW, "It is paused%s%s%s. To go on: %s",
            phrase(schedule, "paused_reason", pauses), *note ? ": " : "", note,
            cli_command_text(cli, "schedule resume", json_get_text(arena, schedule, "name")));
    }
    if (json_has(schedule, "problem")) {
        print_line(COLOUR_RED, "It waits for a daemon that can run it: %s",
                   json_get_text(arena, schedule, "problem"));
    }
    if (json_get_flag(schedule, "overdue")) {
        print_line(COLOUR_RED, "It is overdue.");
    }
}

void schedule_view_rules(struct cli *cli, struct json schedule)
{
    static const char *const catch_ups[][2] = {
        {"latest", "the latest is run"}, {"all", "all are run"}, {NULL, "none is run"}};
    static const char *const overlaps[][2] = {{"skip", "is skipped"},
                                              {"queue", "waits for it"},
                                              {"replace", "aborts it"},
                                              {NULL, "runs beside it"}};
    struct arena *arena = &cli->arena;
    print_line(COLOUR_NONE, "Of slots that are missed, %s%s%s. A slot that meets a run %s.",
               phrase(schedule, "catch_up", catch_ups),
               json_has(schedule, "catch_up_window") ? ", if no older than " : "",
               json_get_text(arena, schedule, "catch_up_window"),
               phrase(schedule, "overlap", overlaps));
    if (json_has(schedule, "jitter")) {
        print_line(COLOUR_NONE, "A run starts up to %s after its slot.",
                   json_get_text(arena, schedule, "jitter"));
    }
    if (json_has(schedule, "pause_after")) {
        print_line(COLOUR_NONE, "It pauses after %s in a row.",
                   counted(arena, json_get_integer(schedule, "pause_after"), "failure"));
    }
    if (json_has(schedule, "expect_every")) {
        print_line(COLOUR_NONE, "It is overdue after %s without a success.",
                   json_get_text(arena, schedule, "expect_every"));
    }
    print_standing(cli, schedule);
}

const char *schedule_view_reason(struct arena *arena, struct json slot)
{
    static const char *const reasons[][2] = {{"missed", "no daemon started it in time"},
                                             {"overlap", "an earlier run had not settled"},
                                             {"paused", "the schedule was paused"},
                                             {"replaced", "a later slot replaced it"},
                                             {"changed", "the schedule's times were changed"},
                                             {"discarded", "it was taken from the queue"},
                                             {"key_taken", "its key has a group already"},
                                             {"forgotten", "it may have run before"},
                                             {"job_rejected", "a job failed"},
                                             {NULL, NULL}};
    const char *text = phrase(slot, "reason", reasons);
    return text ? text
                : json_get_text(arena, slot, json_has(slot, "message") ? "message" : "reason");
}

static void print_record(struct arena *arena, struct json schedule)
{
    CLEANUP(table_free) struct table table = {0};
    table_headings(&table, "SLOT STATE KEY CAUSE DETAIL");
    struct json_cursor rows = json_get_items(schedule, "record");
    for (struct json row; json_next_item(&rows, &row);) {
        const char *state = json_get_text(arena, row, "state");
        const char *detail = schedule_view_reason(arena, row);
        if (json_get_integer(row, "slots") != 1) {
            detail =
                arena_format(arena, "%s slots up to %s: %s",
                             json_has(row, "slots") ? json_get_text(arena, row, "slots") : "all",
                             time_text(arena, json_get_time_us(row, "last_slot")), detail);
        }
        if (json_get_integer(row, "unknown") > 0) {
            detail = arena_format(arena, "%s%s%s unknown; see `settle status` and `settle resolve`",
                                  detail, *detail ? "; " : "",
                                  counted(arena, json_get_integer(row, "unknown"), "effect"));
        }
        table_text(&table, time_text(arena, json_get_time_us(row, "slot")));
        table_cell(&table,
                   strcmp(state, "failed") == 0    ? COLOUR_RED
                   : strcmp(state, "skipped") == 0 ? COLOUR_YELLOW
                                                   : COLOUR_NONE,
                   state);
        table_members(&table, row, "key");
        table_text(&table,
                   json_has_text(row, "cause", "timer") ? "" : json_get_text(arena, row, "cause"));
        table_text(&table, detail);
    }
    print_blank_line();
    if (!table_print(&table)) {
        print_line(COLOUR_NONE, "It has had no slot yet.");
    }
}

void schedule_view_whole(struct cli *cli, struct json schedule)
{
    struct arena *arena = &cli->arena;
    struct json group = json_member(schedule, "group");
    schedule_view_take_zone(arena, schedule);
    print_line(COLOUR_BOLD, "Schedule \"%s\", of %s: %s.", json_get_text(arena, schedule, "name"),
               json_get_text(arena, schedule, "user"),
               json_get_text(arena, schedule, "description"));
    schedule_view_rules(cli, schedule);
    if (json_has(schedule, "last_success_at")) {
        print_line(COLOUR_NONE, "Its last success was at %s.",
                   time_text(arena, json_get_time_us(schedule, "last_success_at")));
    }
    print_blank_line();
    print_line(COLOUR_BOLD, "Work:");
    work_print_members(cli, "", group);
    struct json_cursor entries = json_get_items(group, "jobs");
    for (struct json entry; json_next_item(&entries, &entry);) {
        work_print_members(cli, "", entry);
    }
    if (!json_get_flag(schedule, "paused")) {
        print_blank_line();
        print_line(COLOUR_BOLD, "Next:");
        schedule_view_times(cli, schedule);
    }
    print_record(arena, schedule);
}

static void put_state(struct table *table, struct arena *arena, struct json schedule)
{
    bool overdue = json_get_flag(schedule, "overdue");
    int64_t failures = json_get_integer(schedule, "failures");
    const char *state = json_get_flag(schedule, "paused")           ? "paused"
                        : json_has(schedule, "problem")             ? "stuck"
                        : json_get_integer(schedule, "running") > 0 ? "running"
                                                                    : "waiting";
    table_cell(table, overdue || failures > 0 ? COLOUR_RED : COLOUR_NONE,
               arena_format(arena, "%s%s%s%s", state, overdue ? ", overdue" : "",
                            failures > 0 ? ", " : "",
                            failures > 0 ? counted(arena, failures, "failure") : ""));
}

void schedule_view_list(struct cli *cli, struct json answer)
{
    struct arena *arena = &cli->arena;
    CLEANUP(table_free) struct table table = {0};
    table_headings(&table, "NAME USER STATE NEXT");
    table_heading(&table, "LAST SUCCESS");
    table_heading(&table, "WHEN");
    struct json_cursor schedules = json_get_items(answer, "schedules");
    for (struct json schedule; json_next_item(&schedules, &schedule);) {
        table_members(&table, schedule, "name user");
        put_state(&table, arena, schedule);
        table_text(&table, time_text(arena, json_get_time_us(schedule, "next_slot")));
        table_text(&table, time_text(arena, json_get_time_us(schedule, "last_success_at")));
        table_members(&table, schedule, "description");
    }
    if (!table_print(&table)) {
        print_line(COLOUR_NONE, "There are no schedules.");
    }
}
