#include "cli/submit.h"

#include "base/memory.h"
#include "cli/member.h"
#include "cli/output.h"
#include "cli/resume.h"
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

static enum exit_code fail_unsent(struct session *session, const char *key)
{
    enum exit_code code = session_fail(session);
    say_more("This command submitted nothing.");
    if (code == EXIT_UNKNOWN) {
        say_more("It is safe to run it again.");
        say_more("To see whether the key has run before: %s",
                 session_command(session, "status", key));
    }
    return code;
}

enum exit_code submit_refuse(struct session *session, const char *key, const struct error *error)
{
    bool out_of_reach = error->code == ERROR_UNAVAILABLE || error->code == ERROR_OVERLOADED;
    session->error = *error;
    return out_of_reach ? fail_unsent(session, key) : refuse("%s", error->message);
}

static void tell_of_failed_job(void *context, struct json job)
{
    struct arena *arena = context;
    say_more("On target %s, \"%s\" has failed%s.", member_text(arena, job, "target"),
             member_text(arena, job, "name"),
             member_is(job, "effect", "unknown") ? "; look first at what it has left there" : "");
}

/* The usual reason for other work under a key is a mended statement of a run that has failed. */
static void tell_of_way_on(struct session *session, const char *key)
{
    struct report report;
    if (!report_fetch(session, key, &report) || !report.settled || !resume_is_possible(&report) ||
        report.applied == 0) {
        return;
    }
    report_visit_jobs(session, key, (struct job_query){"rejected", .limit = FAILURES_NAMED_MAX},
                      tell_of_failed_job, &session->arena);
    say_more("To go on, run only what is not applied, under a new key. Of a file without a "
             "transaction, that is the statements from the failed line on, with the SETs before "
             "them, on the targets that stopped there.");
}

static enum exit_code fail_to_submit(struct session *session, const struct follow *follow)
{
    if (session->error.code == ERROR_KEY_CONFLICT) {
        session_fail(session);
        say_more("To see that work: %s", session_command(session, "status", follow->key));
        say_more("Under a new key every job runs, also one that repeats what is applied.");
        tell_of_way_on(session, follow->key);
        return EXIT_KEY_CONFLICT;
    }
    return session->maybe_sent ? follow_fail(session, follow) : fail_unsent(session, follow->key);
}

static void tell_of_replay(struct session *session, const struct report *report)
{
    const char *when = time_text(&session->arena, member_time_us(report->json, "accepted_at"));
    if (!report->settled) {
        say("replay: \"%s\" was already accepted (%s) and has not settled; nothing is run twice",
            report->key, when);
        return;
    }
    say("replay: \"%s\" was already accepted (%s); this is its report, and nothing was run again",
        report->key, when);
    bool erased = member_present(report->json, "erased");
    bool resumes = args_has(session->args, "resume");
    if (!report_went_well(report) && erased && resumes) {
        say_more("It cannot be resumed, as its jobs are no longer kept.");
    } else if (!report_went_well(report) && !erased && !resumes) {
        say_more("Add --resume to run the jobs that are left.");
    }
}

/* Further targets have a remark of their own. */
static void tell_of_differences(struct session *session, struct json answer)
{
    CLEANUP(buffer_free) struct buffer fields = {0};
    struct json_cursor names = member_items(answer, "differs");
    for (struct json name; json_next_item(&names, &name);) {
        if (!json_is_string(name, "targets")) {
            buffer_add_format(&fields, "%s%s", fields.length ? ", " : "",
                              value_text(&session->arena, name));
        }
    }
    if (fields.length > 0) {
        say_more("These stay as they were, not as this command has them: %s.", fields.data);
    }
}

bool submit_misses_targets(struct session *session, struct json answer)
{
    struct json targets = json_member(answer, "further_targets");
    if (json_count(targets) == 0) {
        return false;
    }
    say("the key \"%s\" does not cover %s that the group's globs now match: %s",
        member_text(&session->arena, answer, "key"),
        counted(&session->arena, (int64_t)json_count(targets), "target"),
        value_list(&session->arena, targets));
    say_more("This key runs nothing there. Use a new key and name only those targets: on the "
             "others, what is applied would be applied again.");
    return true;
}

enum exit_code submit_and_follow(struct session *session, struct buffer *params,
                                 struct follow *follow)
{
    struct json answer;
    json_put_string(params, "wait", "accepted");
    if (!follow_detaches(session)) {
        json_put_integer(params, "limit", 0);
    }
    json_end_object(params);
    session_catch_signals(session, INTERRUPT_ABORTS);
    if (!session_perform(session, (struct call){"submit", params->data, .starts_work = true},
                         &answer)) {
        return fail_to_submit(session, follow);
    }
    follow->report = report_read(&session->arena, answer);
    follow->accepted = answer;
    bool replayed = member_true(answer, "replayed");
    follow->timeout_ms = args_number(session->args, "wait-timeout", -1);
    if (replayed && !follow->report.settled) {
        follow_as_onlooker(session);
    }
    bool resumes = replayed && args_has(session->args, "resume");
    if (replayed && session->maybe_sent) {
        say("\"%s\" was already accepted, perhaps from this command's first try", follow->key);
    } else if (replayed && !(resumes && resume_is_possible(&follow->report))) {
        tell_of_replay(session, &follow->report);
    }
    if (!resumes || !resume_amends(follow)) {
        tell_of_differences(session, answer);
    }
    enum exit_code code =
        resumes ? resume_group(session, follow, json_member(json_trusted(params->data), "group"))
                : EXIT_OK;
    buffer_free(params);
    if (code == EXIT_OK && !follow_detaches(session) && !follow_wait(session, follow)) {
        return follow_fail(session, follow);
    }
    return code;
}

static enum exit_code print_outcome(struct session *session, const struct follow *follow)
{
    if (!follow_detaches(session) || follow->report.settled) {
        if (follow->aborted && follow->report.settled && resume_is_possible(&follow->report)) {
            say("to go on where it stopped: %s", session_command(session, "retry", follow->key));
            if (!args_has(session->args, "new-key")) {
                say_more("or the same command with --resume");
            }
        }
        follow_print(session, follow);
        return follow_exit_code(session, follow);
    }
    if (args_has(session->args, "json")) {
        follow_print(session, follow);
    } else {
        print_line(COLOUR_NONE, "Group \"%s\" is accepted, with %s. For its outcome: %s",
                   follow->key, counted(&session->arena, follow->report.total, "job"),
                   session_command(session, "wait", follow->key));
    }
    return EXIT_OK;
}

enum exit_code submit_conclude(struct session *session, const struct follow *follow)
{
    enum exit_code code = print_outcome(session, follow);
    return submit_misses_targets(session, follow->accepted) ? EXIT_KEY_CONFLICT : code;
}
