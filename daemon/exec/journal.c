#include <string.h>

#include "base/memory.h"
#include "exec/journal.h"
#include "exec/journal.sql.h"
#include "pg/journal_range.sql.h"

enum {
    BYTES_MAX = 2 * 1024 * 1024, /* of one statement */
    /* A row of settle.journal_batch costs about as much as this many of settle.journal_entry. It is
     * part of the stored format: all executions of a job must agree on where they collide. */
    BATCH_ROW_JOBS_MIN = 32,
};

/* The parameters that the statements of journal.sql share. */
#define TIMES_AND_KIND(run, letter)                                                                \
    .started_at = pg_time((run)->started_at_us),                                                   \
    .ended_at = pg_time((run)->ended_at_us ? (run)->ended_at_us : (run)->started_at_us),           \
    .kind = pg_text(letter)
#define ATTEMPT(run, letter) .group = pg_id((run)->work->group), TIMES_AND_KIND(run, letter)
#define ORDER_AND_REVISION(detail)                                                                 \
    .commit_order = pg_if((detail)->commit_order != 0, pg_bigint((detail)->commit_order)),         \
    .revision = pg_if((detail)->revision > 1, pg_integer((detail)->revision))
#define SHORT_ROW(run, index, letter, detail)                                                      \
    ATTEMPT(run, letter),                                                                          \
        .id = pg_text(session_correlation_id(run, index)),                                         \
        .job = pg_integer((run)->work->steps[index].job),                                          \
        .generation = pg_integer((run)->work->steps[index].generation),                            \
        .attempts = attempts_of(&(run)->work->steps[index]),                                       \
        .row_count = pg_if((detail)->row_count >= 0, pg_bigint((detail)->row_count)),              \
        .command = pg_if((detail)->command[0], pg_text((detail)->command))
#define LONG_ROW(run, index, letter, detail)                                                       \
    SHORT_ROW(run, index, letter, detail), ORDER_AND_REVISION(detail),                             \
        .replayed = pg_boolean((detail)->replayed), .notices = pg_text((detail)->notices),         \
        .truncated = pg_boolean((detail)->truncated), .columns = pg_text((detail)->columns),       \
        .rows = pg_text((detail)->rows)

static const struct detail no_result = {.row_count = -1};

const char *journal_kind(const struct work *work)
{
    return work->kind == STEP_UNDO ? "u" : "d";
}

/* Another execution has committed one of these steps. That is no failure of the job's. */
static void on_written(void *context, uint32_t step, PGresult *result)
{
    struct run *run = context;
    const char *constraint = PQresultErrorField(result, PG_DIAG_CONSTRAINT_NAME);
    const char *schema = PQresultErrorField(result, PG_DIAG_SCHEMA_NAME);
    if (constraint && schema && strcmp(schema, "settle") == 0 &&
        strstr(constraint, "_commits_once")) {
        run->doubt.found_duplicate = true;
        run->doubt.commit_answered = true;
        run_decide(run, ENDING_IN_DOUBT);
    }
    run_check_write(run, step, result);
}

static void write_rows(struct run *run, struct pg_statement statement)
{
    run_query(run, statement, on_written, NO_STEP);
}

/* Whether all that it has is a command and a count. */
static bool is_short(const struct detail *detail)
{
    return !detail->replayed && !detail->truncated && !detail->notices && !detail->columns &&
           !detail->rows && detail->commit_order == 0 && detail->revision <= 1;
}

static struct pg_value attempts_of(const struct step *step)
{
    return pg_integer(step->attempts < INT16_MAX ? step->attempts : INT16_MAX);
}

static void send_one(struct run *run, uint32_t step, const char *kind, const struct detail *detail)
{
    write_rows(run, is_short(detail) ? SQL(journal_short_row, SHORT_ROW(run, step, kind, detail))
                                     : SQL(journal_long_row, LONG_ROW(run, step, kind, detail)));
}

/* Returns whether these rows hold the results too, so that the steps need none of their own. */
static bool send_batch_rows(struct run *run, uint32_t first, uint32_t end)
{
    const struct step *steps = run->work->steps;
    struct detail *const *details = run->capture.details;
    bool whole = journal_batch_is_uniform(steps + first, details + first, end - first);
    const struct detail *detail = whole ? details[first] : &no_result;
    struct batch_row row = {0};
    while (journal_batch_next(steps, first, end, &row)) {
        write_rows(run,
                   SQL(journal_batch_row, LONG_ROW(run, row.first, whole ? "d" : "c", detail),
                       .last = pg_integer(steps[row.last].job), .steps = pg_text(row.steps.data)));
    }
    return whole;
}

void result_arrays_add(struct result_arrays *arrays, const struct detail *detail)
{
    pg_array_add(&arrays->row_counts, pg_bigint(detail->row_count));
    pg_array_add(&arrays->truncated, pg_boolean(detail->truncated));
    pg_array_add(&arrays->commands, pg_text(detail->command));
    pg_array_add(&arrays->columns, pg_text(detail->columns));
    pg_array_add(&arrays->rows, pg_text(detail->rows));
}

void result_arrays_free(struct result_arrays *arrays)
{
    buffer_free(&arrays->row_counts);
    buffer_free(&arrays->truncated);
    buffer_free(&arrays->commands);
    buffer_free(&arrays->columns);
    buffer_free(&arrays->rows);
}

/* Whether the rows are short, and differ only in job and count. */
static bool are_alike(const struct step *steps, struct detail *const *details, uint32_t count)
{
    for (uint32_t i = 0; i < count; i++) {
        if (!is_short(details[i]) || steps[i].generation != steps[0].generation ||
            steps[i].attempts != steps[0].attempts ||
            strcmp(details[i]->command, details[0]->command) != 0) {
            return false;
        }
    }
    return true;
}

static void send_many(struct run *run, uint32_t first, uint32_t count)
{
    const struct step *steps = run->work->steps + first;
    struct detail *const *details = run->capture.details + first;
    const char *kind = journal_kind(run->work);
    CLEANUP(memory_release) char *prefix = memory_format("%s/", run->work->spec->correlation_id);
    CLEANUP(buffer_free) struct buffer jobs = {0};
    CLEANUP(result_arrays_free) struct result_arrays results = {0};
    const struct work_member *members = run->work->members;
    if (!members && are_alike(steps, details, count)) {
        for (uint32_t i = 0; i < count; i++) {
            pg_array_add(&jobs, pg_integer(steps[i].job));
            pg_array_add(&results.row_counts, pg_bigint(details[i]->row_count));
        }
        write_rows(run,
                   SQL(journal_short_rows, ATTEMPT(run, kind), .prefix = pg_text(prefix),
                       .job = pg_array(&jobs), .generation = pg_integer(steps[0].generation),
                       .attempts = attempts_of(&steps[0]), .command = pg_text(details[0]->command),
                       .row_count = pg_array(&results.row_counts)));
        return;
    }
    CLEANUP(buffer_free) struct buffer generations = {0};
    CLEANUP(buffer_free) struct buffer attempts = {0};
    CLEANUP(buffer_free) struct buffer replayed = {0};
    CLEANUP(buffer_free) struct buffer notices = {0};
    CLEANUP(buffer_free) struct buffer groups = {0};
    CLEANUP(buffer_free) struct buffer ids = {0};
    for (uint32_t i = 0; i < count; i++) {
        pg_array_add(&groups, pg_id(members ? members[first + i].group : run->work->group));
        pg_array_add(&ids, pg_text(session_correlation_id(run, first + i)));
        pg_array_add(&jobs, pg_integer(steps[i].job));
        pg_array_add(&generations, pg_integer(steps[i].generation));
        pg_array_add(&attempts, attempts_of(&steps[i]));
        pg_array_add(&replayed, pg_boolean(details[i]->replayed));
        pg_array_add(&notices, pg_text(details[i]->notices));
        result_arrays_add(&results, details[i]);
    }
    write_rows(run, SQL(journal_long_rows, TIMES_AND_KIND(run, kind), .group_id = pg_array(&groups),
                        .id = pg_array(&ids), .job = pg_array(&jobs),
                        .generation = pg_array(&generations), .attempts = pg_array(&attempts),
                        .replayed = pg_array(&replayed), .notices = pg_array(&notices),
                        RESULT_ARRAYS(results), ORDER_AND_REVISION(details[0])));
}

/* The step after the last whose row goes in the next statement. */
static uint32_t next_end(const struct run *run)
{
    uint32_t end = run->cursor.journaled;
    size_t bytes = 0;
    while (end < run->step_count && end - run->cursor.journaled < JOURNAL_ROW_JOBS_MAX &&
           bytes < BYTES_MAX) {
        bytes += detail_size(run->capture.details[end++]);
    }
    return end;
}

bool journal_rest_fits(const struct run *run)
{
    return next_end(run) == run->step_count;
}

static void require_commit(struct run *run, uint32_t step)
{
    const struct work *work = run->work;
    run_query(run,
              SQL(require_commit, .group = pg_id(work->group),
                  .job = pg_integer(work->steps[step].job),
                  .generation = pg_integer(work->steps[step].generation)),
              on_written, step);
}

void journal_send(struct run *run)
{
    uint32_t first = run->cursor.journaled;
    uint32_t end = next_end(run);
    run->cursor.journaled = end;
    const struct executor_hooks *hooks = &run->executor->hooks;
    int64_t order = hooks->commit_order(hooks->context, run->work);
    for (uint32_t i = first; i < end; i++) {
        run->capture.details[i]->commit_order = order;
        if (run->work->kind == STEP_UNDO) {
            require_commit(run, i);
        }
    }
    const struct entry *entry = run_entry(run, 0);
    bool batched = run->work->kind == STEP_DO && entry->expansion != EXPANSION_NONE &&
                   entry->batch >= BATCH_ROW_JOBS_MIN;
    bool written = batched && send_batch_rows(run, first, end);
    if (!written && end - first == 1 && !run->work->members) {
        send_one(run, first, journal_kind(run->work), run->capture.details[first]);
    } else if (!written) {
        send_many(run, first, end - first);
    }
    if (run->keys.claimed > 0) {
        keys_store_results(run, first, end);
    }
    history_record(run, false);
}

void journal_send_start(struct run *run)
{
    send_one(run, 0, "s", &(struct detail){.row_count = -1, .revision = run->work->spec->revision});
    history_record(run, true);
}
