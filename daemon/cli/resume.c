#include "cli/resume.h"

#include <inttypes.h>

#include "base/memory.h"
#include "cli/member.h"
#include "cli/output.h"
#include "cli/pace.h"
#include "cli/work.h"
#include "json/write.h"

bool resume_is_possible(const struct report *report)
{
    return report->decided && !report_went_well(report) && !member_present(report->json, "erased");
}

bool resume_amends(const struct follow *follow)
{
    bool finished = follow->report.settled && report_went_well(&follow->report);
    struct json_cursor names = member_items(follow->accepted, "differs");
    for (struct json name; json_next_item(&names, &name);) {
        if (!finished || json_is_string(name, "retain")) {
            return !member_present(follow->accepted, "erased");
        }
    }
    return false;
}

static bool has_document(const struct args *args)
{
    return args->operand_count > 0 && work_is_document(&(struct given){NULL, args->operands[0]});
}

/* The group's members that this command filled in by itself, and must not force on it: the pace,
 * and what only a settled group can take. */
static void put_unasked(struct buffer *out, const struct args *args, bool settled)
{
    bool document = has_document(args);
    json_begin_object(out, NULL);
    if (!document && !args_has(args, "concurrency")) {
        json_put_null(out, "concurrency");
    }
    if (!document && !settled && !args_has(args, "in-order") && !args_has(args, "any-order")) {
        json_put_null(out, "in_order");
    }
    if (!document && !settled && !args_has(args, "undo-on")) {
        json_put_null(out, "undo_on");
    }
    json_end_object(out);
}

static enum exit_code amend(struct session *session, const struct follow *follow, struct json group)
{
    CLEANUP(buffer_free) struct buffer unasked = {0};
    CLEANUP(buffer_free) struct buffer params = {0};
    struct json answer;
    put_unasked(&unasked, session->args, follow->report.settled);
    json_begin_object(&params, NULL);
    json_put_integer(&params, "limit", 0);
    json_begin_object(&params, "group");
    members_copy(&params, group, json_trusted(unasked.data));
    json_end_object(&params);
    if (!session_call(session, "amend", &params, &answer)) {
        enum exit_code code = session_fail(session);
        say_more("\"%s\" was not resumed.", follow->key);
        return code;
    }
    struct json changed = json_member(answer, "differs");
    if (json_count(changed) > 0) {
        say("from now on as this command has them: %s", value_list(&session->arena, changed));
    }
    return EXIT_OK;
}

/* Only `resume` ends a pause, and only it lifts a limit, as -j 0 asks. */
static bool unpause(struct session *session, const struct follow *follow)
{
    bool paused = member_true(follow->report.json, "paused");
    bool has_work = !follow->report.settled || resume_is_possible(&follow->report);
    if (!paused && !(has_work && args_number(session->args, "concurrency", 1) == 0)) {
        return true;
    }
    if (paused) {
        session->interrupt = INTERRUPT_ABORTS;
    }
    CLEANUP(buffer_free) struct buffer params = {0};
    struct json answer;
    json_begin_object(&params, NULL);
    json_put_string(&params, "key", follow->key);
    json_put_integer(&params, "limit", 0);
    args_put_fields(session->args, pace_flags, &params);
    return session_call(session, "resume", &params, &answer);
}

static bool retry(struct session *session, struct follow *follow)
{
    const struct report *report = &follow->report;
    if (!resume_is_possible(report) || !report->settled || session->abort_asked_at_us != 0) {
        return true;
    }
    follow_tell_of_abort(session, report);
    session->interrupt = INTERRUPT_ABORTS;
    say("resuming \"%s\": %s %s applied already and will not run again", follow->key,
        counted(&session->arena, report->applied, "job"), report->applied == 1 ? "is" : "are");
    if (follow_new_round(session, follow, "retry")) {
        return true;
    }
    if (session->error.code == ERROR_WRONG_STATE) {
        say("it cannot be resumed: %s", session->error.message);
    }
    return session->error.code == ERROR_WRONG_STATE;
}

enum {
    JOBS_NAMED_MAX = 8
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
    buffer_add_format(account, " %s applied already and would not run again.",
                      arena_format(arena, "%s %s", counted(arena, report->applied, "job"),
                                   report->applied == 1 ? "is" : "are"));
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

bool resume_foresee(struct session *session, const char *key, struct resume_plan *plan)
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

/* The guards are stored first, so that no job starts without them. */
enum exit_code resume_group(struct session *session, struct follow *follow, struct json group)
{
    /* The last round may still be rolling back or undoing. */
    if (resume_is_possible(&follow->report) && !follow->report.settled &&
        !follow_wait(session, follow)) {
        return follow_fail(session, follow);
    }
    enum exit_code code = resume_amends(follow) ? amend(session, follow, group) : EXIT_OK;
    if (code == EXIT_OK && !(unpause(session, follow) && retry(session, follow))) {
        return follow_fail(session, follow);
    }
    return code;
}
