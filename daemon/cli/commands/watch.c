#include "base/memory.h"
#include "base/text.h"
#include "cli/base/json_get.h"
#include "cli/base/output.h"
#include "cli/commands/command.h"
#include "json/write.h"

enum {
    EVENT_WIDTH = 16
};

static const struct flag flags[] = {
    {"correlation-id", 0, FLAG_TEXT, "ID", "correlation_id", "only groups with this id"},
    {"queue", 0, FLAG_TEXT, "NAME", "queue", "only this queue"},
    {"event", 0, FLAG_LIST, "NAME", "events",
     "only events such as verdict or rejected; may be repeated"},
    {0},
};

static void print_event(struct cli *cli, struct json event)
{
    (void)cli;
    /* Each member that is shown, and the value of it that goes without saying. */
    static const char *const members[][2] = {
        {"job"},     {"target", "default"}, {"attempt", "1"},
        {"verdict"}, {"rejected", "0"},     {"effect", "pending"},
        {"code"},    {"sqlstate"},          {"correlation_id"}};
    CLEANUP(arena_free) struct arena arena = {0};
    CLEANUP(buffer_free) struct buffer line = {0};
    const char *name = printable(&arena, json_get_text(&arena, event, "event"), EVENT_WIDTH);
    buffer_add_format(&line, "%s  ", precise_time_text(&arena, json_get_time_us(event, "at")));
    add_coloured(&line, colour_of(name), name);
    buffer_add_format(&line, "%*s  %s%s", EVENT_WIDTH - display_width(name), "",
                      shell_word(&arena, json_get_text(&arena, event, "key")),
                      json_get_flag(event, "undo") ? " undo" : "");
    for (size_t i = 0; i < COUNT_OF(members); i++) {
        const char *member = members[i][0];
        const char *value = json_get_text(&arena, event, member);
        if (json_has(event, member) && !text_equal(value, members[i][1])) {
            buffer_add_format(&line, " %s=%s", member, shell_word(&arena, value));
        }
    }
    buffer_add_char(&line, '\n');
    print_rendered(&line);
}

static enum exit_code run(struct cli *cli)
{
    const struct args *args = cli->args;
    CLEANUP(buffer_free) struct buffer params = cli_params(args_operand(args));
    struct json answer;
    args_put_fields(args, flags, &params);
    json_end_object(&params);
    cli_catch_interrupts(cli, INTERRUPT_LEAVES);
    while (cli_perform(cli, (struct call){"watch", params.data}, &answer)) {
        say("watching; Ctrl-C ends it");
        for (settle_reply *event; (event = cli_next_event(cli));) {
            cli_print(cli, json_trusted(settle_reply_result(event)), print_event);
            settle_reply_free(event);
            if (fflush(stdout) != 0) {
                return EXIT_OK; /* nobody reads the output any more */
            }
        }
        if (cli_is_leaving(cli)) {
            return EXIT_OK;
        }
        say("the connection was lost; events are missed until it is back");
    }
    return cli_is_leaving(cli) ? EXIT_OK : cli_fail(cli);
}

const struct command command_watch = {
    .name = "watch",
    .summary = "print events as they happen",
    .usage = "[KEY] [OPTION...]",
    .description = "Prints a line for each event from now on, until Ctrl-C. With --json each line "
                   "is one event.",
    .examples = "  settle watch --event verdict --event rejected",
    .sections = (const struct flag_section[]){{"Options", flags}, {0}},
    .operands_max = 1,
    .reconnects = true,
    .run = run,
};
