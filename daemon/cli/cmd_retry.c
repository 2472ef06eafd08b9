#include "cli/command.h"
#include "cli/follow.h"

static enum exit_code run(struct session *session)
{
    struct follow follow = {0};
    enum exit_code code = follow_round_command(session, &follow, "retry", INTERRUPT_ABORTS);
    if (code != EXIT_OK || (args_has(session->args, "detach") && !follow.report.settled)) {
        return code;
    }
    return follow_exit_code(session, &follow);
}

const struct command command_retry = {
    .name = "retry",
    .summary = "run again the jobs of a settled group that are not done",
    .usage = "KEY [OPTION...]",
    .description =
        "Starts a new round with the jobs that failed, were cancelled or were undone. Jobs that\n"
        "are applied, or whose effect is unknown, do not run. Waits and exits as `settle run` "
        "does.",
    .examples = "  settle retry migration-7",
    .sections = (const struct flag_section[]){{"Options", round_flags},
                                              {NULL, detach_flags},
                                              {NULL, follow_flags},
                                              {NULL, view_flags},
                                              {0}},
    .operands_min = 1,
    .operands_max = 1,
    .patient = true,
    .run = run,
};
