#include <string.h>

#include "cli/commands/command.h"
#include "cli/flow/follow.h"

static const struct flag flags[] = {
    {"until", 0, FLAG_CHOICE, "verdict|settled", NULL, "what to wait for (settled)"},
    {"timeout", 0, FLAG_DURATION, "DURATION", NULL, "stop waiting after this long and exit 5"},
    {0},
};

static enum exit_code run(struct cli *cli)
{
    const char *until = args_text(cli->args, "until");
    struct follow follow = {
        .key = cli->args->operands[0],
        .until_verdict = until && strcmp(until, "verdict") == 0,
        .timeout_ms = args_number(cli->args, "timeout", -1),
    };
    cli_catch_interrupts(cli, INTERRUPT_LEAVES);
    if (!follow_wait(cli, &follow)) {
        enum error_code code = cli->error.code;
        bool refused = code == ERROR_NOT_FOUND || code == ERROR_FORBIDDEN || code == ERROR_INVALID;
        return refused ? cli_fail(cli) : follow_fail(cli, &follow);
    }
    return follow_conclude(cli, &follow);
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
    .reconnects = true,
    .run = run,
};
