/* `settle pause` and `settle resume`, each of a group or a queue. */
#include "base/memory.h"
#include "cli/command.h"
#include "cli/member.h"
#include "cli/output.h"
#include "cli/resume.h"

static const struct flag queue_flags[] = {
    {"queue", 0, FLAG_TEXT, "NAME", "queue", "a whole queue instead of one group"},
    {0},
};

static void print_state(struct session *session, struct json answer)
{
    const char *queue = args_text(session->args, "queue");
    const char *kind = queue ? "Queue" : "Group";
    const char *name = queue ? queue : args_operand(session->args);
    const char *concurrency = member_text(&session->arena, answer, "concurrency");
    const char *rate = member_text(&session->arena, answer, "rate");
    if (member_true(answer, "settled")) {
        view_print_answer(session, answer);
    } else if (member_true(answer, "paused")) {
        print_line(COLOUR_NONE, "%s \"%s\" is paused: running jobs finish, and no more start.",
                   kind, name);
    } else {
        print_line(COLOUR_NONE, "%s \"%s\" goes on. Jobs at once: %s. Starts a second: %s.", kind,
                   name, *concurrency ? concurrency : "no limit", *rate ? rate : "no limit");
    }
}

static enum exit_code pause_or_resume(struct session *session, const char *method)
{
    const char *key = args_operand(session->args);
    CLEANUP(buffer_free) struct buffer params = session_params(key);
    struct json answer;
    if ((key != NULL) == args_has(session->args, "queue")) {
        return refuse("give either a KEY or --queue NAME");
    }
    args_put_fields(session->args, queue_flags, &params);
    args_put_fields(session->args, pace_flags, &params);
    if (!session_call(session, method, &params, &answer)) {
        return session_fail(session);
    }
    if (member_true(answer, "settled")) {
        say("\"%s\" has settled, so there is nothing to %s", key, method);
    }
    session_print(session, answer, print_state);
    return EXIT_OK;
}

static enum exit_code run_pause(struct session *session)
{
    return pause_or_resume(session, "pause");
}

static enum exit_code run_resume(struct session *session)
{
    return pause_or_resume(session, "resume");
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
    .run = run_pause,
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
    .sections = (const struct flag_section[]){{"Options", queue_flags}, {NULL, pace_flags}, {0}},
    .operands_max = 1,
    .run = run_resume,
};
