#include <inttypes.h>

#include "base/duration.h"
#include "base/memory.h"
#include "base/timestamp.h"
#include "cli/base/json_get.h"
#include "cli/base/report.h"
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
     "accepted since a time in RFC 3339, or a while ago such as 2h"},
    {"until", 0, FLAG_TEXT, "TIME", NULL, "accepted before then"},
    {"limit", 0, FLAG_COUNT, "N", "limit", "most groups to list (50; at most 1000)"},
    {"cursor", 0, FLAG_TEXT, "CURSOR", "cursor", "go on where an earlier list ended"},
    {0},
};

static bool put_time(const struct args *args, const char *name, struct buffer *out,
                     struct error *error)
{
    const char *text = args_text(args, name);
    int64_t ago_ms;
    int64_t time_us;
    if (!text) {
        return true;
    }
    if (!duration_parse(text, &ago_ms, error) && !timestamp_parse(text, &time_us, error)) {
        return error_set(
            error, ERROR_INVALID,
            "--%s: \"%s\" is neither a time such as 2026-03-01T09:00:00Z nor a duration such as 2h",
            name, text);
    }
    json_put_string(out, name, text);
    return true;
}

static const char *count_text(struct arena *arena, int64_t count)
{
    return count > 0 ? arena_format(arena, "%" PRId64, count) : "";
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
    table_text(table, reason_text(arena, json_member(group, "reason")));
}

static void print_groups(struct cli *cli, struct json answer)
{
    struct arena *arena = &cli->arena;
    CLEANUP(table_free) struct table table = {0};
    table_headings(&table, "KEY ACCEPTED QUEUE TENANT SEQUENCE VERDICT STAGE JOBS APPLIED REJECTED "
                           "UNDONE UNKNOWN REASON");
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
    struct error error;
    args_put_fields(args, flags, &params);
    if (args_has(args, "unsettled")) {
        json_put_boolean(&params, "settled", false);
    }
    if (!put_time(args, "since", &params, &error) || !put_time(args, "until", &params, &error)) {
        return refuse("%s", error.message);
    }
    return cli_show(cli, "list", &params, print_groups);
}

const struct command command_list = {
    .name = "list",
    .summary = "find groups",
    .usage = "[OPTION...]",
    .description = "Lists groups, newest first.",
    .examples = "  settle list --failed --since 2h",
    .sections = (const struct flag_section[]){{"Options", flags}, {0}},
    .run = run,
};
