#include "base/memory.h"
#include "cli/base/json_get.h"
#include "cli/base/output.h"
#include "cli/commands/command.h"
#include "cli/flow/follow.h"

enum {
    SETTLING_MS = 10000
};

static const struct flag flags[] = {
    {"signal", 0, FLAG_TEXT, "NAME", "signal",
     "abort every group that listens to this signal, now and for 30 days"},
    {"reason", 0, FLAG_TEXT, "TEXT", "reason", "why, for the report"},
    {"timeout", 0, FLAG_DURATION, "DURATION", NULL,
     "how long to wait for the group to settle before reporting (10s)"},
    {0},
};

static void print_signal(struct cli *cli, struct json answer)
{
    print_line(COLOUR_NONE, "The signal \"%s\" is aborted, and has stopped %s.",
               args_text(cli->args, "signal"),
               counted(&cli->arena, json_get_integer(answer, "groups"), "group"));
    print_line(COLOUR_NONE,
               "What had committed stays applied unless it has an undo: see `settle list`.");
    print_line(COLOUR_NONE, "Groups that name the signal in the next 30 days will not start.");
}

/* The abort is recorded already. Waiting only lets the report say what was applied in the end. A
 * private daemon also has the undos to run. */
static enum exit_code print_group(struct cli *cli, struct json answer)
{
    struct follow follow = {
        .key = cli->args->operands[0],
        .timeout_ms = args_number(cli->args, "timeout", cli_is_private(cli) ? -1 : SETTLING_MS),
        .report = report_read(&cli->arena, answer),
    };
    if (json_has(answer, "growth") && follow_was_own_stop(&follow.report)) {
        say("\"%s\" had stopped already, so this abort and its reason are not recorded. The "
            "command that began it goes on if it is run again.",
            follow.key);
    }
    if (!follow.report.settled && follow.timeout_ms != 0) {
        cli_catch_interrupts(cli, INTERRUPT_LEAVES);
        follow_wait(cli, &follow);
    }
    if (follow.report.settled &&
        !json_has_text(json_member(follow.report.json, "reason"), "code", "aborted")) {
        say("\"%s\" had its verdict before the abort came", follow.key);
    }
    enum exit_code code = follow_print(cli, &follow);
    /* No other daemon may be there to run them. */
    return cli_is_private(cli) ? follow_await_follow_ups(cli, &follow, code) : code;
}

static enum exit_code run(struct cli *cli)
{
    const struct args *args = cli->args;
    CLEANUP(buffer_free) struct buffer params = cli_params(args_operand(args));
    struct json answer;
    bool by_key = args->operand_count > 0;
    if (by_key == args_has(args, "signal")) {
        return refuse("give either a KEY or --signal NAME");
    }
    const struct flag *view_flag = args_any_of(args, view_flags);
    if (!by_key && (args_has(args, "timeout") || view_flag)) {
        return refuse("--%s goes with a KEY: an abort by --signal reports on no group",
                      view_flag ? view_flag->name : "timeout");
    }
    args_put_fields(args, flags, &params);
    if (!cli_call(cli, "abort", &params, &answer)) {
        enum exit_code code = cli_fail(cli);
        if (code == EXIT_UNKNOWN) {
            say_more("The abort was not confirmed, so the work may go on. It is safe to run this "
                     "again.");
        }
        return code;
    }
    if (by_key) {
        return print_group(cli, answer);
    }
    cli_print(cli, answer, print_signal);
    return EXIT_OK;
}

const struct command command_abort = {
    .name = "abort",
    .summary = "stop a group, or every group that listens to a signal",
    .usage = "(KEY | --signal NAME) [OPTION...]",
    .description =
        "Cancels the group's running jobs on the server and starts no more. Cancellation is not\n"
        "rollback: the report says what is still applied. Exits 0 once the abort is recorded.",
    .examples = "  settle abort backfill-1 --reason 'wrong table'\n"
                "  settle abort --signal deploy-42",
    .sections =
        (const struct flag_section[]){
            {"Options", flags}, {NULL, follow_flags}, {NULL, view_flags}, {0}},
    .operands_max = 1,
    .reconnects = true,
    .run = run,
};
