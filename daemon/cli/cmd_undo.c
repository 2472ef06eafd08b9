#include "cli/command.h"
#include "cli/follow.h"
#include "cli/output.h"

static enum exit_code run(struct session *session)
{
    struct follow follow = {0};
    enum exit_code code = follow_round_command(session, &follow, "undo", INTERRUPT_LEAVES);
    if (code != EXIT_OK || (args_has(session->args, "detach") && !follow.report.settled)) {
        return code;
    }
    if (!follow.report.settled) {
        return follow_exit_code(session, &follow);
    }
    if (follow.report.applied > 0) {
        say("a job stays applied if it has no undo, or if its own or a later job's undo fails");
    }
    return follow.report.applied + follow.report.unknown > 0 ? EXIT_EFFECT_REMAINS : EXIT_OK;
}

const struct command command_undo = {
    .name = "undo",
    .summary = "run the undo of each applied job, latest first",
    .usage = "KEY [OPTION...]",
    .description =
        "Compensates a settled group, and tries failed undos again. Exits 0 if no effect remains,\n"
        "and 3 if one does, as for a job that has no undo. Ctrl-C ends only the wait.",
    .examples = "  settle undo order-1042",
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
