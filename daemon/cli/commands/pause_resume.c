/* `settle pause` and `settle resume`, each of a group or a queue; and `resume` of a sequence. */
#include <string.h>

#include "base/memory.h"
#include "cli/base/json_get.h"
#include "cli/base/output.h"
#include "cli/commands/command.h"
#include "cli/flow/resume.h"
#include "json/write.h"

static const struct flag queue_flags[] = {
    {"queue", 0, FLAG_TEXT, "NAME", "queue", "a whole queue instead of one group"},
    {0},
};

static const struct flag sequence_flags[] = {
    {"sequence", 0, FLAG_TEXT, "NAME", "sequence",
     "pass over the group that holds this sequence, or over KEY"},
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

static void print_passed(struct cli *cli, struct json answer)
{
    struct arena *arena = &cli->arena;
    const char *sequence = json_get_text(arena, answer, "sequence");
    int64_t passed = json_get_integer(answer, "passed");
    if (passed == 0) {
        print_line(COLOUR_NONE, "There was nothing to pass over.");
    } else {
        print_line(COLOUR_NONE, "Passed over \"%s\".", json_get_text(arena, answer, "key"));
    }
    if (passed > 1) {
        print_line(COLOUR_NONE, "Also passed over %s, stopped while waiting behind it.",
                   counted(arena, passed - 1, "group"));
    }
    if (json_has(answer, "held_by")) {
        print_line(COLOUR_YELLOW, "Sequence \"%s\" is held by \"%s\".", sequence,
                   json_get_text(arena, answer, "held_by"));
    } else if (json_get_flag(answer, "held")) {
        print_line(COLOUR_YELLOW, "Sequence \"%s\" is held by a group of another user.", sequence);
    } else {
        print_line(COLOUR_NONE, "Sequence \"%s\" is not held.", sequence);
    }
}

static enum exit_code resume_sequence(struct cli *cli)
{
    const char *key = args_operand(cli->args);
    CLEANUP(buffer_free) struct buffer params = cli_params(key);
    struct json answer;
    if (args_has(cli->args, "queue") || args_any_of(cli->args, limit_flags)) {
        return refuse("--sequence goes with neither --queue, -j nor --rate");
    }
    args_put_fields(cli->args, sequence_flags, &params);
    json_end_object(&params);
    if (cli_perform(cli, (struct call){"resume", params.data, .once = !key}, &answer)) {
        cli_print(cli, answer, print_passed);
        return EXIT_OK;
    }
    enum exit_code code = cli_fail(cli);
    if (cli->maybe_sent) {
        say_more("A group may have been passed over; `settle list --holding` shows.");
    }
    return code;
}

/* A queue may be paused before its first group, so any name is taken, and so is a misspelt one. */
static void say_if_unused(struct cli *cli, const char *queue)
{
    CLEANUP(buffer_free) struct buffer params = cli_params(NULL);
    struct json answer;
    json_put_string(&params, "queue", queue);
    json_put_integer(&params, "limit", 1);
    if (cli_call(cli, "list", &params, &answer) && json_count(json_member(answer, "groups")) == 0) {
        say("no group is in a queue named \"%s\", so this affects only later ones", queue);
    }
}

/* A private daemon ends with the command, so the command stays for the work that it has let go on.
 */
static enum exit_code follow_resumed(struct cli *cli, const char *key)
{
    struct follow follow = {key, .timeout_ms = -1};
    cli_catch_interrupts(cli, INTERRUPT_LEAVES);
    return follow_wait(cli, &follow) ? follow_conclude(cli, &follow) : follow_fail(cli, &follow);
}

static enum exit_code run(struct cli *cli)
{
    if (args_has(cli->args, "sequence")) {
        return resume_sequence(cli);
    }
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
    } else if (cli_is_private(cli) && strcmp(cli->command, "resume") == 0) {
        return follow_resumed(cli, key);
    }
    cli_print(cli, answer, print_state);
    if (!key) {
        say_if_unused(cli, args_text(cli->args, "queue"));
    }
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
    .summary = "let a group, a queue or a sequence go on",
    .usage = "(KEY | --queue NAME) [-j N] [--rate N] | --sequence NAME [KEY]",
    .description =
        "Ends a pause, and may change the pace of work that is running. A limit of 0 lifts a\n"
        "group's limit, and gives a queue its configured one. For a group that has ended, see\n"
        "`settle retry`. A sequence goes on without the group that holds it.",
    .examples = "  settle resume backfill-1 -j 8\n"
                "  settle resume --sequence account:7",
    .sections =
        (const struct flag_section[]){
            {"Options", queue_flags}, {NULL, limit_flags}, {NULL, sequence_flags}, {0}},
    .operands_max = 1,
    .run = run,
};
