#include "base/memory.h"
#include "cli/command.h"
#include "cli/input.h"
#include "cli/parameters.h"
#include "cli/spelling.h"
#include "cli/submit.h"
#include "cli/variables.h"
#include "cli/work.h"
#include "json/write.h"

static const struct flag flags[] = {
    {"no-prepare", 0, FLAG_SWITCH, NULL, NULL, "check the group's form only, and touch no target"},
    {0},
};

static enum exit_code run(struct session *session)
{
    CLEANUP(buffer_free) struct buffer params = {0};
    struct error error;
    json_begin_object(&params, NULL);
    bool prepare = !args_has(session->args, "no-prepare");
    const struct flag *flag = args_any_of(session->args, spelling_flags);
    if (flag && !prepare) {
        error_set(&error, ERROR_INVALID, "--no-prepare judges no values, so --%s has no effect",
                  flag->name);
        return refuse(&error);
    }
    const char *key = work_put_group(session, true, &params, NULL, &error);
    if (!key || (prepare && !parameters_judge(session, &params, &error))) {
        return submit_refuse(session, key, &error);
    }
    return dry_run(session, &params, prepare);
}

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
        (const struct flag_section[]){{"The work", work_source_flags},
                                      {NULL, variable_flags},
                                      {NULL, input_flags},
                                      {NULL, flags},
                                      {"Dates and numbers in parameters", spelling_flags},
                                      {"For the statement before it", work_statement_flags, true},
                                      {NULL, undo_flags, true},
                                      {"The group", group_flags},
                                      {"Every job", job_flags},
                                      {NULL, job_retry_flags},
                                      {0}},
    .operands_max = OPERANDS_ANY,
    .run = run,
};
