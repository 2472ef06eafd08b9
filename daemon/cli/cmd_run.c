#include "base/memory.h"
#include "cli/command.h"
#include "cli/input.h"
#include "cli/parameters.h"
#include "cli/spelling.h"
#include "cli/submit.h"
#include "cli/syntax.h"
#include "cli/variables.h"
#include "cli/work.h"
#include "json/write.h"

static enum exit_code run(struct session *session)
{
    CLEANUP(buffer_free) struct buffer params = {0};
    CLEANUP(buffer_free) struct buffer lines = {0};
    struct error error;
    bool dry = args_has(session->args, "dry-run");
    json_begin_object(&params, NULL);
    json_begin_array(&lines, NULL);
    struct follow follow = {work_put_group(session, dry, &params, dry ? NULL : &lines, &error)};
    json_end_array(&lines);
    if (!follow.key || !syntax_check(session, follow.key, json_trusted(lines.data), &error) ||
        !parameters_judge(session, &params, &error)) {
        return submit_refuse(session, follow.key, &error);
    }
    if (dry) {
        return dry_run(session, &params, true);
    }
    enum exit_code code = submit_and_follow(session, &params, &follow);
    return code == EXIT_OK ? submit_conclude(session, &follow) : code;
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
        (const struct flag_section[]){{"The work", work_source_flags},
                                      {NULL, variable_flags},
                                      {NULL, input_flags},
                                      {"Dates and numbers in parameters", spelling_flags},
                                      {"For the statement before it", work_statement_flags, true},
                                      {NULL, undo_flags, true},
                                      {"Running it", submit_flags},
                                      {NULL, detach_flags},
                                      {NULL, follow_flags},
                                      {NULL, view_flags},
                                      {"The group", group_flags},
                                      {"Every job", job_flags},
                                      {NULL, job_retry_flags},
                                      {0}},
    .operands_max = OPERANDS_ANY,
    .patient = true,
    .run = run,
};
