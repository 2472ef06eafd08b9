#include "cli/command.h"
#include "cli/pace.h"

static enum exit_code run(struct session *session)
{
    return pace_command(session, "resume");
}

const struct command command_resume = {
    .name = "resume",
    .summary = "let a group or a queue go on, or change its pace",
    .usage = "(KEY | --queue NAME) [-j N] [--rate N]",
    .description =
        "Ends a pause, and may change the pace of work that is running. A limit of 0 lifts a\n"
        "group's limit, and gives a queue its configured one. For a group that has ended, see\n"
        "`settle retry`.",
    .examples = "  settle resume backfill-1 -j 8",
    .sections =
        (const struct flag_section[]){{"Options", pace_queue_flags}, {NULL, pace_flags}, {0}},
    .operands_max = 1,
    .run = run,
};
