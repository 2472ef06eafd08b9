#include "cli/render/top_screen.h"

#include "base/memory.h"
#include "base/timestamp.h"
#include "cli/base/json_get.h"
#include "cli/base/report.h"
#include "cli/render/table.h"

enum {
    ROUTINE_ROWS_MAX = 10, /* they must not push the running jobs off the screen */
    KEY_WIDTH = 28
};

struct section {
    const char *list; /* the member of `info` */
    const char *headings;
    void (*add)(struct table *table, struct arena *arena, struct json item);
};

static const char *age_text(struct arena *arena, struct json object, const char *name)
{
    int64_t since_us = json_get_time_us(object, name);
    return since_us ? elapsed_text(arena, timestamp_now_us() - since_us) : "";
}

static void add_queue(struct table *table, struct arena *arena, struct json queue)
{
    table_members(table, queue, "name");
    table_word(table, json_get_flag(queue, "paused") ? "paused" : "open");
    table_members(table, queue,
                  "groups running waiting concurrency rate tenant_concurrency tenant_rate");
    table_text(table, age_text(arena, queue, "oldest_at"));
}

static void add_down_target(struct table *table, struct arena *arena, struct json target)
{
    if (json_has_text(target, "state", "down")) {
        table_text(table, json_get_text(arena, target, "name"));
        table_word(table, "down");
        table_text(table, json_get_text(arena, target, "message"));
    }
}

static void add_held_sequence(struct table *table, struct arena *arena, struct json held)
{
    table_text(table, json_get_text(arena, held, "sequence"));
    table_cell(table, COLOUR_RED, json_get_text(arena, held, "key"));
    table_text(table, age_text(arena, held, "held_since"));
    table_members(table, held, "groups_behind");
}

static void add_waiting(struct table *table, struct arena *arena, struct json group)
{
    struct json_cursor holds = json_get_items(group, "waiting_for");
    for (struct json hold; json_next_item(&holds, &hold);) {
        if (waiting_is_routine(hold) &&
            table->cell_count > ROUTINE_ROWS_MAX * table->column_count) {
            continue;
        }
        table_members(table, group, "key tenant sequence");
        table_cell(table, COLOUR_YELLOW, waiting_text(arena, hold));
    }
}

static void add_running(struct table *table, struct arena *arena, struct json job)
{
    const char *index = json_get_text(arena, job, "job");
    const char *blockers = json_list_text(arena, json_member(job, "blocked_by"));
    if (json_get_integer(job, "jobs") > 1) {
        index = arena_format(arena, "%s (%s jobs)", index, json_get_text(arena, job, "jobs"));
    }
    table_members(table, job, "key tenant sequence");
    table_text(table, json_get_flag(job, "undo") ? arena_format(arena, "undo %s", index) : index);
    table_text(table, json_get_unless_default(arena, job, "target"));
    table_word(table, json_get_text(arena, job, "phase"));
    table_text(table,
               json_get_integer(job, "attempt") > 1 ? json_get_text(arena, job, "attempt") : "");
    table_text(table, age_text(arena, job, "started_at"));
    table_text(table, json_get_text(arena, job, "pid"));
    table_cell(table, *blockers ? COLOUR_RED : COLOUR_NONE,
               json_get_text(arena, job, "wait_event"));
    table_cell(table, COLOUR_RED, blockers);
    table_text(table, json_get_text(arena, job, "name"));
}

void top_screen_render(struct json info, int columns, struct buffer *out)
{
    /* Running jobs are the longest list, so they come last, where a short screen cuts. */
    static const struct section sections[] = {
        {"queues", "QUEUE STATE GROUPS RUNNING WAITING LIMIT RATE TENANT_LIMIT TENANT_RATE OLDEST",
         add_queue},
        {"targets", "TARGET STATE CAUSE", add_down_target},
        {"held_sequences", "SEQUENCE HELD_BY FOR GROUPS_BEHIND", add_held_sequence},
        {"waiting", "OLDEST_WAITING TENANT SEQUENCE WAITS_FOR", add_waiting},
        {"running",
         "GROUP TENANT SEQUENCE JOB TARGET PHASE ATTEMPT TIME PID WAITS_FOR BLOCKED_BY NAME",
         add_running},
    };
    /* The ages are of times by the home's clock, which this machine's need not agree with. */
    timestamp_follow(json_get_time_us(info, "now") - timestamp_monotonic_us());
    CLEANUP(arena_free) struct arena arena = {0};
    const char *title = arena_format(
        &arena, "settle top  %s  %s, %s running", time_text(&arena, timestamp_now_us()),
        counted(&arena, (int64_t)json_count(json_member(info, "nodes")), "daemon"),
        counted(&arena, (int64_t)json_count(json_member(info, "running")), "attempt"));
    add_coloured(out, COLOUR_BOLD, printable(&arena, title, columns));
    buffer_add_char(out, '\n');
    for (size_t i = 0; i < COUNT_OF(sections); i++) {
        CLEANUP(table_free)
        struct table table = {.cell_width_max = KEY_WIDTH, .line_width_max = columns};
        table_headings(&table, sections[i].headings);
        struct json_cursor items = json_get_items(info, sections[i].list);
        for (struct json item; json_next_item(&items, &item);) {
            sections[i].add(&table, &arena, item);
        }
        if (table.cell_count > table.column_count) {
            buffer_add_char(out, '\n');
        }
        table_render(&table, "", out);
    }
}
