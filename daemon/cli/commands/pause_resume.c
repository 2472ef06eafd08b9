/* `settle pause` and `settle resume`, each of a group or a queue. */
#include "base/memory.h"
#include "cli/base/json_get.h"
#include "cli/base/output.h"
#include "cli/commands/command.h"
#include "cli/flow/resume.h"

static const struct flag queue_flags[] = {
    {"queue", 0, FLAG_TEXT, "NAME", "queue", "a whole queue instead of one group"},
    {0},
};

static void print_state(struct cli *cli, struct json answer)
{
    const char *queue = args_text(cli->args, "queue");
    const char *kind = queue ? "Queue" : "Group";
    const char *name = queue ? queue : args_operand(cli->args);
    const char *concurrency = json_get_text(&cli->arena, answer, "concurrency");
    const char *rate = json_get_text(&cli->arena, answer, "rate");
    if (json_get_flag(answer, "settled")) {
        view_print_answer(cli, answer);
    } else if (json_get_flag(answer, "paused")) {
        print_line(COLOUR_NONE, "%s \"%s\" is paused: running jobs finish, and no more start.",
                   kind, name);
    } else {
        print_line(COLOUR_NONE, "%s \"%s\" goes on. Jobs at once: %s. Starts a second: %s.", kind,
                   name, *concurrency ? concurrency : "no limit", *rate ? rate : "no limit");
    }
}

static enum exit_code run(struct cli *cli)
{
    const char *key = args_operand(cli->args);
    CLEANUP(buffer_free) struct buffer params = cli_params(key);
    struct json answer;
    if ((key != NULL) == args_has(cli->args, "queue")) {
        return refuse("give either a KEY or --queue NAME");
    }
    args_put_fields(cli->args, queue_flags, &params);
    args_put_fields(cli->args, limit_flags, &params);
    if (!cli_call(cli, cli->command, &params, &answer)) {
        return cli_fail(cli);
    }
    if (json_get_flag(answer, "settled")) {
        say("\"%s\" has settled, so there is nothing to %s", key, cli->command);
    }
    cli_print(cli, answer, print_state);
    return EXIT_OK;
}

const struct command command_pause = {
    .name = "pause",
    .summary = "start no more jobs of a group or a queue",
    .usage = "(KEY | --queue NAME)",
    .description = "Running jobs finish and no more start, also after a restart. Deadlines go on.",
    .examples = "  settle pause backfill-1\n"
                "  settle pause --queue reports",
    .sections = (const struct flag_section[]){{"Options", queue_flags}, {0}},
    .operands_max = 1,
    .run = run,
};

const struct command command_resume = {
    .name = "resume",
    .summary = "let a group or a queue go on, or change its pace",
    .usage = "(KEY | --queue NAME) [-j N] [--rate N]",
    .description =
        "Ends a pause, and may change the pace of work that is running. A limit of 0 lifts a\n"
        "group's limit, and gives a queue its configured one. For a group that has ended, see\n"
        "`settle retry`.",
    .examples = "  settle resume backfill-1 -j 8",
    .sections = (const struct flag_section[]){{"Options", queue_flags}, {NULL, limit_flags}, {0}},
    .operands_max = 1,
    .run = run,
};
