#include "base/memory.h"
#include "cli/commands/command.h"
#include "cli/render/report_view.h"
#include "json/write.h"

static enum exit_code run(struct cli *cli)
{
    CLEANUP(buffer_free) struct buffer params = cli_params(cli->args->operands[0]);
    struct json answer;
    json_end_object(&params);
    if (!cli_perform(cli, (struct call){"forget", params.data, .unbounded = true}, &answer)) {
        return cli_fail(cli);
    }
    cli_print(cli, answer, view_print_answer);
    return EXIT_OK;
}

const struct command command_forget = {
    .name = "forget",
    .summary = "erase a settled group's SQL, parameters and results, and keep its key",
    .usage = "KEY",
    .description =
        "Erases them in the home and on every target. The key, the verdict and the counts stay,\n"
        "so the same work is still a replay. The data is not touched, and the group can no\n"
        "longer be retried or undone.",
    .examples = "  settle forget rotate-password-7",
    .sections = (const struct flag_section[]){{0}},
    .operands_min = 1,
    .operands_max = 1,
    .run = run,
};
