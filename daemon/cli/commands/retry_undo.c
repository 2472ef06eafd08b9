/* `settle retry` and `settle undo`, each of which starts a new round of a settled group. */
#include <string.h>

#include "cli/base/output.h"
#include "cli/commands/command.h"
#include "cli/flow/follow.h"

static const struct flag round_flags[] = {
    {"round", 0, FLAG_COUNT, "N", NULL,
     "act only if N is still the last round; otherwise just report"},
    {0},
};

static bool start_round(struct cli *cli, struct follow *follow, bool undo)
{
    if (!report_fetch(cli, follow->key, &follow->report)) {
        return false;
    }
    int64_t round = args_number(cli->args, "round", follow->report.round);
    bool starts = round == follow->report.round && follow->report.settled;
    cli_catch_interrupts(cli, starts && !undo ? INTERRUPT_ABORTS : INTERRUPT_LEAVES);
    if (starts) {
        follow_tell_of_abort(cli, &follow->report);
    }
    follow->report.round = round;
    return follow_new_round(cli, follow, cli->command);
}

static enum exit_code run(struct cli *cli)
{
    bool undo = strcmp(cli->command, "undo") == 0;
    struct follow follow = {cli->args->operands[0],
                            .timeout_ms = args_number(cli->args, "wait-timeout", -1)};
    if (!start_round(cli, &follow, undo)) {
        bool open = cli->maybe_sent || cli->error.code == ERROR_UNAVAILABLE;
        return open ? follow_fail(cli, &follow) : cli_fail(cli);
    }
    if (!follow_detaches(cli) && !follow_wait(cli, &follow)) {
        return follow_fail(cli, &follow);
    }
    if (args_has(cli->args, "detach") && !follow.report.settled) {
        return follow_print(cli, &follow);
    }
    if (!undo || !follow.report.settled) {
        return follow_conclude(cli, &follow);
    }
    follow_print(cli, &follow);
    if (follow.report.applied > 0) {
        say("a job stays applied if it has no undo, or if its own or a later job's undo fails");
    }
    bool remains = follow.report.applied + follow.report.unknown > 0;
    return follow_await_follow_ups(cli, &follow, remains ? EXIT_EFFECT_REMAINS : EXIT_OK);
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
    .reconnects = true,
    .run = run,
};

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
                                              {NULL, view_flags_without_format},
                                              {0}},
    .operands_min = 1,
    .operands_max = 1,
    .reconnects = true,
    .run = run,
};
