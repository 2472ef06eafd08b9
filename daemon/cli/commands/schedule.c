/* `settle schedule list`, `show`, `pause`, `resume` and `remove`. */
#include <string.h>

#include "base/memory.h"
#include "cli/base/json_get.h"
#include "cli/base/output.h"
#include "cli/commands/command.h"
#include "cli/render/schedule_view.h"
#include "json/write.h"

enum {
    PAGE_SIZE = 1000,
    RECORD_SHOWN = 20,
};

static const struct flag show_flags[] = {
    {"limit", 0, FLAG_COUNT, "N", NULL, "how many of the latest runs and skipped slots (20)"},
    {0},
};

static const struct flag pause_flags[] = {
    {"note", 0, FLAG_TEXT, "TEXT", "note", "why, for whoever finds it paused"},
    {"discard", 0, FLAG_SWITCH, NULL, "discard", "also skip the slots that wait in its queue"},
    {0},
};

static enum exit_code list(struct cli *cli)
{
    CLEANUP(buffer_free) struct buffer all = cli_params(NULL);
    struct json page = {0};
    json_begin_array(&all, "schedules");
    do {
        CLEANUP(buffer_free) struct buffer params = cli_params(NULL);
        json_put_integer(&params, "limit", PAGE_SIZE);
        json_put_value(&params, "cursor", json_member(page, "next_cursor"));
        if (!cli_call(cli, "schedule_list", &params, &page)) {
            return cli_fail(cli);
        }
        struct json_cursor items = json_get_items(page, "schedules");
        for (struct json item; json_next_item(&items, &item);) {
            json_put_value(&all, NULL, item);
        }
    } while (json_has(page, "next_cursor"));
    json_end_array(&all);
    json_end_object(&all);
    cli_print(cli, json_trusted(all.data), schedule_view_list);
    return EXIT_OK;
}

static struct buffer named_params(const struct cli *cli)
{
    struct buffer params = cli_params(NULL);
    json_put_string(&params, "name", cli->args->operands[0]);
    return params;
}

static enum exit_code show(struct cli *cli)
{
    CLEANUP(buffer_free) struct buffer params = named_params(cli);
    json_put_integer(&params, "limit", args_number(cli->args, "limit", RECORD_SHOWN));
    return cli_show(cli, "schedule_show", &params, schedule_view_whole);
}

static void print_change(struct cli *cli, struct json answer)
{
    struct arena *arena = &cli->arena;
    bool paused = json_get_flag(answer, "paused");
    int64_t running = json_get_integer(answer, "running");
    int64_t discarded = json_get_integer(answer, "discarded");
    int64_t queued = json_get_integer(answer, "queued");
    print_line(COLOUR_NONE, "Schedule \"%s\" %s.", json_get_text(arena, answer, "name"),
               !json_has(answer, "paused") ? "is removed"
               : paused                    ? "is paused"
                                           : "goes on with its next slot");
    if (running > 0) {
        print_line(COLOUR_YELLOW, "%s under way, and not stopped.",
                   arena_format(arena, "%s %s", counted(arena, running, "run"),
                                running == 1 ? "is" : "are"));
    }
    if (discarded > 0) {
        print_line(COLOUR_YELLOW, "%s in its queue will not run.",
                   counted(arena, discarded, "slot"));
    }
    if (queued > 0) {
        print_line(COLOUR_NONE, "%s in its queue will run%s.", counted(arena, queued, "slot"),
                   paused ? " when it is resumed" : " first");
    }
}

static enum exit_code control(struct cli *cli)
{
    CLEANUP(buffer_free) struct buffer params = named_params(cli);
    args_put_fields(cli->args, pause_flags, &params);
    return cli_show(cli, arena_format(&cli->arena, "schedule_%s", strchr(cli->command, ' ') + 1),
                    &params, print_change);
}

const struct command command_schedule_list = {
    .name = "schedule list",
    .summary = "list the schedules, and how each stands",
    .usage = "[OPTION...]",
    .description = "Lists your schedules by name; an admin sees everybody's.",
    .examples = "  settle schedule list",
    .sections = (const struct flag_section[]){{0}},
    .run = list,
};

const struct command command_schedule_show = {
    .name = "schedule show",
    .summary = "show a schedule's work, its next times, and what became of its slots",
    .usage = "NAME [OPTION...]",
    .description = "Times are in the schedule's zone. `settle status KEY` shows one run.",
    .examples = "  settle schedule show rollup",
    .sections = (const struct flag_section[]){{"Options", show_flags}, {0}},
    .operands_min = 1,
    .operands_max = 1,
    .run = show,
};

const struct command command_schedule_pause = {
    .name = "schedule pause",
    .summary = "start no more of its slots",
    .usage = "NAME [OPTION...]",
    .description = "A run that is under way goes on. Slots that fall in the pause are skipped.",
    .examples = "  settle schedule pause rollup --note 'until the index is rebuilt'",
    .sections = (const struct flag_section[]){{"Options", pause_flags}, {0}},
    .operands_min = 1,
    .operands_max = 1,
    .run = control,
};

const struct command command_schedule_resume = {
    .name = "schedule resume",
    .summary = "end a pause",
    .usage = "NAME [OPTION...]",
    .description = "The slots of the pause stay skipped; `settle schedule backfill` runs them.",
    .examples = "  settle schedule resume rollup",
    .sections = (const struct flag_section[]){{0}},
    .operands_min = 1,
    .operands_max = 1,
    .run = control,
};

const struct command command_schedule_remove = {
    .name = "schedule remove",
    .summary = "delete a schedule and its record",
    .usage = "NAME [OPTION...]",
    .description = "A run that is under way goes on. The groups of its runs stay, with their keys.",
    .examples = "  settle schedule remove rollup",
    .sections = (const struct flag_section[]){{0}},
    .operands_min = 1,
    .operands_max = 1,
    .run = control,
};
