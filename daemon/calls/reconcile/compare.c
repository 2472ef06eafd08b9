/* One group against its targets' journals, a window of jobs at a time. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "calls/reconcile/journal_check.h"
#include "calls/reconcile/reconciliation.h"
#include "home/view_reader.h"
#include "pg/journal_range.sql.h"
#include "protocol/report_json.h"
#include "store/details.h"
#include "json/write.h"

enum {
    WINDOW = 1024
};

struct question {
    struct comparison *comparison;
    const struct target *target;
    uint32_t number; /* among the spec's targets */
};

/* Neighbouring jobs with the same finding. */
struct alike_findings {
    enum finding finding;
    uint32_t target;
    uint32_t first;
    uint32_t count;
};

struct comparison {
    struct reconciliation *reconciliation;
    struct id id;
    const uint32_t *chosen; /* or NULL for all */
    size_t chosen_count;
    bool listing;
    compare_done *done;
    void *context;
    size_t jobs_mark, discrepancies_mark; /* the answer's lengths before this group */

    struct group_view *view;
    struct counts derived; /* from the home's outcomes and journal */
    size_t position;       /* in `chosen`, or a job */
    uint32_t first, end;
    uint32_t detailed_end; /* the jobs from here on did not fit the answer */
    struct journal_check journal_check[WINDOW];
    struct question *questions; /* one for each of the spec's targets */
    struct wanted_detail wants[2 * WINDOW];
    size_t want_count;
    uint32_t unanswered;
    struct alike_findings stretch;
};

static void load(struct comparison *comparison);
static void open_window(struct comparison *comparison);

static void unload(struct comparison *comparison)
{
    group_view_release(comparison->view);
    free(comparison->questions);
    comparison->view = NULL;
    comparison->questions = NULL;
}

static void conclude(struct comparison *comparison, bool found)
{
    compare_done *done = comparison->done;
    void *context = comparison->context;
    unload(comparison);
    free(comparison);
    done(context, found);
}

static void note(const struct comparison *comparison, enum finding finding, const char *target,
                 uint32_t job, int64_t count)
{
    const struct group_row *row = &comparison->view->row;
    bool missing = finding == FINDING_MISSING;
    CLEANUP(memory_release)
    char *id = job == NO_JOB ? memory_string(row->correlation_id)
                             : memory_format("%s/%" PRIu32, row->correlation_id, job);
    reconciliation_add_discrepancy(
        comparison->reconciliation,
        &(struct discrepancy){
            missing ? "missing_journal_row" : "unexpected_journal_row", row->key, id, target, job,
            count,
            missing ? "a reported commit is not in the journal: a restore or a failover may have "
                      "lost it, so look at the data"
                    : "the journal has a commit that was not reported"});
}

static void end_stretch(struct comparison *comparison)
{
    struct alike_findings stretch = comparison->stretch;
    if (stretch.finding != FINDING_NONE) {
        note(comparison, stretch.finding, comparison->view->spec->targets[stretch.target],
             stretch.first, stretch.count);
    }
    comparison->stretch = (struct alike_findings){0};
}

static void add_finding(struct comparison *comparison, enum finding finding, uint32_t job)
{
    struct alike_findings *stretch = &comparison->stretch;
    uint32_t target = spec_target_of(comparison->view->spec, job);
    if (stretch->finding != finding || stretch->target != target ||
        stretch->first + stretch->count != job) {
        end_stretch(comparison);
        *stretch = (struct alike_findings){finding, target, job};
    }
    stretch->count++;
}

/* For jobs in the home the journal is the record, so only the counts can tell it to be wrong. */
static void compare_counts(const struct comparison *comparison)
{
    const struct counts *reported = &comparison->view->row.counts;
    const struct counts *derived = &comparison->derived;
    int64_t commits = (int64_t)derived->fulfilled + derived->waiting + derived->running;
    int64_t undos = (int64_t)derived->undone - reported->undone;
    int64_t surplus = (commits > reported->fulfilled ? commits - reported->fulfilled : 0) +
                      (undos > 0 ? undos : 0);
    if (surplus > 0) {
        note(comparison, FINDING_UNEXPECTED, SPEC_DEFAULT_TARGET, NO_JOB, surplus);
    }
    if (undos < 0) {
        note(comparison, FINDING_MISSING, SPEC_DEFAULT_TARGET, NO_JOB, -undos);
    }
}

static void take_back(struct buffer *items, size_t mark)
{
    if (items->length > mark) {
        buffer_set_length(items, mark);
    }
}

/* Pruning, a retry or a resolve between the reads looks like a discrepancy, and is none. */
static void on_rechecked(void *context, const struct pg_reply *reply)
{
    struct comparison *comparison = context;
    struct reconciliation *reconciliation = comparison->reconciliation;
    if (!reconciliation_accept(reconciliation, NULL, reply)) {
        conclude(comparison, true);
        return;
    }
    const struct group_row *then = &comparison->view->row;
    CLEANUP(group_row_clear) struct group_row now = {0};
    bool found = group_row_find(reply, &now);
    if (found && now.state.round == then->state.round &&
        (!then->state.settled || memcmp(&now.counts, &then->counts, sizeof now.counts) == 0)) {
        conclude(comparison, true);
        return;
    }
    take_back(&reconciliation->jobs, comparison->jobs_mark);
    take_back(&reconciliation->discrepancies, comparison->discrepancies_mark);
    found ? load(comparison) : conclude(comparison, false);
}

static void finish(struct comparison *comparison)
{
    end_stretch(comparison);
    if (comparison->view->row.state.settled) {
        compare_counts(comparison);
    }
    if (comparison->reconciliation->discrepancies.length == comparison->discrepancies_mark) {
        conclude(comparison, true);
        return;
    }
    struct pg_request *request = pg_request_new();
    store_group_row_by_id(request, comparison->id);
    reconciliation_send(comparison->reconciliation, NULL, request, on_rechecked, comparison);
}

/* A job whose row is missing is neither called applied nor not applied. */
static void list_job(struct comparison *comparison, uint32_t job, enum finding finding)
{
    const struct group_view *view = comparison->view;
    const struct journal_check *journal_check = &comparison->journal_check[job - comparison->first];
    struct buffer *out = &comparison->reconciliation->jobs;
    if (job >= comparison->detailed_end || out->length >= PAGE_BYTES_MAX) {
        comparison->reconciliation->truncated = true;
        comparison->listing = false;
        return;
    }
    struct job_status status = group_job(view->group, job);
    bool as_recorded = status.state == journal_check->recorded.state &&
                       status.generation == journal_check->recorded.generation &&
                       journal_check->recorded_run;
    if (finding == FINDING_MISSING) {
        status.state =
            view->row.state.settled && status.state <= JOB_RUNNING ? JOB_FULFILLED : status.state;
        status.effect = spec_job_has_no_effect(view->spec, job) ? EFFECT_NONE : EFFECT_UNKNOWN;
    }
    json_begin_object(out, NULL);
    json_put_string(out, "key", view->row.key);
    report_put_job(out, view->spec, job, &status,
                   as_recorded ? journal_check->recorded_run : journal_check->run,
                   status.undo_state == JOB_FULFILLED ? NULL : journal_check->recorded_undo);
    json_put_time(out, "committed_at", journal_check->committed_at_us);
    json_put_time(out, "undone_at", journal_check->undone_at_us);
    json_end_object(out);
}

static void count_answer(struct comparison *comparison)
{
    if (--comparison->unanswered > 0) {
        return;
    }
    const struct group_view *view = comparison->view;
    bool going = reconciliation_goes_on(comparison->reconciliation);
    for (uint32_t job = comparison->first; job < comparison->end; job++) {
        struct journal_check *journal_check = &comparison->journal_check[job - comparison->first];
        enum finding finding = journal_check_judge(journal_check, spec_entry_of(view->spec, job),
                                                   view->row.state.settled);
        add_finding(comparison, finding, job);
        if (going && comparison->listing) {
            list_job(comparison, job, finding);
        }
        journal_check_clear(journal_check);
    }
    going ? open_window(comparison) : conclude(comparison, true);
}

/* Two targets may be one database, so a journal can hold the rows of another target's jobs. */
static void on_rows(void *context, const struct pg_reply *reply)
{
    const struct question *question = context;
    struct comparison *comparison = question->comparison;
    struct group_view *view = comparison->view;
    bool has_rows = reconciliation_accept(comparison->reconciliation, question->target, reply);
    for (int i = 0; has_rows && i < PQntuples(pg_result(reply, &sql_journal_rows)); i++) {
        const PGresult *rows = pg_result(reply, &sql_journal_rows);
        struct journal_row found = journal_row_read(rows, i);
        if (spec_target_of(view->spec, found.fact.first) == question->number) {
            journal_check_add(&comparison->journal_check[found.fact.first - comparison->first],
                              view->group, &found,
                              comparison->listing ? detail_read(rows, i) : NULL);
        }
    }
    for (uint32_t job = comparison->first; job < comparison->end; job++) {
        if (spec_target_of(view->spec, job) == question->number) {
            comparison->journal_check[job - comparison->first].read =
                has_rows || journal_is_absent(reply);
        }
    }
    count_answer(comparison);
}

static void on_details(void *context, const struct pg_reply *reply)
{
    struct comparison *comparison = context;
    if (reconciliation_accept(comparison->reconciliation, NULL, reply)) {
        size_t count = (size_t)PQntuples(pg_result(reply, &sql_step_details));
        for (size_t i = 0; i < count; i++) {
            const struct wanted_detail *want = &comparison->wants[i];
            struct journal_check *journal_check =
                &comparison->journal_check[want->job - comparison->first];
            *(want->kind == STEP_DO ? &journal_check->recorded_run
                                    : &journal_check->recorded_undo) =
                detail_read(pg_result(reply, &sql_step_details), (int)i);
        }
        if (count < comparison->want_count) {
            comparison->detailed_end = comparison->wants[count].job;
        }
    }
    count_answer(comparison);
}

static void ask_for_details(struct comparison *comparison)
{
    comparison->want_count = 0;
    for (uint32_t job = comparison->first; job < comparison->end; job++) {
        struct job_status status = comparison->journal_check[job - comparison->first].recorded;
        if (status.state > JOB_RUNNING) {
            comparison->wants[comparison->want_count++] =
                (struct wanted_detail){job, status.generation, STEP_DO, status.state};
        }
        if (status.undo_state > JOB_FULFILLED) {
            comparison->wants[comparison->want_count++] =
                (struct wanted_detail){job, status.generation, STEP_UNDO, status.undo_state};
        }
    }
    struct pg_request *request = pg_request_new();
    store_details(request, comparison->id, comparison->wants, comparison->want_count,
                  PAGE_BYTES_MAX - (int64_t)comparison->reconciliation->jobs.length);
    comparison->unanswered++;
    reconciliation_send(comparison->reconciliation, NULL, request, on_details, comparison);
}

static void ask_journal(struct comparison *comparison, uint32_t number)
{
    struct reconciliation *reconciliation = comparison->reconciliation;
    struct question *question = &comparison->questions[number];
    *question = (struct question){
        comparison, target_named(reconciliation->runner, comparison->view->spec->targets[number]),
        number};
    if (reconciliation_may_ask(reconciliation, question->target)) {
        struct pg_request *request = pg_request_new();
        pg_request_query(request, SQL(journal_rows, .group = pg_id(comparison->id),
                                      .first = pg_integer(comparison->first),
                                      .last = pg_integer(comparison->end - 1),
                                      .details = pg_boolean(comparison->listing)));
        pg_request_query(request, SQL(journal_barrier));
        comparison->unanswered++;
        reconciliation_send(reconciliation, question->target, request, on_rows, question);
    }
}

/* False when no job is left. */
static bool move_window(struct comparison *comparison)
{
    uint32_t total = comparison->view->spec->job_count;
    if (comparison->position == (comparison->chosen ? comparison->chosen_count : total)) {
        return false;
    }
    if (comparison->chosen) {
        comparison->first = comparison->chosen[comparison->position++];
        comparison->end = comparison->first + 1;
    } else {
        comparison->first = (uint32_t)comparison->position;
        comparison->end = total - comparison->first > WINDOW ? comparison->first + WINDOW : total;
        comparison->position = comparison->end;
    }
    comparison->detailed_end = comparison->end;
    return true;
}

static void count_answer_later(void *comparison)
{
    count_answer(comparison);
}

static void open_window(struct comparison *comparison)
{
    const struct group_view *view = comparison->view;
    if (!move_window(comparison)) {
        finish(comparison);
        return;
    }
    CLEANUP(memory_release) bool *asked = memory_zeroed(view->spec->target_count, sizeof *asked);
    for (uint32_t job = comparison->first; job < comparison->end; job++) {
        struct job_status status = group_job(view->group, job);
        uint32_t target = spec_target_of(view->spec, job);
        comparison->journal_check[job - comparison->first] =
            (struct journal_check){.recorded = status, .generation = status.generation};
        if (!asked[target]) {
            asked[target] = true;
            ask_journal(comparison, target);
        }
    }
    if (comparison->listing) {
        ask_for_details(comparison);
    }
    if (comparison->unanswered == 0) {
        comparison->unanswered++;
        home_defer(comparison->reconciliation->home, 0, count_answer_later, comparison);
    }
}

static void on_view(void *context, struct group_view *view, const struct error *error)
{
    struct comparison *comparison = context;
    if (!view && error->code != ERROR_NOT_FOUND) {
        reconciliation_fail(comparison->reconciliation, error);
    }
    if (!reconciliation_goes_on(comparison->reconciliation) || !view) {
        conclude(comparison, view != NULL);
        return;
    }
    comparison->view = group_view_hold(view);
    comparison->derived = *group_counts(view->group);
    comparison->questions =
        memory_zeroed(view->spec->target_count + 1, sizeof *comparison->questions);
    comparison->position = 0;
    group_view_show_running(view);
    open_window(comparison);
}

static void load(struct comparison *comparison)
{
    unload(comparison);
    group_view_read(comparison->reconciliation->home, comparison->id, on_view, comparison);
}

void compare_group(struct reconciliation *reconciliation, struct id group, const uint32_t *jobs,
                   size_t count, bool listing, compare_done *done, void *context)
{
    struct comparison *comparison = memory_zeroed(1, sizeof *comparison);
    comparison->reconciliation = reconciliation;
    comparison->id = group;
    comparison->chosen = jobs;
    comparison->chosen_count = count;
    comparison->listing = listing;
    comparison->done = done;
    comparison->context = context;
    comparison->jobs_mark = reconciliation->jobs.length;
    comparison->discrepancies_mark = reconciliation->discrepancies.length;
    load(comparison);
}
