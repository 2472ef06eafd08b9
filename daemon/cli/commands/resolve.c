#include "base/memory.h"
#include "cli/commands/command.h"
#include "cli/render/report_view.h"
#include "json/write.h"

static const struct flag flags[] = {
    {"effect", 0, FLAG_CHOICE, "applied|none", "effect", "what you found in the database"},
    {0},
};

static enum exit_code run(struct cli *cli)
{
    const struct args *args = cli->args;
    CLEANUP(buffer_free) struct buffer params = cli_params(args->operands[0]);
    if (!args_has(args, "effect")) {
        return refuse("say what you found: --effect applied or --effect none");
    }
    args_put_fields(args, flags, &params);
    json_begin_array(&params, "indexes");
    for (size_t i = 1; i < args->operand_count; i++) {
        int64_t index;
        if (!integer_parse(args->operands[i], &index) || index < 0) {
            return refuse(
                "\"%s\" is not a job's number, as the JOB column of `settle status` has it",
                args->operands[i]);
        }
        json_put_integer(&params, NULL, index);
    }
    json_end_array(&params);
    return cli_show(cli, "resolve", &params, view_print_answer);
}

const struct command command_resolve = {
    .name = "resolve",
    .summary = "record what you found of a job whose effect is unknown",
    .usage = "KEY JOB... --effect applied|none",
    .description =
        "A job outside a transaction that was cut off may or may not have done its work. Look in\n"
        "the database, then say which. After `none`, `settle retry` runs the job again.",
    .examples = "  settle resolve indexes-1 17 --effect none",
    .sections = (const struct flag_section[]){{"Options", flags}, {0}},
    .operands_min = 2,
    .operands_max = OPERANDS_ANY,
    .run = run,
};
