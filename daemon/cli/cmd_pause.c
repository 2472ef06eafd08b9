#include "cli/command.h"
#include "cli/pace.h"

static enum exit_code run(struct session *session)
{
    return pace_command(session, "pause");
}

const struct command command_pause = {
    .name = "pause",
    .summary = "start no more jobs of a group or a queue",
    .usage = "(KEY | --queue NAME)",
    .description = "Running jobs finish and no more start, also after a restart. Deadlines go on.",
    .examples = "  settle pause backfill-1\n"
                "  settle pause --queue reports",
    .sections = (const struct flag_section[]){{"Options", pace_queue_flags}, {0}},
    .operands_max = 1,
    .run = run,
};
