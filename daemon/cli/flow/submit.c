#include "cli/flow/submit.h"

#include "base/memory.h"
#include "cli/base/json_get.h"
#include "cli/base/output.h"
#include "cli/flow/resume.h"
#include "json/write.h"

enum {
    FAILURES_NAMED_MAX = 5
};

const struct flag submit_flags[] = {
    {"resume", 0, FLAG_SWITCH, NULL, NULL,
     "if this key has run, go on with the jobs that are left, under these guards and limits"},
    {"dry-run", 'n', FLAG_SWITCH, NULL, NULL,
     "prepare each statement, show its plan and the number of jobs, and run nothing"},
    {0},
};

static enum exit_code fail_unsent(struct cli *cli, const char *key)
{
    enum exit_code code = cli_fail(cli);
    say_more("This command submitted nothing.");
    if (code == EXIT_UNKNOWN) {
        say_more("It is safe to run it again.");
        say_more("To see whether the key has run before: %s", cli_command_text(cli, "status", key));
    }
    return code;
}

enum exit_code submit_refuse(struct cli *cli, const char *key, const struct error *error)
{
    bool out_of_reach = error->code == ERROR_UNAVAILABLE || error->code == ERROR_OVERLOADED;
    cli->error = *error;
    return out_of_reach ? fail_unsent(cli, key) : refuse("%s", error->message);
}

static void tell_of_failed_job(void *context, struct json job)
{
    struct arena *arena = context;
    say_more(
        "On target %s, %s has failed%s.", json_get_text(arena, job, "target"),
        json_has(job, "name") ? arena_format(arena, "\"%s\"", json_get_text(arena, job, "name"))
                              : arena_format(arena, "job %s", json_get_text(arena, job, "index")),
        json_has_text(job, "effect", "unknown") ? "; look first at what it has left there" : "");
}

/* A key conflict usually means that the user has corrected a statement of a run that failed. */
static void tell_how_to_go_on(struct cli *cli, const char *key)
{
    struct report report;
    if (!report_fetch(cli, key, &report) || !report.settled || !resume_is_possible(&report) ||
        report.applied == 0) {
        return;
    }
    report_visit_jobs(cli, key, (struct job_query){"rejected", .limit = FAILURES_NAMED_MAX},
                      tell_of_failed_job, &cli->arena);
    say_more("To replace a statement, and run only what is not applied: %s -c SQL && %s",
             cli_command_text(cli, "amend", key), cli_command_text(cli, "retry", key));
    if (json_has(report.json, "growth")) {
        return;
    }
    say_more("For any other change, run only what is not applied, under a new key. Of a file "
             "without a transaction, that is the statements from the failed line on, with the SETs "
             "before them, on the targets that stopped there.");
}

static enum exit_code fail_to_submit(struct cli *cli, const struct follow *follow)
{
    if (cli->error.code == ERROR_KEY_CONFLICT) {
        say("%s", conflict_text(&cli->arena, follow->key, cli->error.message));
        say_more("To see that work: %s", cli_command_text(cli, "status", follow->key));
        say_more("Under a new key every job runs, also one that repeats what is applied.");
        tell_how_to_go_on(cli, follow->key);
        return EXIT_KEY_CONFLICT;
    }
    return cli->maybe_sent ? follow_fail(cli, follow) : fail_unsent(cli, follow->key);
}

static void tell_of_replay(struct cli *cli, const struct report *report)
{
    const char *when = time_text(&cli->arena, json_get_time_us(report->json, "accepted_at"));
    if (!report->settled) {
        say("replay: \"%s\" was already accepted (%s) and has not settled; nothing is run twice",
            report->key, when);
        return;
    }
    say("replay: \"%s\" was already accepted (%s); this is its report, and nothing was run again",
        report->key, when);
    bool erased = json_has(report->json, "erased");
    bool resumes = args_has(cli->args, "resume");
    if (!report_went_well(report) && erased && resumes) {
        say_more("It cannot be resumed, as its jobs are no longer kept.");
    } else if (!report_went_well(report) && !erased && !resumes) {
        say_more("Add --resume to run the jobs that are left.");
    }
}

static void tell_of_revision(struct cli *cli, const struct follow *follow)
{
    struct json_cursor names = json_get_items(follow->accepted, "differs");
    for (struct json name; json_next_item(&names, &name);) {
        if (json_is_string(name, "statements")) {
            say("\"%s\" has been amended, and its SQL is no longer this command's. To see it: %s",
                follow->key, cli_command_text(cli, "show", follow->key));
        }
    }
}

/* Leaves out `targets` and `statements`, which have messages of their own. */
static void tell_of_differences(struct cli *cli, struct json answer)
{
    CLEANUP(buffer_free) struct buffer fields = {0};
    struct json_cursor names = json_get_items(answer, "differs");
    for (struct json name; json_next_item(&names, &name);) {
        if (!json_is_string(name, "targets") && !json_is_string(name, "statements")) {
            buffer_add_format(&fields, "%s%s", fields.length ? ", " : "",
                              json_text(&cli->arena, name));
        }
    }
    if (fields.length > 0) {
        say_more("These stay as they were, not as this command has them: %s.", fields.data);
    }
}

bool submit_misses_targets(struct cli *cli, struct json answer)
{
    struct json targets = json_member(answer, "further_targets");
    if (json_count(targets) == 0) {
        return false;
    }
    say("the key \"%s\" does not cover %s that the group's globs now match: %s",
        json_get_text(&cli->arena, answer, "key"),
        counted(&cli->arena, (int64_t)json_count(targets), "target"),
        json_list_text(&cli->arena, targets));
    say_more("This key runs nothing there. Use a new key and name only those targets: on the "
             "others, what is applied would be applied again.");
    return true;
}

enum exit_code submit_and_follow(struct cli *cli, struct buffer *params, struct follow *follow)
{
    struct json answer;
    json_put_string(params, "wait", "accepted");
    if (!follow_detaches(cli)) {
        json_put_integer(params, "limit", 0);
    }
    json_end_object(params);
    cli_catch_interrupts(cli, INTERRUPT_ABORTS);
    if (!cli_perform(cli, (struct call){"submit", params->data, .starts_work = true}, &answer)) {
        return fail_to_submit(cli, follow);
    }
    follow->report = report_read(&cli->arena, answer);
    follow->accepted = answer;
    bool replayed = json_get_flag(answer, "replayed");
    follow->timeout_ms = args_number(cli->args, "wait-timeout", -1);
    if (replayed && !follow->report.settled) {
        cli_forgo_abort(cli);
    }
    bool resumes = replayed && (args_has(cli->args, "resume") ||
                                (follow->grows && follow_was_own_stop(&follow->report) &&
                                 resume_is_possible(&follow->report)));
    if (replayed && cli->maybe_sent) {
        say("\"%s\" was already accepted, perhaps from this command's first try", follow->key);
    } else if (replayed && !(resumes && resume_is_possible(&follow->report))) {
        tell_of_replay(cli, &follow->report);
    }
    if (!resumes || !resume_amends(follow)) {
        tell_of_differences(cli, answer);
    }
    tell_of_revision(cli, follow);
    enum exit_code code =
        resumes ? resume_group(cli, follow, json_member(json_trusted(params->data), "group"))
                : EXIT_OK;
    buffer_free(params);
    if (code == EXIT_OK && !follow_detaches(cli) && !follow_wait(cli, follow)) {
        return follow_fail(cli, follow);
    }
    return code;
}

enum exit_code submit_conclude(struct cli *cli, const struct follow *follow)
{
    enum exit_code code = EXIT_OK;
    if (!follow_detaches(cli) || follow->report.settled) {
        if (follow->aborted && follow->report.settled && resume_is_possible(&follow->report)) {
            say("to go on where it stopped: %s", cli_command_text(cli, "retry", follow->key));
            if (!args_has(cli->args, "new-key")) {
                say_more("or the same command %s", follow->grows ? "again" : "with --resume");
            }
        }
        code = follow_conclude(cli, follow);
    } else if (args_has(cli->args, "json")) {
        follow_print(cli, follow);
    } else {
        const char *jobs = counted(&cli->arena, follow->report.total, "job");
        print_line(COLOUR_NONE, "Group \"%s\" is accepted%s%s. For its outcome: %s", follow->key,
                   follow->grows ? "" : ", with ", follow->grows ? "" : jobs,
                   cli_command_text(cli, "wait", follow->key));
    }
    return submit_misses_targets(cli, follow->accepted) ? EXIT_KEY_CONFLICT : code;
}
