#include <inttypes.h>

#include "base/memory.h"
#include "cli/base/input.h"
#include "cli/base/json_get.h"
#include "cli/base/output.h"
#include "cli/base/report.h"
#include "cli/commands/command.h"
#include "cli/compose/first_look.h"
#include "cli/compose/group_flags.h"
#include "cli/compose/map_source.h"
#include "cli/compose/new_statement.h"
#include "cli/compose/revised_group.h"
#include "cli/compose/variables.h"
#include "json/write.h"

static const struct flag flags[] = {
    {"refresh-statements", 0, FLAG_SWITCH, NULL, "refresh_statements",
     "take the text that the group's named statements have now"},
    {"run-at", 0, FLAG_TEXT, "TIME", NULL,
     "start no earlier, as in 2026-03-01T02:00:00Z, or \"now\""},
    {0},
};

static bool has_named_statement(struct json group)
{
    struct json_cursor entries = json_get_items(group, "jobs");
    for (struct json entry; json_next_item(&entries, &entry);) {
        if (json_has(entry, "call") || json_has(json_member(entry, "undo"), "call")) {
            return true;
        }
    }
    return false;
}

static bool check_flags(const struct args *args, struct error *error)
{
    const struct flag *const changes[] = {flags,           undo_flags,      guard_flags,
                                          job_guard_flags, job_retry_flags, chunk_flags,
                                          repeat_flags};
    bool changes_any = new_statement_is_given(args) || args_has(args, "batch");
    for (size_t i = 0; i < COUNT_OF(changes); i++) {
        changes_any |= args_any_of(args, changes[i]) != NULL;
    }
    if (args_number(args, "concurrency", 1) == 0) {
        return error_set(error, ERROR_INVALID, "-j 0 lifts the limit only in `settle resume`");
    }
    return changes_any ||
           error_set(error, ERROR_INVALID, "give something to change; see `settle amend --help`");
}

static bool check_revision(struct cli *cli, struct json group, int64_t entry, struct error *error)
{
    struct json columns;
    if (args_has(cli->args, "refresh-statements") && !has_named_statement(group)) {
        return error_set(error, ERROR_INVALID,
                         "--refresh-statements: the group calls no named statement");
    }
    bool may_work_later = json_count(json_member(group, "jobs")) > 1 ||
                          json_has(group, "sequence") || json_has(group, "run_at");
    struct look look = {entry, entry, may_work_later, .is_new = true};
    if (args_has(cli->args, "refresh-statements")) {
        look.first = 0;
        look.last = (int64_t)json_count(json_member(group, "jobs")) - 1;
    }
    return look.first < 0 || first_look(cli, group, look, &columns, error);
}

static void print_amended(struct cli *cli, struct json answer)
{
    struct arena *arena = &cli->arena;
    struct report report = report_read(arena, answer);
    const char *changed = json_list_text(arena, json_member(answer, "differs"));
    if (*changed) {
        print_line(COLOUR_BOLD,
                   "Group \"%s\" is amended, and at revision %" PRId64 ". Changed: %s.", report.key,
                   json_get_integer(answer, "revision"), changed);
    } else {
        print_line(COLOUR_BOLD, "Group \"%s\" has all that already, so nothing was changed.",
                   report.key);
    }
    if (report.applied > 0) {
        print_line(COLOUR_NONE, "%s %s applied already and will not run again.",
                   counted(arena, report.applied, "job"), report.applied == 1 ? "is" : "are");
    }
    if (json_get_flag(answer, "paused")) {
        print_line(COLOUR_NONE, "To go on: %s", cli_command_text(cli, "resume", report.key));
    } else if (report.settled && !report_went_well(&report)) {
        print_line(COLOUR_NONE, "To run the jobs that are left: %s",
                   cli_command_text(cli, "retry", report.key));
    }
    if (report.settled && report.applied > 0 &&
        (args_any_of(cli->args, undo_flags) || args_has(cli->args, "refresh-statements"))) {
        print_line(COLOUR_NONE, "To undo those that are applied: %s",
                   cli_command_text(cli, "undo", report.key));
    }
}

static enum exit_code run(struct cli *cli)
{
    CLEANUP(buffer_free) struct buffer params = cli_params(cli->args->operands[0]);
    CLEANUP(buffer_free) struct buffer group = {0};
    struct error error;
    struct json shown;
    int64_t entry;
    if (!check_flags(cli->args, &error)) {
        return refuse("%s", error.message);
    }
    if (!cli_call(cli, "show", &params, &shown)) {
        return cli_fail(cli);
    }
    if (!revised_group_put(cli, shown, &group, &entry, &error) ||
        !check_revision(cli, json_trusted(group.data), entry, &error)) {
        cli->error = error;
        return cli_fail(cli);
    }
    buffer_free(&params);
    params = cli_params(NULL);
    json_put_raw(&params, "group", group.data);
    json_put_integer(&params, "revision", json_get_integer(shown, "revision"));
    json_put_integer(&params, "limit", 0);
    args_put_fields(cli->args, flags, &params);
    return cli_show(cli, "amend", &params, print_amended);
}

const struct command command_amend = {
    .name = "amend",
    .summary = "change the SQL, guards or time of a group that waits, is paused or has failed",
    .usage = "KEY OPTION...",
    .description =
        "Stores the change and starts nothing: go on with `settle retry`, `resume` or `undo`. "
        "Jobs\n"
        "that are applied never run again, and a new undo is for all jobs. The first submit still\n"
        "replays. `settle show` lists the revisions, and which jobs ran under each.",
    .examples =
        "  settle amend slugs -c 'UPDATE users SET slug = lower(trim(name)) WHERE {chunk}'\n"
        "  settle amend order-1042 --refresh-statements",
    .sections = (const struct flag_section[]){{"The work", revision_flags},
                                              {NULL, undo_flags},
                                              {NULL, flags},
                                              {NULL, variable_flags},
                                              {NULL, input_flags},
                                              {"The group", guard_flags},
                                              {"Its jobs", job_guard_flags},
                                              {NULL, job_retry_flags},
                                              {NULL, chunk_flags},
                                              {NULL, repeat_flags},
                                              {0}},
    .operands_min = 1,
    .operands_max = 1,
    .run = run,
};
