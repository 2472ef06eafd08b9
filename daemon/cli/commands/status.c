#include "base/memory.h"
#include "base/text.h"
#include "cli/base/output.h"
#include "cli/commands/command.h"
#include "cli/flow/results.h"
#include "json/write.h"

static const struct flag page_flags[] = {
    {"state", 0, FLAG_CHOICE, "waiting|running|fulfilled|rejected|cancelled", "state",
     "only jobs in this state"},
    {"effect", 0, FLAG_CHOICE, "none|pending|applied|undone|unknown", "effect",
     "only jobs with this effect"},
    {"offset", 0, FLAG_COUNT, "JOB", "offset", "begin at this job"},
    {"limit", 0, FLAG_COUNT, "N", "limit", "most jobs to list; 0 gives the counts alone"},
    {0},
};

/* The flag that chooses only jobs without rows, as it was given, or NULL. */
static const char *choice_without_rows(struct arena *arena, const struct job_query *query)
{
    if (query->state && !text_equal(query->state, "fulfilled")) {
        return arena_format(arena, "--state %s", query->state);
    }
    if (text_equal(query->effect, "pending") || text_equal(query->effect, "unknown")) {
        return arena_format(arena, "--effect %s", query->effect);
    }
    return query->limit == 0 ? "--limit 0" : NULL;
}

static enum exit_code run(struct cli *cli)
{
    const struct args *args = cli->args;
    CLEANUP(buffer_free) struct buffer params = cli_params(args->operands[0]);
    struct json answer;
    bool json = args_has(args, "json");
    bool paged = args_any_of(args, page_flags);
    struct job_query query = {args_text(args, "state"), args_text(args, "effect"),
                              args_number(args, "offset", 0),
                              args_number(args, "limit", INT64_MAX)};
    const char *choice = choice_without_rows(&cli->arena, &query);
    if (choice && args_has(args, "format")) {
        return refuse("--format prints the rows of fulfilled jobs, and %s chooses none of those",
                      choice);
    }
    if (json) {
        args_put_fields(args, page_flags, &params);
    } else {
        json_put_integer(&params, "limit", paged ? 0 : VIEW_JOBS_MAX);
    }
    if (!cli_call(cli, "status", &params, &answer)) {
        return cli_fail(cli);
    }
    if (json) {
        print_json(answer);
        results_tell_of_truncation(&cli->arena, answer);
        return EXIT_OK;
    }
    struct report report = report_read(&cli->arena, answer);
    struct view view = {cli, &report, paged ? &query : NULL};
    if (args_has(args, "format")) {
        return results_print(&view);
    }
    if (view_print(&view)) {
        return EXIT_OK;
    }
    return cli->error.code == ERROR_WRONG_STATE ? EXIT_USAGE : EXIT_UNKNOWN;
}

const struct command command_status = {
    .name = "status",
    .summary = "show a group as it is now",
    .usage = "KEY [OPTION...]",
    .description =
        "Shows each job's state and effect. Of a group with more than 50 jobs it lists those that\n"
        "need attention. Exits 0 whatever the group's outcome; `settle wait` exits by outcome.\n"
        "With --format it exits 6 if the rows of any job are missing.",
    .examples = "  settle status billing-oct --state rejected\n"
                "  settle status plans-1 --format csv > plans.csv",
    .sections = (const struct flag_section[]){{"Options", page_flags}, {NULL, view_flags}, {0}},
    .operands_min = 1,
    .operands_max = 1,
    .run = run,
};
