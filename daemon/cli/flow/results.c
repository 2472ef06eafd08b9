#include "cli/flow/results.h"

#include <errno.h>
#include <inttypes.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/text.h"
#include "cli/base/json_get.h"
#include "cli/base/output.h"
#include "cli/flow/result_gaps.h"
#include "cli/flow/row_writer.h"

struct results {
    struct cli *cli;
    const struct report *report;
    bool has_winner;   /* so the other jobs owe no rows */
    bool wants_undone; /* the user chose those jobs */
    struct row_writer writer;
    struct gaps gaps;
    const char *failure; /* why the printing stopped early, or NULL */
};

/* The jobs of a query, in turn. */
struct pages {
    struct job_query left;
    struct arena arena;
    struct json_cursor jobs;
    bool more; /* further jobs would pass the query's filters */
};

static void pages_free(struct pages *pages)
{
    arena_free(&pages->arena);
}

static const char *erased_text(struct arena *arena, struct json report)
{
    return arena_format(arena, "the group is %s, and its results are no longer kept",
                        json_get_text(arena, report, "erased"));
}

/* False after the last page, or a failure. Pages of two rounds would show a state that never was.
 */
static bool next_page(struct results *results, struct pages *pages)
{
    struct cli *cli = results->cli;
    struct json page;
    if (results->failure || !pages->more || pages->left.limit == 0) {
        return false;
    }
    arena_free(&pages->arena);
    if (!report_fetch_page(cli, results->report->key, &pages->left, &pages->arena, &page)) {
        results->failure = arena_string(&cli->arena, cli->error.message);
    } else if (json_has(page, "erased")) {
        results->failure = erased_text(&cli->arena, page);
    } else if (json_get_integer(page, "round") != results->report->round) {
        results->failure = "a retry or an undo has begun another round meanwhile";
    } else {
        pages->jobs = json_get_items(page, "jobs");
        pages->left.limit -= (int64_t)json_count(json_member(page, "jobs"));
        pages->more = json_integer(json_member(page, "next_offset"), &pages->left.offset);
    }
    return !results->failure;
}

/* A report does not list the group's targets, and any job may have its own. This looks at all jobs,
 * not only the chosen ones, so that each part of a group is printed with the same columns. */
static bool has_several_targets(struct results *results)
{
    CLEANUP(pages_free) struct pages pages = {{.limit = INT64_MAX}, .more = true};
    const char *first = NULL;
    while (results->report->total > 1 && next_page(results, &pages)) {
        for (struct json job; json_next_item(&pages.jobs, &job);) {
            first = first ? first : json_get_text(&results->cli->arena, job, "target");
            if (!json_has_text(job, "target", first)) {
                return true;
            }
        }
    }
    return false;
}

static void print_job(struct results *results, struct json job)
{
    struct arena *arena = &results->cli->arena;
    struct gaps *gaps = &results->gaps;
    struct json result = json_member(job, "result");
    bool has_columns = json_count(json_member(result, "columns")) > 0;
    if (!json_has_text(job, "state", "fulfilled")) {
        bool ended =
            json_has_text(job, "state", "rejected") || json_has_text(job, "state", "cancelled");
        if (!results->has_winner) {
            gaps_add(gaps, arena, ended ? GAP_FAILED : GAP_NOT_ENDED, job);
        }
    } else if (!json_is_given(result)) {
        gaps_add(gaps, arena, GAP_NO_RESULT, job);
    } else if (has_columns && !results->wants_undone && json_has_text(job, "effect", "undone")) {
        gaps_add(gaps, arena, GAP_UNDONE, job);
    } else if (has_columns && !row_writer_add(&results->writer, job)) {
        gaps_add(gaps, arena, GAP_OTHER_COLUMNS, job);
    } else {
        gaps_add_if_truncated(gaps, arena, job);
    }
}

/* Returns whether the page was written. */
static bool print_page(struct results *results, struct pages *pages)
{
    say_status_clear();
    for (struct json job; !ferror(stdout) && json_next_item(&pages->jobs, &job);) {
        print_job(results, job);
    }
    if (ferror(stdout) || fflush(stdout) != 0) {
        results->failure = arena_format(&results->cli->arena, "cannot write to standard output: %s",
                                        strerror(errno));
        /* It is told of here, and not once more when the command ends. */
        fflush(stdout);
        clearerr(stdout);
    }
    return !results->failure;
}

/* Returns the first job that may not have been printed if there was a failure. */
static int64_t print_jobs(struct results *results, struct pages *pages)
{
    int64_t reached = pages->left.offset;
    if (json_has(results->report->json, "erased")) {
        results->failure = erased_text(&results->cli->arena, results->report->json);
    }
    results->writer.with_target = has_several_targets(results);
    while (next_page(results, pages) && print_page(results, pages)) {
        reached = pages->left.offset;
    }
    return reached;
}

enum exit_code results_print(const struct view *view)
{
    struct cli *cli = view->cli;
    const struct report *report = view->report;
    struct job_query query = view->query ? *view->query : (struct job_query){.limit = INT64_MAX};
    CLEANUP(pages_free) struct pages pages = {query, .more = true};
    struct results results = {
        .cli = cli,
        .report = report,
        .has_winner = report->fulfilled && json_has(report->json, "winner"),
        .wants_undone = text_equal(query.effect, "undone"),
        .writer = {.csv = text_equal(args_text(cli->args, "format"), "csv"),
                   .on_terminal = isatty(STDOUT_FILENO)},
    };
    /* An interrupt now only ends the printing, and a reader that leaves is told of. */
    cli->interrupt = INTERRUPT_LEAVES;
    signal(SIGPIPE, SIG_IGN);
    int64_t reached = print_jobs(&results, &pages);
    view_print(&(struct view){cli, report, NULL, view->lines, view->line_count});
    row_writer_tell_of_changes(&results.writer);
    bool has_gaps = gaps_tell(&results.gaps, &cli->arena);
    if (results.failure) {
        say("rows are missing from job %" PRId64 " on: %s", reached, results.failure);
    } else if (results.writer.width == 0 && !has_gaps) {
        say("no %sjob returned columns, so there is nothing to print",
            view->query ? "chosen " : "");
    }
    if (!results.failure && pages.more) {
        say("for the rows of further jobs give --offset %" PRId64, pages.left.offset);
    }
    row_writer_free(&results.writer);
    return has_gaps || results.failure ? EXIT_INCOMPLETE : EXIT_OK;
}

void results_tell_of_truncation(struct arena *arena, struct json report)
{
    struct gaps gaps = {0};
    struct json_cursor jobs = json_get_items(report, "jobs");
    for (struct json job; json_next_item(&jobs, &job);) {
        gaps_add_if_truncated(&gaps, arena, job);
    }
    gaps_tell(&gaps, arena);
}
