#include <fnmatch.h>

#include "base/memory.h"
#include "cli/command.h"
#include "cli/member.h"
#include "cli/output.h"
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

static bool matches_any(struct session *session, struct json info, const char *pattern)
{
    struct json_cursor targets = member_items(info, "targets");
    for (struct json target; json_next_item(&targets, &target);) {
        if (fnmatch(pattern, member_text(&session->arena, target, "name"), 0) == 0) {
            return true;
        }
    }
    return false;
}

static bool move(struct session *session, const char *target)
{
    CLEANUP(buffer_free) struct buffer params = session_params(NULL);
    struct json answer;
    json_put_string(&params, "target", target);
    args_put_fields(session->args, flags, &params);
    if (!session_call(session, "move", &params, &answer)) {
        return false;
    }
    if (args_has(session->args, "json")) {
        print_json(answer);
    } else if (member_true(answer, "moved")) {
        print_line(COLOUR_NONE, "Target \"%s\" now stands for its configured database and role.",
                   target);
    } else {
        print_line(COLOUR_NONE, "Target \"%s\" needed no move.", target);
    }
    return true;
}

static enum exit_code run(struct session *session)
{
    const struct args *args = session->args;
    struct json info;
    if (!session_perform(session, (struct call){"info"}, &info)) {
        return session_fail(session);
    }
    for (size_t i = 0; i < args->operand_count; i++) {
        if (!matches_any(session, info, args->operands[i])) {
            return refuse("no target matches \"%s\"; `settle info` lists those that are configured",
                          args->operands[i]);
        }
    }
    struct json_cursor targets = member_items(info, "targets");
    for (struct json target; json_next_item(&targets, &target);) {
        const char *name = member_text(&session->arena, target, "name");
        if (is_named(args, name) && !move(session, name)) {
            return session_fail(session);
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
