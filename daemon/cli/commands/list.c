#include <inttypes.h>

#include "base/duration.h"
#include "base/memory.h"
#include "base/timestamp.h"
#include "cli/base/json_get.h"
#include "cli/base/report.h"
#include "cli/base/time_input.h"
#include "cli/commands/command.h"
#include "cli/render/table.h"
#include "json/write.h"

static const struct flag flags[] = {
    {"verdict", 0, FLAG_CHOICE, "pending|fulfilled|rejected", "verdict",
     "only groups with this verdict"},
    {"failed", 0, FLAG_SWITCH, NULL, "failed",
     "only those that are rejected, or in all_settled have a job that failed"},
    {"settled", 0, FLAG_SWITCH, NULL, "settled", "only those that have settled"},
    {"unsettled", 0, FLAG_SWITCH, NULL, NULL, "only those that have not"},
    {"paused", 0, FLAG_SWITCH, NULL, "paused", "only those that are paused"},
    {"unknown", 0, FLAG_SWITCH, NULL, "unknown", "only those with an unknown effect to resolve"},
    {"holding", 0, FLAG_SWITCH, NULL, "holds_sequence", "only those that hold their sequence"},
    {"queue", 0, FLAG_TEXT, "NAME", "queue", "only this queue"},
    {"tenant", 0, FLAG_TEXT, "NAME", "tenant", "only this tenant's"},
    {"sequence", 0, FLAG_TEXT, "NAME", "sequence", "only this sequence"},
    {"prefix", 0, FLAG_TEXT, "TEXT", "key_prefix", "only keys that begin so"},
    {"correlation-id", 0, FLAG_TEXT, "ID", "correlation_id", "only groups with this id"},
    {"user", 0, FLAG_TEXT, "NAME", "user", "only this user's"},
    {"since", 0, FLAG_TEXT, "TIME", NULL,
     "accepted since today, yesterday, a local time such as 2026-03-01 or '2026-03-01 09:00', "
     "one in RFC 3339, or a while ago such as 2h"},
    {"until", 0, FLAG_TEXT, "TIME", NULL, "accepted before then; for a day, before it begins"},
    {"limit", 0, FLAG_COUNT, "N", "limit", "most groups to list (50; at most 1000)"},
    {"cursor", 0, FLAG_TEXT, "CURSOR", "cursor", "go on where an earlier list ended"},
    {0},
};

/* --since or --until. */
struct bound {
    const char *name;
    const char *text; /* NULL if it is not given */
    bool is_time;     /* and not a duration, which the daemon counts back from now */
    int64_t time_us;
};

static enum exit_code read_bound(struct cli *cli, struct bound *bound)
{
    struct error error;
    struct json info = {0};
    int64_t ago_ms;
    bound->text = args_text(cli->args, bound->name);
    bound->is_time = bound->text && !duration_parse(bound->text, &ago_ms, &error);
    if (!bound->is_time) {
        return EXIT_OK;
    }
    /* Which day it is goes by the home's clock, as the groups' times do. */
    if (time_input_needs_now(bound->text) &&
        !cli_perform(cli, (struct call){"info", "{}"}, &info)) {
        return cli_fail(cli);
    }
    return time_input_parse(bound->text, json_get_time_us(info, "now"), &bound->time_us, &error)
               ? EXIT_OK
               : refuse("--%s: %s", bound->name, error.message);
}

static void put_bound(struct buffer *out, const struct bound *bound)
{
    if (bound->is_time) {
        /* The first moment of 1970 is 0, which stands for no bound. */
        json_put_time(out, bound->name, bound->time_us > 0 ? bound->time_us : 1);
    } else {
        json_put_if_given(out, bound->name, bound->text);
    }
}

static enum exit_code put_bounds(struct cli *cli, struct buffer *out)
{
    struct bound since = {"since"};
    struct bound until = {"until"};
    enum exit_code code = read_bound(cli, &since);
    code = code == EXIT_OK ? read_bound(cli, &until) : code;
    if (code != EXIT_OK) {
        return code;
    }
    if (since.is_time && until.is_time && time_input_is_day(until.text) &&
        since.time_us >= until.time_us) {
        return refuse("--until %s means before that day begins, which leaves no time after --since "
                      "%s. To include a day, give --until the next one.",
                      until.text, since.text);
    }
    put_bound(out, &since);
    put_bound(out, &until);
    return EXIT_OK;
}

static const char *count_text(struct arena *arena, int64_t count)
{
    return count > 0 ? arena_format(arena, "%" PRId64, count) : "";
}

/* A plus sign says that some jobs have changed rows that nobody counted. */
static const char *rows_text(struct arena *arena, const struct report *report)
{
    bool is_whole = json_get_integer(report->json, "uncounted") + report->unknown == 0;
    return json_has(report->json, "rows_changed")
               ? arena_format(arena, "%s%s", json_get_text(arena, report->json, "rows_changed"),
                              is_whole ? "" : "+")
               : "";
}

static void add_group(struct table *table, struct arena *arena, struct json group)
{
    struct report report = report_read(arena, group);
    const char *stage = json_get_flag(group, "paused") ? "paused" : "unsettled";
    table_text(table, report.key);
    table_text(table, time_text(arena, json_get_time_us(group, "accepted_at")));
    table_text(table, json_get_unless_default(arena, group, "queue"));
    table_members(table, group, "tenant sequence");
    if (report.fulfilled && !report_went_well(&report)) {
        table_cell(table, COLOUR_RED,
                   verdict_text(arena, group, report.total - report.jobs_fulfilled));
    } else {
        table_word(table, verdict_text(arena, group, report.rejected));
    }
    if (report.settled && json_get_flag(group, "holds_sequence")) {
        table_cell(table, COLOUR_RED, "holding");
    } else {
        table_word(table, report.settled ? "settled" : stage);
    }
    table_text(table, arena_format(arena, "%" PRId64, report.total));
    table_text(table, arena_format(arena, "%" PRId64, report.applied));
    table_cell(table, COLOUR_RED, count_text(arena, report.rejected));
    table_cell(table, COLOUR_YELLOW, count_text(arena, report.undone));
    table_cell(table, COLOUR_RED, count_text(arena, report.unknown));
    table_text(table, rows_text(arena, &report));
    table_text(table, json_has(group, "duration_ms")
                          ? elapsed_text(arena, json_get_integer(group, "duration_ms") * US_PER_MS)
                          : "");
    table_text(table, reason_text(arena, json_member(group, "reason")));
}

static void print_groups(struct cli *cli, struct json answer)
{
    struct arena *arena = &cli->arena;
    CLEANUP(table_free) struct table table = {0};
    table_headings(&table, "KEY ACCEPTED QUEUE TENANT SEQUENCE VERDICT STAGE JOBS APPLIED REJECTED "
                           "UNDONE UNKNOWN ROWS TIME REASON");
    struct json_cursor groups = json_get_items(answer, "groups");
    for (struct json group; json_next_item(&groups, &group);) {
        add_group(&table, arena, group);
    }
    if (!table_print(&table)) {
        print_line(COLOUR_NONE, "No group was found.");
    }
    if (json_has(answer, "next_cursor")) {
        say("for older groups add --cursor %s",
            shell_word(arena, json_get_text(arena, answer, "next_cursor")));
    }
}

static enum exit_code run(struct cli *cli)
{
    const struct args *args = cli->args;
    CLEANUP(buffer_free) struct buffer params = cli_params(NULL);
    args_put_fields(args, flags, &params);
    if (args_has(args, "unsettled")) {
        json_put_boolean(&params, "settled", false);
    }
    enum exit_code code = put_bounds(cli, &params);
    return code == EXIT_OK ? cli_show(cli, "list", &params, print_groups) : code;
}

const struct command command_list = {
    .name = "list",
    .summary = "find groups",
    .usage = "[OPTION...]",
    .description = "Lists groups, newest first.",
    .examples = "  settle list --failed --since 2h\n"
                "  settle list --since yesterday --until today",
    .sections = (const struct flag_section[]){{"Options", flags}, {0}},
    .run = run,
};
