#include "cli/pace.h"

#include "base/memory.h"
#include "cli/member.h"
#include "cli/output.h"
#include "cli/view.h"
#include "json/write.h"

const struct flag pace_queue_flags[] = {
    {"queue", 0, FLAG_TEXT, "NAME", NULL, "a whole queue instead of one group"},
    {0},
};

const struct flag pace_flags[] = {
    {"concurrency", 'j', FLAG_COUNT, "N", "concurrency", "most jobs running at once from now on"},
    {"rate", 0, FLAG_NUMBER, "N", "rate", "most job starts a second from now on"},
    {0},
};

static void print_pace(struct arena *arena, const char *kind, const char *name, struct json answer)
{
    const char *concurrency = member_text(arena, answer, "concurrency");
    const char *rate = member_text(arena, answer, "rate");
    if (member_true(answer, "paused")) {
        print_line(COLOUR_NONE, "%s \"%s\" is paused: running jobs finish, and no more start.",
                   kind, name);
    } else {
        print_line(COLOUR_NONE, "%s \"%s\" goes on. Jobs at once: %s. Starts a second: %s.", kind,
                   name, *concurrency ? concurrency : "no limit", *rate ? rate : "no limit");
    }
}

enum exit_code pace_command(struct session *session, const char *method)
{
    const struct args *args = session->args;
    CLEANUP(buffer_free) struct buffer params = {0};
    struct json answer;
    const char *queue = args_text(args, "queue");
    if ((args->operand_count > 0) == (queue != NULL)) {
        say("give either a KEY or --queue NAME");
        return EXIT_USAGE;
    }
    json_begin_object(&params, NULL);
    json_put_string(&params, queue ? "queue" : "key", queue ? queue : args->operands[0]);
    args_put_fields(args, pace_flags, &params);
    if (!session_call(session, method, &params, &answer)) {
        return session_fail(session);
    }
    if (member_true(answer, "settled")) {
        say("\"%s\" has settled, so there is nothing to %s", args->operands[0], method);
    }
    if (args_has(args, "json") || member_true(answer, "settled")) {
        view_print_answer(session, answer);
    } else {
        print_pace(&session->arena, queue ? "Queue" : "Group", queue ? queue : args->operands[0],
                   answer);
    }
    return EXIT_OK;
}
