#include "cli/render/report_view.h"

#include <inttypes.h>

#include "base/memory.h"
#include "cli/base/json_get.h"
#include "cli/render/table.h"

enum {
    ATTENTION_MAX = 20,
    ROWS_MAX = 20,
    CELL_WIDTH = 60,
    PARAMS_WIDTH = 36,
};

#define ALL_FLAG "all", 'a', FLAG_SWITCH, NULL, NULL, "list every job and every row of results"

const struct flag view_flags[] = {
    {ALL_FLAG},
    {"format", 0, FLAG_CHOICE, "csv|jsonl", NULL,
     "print only the rows that the jobs returned, and the report on standard error; exit 6 if rows "
     "are missing"},
    {0},
};

const struct flag view_flags_without_format[] = {{ALL_FLAG}, {0}};

struct listing {
    const struct view *view;
    bool all;
    bool skip_unknown; /* those are listed already */
    bool told_of_transactions;
    int64_t shown;
    struct table table;
    struct buffer notes; /* what goes under the table, rendered */
};

static void listing_free(struct listing *listing)
{
    table_free(&listing->table);
    buffer_free(&listing->notes);
}

static const char *outcome_text(struct arena *arena, struct json result)
{
    if (json_has_text(result, "command", "SCRIPT") && json_has(result, "row_count")) {
        return arena_format(arena, "%s changed",
                            counted(arena, json_get_integer(result, "row_count"), "row"));
    }
    const char *count = json_get_text(arena, result, "row_count");
    return arena_format(arena, "%s%s%s", json_get_text(arena, result, "command"), *count ? " " : "",
                        count);
}

/* One short row as `id=88`; NULL if the result needs a table of its own. */
static const char *inline_row(struct arena *arena, struct json result)
{
    CLEANUP(buffer_free) struct buffer text = {0};
    struct json_cursor rows = json_get_items(result, "rows");
    struct json row, name, value;
    if (!json_next_item(&rows, &row)) {
        return json_get_flag(result, "truncated") ? NULL : "";
    }
    if (json_next_item(&rows, &value) || json_get_flag(result, "truncated")) {
        return NULL;
    }
    struct json_cursor names = json_get_items(result, "columns");
    struct json_cursor values = json_open(row);
    while (json_next_item(&names, &name) && json_next_item(&values, &value)) {
        const char *shown = json_type_of(value) == JSON_NULL ? "NULL" : json_text(arena, value);
        if (*shown) {
            buffer_add_format(&text, "%s%s=%s", text.length ? ", " : ": ", json_text(arena, name),
                              shown);
        }
    }
    return text.length <= CELL_WIDTH ? arena_string(arena, buffer_text(&text)) : NULL;
}

static void add_note(struct listing *listing, struct arena *arena, struct json job,
                     const char *label, const char *text)
{
    if (*text) {
        add_line(&listing->notes, arena_format(arena, "job %" PRId64 " %s: %s",
                                               json_get_integer(job, "index"), label, text));
    }
}

static void add_explanation(struct listing *listing, struct arena *arena, struct json job,
                            struct json message)
{
    add_note(listing, arena, job, "DETAIL", json_get_text(arena, message, "detail"));
    add_note(listing, arena, job, "HINT", json_get_text(arena, message, "hint"));
}

static void add_rows(struct listing *listing, struct arena *arena, struct json job)
{
    struct json result = json_member(job, "result");
    CLEANUP(table_free) struct table table = {.keep_empty = true};
    struct json_cursor names = json_get_items(result, "columns");
    for (struct json name; json_next_item(&names, &name);) {
        table_heading(&table, json_text(arena, name));
    }
    size_t count = json_count(json_member(result, "rows"));
    size_t shown = listing->all || count <= ROWS_MAX ? count : ROWS_MAX;
    struct json_cursor rows = json_get_items(result, "rows");
    struct json row;
    for (size_t i = 0; i < shown && json_next_item(&rows, &row); i++) {
        struct json_cursor values = json_open(row);
        for (struct json value; json_next_item(&values, &value);) {
            bool null = json_type_of(value) == JSON_NULL;
            table_cell(&table, null ? COLOUR_DIM : COLOUR_NONE,
                       null ? "NULL" : json_text(arena, value));
        }
    }
    add_note(listing, arena, job, "returned",
             arena_format(arena, "%s%s%s", counted(arena, (int64_t)count, "row"),
                          json_get_flag(result, "truncated") ? ", and more that was not kept" : "",
                          shown < count ? "; these are the first (--all shows all)" : ""));
    table_render(&table, "  ", &listing->notes);
}

static void add_notes(struct listing *listing, struct arena *arena, struct json job)
{
    struct json_cursor notices = json_get_items(job, "notices");
    for (struct json notice; json_next_item(&notices, &notice);) {
        add_note(listing, arena, job, json_get_text(arena, notice, "severity"),
                 json_get_text(arena, notice, "message"));
        add_explanation(listing, arena, job, notice);
    }
    add_explanation(listing, arena, job, json_member(job, "error"));
    if (json_has_text(json_member(job, "error"), "sqlstate", "25001") &&
        !listing->told_of_transactions) {
        add_note(listing, arena, job, "HINT",
                 listing->view->report->applied > 0
                     ? "to run it outside a transaction, give --no-transaction and a new key, and "
                       "leave out the jobs that are applied"
                     : "to run it outside a transaction, give --no-transaction and a new key");
        listing->told_of_transactions = true;
    }
    add_explanation(listing, arena, job, json_member(json_member(job, "undo"), "error"));
    if (!inline_row(arena, json_member(job, "result"))) {
        add_rows(listing, arena, job);
    }
}

static void add_phrase(struct buffer *out, const char *phrase)
{
    if (*phrase) {
        buffer_add_format(out, "%s%s", out->length > 0 ? "; " : "", phrase);
    }
}

static const char *detail_text(struct arena *arena, struct json job)
{
    CLEANUP(buffer_free) struct buffer out = {0};
    struct json result = json_member(job, "result");
    struct json undo = json_member(job, "undo");
    const char *row = inline_row(arena, result);
    if (json_get_flag(job, "remainder")) {
        add_phrase(&out, "stands for all that is left");
    }
    if (json_get_flag(job, "replayed")) {
        add_phrase(&out, "applied earlier under its job key");
    } else {
        add_phrase(&out, arena_format(arena, "%s%s", outcome_text(arena, result), row ? row : ""));
    }
    add_phrase(&out, error_text(arena, json_member(job, "error")));
    if (json_get_flag(job, "cancel_requested") && json_has_text(job, "state", "fulfilled")) {
        add_phrase(&out, "the cancel came too late");
    } else if (json_get_flag(job, "cancel_requested") && json_has_text(job, "state", "running")) {
        add_phrase(&out, "being cancelled");
    }
    if (json_get_integer(job, "attempts") > 1) {
        add_phrase(&out, counted(arena, json_get_integer(job, "attempts"), "attempt"));
    }
    if (json_has(undo, "state") && !json_has_text(undo, "state", "fulfilled")) {
        const char *why = error_text(arena, json_member(undo, "error"));
        add_phrase(&out, arena_format(arena, "undo %s%s%s", json_get_text(arena, undo, "state"),
                                      *why ? ": " : "", why));
    }
    return arena_string(arena, buffer_text(&out));
}

static void list_job(void *context, struct json job)
{
    struct listing *listing = context;
    if (listing->skip_unknown && json_has_text(job, "effect", "unknown")) {
        return;
    }
    CLEANUP(arena_free) struct arena arena = {0};
    const struct view *view = listing->view;
    struct table *table = &listing->table;
    int64_t index = json_get_integer(job, "index");
    int64_t started_us = json_get_time_us(job, "started_at");
    int64_t ended_us = json_get_time_us(job, "ended_at");
    table_text(table, json_get_text(&arena, job, "index"));
    table_text(table, view->line_count == 0
                          ? ""
                          : arena_format(&arena, "%" PRId64,
                                         view->lines[(size_t)index % view->line_count]));
    table_text(table, json_get_text(&arena, job, "name"));
    table_text(table, json_get_unless_default(&arena, job, "target"));
    table_text(table,
               printable(&arena, json_list_text(&arena, json_member(job, "params")), PARAMS_WIDTH));
    table_word(table, json_get_text(&arena, job, "state"));
    table_word(table, json_get_text(&arena, job, "effect"));
    table_text(table, json_get_integer(view->report->json, "revision") > 1
                          ? json_get_text(&arena, job, "revision")
                          : "");
    table_text(table, started_us && ended_us ? elapsed_text(&arena, ended_us - started_us) : "");
    table_text(table, detail_text(&arena, job));
    add_notes(listing, &arena, job);
    listing->shown++;
}

static void list_if_undo_failed(void *listing, struct json job)
{
    if (json_has_text(json_member(job, "undo"), "state", "rejected")) {
        list_job(listing, job);
    }
}

static bool list_failed_undos(struct listing *listing)
{
    const struct report *report = listing->view->report;
    bool has_undone =
        report->undone > 0 || json_has_text(json_member(report->json, "reason"), "code", "undone");
    bool may_have_failed = has_undone && report->settled && report->applied > 0;
    struct job_query query = {.effect = "applied", .limit = may_have_failed ? INT64_MAX : 0};
    return report_visit_jobs(listing->view->cli, report->key, query, list_if_undo_failed, listing);
}

static bool list_those_needing_attention(struct listing *listing)
{
    const struct report *report = listing->view->report;
    const struct job_query queries[] = {
        {.effect = "unknown", .limit = report->unknown > 0 ? ATTENTION_MAX : 0},
        {.state = "rejected", .limit = report->rejected > 0 ? ATTENTION_MAX : 0},
        {.state = "running", .limit = report->running > 0 ? ATTENTION_MAX : 0},
    };
    for (size_t i = 0; i < COUNT_OF(queries); i++) {
        if (!report_visit_jobs(listing->view->cli, report->key, queries[i], list_job, listing)) {
            return false;
        }
        listing->skip_unknown = true;
    }
    return list_failed_undos(listing);
}

static bool list_jobs(struct listing *listing)
{
    const struct view *view = listing->view;
    const struct report *report = view->report;
    if (view->query) {
        return report_visit_jobs(view->cli, report->key, *view->query, list_job, listing);
    }
    if (json_has(report->json, "erased")) {
        return true;
    }
    if (args_has(view->cli->args, "format") || (!listing->all && report->total > VIEW_JOBS_MAX)) {
        return list_those_needing_attention(listing);
    }
    if ((int64_t)json_count(json_member(report->json, "jobs")) < report->total) {
        return report_visit_jobs(view->cli, report->key, (struct job_query){.limit = INT64_MAX},
                                 list_job, listing);
    }
    struct json_cursor jobs = json_get_items(report->json, "jobs");
    for (struct json job; json_next_item(&jobs, &job);) {
        list_job(listing, job);
    }
    return true;
}

bool view_print(const struct view *view)
{
    struct cli *cli = view->cli;
    CLEANUP(listing_free)
    struct listing listing = {
        .view = view, .all = args_has(cli->args, "all"), .table.cell_width_max = CELL_WIDTH};
    table_headings(&listing.table, "JOB LINE NAME TARGET PARAMS STATE EFFECT REVISION TIME DETAIL");
    bool listed = list_jobs(&listing);
    if (table_print(&listing.table)) {
        print_blank_line();
    }
    if (listing.notes.length > 0) {
        print_rendered(&listing.notes);
        print_blank_line();
    }
    if (!listed) {
        say("the list of jobs is not complete: %s", cli->error.message);
    } else if (listing.shown > 0 && listing.shown < view->report->total) {
        print_line(COLOUR_DIM, "Shown: %" PRId64 " of %" PRId64 " jobs. To see all: %s",
                   listing.shown, view->report->total,
                   cli_command_text(cli, "status --all", view->report->key));
    }
    view_print_summary(cli, view->report);
    return listed;
}
