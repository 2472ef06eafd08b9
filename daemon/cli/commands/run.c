/* `settle run`, and `settle check`, which is its dry run. */
#include <string.h>

#include "base/memory.h"
#include "cli/base/input.h"
#include "cli/base/locale_values.h"
#include "cli/commands/command.h"
#include "cli/compose/follow_up_flags.h"
#include "cli/compose/param_check.h"
#include "cli/compose/run_input.h"
#include "cli/compose/variables.h"
#include "cli/flow/submit.h"

static const struct flag check_flags[] = {
    {"no-prepare", 0, FLAG_SWITCH, NULL, NULL, "check the group's form only, and touch no target"},
    {0},
};

static enum exit_code run(struct cli *cli)
{
    bool dry = strcmp(cli->command, "check") == 0 || args_has(cli->args, "dry-run");
    CLEANUP(buffer_free) struct buffer params = cli_params(NULL);
    struct syntax_lines lines = {&cli->arena};
    struct error error;
    bool prepare = !args_has(cli->args, "no-prepare");
    const struct flag *flag = args_any_of(cli->args, locale_flags);
    if (flag && !prepare) {
        return refuse("--no-prepare judges no values, so --%s has no effect", flag->name);
    }
    const char *key = NULL;
    bool follow_up_fails = false;
    if (!run_input_put_group(cli, dry, &params, dry ? NULL : &lines, &key, &error) ||
        !syntax_check(cli, key, &lines, &error) ||
        (prepare && !(param_check(cli, &params, &error) &&
                      follow_ups_look(cli, &params, &follow_up_fails, &error)))) {
        return submit_refuse(cli, key, &error);
    }
    if (dry) {
        return dry_run(cli, &params, prepare, follow_up_fails);
    }
    struct follow follow = {key};
    enum exit_code code = submit_and_follow(cli, &params, &follow);
    return code == EXIT_OK ? submit_conclude(cli, &follow) : code;
}

const struct command command_run = {
    .name = "run",
    .summary = "run a group and report what became of each job",
    .usage = "-k KEY [OPTION...] (GROUP.json | - | FILE.sql... | -c SQL... | --lines FILE)",
    .description =
        "Runs a group and waits until it has settled. Statements run one at a time, in order,\n"
        "unless -j says more (in race and any: all at once). Flags override a JSON group's "
        "fields.\n"
        "On several targets each runs them in order, a failure stops only its own, and -j counts\n"
        "targets. Ctrl-C aborts a group that this command started, and reports what was applied\n"
        "all the same; SIGHUP detaches.",
    .examples = "  settle run -k fix-1042 -c \"UPDATE orders SET state = 'paid' WHERE id = 1042\"\n"
                "  settle run -k migration-7 --target 'tenant_*' --mode all_settled -j 8 007.sql\n"
                "  settle run order.json",
    .sections =
        (const struct flag_section[]){{"The work", run_input_flags},
                                      {NULL, variable_flags},
                                      {NULL, input_flags},
                                      {"Dates and numbers in parameters", locale_flags},
                                      {"For the statement before it", statement_flags, true},
                                      {NULL, undo_flags, true},
                                      {"Running it", submit_flags},
                                      {NULL, detach_flags},
                                      {NULL, follow_flags},
                                      {NULL, view_flags},
                                      {"The group", key_flags},
                                      {NULL, group_flags},
                                      {NULL, guard_flags},
                                      {"What follows it", follow_up_flags},
                                      {"Every job", job_flags},
                                      {NULL, job_guard_flags},
                                      {NULL, job_retry_flags},
                                      {0}},
    .operands_max = OPERANDS_ANY,
    .first_path = 1,
    .reconnects = true,
    .run = run,
};

const struct command command_check = {
    .name = "check",
    .summary = "validate a group and show its plans, without running it",
    .usage = "[OPTION...] (GROUP.json | - | FILE.sql... | -c SQL... | --lines FILE)",
    .description =
        "The same as `settle run --dry-run`: prepares each statement on its target, and shows its\n"
        "plan and the number of jobs. Exits 2 if a statement fails, 4 if the key belongs to\n"
        "different work, and 5 if a target is out of reach.",
    .examples = "  settle check order.json",
    .sections =
        (const struct flag_section[]){{"The work", run_input_flags},
                                      {NULL, variable_flags},
                                      {NULL, input_flags},
                                      {NULL, check_flags},
                                      {"Dates and numbers in parameters", locale_flags},
                                      {"For the statement before it", statement_flags, true},
                                      {NULL, undo_flags, true},
                                      {"The group", key_flags},
                                      {NULL, group_flags},
                                      {NULL, guard_flags},
                                      {"What follows it", follow_up_flags},
                                      {"Every job", job_flags},
                                      {NULL, job_guard_flags},
                                      {NULL, job_retry_flags},
                                      {0}},
    .operands_max = OPERANDS_ANY,
    .first_path = 1,
    .run = run,
};
