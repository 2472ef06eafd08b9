#include <fnmatch.h>

#include "base/memory.h"
#include "cli/base/json_get.h"
#include "cli/base/output.h"
#include "cli/commands/command.h"
#include "json/write.h"

static const struct flag flags[] = {
    {"force", 0, FLAG_SWITCH, NULL, "force",
     "even if the new database may lack commits of the old one"},
    {0},
};

static bool is_named(const struct args *args, const char *target)
{
    for (size_t i = 0; i < args->operand_count; i++) {
        if (fnmatch(args->operands[i], target, 0) == 0) {
            return true;
        }
    }
    return false;
}

static bool matches_any(struct cli *cli, struct json info, const char *pattern)
{
    struct json_cursor targets = json_get_items(info, "targets");
    for (struct json target; json_next_item(&targets, &target);) {
        if (fnmatch(pattern, json_get_text(&cli->arena, target, "name"), 0) == 0) {
            return true;
        }
    }
    return false;
}

static bool move(struct cli *cli, const char *target)
{
    CLEANUP(buffer_free) struct buffer params = cli_params(NULL);
    struct json answer;
    json_put_string(&params, "target", target);
    args_put_fields(cli->args, flags, &params);
    if (!cli_call(cli, "move", &params, &answer)) {
        return false;
    }
    if (args_has(cli->args, "json")) {
        print_json(answer);
    } else {
        print_line(COLOUR_NONE, "Target \"%s\" %s.", target,
                   json_get_flag(answer, "moved")
                       ? "now stands for its configured database and role"
                       : "needed no move");
    }
    return true;
}

static enum exit_code run(struct cli *cli)
{
    const struct args *args = cli->args;
    struct json info;
    if (!cli_perform(cli, (struct call){"info"}, &info)) {
        return cli_fail(cli);
    }
    for (size_t i = 0; i < args->operand_count; i++) {
        if (!matches_any(cli, info, args->operands[i])) {
            return refuse("no target matches \"%s\"; `settle info` lists those that are configured",
                          args->operands[i]);
        }
    }
    struct json_cursor targets = json_get_items(info, "targets");
    for (struct json target; json_next_item(&targets, &target);) {
        const char *name = json_get_text(&cli->arena, target, "name");
        if (is_named(args, name) && !move(cli, name)) {
            return cli_fail(cli);
        }
    }
    return EXIT_OK;
}

const struct command command_move = {
    .name = "move",
    .summary = "let a target's name stand for another database or role",
    .usage = "TARGET... [--force]",
    .description =
        "A target's name keeps to the database and role that it was first used with. To change\n"
        "either, give every daemon the new connection string, reload them, and run this. A TARGET\n"
        "may be a glob. It stops at the first that cannot be moved. A failover needs no move.",
    .examples = "  settle move tenant_7\n  settle move '*'",
    .sections = (const struct flag_section[]){{"Options", flags}, {0}},
    .operands_min = 1,
    .operands_max = OPERANDS_ANY,
    .run = run,
};
