#include "cli/render/reconcile_view.h"

#include <inttypes.h>

#include "base/memory.h"
#include "cli/base/json_get.h"
#include "cli/render/table.h"

static void print_jobs(struct arena *arena, struct json answer)
{
    CLEANUP(table_free) struct table table = {0};
    table_headings(&table, "ID KEY TARGET STATE EFFECT COMMITTED UNDONE PARAMS NAME");
    struct json_cursor jobs = json_get_items(answer, "jobs");
    for (struct json job; json_next_item(&jobs, &job);) {
        table_members(&table, job, "correlation_id key");
        table_text(&table, json_get_unless_default(arena, job, "target"));
        table_word(&table, json_get_text(arena, job, "state"));
        table_word(&table, json_get_text(arena, job, "effect"));
        table_members(&table, job, "committed_at undone_at");
        table_text(&table, json_count(json_member(job, "params")) > 0
                               ? json_get_text(arena, job, "params")
                               : "");
        table_text(&table, json_get_text(arena, job, "name"));
    }
    if (table_print(&table)) {
        print_blank_line();
    }
}

static void print_discrepancies(struct arena *arena, struct json answer)
{
    CLEANUP(table_free) struct table table = {0};
    table_headings(&table, "DISCREPANCY KEY ID TARGET JOB COUNT DETAIL");
    struct json_cursor items = json_get_items(answer, "discrepancies");
    for (struct json item; json_next_item(&items, &item);) {
        table_cell(&table, COLOUR_RED, json_get_text(arena, item, "code"));
        table_members(&table, item, "key correlation_id target job count message");
    }
    if (table_print(&table)) {
        print_blank_line();
    }
}

static void print_gaps(struct arena *arena, struct json answer)
{
    struct json_cursor items = json_get_items(answer, "not_found");
    for (struct json id; json_next_item(&items, &id);) {
        print_line(COLOUR_YELLOW, "Not found: %s", json_text(arena, id));
    }
    if (json_count(json_member(answer, "not_found")) > 0) {
        const char *since = time_text(arena, json_get_time_us(answer, "retained_since"));
        print_line(COLOUR_NONE,
                   "That says nothing of its effects: the id may be mistyped, someone else's, "
                   "or past its retention.");
        print_line(COLOUR_NONE, "If it is a group's key, use `settle status KEY`.");
        if (*since) {
            print_line(COLOUR_NONE, "Records go back to %s.", since);
        }
    }
    items = json_get_items(answer, "unreachable");
    for (struct json item; json_next_item(&items, &item);) {
        print_line(COLOUR_RED, "Target %s is out of reach, so its journal was not read: %s",
                   json_get_text(arena, item, "target"), json_get_text(arena, item, "message"));
    }
    if (json_get_flag(answer, "truncated")) {
        print_line(COLOUR_YELLOW, "These lists are not complete: an answer holds no more. "
                                  "`settle status KEY` counts all of a group's jobs.");
    }
}

static const char *describe_jobs(struct arena *arena, struct json answer)
{
    int64_t total = 0;
    int64_t applied = 0;
    int64_t unknown = 0;
    int64_t unended = 0;
    struct json_cursor jobs = json_get_items(answer, "jobs");
    for (struct json job; json_next_item(&jobs, &job); total++) {
        applied += json_has_text(job, "effect", "applied");
        unknown += json_has_text(job, "effect", "unknown");
        unended += json_has_text(job, "state", "waiting") || json_has_text(job, "state", "running");
    }
    return arena_format(
        arena, "%s %s, %" PRId64 " of them recorded as applied%s%s",
        json_get_flag(answer, "truncated") ? "Listed only" : "Found", counted(arena, total, "job"),
        applied,
        unknown ? arena_format(arena, ", %" PRId64 " with an unknown effect", unknown) : "",
        unended ? arena_format(arena, ", %" PRId64 " not yet ended", unended) : "");
}

void reconcile_view_print(struct arena *arena, struct json answer, size_t id_count)
{
    size_t found = json_count(json_member(answer, "discrepancies"));
    const char *discrepancies =
        found == 0 ? "no discrepancy"
                   : arena_format(arena, "%zu discrepanc%s", found, found == 1 ? "y" : "ies");
    const char *scope =
        json_count(json_member(answer, "unreachable")) > 0 ? " on the targets that answered" : "";
    print_jobs(arena, answer);
    print_discrepancies(arena, answer);
    print_gaps(arena, answer);
    if (id_count == 0) {
        print_line(COLOUR_BOLD, "No ids were given, so all retained groups were audited: %s%s.",
                   discrepancies, scope);
        return;
    }
    if (json_count(json_member(answer, "not_found")) < id_count) {
        print_line(COLOUR_BOLD, "%s; %s%s.", describe_jobs(arena, answer), discrepancies, scope);
    }
}
