#include <inttypes.h>

#include "base/memory.h"
#include "cli/base/json_get.h"
#include "cli/base/output.h"
#include "cli/commands/command.h"
#include "cli/render/revision_text.h"
#include "cli/render/work_text.h"

static const struct flag flags[] = {
    {"all", 'a', FLAG_SWITCH, NULL, NULL, "list the rows of an \"each\" too"},
    {0},
};

static void print_submitted(struct cli *cli, struct json shown)
{
    struct json group = json_member(shown, "group");
    print_line(COLOUR_BOLD, "Submitted by %s at %s:", json_get_text(&cli->arena, shown, "user"),
               time_text(&cli->arena, json_get_time_us(shown, "accepted_at")));
    work_print_members(cli, "", group);
    struct json_cursor entries = json_get_items(group, "jobs");
    struct json_cursor bindings = json_get_items(shown, "entries");
    struct json entry, bound;
    for (int64_t i = 0; json_next_item(&entries, &entry) && json_next_item(&bindings, &bound);
         i++) {
        CLEANUP(arena_free) struct arena arena = {0};
        print_line(COLOUR_BOLD, "Entry %" PRId64 ", from job %" PRId64 ", on %s:", i,
                   json_get_integer(bound, "first_job"),
                   json_list_text(&arena, json_member(bound, "targets")));
        work_print_members(cli, "", entry);
        work_print_sql(&arena, "called_sql", json_member(bound, "sql"));
        work_print_sql(&arena, "undo_called_sql", json_member(bound, "undo_sql"));
    }
}

static void print_changes(struct cli *cli, struct json changes, bool names_entries)
{
    struct json_cursor items = json_open(changes);
    for (struct json change; json_next_item(&items, &change);) {
        int64_t first = json_get_integer(change, "entry");
        int64_t count = json_get_integer(change, "entries");
        const char *prefix = count > 1
                                 ? arena_format(&cli->arena, "entries %" PRId64 "-%" PRId64 ", ",
                                                first, first + count - 1)
                                 : arena_format(&cli->arena, "entry %" PRId64 ", ", first);
        work_print_members(cli, names_entries && json_has(change, "entry") ? prefix : "", change);
    }
}

static void print_work(struct cli *cli, struct json shown)
{
    struct arena *arena = &cli->arena;
    bool names_entries = json_count(json_member(shown, "entries")) > 1;
    int64_t revision = 1;
    print_submitted(cli, shown);
    struct json_cursor amendments = json_get_items(shown, "amendments");
    for (struct json item; json_next_item(&amendments, &item);) {
        bool revises = json_get_integer(item, "revision") > revision;
        revision = json_get_integer(item, "revision");
        print_blank_line();
        print_line(COLOUR_BOLD, "Amended by %s at %s%s:", json_get_text(arena, item, "user"),
                   time_text(arena, json_get_time_us(item, "at")),
                   revises ? arena_format(arena, ", as revision %" PRId64, revision) : "");
        print_changes(cli, json_member(item, "statements"), names_entries);
        print_changes(cli, json_member(item, "guards"), names_entries);
        if (json_has(item, "run_at")) {
            print_line(COLOUR_NONE, "  run_at: %s",
                       time_text(arena, json_get_time_us(item, "run_at")));
        }
    }
    if (revision > 1) {
        print_blank_line();
        revisions_print_commits(arena, shown);
    }
}

static enum exit_code run(struct cli *cli)
{
    CLEANUP(buffer_free) struct buffer params = cli_params(cli->args->operands[0]);
    return cli_show(cli, "show", &params, print_work);
}

const struct command command_show = {
    .name = "show",
    .summary = "print a group's work as it was submitted and amended, and by whom",
    .usage = "KEY [OPTION...]",
    .description =
        "Prints the group's fields and SQL, each amendment, and which jobs have committed\n"
        "under which revision. `settle status` shows what became of the jobs.",
    .examples = "  settle show slugs",
    .sections = (const struct flag_section[]){{"Options", flags}, {0}},
    .operands_min = 1,
    .operands_max = 1,
    .run = run,
};
