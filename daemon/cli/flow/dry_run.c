/* --dry-run and `settle check`: asks the daemon what a group would do, and runs nothing. */
#include <inttypes.h>

#include "base/memory.h"
#include "cli/base/json_get.h"
#include "cli/base/output.h"
#include "cli/flow/resume.h"
#include "cli/flow/submit.h"
#include "cli/render/check_view.h"
#include "json/write.h"

enum {
    JOBS_NAMED_MAX = 8
};

/* What --resume would do. */
struct resume_plan {
    bool resumes;            /* it would do more than replay */
    int64_t jobs;            /* those that would run */
    const char *description; /* for a person; NULL if it is a plain replay */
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
    if (json_has_text(job, "state", "fulfilled") && !json_has_text(job, "effect", "undone")) {
        return;
    }
    left->failed += json_has_text(job, "state", "rejected");
    if (left->count < JOBS_NAMED_MAX) {
        buffer_add_string(&left->indexes, left->count > 0 ? ", " : "");
        buffer_add_integer(&left->indexes, json_get_integer(job, "index"));
    } else if (left->count == JOBS_NAMED_MAX) {
        buffer_add_string(&left->indexes, ", ...");
    }
    left->count++;
}

static bool predict_retry(struct cli *cli, const struct report *report, struct resume_plan *plan,
                          struct buffer *description)
{
    static const char *const effects[] = {"none", "undone"};
    struct arena *arena = &cli->arena;
    struct jobs_left left = {0};
    bool listed = true;
    for (size_t i = 0; listed && i < COUNT_OF(effects); i++) {
        struct job_query query = {.effect = effects[i], .limit = INT64_MAX};
        listed = report_visit_jobs(cli, report->key, query, note_if_left, &left);
    }
    plan->jobs = left.count;
    plan->resumes = left.count > 0;
    if (left.count > 0) {
        buffer_add_format(description,
                          " %s would run %s (index %s), of which %" PRId64 " failed before.",
                          report->settled ? "--resume" : "Once it has settled, --resume",
                          counted(arena, left.count, "job"), left.indexes.data, left.failed);
    } else {
        buffer_add_string(description, " --resume would find no job to run.");
    }
    buffer_add_format(description, " %s %s applied already and would not run again.",
                      counted(arena, report->applied, "job"), report->applied == 1 ? "is" : "are");
    if (report->unknown > 0) {
        buffer_add_format(description, " Nor would %s of unknown effect, until resolved.",
                          counted(arena, report->unknown, "job"));
    }
    if (report->applied > 0 && report->undone > 0) {
        buffer_add_string(description,
                          " It is refused if an applied job depends on an undone one.");
    }
    buffer_free(&left.indexes);
    return listed;
}

/* For a key that has the same work. */
static bool predict_resume(struct cli *cli, const char *key, struct resume_plan *plan)
{
    CLEANUP(buffer_free) struct buffer description = {0};
    struct arena *arena = &cli->arena;
    struct report report;
    if (!report_fetch(cli, key, &report)) {
        return false;
    }
    if (json_has(report.json, "erased")) {
        plan->description = report_went_well(&report)
                                ? NULL
                                : " It cannot be resumed, as its jobs are no longer kept.";
    } else if (resume_is_possible(&report)) {
        if (!predict_retry(cli, &report, plan, &description)) {
            return false;
        }
    } else if (!report.settled) {
        plan->resumes = json_get_flag(report.json, "paused");
        plan->jobs = report.waiting;
        buffer_add_format(&description, " It %s, with %s waiting.",
                          plan->resumes ? "is paused, and --resume would set it going"
                                        : "has not settled, and --resume would attach to it",
                          counted(arena, report.waiting, "job"));
    }
    if (description.length > 0) {
        plan->description = arena_format(
            arena, "%s The group would take this command's guards and limits.", description.data);
    }
    return true;
}

static struct json with_plan(struct arena *arena, struct json answer, struct resume_plan plan)
{
    CLEANUP(buffer_free) struct buffer out = {0};
    json_begin_object(&out, NULL);
    json_copy_members(&out, answer, (struct json){0});
    json_put_boolean(&out, "would_resume", plan.resumes);
    json_put_integer(&out, "would_run", plan.jobs);
    json_end_object(&out);
    return json_trusted(arena_string(arena, out.data));
}

enum exit_code dry_run(struct cli *cli, struct buffer *params, bool prepare, bool follow_up_fails)
{
    struct json answer;
    json_put_boolean(params, "prepare", prepare);
    json_end_object(params);
    if (!cli_perform(cli, (struct call){"check", params->data, .unbounded = true}, &answer)) {
        return cli_fail(cli);
    }
    struct findings findings = check_view_count(answer);
    struct resume_plan plan = {0};
    bool asks_to_resume =
        args_has(cli->args, "resume") && json_has_text(answer, "existing", "same");
    if (asks_to_resume && !predict_resume(cli, json_get_text(&cli->arena, answer, "key"), &plan)) {
        return cli_fail(cli);
    }
    if (args_has(cli->args, "json")) {
        print_json(asks_to_resume ? with_plan(&cli->arena, answer, plan) : answer);
    } else {
        check_view_print(&cli->arena, answer, prepare, plan.description);
    }
    if (json_has_text(answer, "existing", "conflict") || submit_misses_targets(cli, answer)) {
        return EXIT_KEY_CONFLICT;
    }
    if (findings.faulty > 0 || follow_up_fails) {
        return EXIT_USAGE;
    }
    return findings.unreachable > 0 ? EXIT_UNKNOWN : EXIT_OK;
}
