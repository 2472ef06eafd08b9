#include <string.h>

#include "cli/command.h"
#include "cli/follow.h"

static const struct flag flags[] = {
    {"until", 0, FLAG_CHOICE, "verdict|settled", NULL, "what to wait for (settled)"},
    {"timeout", 0, FLAG_DURATION, "DURATION", NULL, "stop waiting after this long and exit 5"},
    {0},
};

static enum exit_code run(struct session *session)
{
    const char *until = args_text(session->args, "until");
    struct follow follow = {
        .key = session->args->operands[0],
        .until_verdict = until && strcmp(until, "verdict") == 0,
        .timeout_ms = args_number(session->args, "timeout", -1),
    };
    session_catch_signals(session, INTERRUPT_LEAVES);
    if (!follow_wait(session, &follow)) {
        enum error_code code = session->error.code;
        bool refused = code == ERROR_NOT_FOUND || code == ERROR_FORBIDDEN || code == ERROR_INVALID;
        return refused ? session_fail(session) : follow_fail(session, &follow);
    }
    follow_print(session, &follow);
    return follow_exit_code(session, &follow);
}

const struct command command_wait = {
    .name = "wait",
    .summary = "wait for a group and exit by its outcome",
    .usage = "KEY [OPTION...]",
    .description =
        "Waits until the group has settled, then reports and exits as `settle run` does.\n"
        "Ctrl-C ends the wait and never aborts the group.",
    .examples = "  settle wait backfill-1 --timeout 10m",
    .sections =
        (const struct flag_section[]){
            {"Options", flags}, {NULL, follow_flags}, {NULL, view_flags}, {0}},
    .operands_min = 1,
    .operands_max = 1,
    .patient = true,
    .run = run,
};
