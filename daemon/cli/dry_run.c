/* --dry-run and `settle check`: asks the daemon what a group would do, and runs nothing. */
#include <inttypes.h>

#include "base/memory.h"
#include "cli/check_view.h"
#include "cli/member.h"
#include "cli/output.h"
#include "cli/resume.h"
#include "cli/submit.h"
#include "json/write.h"

enum {
    JOBS_NAMED_MAX = 8
};

/* What --resume would do. */
struct resume_plan {
    bool resumes;        /* it would do more than replay */
    int64_t jobs;        /* those that would run */
    const char *account; /* for a person; NULL if it is a plain replay */
};

struct jobs_left {
    int64_t count;
    int64_t failed;
    struct buffer indexes;
};

/* These are the jobs that the method `retry` takes. */
static void note_if_left(void *context, struct json job)
{
    struct jobs_left *left = context;
    if (member_is(job, "state", "fulfilled") && !member_is(job, "effect", "undone")) {
        return;
    }
    left->failed += member_is(job, "state", "rejected");
    if (left->count < JOBS_NAMED_MAX) {
        buffer_add_string(&left->indexes, left->count > 0 ? ", " : "");
        buffer_add_integer(&left->indexes, member_integer(job, "index"));
    } else if (left->count == JOBS_NAMED_MAX) {
        buffer_add_string(&left->indexes, ", ...");
    }
    left->count++;
}

static bool foresee_retry(struct session *session, const struct report *report,
                          struct resume_plan *plan, struct buffer *account)
{
    static const char *const effects[] = {"none", "undone"};
    struct arena *arena = &session->arena;
    struct jobs_left left = {0};
    bool listed = true;
    for (size_t i = 0; listed && i < COUNT_OF(effects); i++) {
        struct job_query query = {.effect = effects[i], .limit = INT64_MAX};
        listed = report_visit_jobs(session, report->key, query, note_if_left, &left);
    }
    plan->jobs = left.count;
    plan->resumes = left.count > 0;
    if (left.count > 0) {
        buffer_add_format(account,
                          " %s would run %s (index %s), of which %" PRId64 " failed before.",
                          report->settled ? "--resume" : "Once it has settled, --resume",
                          counted(arena, left.count, "job"), left.indexes.data, left.failed);
    } else {
        buffer_add_string(account, " --resume would find no job to run.");
    }
    buffer_add_format(account, " %s %s applied already and would not run again.",
                      counted(arena, report->applied, "job"), report->applied == 1 ? "is" : "are");
    if (report->unknown > 0) {
        buffer_add_format(account, " Nor would %s of unknown effect, until resolved.",
                          counted(arena, report->unknown, "job"));
    }
    if (report->applied > 0 && report->undone > 0) {
        buffer_add_string(account, " It is refused if an applied job depends on an undone one.");
    }
    buffer_free(&left.indexes);
    return listed;
}

/* For a key that has the same work. */
static bool resume_foresee(struct session *session, const char *key, struct resume_plan *plan)
{
    CLEANUP(buffer_free) struct buffer account = {0};
    struct arena *arena = &session->arena;
    struct report fetched;
    const struct report *report = &fetched;
    if (!report_fetch(session, key, &fetched)) {
        return false;
    }
    if (member_present(report->json, "erased")) {
        plan->account = report_went_well(report)
                            ? NULL
                            : " It cannot be resumed, as its jobs are no longer kept.";
        return true;
    }
    if (resume_is_possible(report)) {
        if (!foresee_retry(session, report, plan, &account)) {
            return false;
        }
    } else if (!report->settled) {
        plan->resumes = member_true(report->json, "paused");
        plan->jobs = report->waiting;
        buffer_add_format(&account, " It %s, with %s waiting.",
                          plan->resumes ? "is paused, and --resume would set it going"
                                        : "has not settled, and --resume would attach to it",
                          counted(arena, report->waiting, "job"));
    }
    if (account.length > 0) {
        buffer_add_string(&account, " The group would take this command's guards and limits.");
        plan->account = arena_string(arena, account.data);
    }
    return true;
}

static struct json with_plan(struct arena *arena, struct json answer, struct resume_plan plan)
{
    CLEANUP(buffer_free) struct buffer out = {0};
    json_begin_object(&out, NULL);
    members_copy(&out, answer, (struct json){0});
    json_put_boolean(&out, "would_resume", plan.resumes);
    json_put_integer(&out, "would_run", plan.jobs);
    json_end_object(&out);
    return json_trusted(arena_string(arena, out.data));
}

enum exit_code dry_run(struct session *session, struct buffer *params, bool prepare)
{
    struct json answer;
    json_put_boolean(params, "prepare", prepare);
    json_end_object(params);
    if (!session_perform(session, (struct call){"check", params->data, .unbounded = true},
                         &answer)) {
        return session_fail(session);
    }
    struct findings findings = check_view_count(answer);
    struct resume_plan plan = {0};
    bool asks_to_resume =
        args_has(session->args, "resume") && member_is(answer, "existing", "same");
    if (asks_to_resume &&
        !resume_foresee(session, member_text(&session->arena, answer, "key"), &plan)) {
        return session_fail(session);
    }
    if (args_has(session->args, "json")) {
        print_json(asks_to_resume ? with_plan(&session->arena, answer, plan) : answer);
    } else {
        check_view_print(&session->arena, answer, prepare, plan.account);
    }
    if (member_is(answer, "existing", "conflict") || submit_misses_targets(session, answer)) {
        return EXIT_KEY_CONFLICT;
    }
    if (findings.faulty > 0) {
        return EXIT_USAGE;
    }
    return findings.unreachable > 0 ? EXIT_UNKNOWN : EXIT_OK;
}
