#include <inttypes.h>

#include "base/memory.h"
#include "cli/base/json_get.h"
#include "cli/base/output.h"
#include "cli/commands/command.h"
#include "cli/render/report_view.h"
#include "cli/render/timeline.h"
#include "json/write.h"

enum {
    LANES = 100
};

static const struct flag flags[] = {
    {"svg", 0, FLAG_SWITCH, NULL, NULL, "print the timeline as an SVG picture"},
    {"offset", 0, FLAG_COUNT, "JOB", "offset", "begin at this job"},
    {"limit", 0, FLAG_COUNT, "N", "limit", "most jobs to draw (100)"},
    {0},
};

static void print_trace(struct cli *cli, struct json trace)
{
    struct timeline timeline = timeline_read(&cli->arena, trace);
    if (args_has(cli->args, "svg")) {
        CLEANUP(buffer_free) struct buffer svg = {0};
        timeline_add_svg(&timeline, &svg);
        print_rendered(&svg);
    } else {
        timeline_print(&timeline);
        view_print_summary(cli, &timeline.report);
    }
    if (json_has(trace, "next_offset")) {
        say("for the next jobs add --offset %" PRId64, json_get_integer(trace, "next_offset"));
    }
}

static enum exit_code run(struct cli *cli)
{
    const struct args *args = cli->args;
    CLEANUP(buffer_free) struct buffer params = cli_params(args->operands[0]);
    args_put_fields(args, flags, &params);
    if (!args_has(args, "json") && !args_has(args, "limit")) {
        json_put_integer(&params, "limit", LANES);
    }
    return cli_show(cli, "trace", &params, print_trace);
}

const struct command command_trace = {
    .name = "trace",
    .summary = "draw a group's timeline",
    .usage = "KEY [OPTION...]",
    .description =
        "Draws a bar for each job and marks the verdict, each cancel and each commit. A job that\n"
        "committed after the group had given up is marked LATE.",
    .examples = "  settle trace order-1042\n"
                "  settle trace order-1042 --svg > order.svg",
    .sections = (const struct flag_section[]){{"Options", flags}, {0}},
    .operands_min = 1,
    .operands_max = 1,
    .run = run,
};
