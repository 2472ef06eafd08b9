/* The last lines of a report. They use only the counts, which cover every job. */
#include <inttypes.h>

#include "base/memory.h"
#include "base/timestamp.h"
#include "cli/base/json_get.h"
#include "cli/base/output.h"
#include "cli/render/report_view.h"
#include "cli/render/revision_text.h"
#include "json/write.h"

enum {
    NAMED_MAX = 8
};

static const char *states_text(struct arena *arena, const struct report *report)
{
    const struct {
        int64_t count;
        const char *state;
    } states[] = {
        {report->jobs_fulfilled, "fulfilled"}, {report->rejected, "rejected"},
        {report->cancelled, "cancelled"},      {report->running, "running"},
        {report->waiting, "waiting"},
    };
    const char *text = counted(arena, report->total, "job");
    const char *separator = ": ";
    for (size_t i = 0; i < COUNT_OF(states); i++) {
        if (states[i].count > 0) {
            text = arena_format(arena, "%s%s%" PRId64 " %s", text, separator, states[i].count,
                                states[i].state);
            separator = ", ";
        }
    }
    return text;
}

static void print_verdict(struct arena *arena, const struct report *report)
{
    const char *verdict = "has no verdict yet";
    if (report_went_well(report) && json_has(report->json, "winner")) {
        verdict = arena_format(arena, "is fulfilled: job %s won",
                               json_get_text(arena, report->json, "winner"));
    } else if (report_went_well(report)) {
        verdict = "is fulfilled";
    } else if (report->fulfilled) {
        verdict = "has ended, but not every job was fulfilled";
    } else if (report->decided) {
        verdict = arena_format(arena, "is rejected: %s",
                               reason_text(arena, json_member(report->json, "reason")));
    }
    const char *round =
        report->round > 1 ? arena_format(arena, " (round %" PRId64 ")", report->round) : "";
    const char *head = arena_format(arena, "Group \"%s\"%s %s.", report->key, round, verdict);
    const char *states = states_text(arena, report);
    if (is_terminal(text_stream()) &&
        display_width(head) + display_width(states) + 2 > terminal_columns(text_stream())) {
        print_line(COLOUR_NONE, "%s", head);
        print_line(COLOUR_NONE, "%s.", states);
    } else {
        print_line(COLOUR_NONE, "%s %s.", head, states);
    }
}

static void print_holds(struct cli *cli, const struct report *report)
{
    struct json_cursor holds = json_get_items(report->json, "waiting_for");
    for (struct json hold; json_next_item(&holds, &hold);) {
        if (!json_has_text(hold, "code", "paused") || !json_get_flag(report->json, "paused")) {
            bool routine = waiting_is_routine(hold);
            print_line(routine ? COLOUR_NONE : COLOUR_YELLOW, "%s %s",
                       json_has_text(hold, "code", "target") ? "Waiting for"
                       : routine                             ? "Waiting:"
                                                             : "Held:",
                       waiting_text(&cli->arena, hold));
        }
    }
    if (json_get_flag(report->json, "paused") && !report->settled) {
        bool crashes = json_has_text(report->json, "paused_reason", "crashes");
        print_line(COLOUR_YELLOW, "It is paused%s. To go on: %s",
                   crashes ? ", because daemons kept crashing while they ran it" : "",
                   cli_command_text(cli, "resume", report->key));
    }
}

static void print_held_sequence(struct cli *cli, const struct report *report)
{
    struct arena *arena = &cli->arena;
    const char *sequence = json_get_text(arena, report->json, "sequence");
    const char *verb = arena_format(arena, "resume --sequence %s", shell_word(arena, sequence));
    print_line(COLOUR_YELLOW,
               "It holds the sequence \"%s\": later groups wait until it is put right.", sequence);
    print_line(COLOUR_YELLOW, "To go on without it: %s", cli_command_text(cli, verb, report->key));
}

/* The indexes of the jobs with this effect, if they are few and all in the report; else NULL. */
static const char *indexes_with(struct arena *arena, const struct report *report,
                                const char *effect, int64_t count)
{
    const char *text = "";
    int64_t found = 0;
    struct json_cursor jobs = json_get_items(report->json, "jobs");
    for (struct json job; count <= NAMED_MAX && json_next_item(&jobs, &job);) {
        if (json_has_text(job, "effect", effect)) {
            text = arena_format(arena, "%s%s%s", text, found++ ? ", " : "",
                                json_get_text(arena, job, "index"));
        }
    }
    return found == count ? text : NULL;
}

static void print_how_to_resolve(struct cli *cli, const struct report *report)
{
    const char *index =
        report->unknown == 1 ? indexes_with(&cli->arena, report, "unknown", 1) : NULL;
    print_blank_line();
    print_line(COLOUR_NONE, "A job outside a transaction that fails or is cut off may have done "
                            "all, part or");
    print_line(COLOUR_NONE, "none of its work. Look in the database. An index build can leave one "
                            "to drop:");
    print_line(COLOUR_NONE, "  SELECT indexrelid::regclass FROM pg_index WHERE NOT indisvalid;");
    print_line(COLOUR_NONE, "Then record what you found, with one of:");
    print_line(COLOUR_NONE, "  %s %s",
               cli_command_text(cli, "resolve --effect applied", report->key),
               index ? index : "JOB");
    print_line(COLOUR_NONE, "  %s %s && %s",
               cli_command_text(cli, "resolve --effect none", report->key), index ? index : "JOB",
               cli_command_text(cli, "retry", report->key));
    print_blank_line();
}

static const char *applied_text(struct arena *arena, const struct report *report)
{
    if (report->applied == 0) {
        if (!report->settled) {
            return "Nothing is known to be applied so far";
        }
        return report->unknown > 0 ? "Nothing is known to be applied" : "Nothing is applied";
    }
    const char *label = "Applied so far";
    if (report->settled) {
        label = report_went_well(report) ? "Applied" : "Still applied";
    }
    const char *indexes = indexes_with(arena, report, "applied", report->applied);
    const char *which = "";
    if (indexes && report->applied < report->total) {
        which = arena_format(arena, " (job%s %s)", report->applied > 1 ? "s" : "", indexes);
    }
    return arena_format(arena, "%s: %" PRId64 " of %s%s", label, report->applied,
                        counted(arena, report->total, "job"), which);
}

static void print_revisions(struct cli *cli, const struct report *report)
{
    CLEANUP(buffer_free) struct buffer params = cli_params(report->key);
    struct json shown;
    json_put_boolean(&params, "without_group", true);
    print_line(COLOUR_NONE, "It is at revision %" PRId64 ". To see what was amended: %s",
               json_get_integer(report->json, "revision"),
               cli_command_text(cli, "show", report->key));
    if (cli_call(cli, "show", &params, &shown)) {
        revisions_print_commits(&cli->arena, shown);
    }
}

/* The count of jobs says little of a table, whose remainder is one job however big. */
static void print_table_rows(const struct report *report)
{
    struct json growth = json_member(report->json, "growth");
    int64_t done = json_get_integer(growth, "rows_done");
    int64_t rows = json_get_integer(growth, "rows");
    if (done < rows && report->undone == 0) {
        print_line(COLOUR_NONE, "The fulfilled chunks cover %" PRId64 " of about %" PRId64 " rows.",
                   done, rows);
    }
}

static const char *rows_text(struct arena *arena, const struct report *report)
{
    int64_t rows = json_get_integer(report->json, "rows_changed");
    int64_t uncounted = json_get_integer(report->json, "uncounted") + report->unknown;
    if (!json_has(report->json, "rows_changed")) {
        return "Rows changed: not counted";
    }
    const char *text =
        arena_format(arena, "Rows changed%s%s: %" PRId64, report->round > 1 ? " in all rounds" : "",
                     report->undone > 0 ? ", before the undo" : "", rows);
    return uncounted == 0 ? text
                          : arena_format(arena, "%s, and an uncounted number by %s", text,
                                         counted(arena, uncounted, "job"));
}

static void print_effects(struct arena *arena, const struct report *report)
{
    CLEANUP(buffer_free) struct buffer line = {0};
    buffer_add_format(&line, "%s.", applied_text(arena, report));
    if (report->undone > 0) {
        buffer_add_format(&line, " Undone: %s.", counted(arena, report->undone, "job"));
    }
    if (report->unknown > 0) {
        buffer_add_format(&line, " Effect unknown: %s.", counted(arena, report->unknown, "job"));
    }
    if (!report->settled) {
        buffer_add_string(&line, " The group has not settled, so this can change.");
    }
    buffer_add_format(&line, " %s.", rows_text(arena, report));
    if (json_has(report->json, "duration_ms")) {
        buffer_add_format(
            &line, " %s: %s.", report->settled ? "Time taken" : "Time so far",
            elapsed_text(arena, json_get_integer(report->json, "duration_ms") * US_PER_MS));
    }
    bool alarming = report_exit_code(report) == EXIT_EFFECT_REMAINS;
    print_line(alarming ? COLOUR_RED : COLOUR_BOLD, "%s", line.data);
}

void view_print_summary(struct cli *cli, const struct report *report)
{
    print_verdict(&cli->arena, report);
    print_holds(cli, report);
    if (report->settled && json_get_flag(report->json, "holds_sequence")) {
        print_held_sequence(cli, report);
    }
    if (json_has(report->json, "erased")) {
        print_line(COLOUR_YELLOW, "It settled at %s and is %s: only its key and counts are kept.",
                   time_text(&cli->arena, json_get_time_us(report->json, "settled_at")),
                   json_get_text(&cli->arena, report->json, "erased"));
    }
    /* A chunk always has a transaction. Its own error says why its effect is unknown. */
    if (report->unknown > 0 && report->settled &&
        !json_has(json_member(report->json, "growth"), "rows")) {
        print_how_to_resolve(cli, report);
    }
    if (json_get_integer(report->json, "revision") > 1 && !json_has(report->json, "erased")) {
        print_revisions(cli, report);
    }
    print_table_rows(report);
    print_effects(&cli->arena, report);
}

void view_print_answer(struct cli *cli, struct json answer)
{
    struct report report = report_read(&cli->arena, answer);
    view_print_summary(cli, &report);
}
