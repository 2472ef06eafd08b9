#include <string.h>

#include "base/memory.h"
#include "exec/journal.h"

enum {
    /* Of one statement. Readers of settle.journal_range count on the first. */
    ROWS_MAX = 2048,
    BYTES_MAX = 2 * 1024 * 1024,
    /* A row of settle.journal_batch costs about as much as this many of settle.journal_entry. It is
     * part of the stored format: all executions of a job must agree on where they collide. */
    BATCH_ROW_JOBS_MIN = 32,
};

#define INSERT_INTO_JOURNAL(more)                                                                  \
    "INSERT INTO settle.journal_entry (group_id, started_at, ended_at, kind, correlation_id, job," \
    " generation, attempts, row_count, command" more ")"
#define RESULT_COLUMNS ", replayed, notices, truncated, columns, rows, commit_order"

/* Each parameter costs the server about as much as a NULL as with a value. */
static const char short_row_sql[] =
    INSERT_INTO_JOURNAL("") " VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10)";
static const char one_row_sql[] =
    INSERT_INTO_JOURNAL(RESULT_COLUMNS) " VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, "
                                        "$12, $13, $14, $15, $16)";

static const char alike_rows_sql[] = INSERT_INTO_JOURNAL(
    "") " SELECT $1, $2, $3, $4, $5::pg_catalog.text || job::pg_catalog.text, job, $6, $7,"
        " nullif(row_count, -1), $8 FROM (SELECT pg_catalog.unnest($9::pg_catalog.int4[]) AS job,"
        " pg_catalog.unnest($10::pg_catalog.int8[]) AS row_count) step";

/* clang-format off */
static const char many_rows_sql[] = INSERT_INTO_JOURNAL(RESULT_COLUMNS)
    " SELECT $1, $2, $3, $4, $5::pg_catalog.text || job::pg_catalog.text, job, generation,"
    " attempts, nullif(row_count, -1), command, replayed, notices, truncated, columns, rows,"
    " $16::pg_catalog.int8 FROM (SELECT pg_catalog.unnest($6::pg_catalog.int4[]) AS job,"
    " pg_catalog.unnest($7::pg_catalog.int4[]) AS generation,"
    " pg_catalog.unnest($8::pg_catalog.int4[]) AS attempts,"
    " pg_catalog.unnest($9::pg_catalog.bool[]) AS replayed,"
    " pg_catalog.unnest($10::pg_catalog.text[]) AS notices, "
    RESULT_ARRAYS(11, 12, 13, 14, 15) ") step";
/* clang-format on */

static const char batch_row_sql[] =
    "INSERT INTO settle.journal_batch (group_id, started_at, ended_at, kind, correlation_id, first,"
    " generation, attempts, row_count, command" RESULT_COLUMNS ", last, steps)"
    " VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14, $15, $16, $17,"
    " $18::pg_catalog.text::pg_catalog.int8multirange)";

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

static void bind_shared(struct binds *binds, const struct run *run, const char *kind)
{
    binds_add_bytes(binds, run->work->group.bytes, sizeof run->work->group.bytes);
    binds_add_time(binds, run->started_at_us);
    binds_add_time(binds, run->ended_at_us ? run->ended_at_us : run->started_at_us);
    binds_add_text(binds, kind);
}

/* Whether all that it has is a command and a count. */
static bool is_short(const struct detail *detail)
{
    return !detail->replayed && !detail->truncated && !detail->notices && !detail->columns &&
           !detail->rows && detail->commit_order == 0;
}

static uint32_t attempts_of(const struct step *step)
{
    return step->attempts < INT16_MAX ? step->attempts : INT16_MAX;
}

static void bind_short_row(struct binds *binds, struct run *run, uint32_t index, const char *kind,
                           const struct detail *detail)
{
    const struct step *step = &run->work->steps[index];
    bind_shared(binds, run, kind);
    binds_add_text(binds, session_correlation_id(run, index));
    binds_add_number(binds, step->job, sizeof(int32_t));
    binds_add_number(binds, step->generation, sizeof(int32_t));
    binds_add_number(binds, attempts_of(step), sizeof(int16_t));
    if (detail->row_count < 0) {
        binds_add_text(binds, NULL);
    } else {
        binds_add_number(binds, detail->row_count, sizeof(int64_t));
    }
    binds_add_text(binds, detail->command[0] ? detail->command : NULL);
}

static void bind_commit_order(struct binds *binds, const struct detail *detail)
{
    if (detail->commit_order == 0) {
        binds_add_text(binds, NULL);
    } else {
        binds_add_number(binds, detail->commit_order, sizeof(int64_t));
    }
}

static void bind_rest_of_row(struct binds *binds, const struct detail *detail)
{
    binds_add_number(binds, detail->replayed, 1);
    binds_add_text(binds, detail->notices);
    binds_add_number(binds, detail->truncated, 1);
    binds_add_text(binds, detail->columns);
    binds_add_text(binds, detail->rows);
    bind_commit_order(binds, detail);
}

static void send_one(struct run *run, uint32_t index, const char *kind, const struct detail *detail)
{
    struct binds binds = {0};
    bind_short_row(&binds, run, index, kind, detail);
    if (!is_short(detail)) {
        bind_rest_of_row(&binds, detail);
    }
    run_ask(run, is_short(detail) ? short_row_sql : one_row_sql, binds_finish(&binds), on_written,
            NO_STEP);
}

static void send_batch_row(struct run *run, const struct batch_row *row, const char *kind,
                           const struct detail *detail)
{
    struct binds binds = {0};
    bind_short_row(&binds, run, row->first, kind, detail);
    bind_rest_of_row(&binds, detail);
    binds_add_number(&binds, run->work->steps[row->last].job, sizeof(int32_t));
    binds_add_text(&binds, row->steps.data);
    run_ask(run, batch_row_sql, binds_finish(&binds), on_written, NO_STEP);
}

/* Returns whether these rows hold the results too, so that the steps need none of their own. */
static bool send_batch_rows(struct run *run, uint32_t first, uint32_t end)
{
    const struct step *steps = run->work->steps;
    struct detail *const *details = run->capture.details;
    bool whole = journal_batch_is_uniform(steps + first, details + first, end - first);
    struct batch_row row = {0};
    while (journal_batch_next(steps, first, end, &row)) {
        send_batch_row(run, &row, whole ? "d" : "c", whole ? details[first] : &no_result);
    }
    return whole;
}

void journal_bind_results(struct binds *binds, struct detail *const *details, uint32_t count)
{
    struct buffer *row_counts = binds_add_array(binds, PG_TYPE_BIGINT);
    struct buffer *truncated = binds_add_array(binds, PG_TYPE_BOOLEAN);
    struct buffer *commands = binds_add_array(binds, PG_TYPE_TEXT);
    struct buffer *columns = binds_add_array(binds, PG_TYPE_TEXT);
    struct buffer *rows = binds_add_array(binds, PG_TYPE_TEXT);
    for (uint32_t i = 0; i < count; i++) {
        pg_array_add_number(row_counts, details[i]->row_count, sizeof(int64_t));
        pg_array_add_number(truncated, details[i]->truncated, 1);
        pg_array_add_text(commands, details[i]->command);
        pg_array_add_text(columns, details[i]->columns);
        pg_array_add_text(rows, details[i]->rows);
    }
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

static void bind_alike(struct binds *binds, const struct step *steps, struct detail *const *details,
                       uint32_t count)
{
    binds_add_number(binds, steps[0].generation, sizeof(int32_t));
    binds_add_number(binds, attempts_of(&steps[0]), sizeof(int16_t));
    binds_add_text(binds, details[0]->command);
    struct buffer *jobs = binds_add_array(binds, PG_TYPE_INTEGER);
    struct buffer *row_counts = binds_add_array(binds, PG_TYPE_BIGINT);
    for (uint32_t i = 0; i < count; i++) {
        pg_array_add_number(jobs, steps[i].job, sizeof(int32_t));
        pg_array_add_number(row_counts, details[i]->row_count, sizeof(int64_t));
    }
}

static void bind_unlike(struct binds *binds, const struct step *steps,
                        struct detail *const *details, uint32_t count)
{
    struct buffer *jobs = binds_add_array(binds, PG_TYPE_INTEGER);
    struct buffer *generations = binds_add_array(binds, PG_TYPE_INTEGER);
    struct buffer *attempts = binds_add_array(binds, PG_TYPE_INTEGER);
    struct buffer *replayed = binds_add_array(binds, PG_TYPE_BOOLEAN);
    struct buffer *notices = binds_add_array(binds, PG_TYPE_TEXT);
    for (uint32_t i = 0; i < count; i++) {
        pg_array_add_number(jobs, steps[i].job, sizeof(int32_t));
        pg_array_add_number(generations, steps[i].generation, sizeof(int32_t));
        pg_array_add_number(attempts, attempts_of(&steps[i]), sizeof(int32_t));
        pg_array_add_number(replayed, details[i]->replayed, 1);
        pg_array_add_text(notices, details[i]->notices);
    }
    journal_bind_results(binds, details, count);
    bind_commit_order(binds, details[0]);
}

static void send_many(struct run *run, uint32_t first, uint32_t count)
{
    const struct step *steps = run->work->steps + first;
    struct detail *const *details = run->capture.details + first;
    CLEANUP(memory_release) char *prefix = memory_format("%s/", run->work->spec->correlation_id);
    CLEANUP(binds_free) struct binds binds = {0};
    bind_shared(&binds, run, journal_kind(run->work));
    binds_add_text(&binds, prefix);
    if (are_alike(steps, details, count)) {
        bind_alike(&binds, steps, details, count);
        run_ask(run, alike_rows_sql, binds_finish(&binds), on_written, NO_STEP);
    } else {
        bind_unlike(&binds, steps, details, count);
        run_ask(run, many_rows_sql, binds_finish(&binds), on_written, NO_STEP);
    }
}

/* The step after the last whose row goes in the next statement. */
static uint32_t next_end(const struct run *run)
{
    uint32_t end = run->cursor.journaled;
    size_t bytes = 0;
    while (end < run->step_count && end - run->cursor.journaled < ROWS_MAX && bytes < BYTES_MAX) {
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
    CLEANUP(binds_free) struct binds binds = {0};
    binds_add_bytes(&binds, work->group.bytes, sizeof work->group.bytes);
    binds_add_number(&binds, work->steps[step].job, sizeof(int32_t));
    binds_add_number(&binds, work->steps[step].generation, sizeof(int32_t));
    run_ask(run, "SELECT settle.require_commit($1, $2, $3)", binds_finish(&binds), on_written,
            step);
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
    bool batched = run->work->kind == STEP_DO && run_entry(run, 0)->batch >= BATCH_ROW_JOBS_MIN;
    bool written = batched && send_batch_rows(run, first, end);
    if (!written && end - first == 1) {
        send_one(run, first, journal_kind(run->work), run->capture.details[first]);
    } else if (!written) {
        send_many(run, first, end - first);
    }
    if (run->keys.claimed > 0) {
        keys_store_results(run, first, end);
    }
}

void journal_send_start(struct run *run)
{
    send_one(run, 0, "s", &no_result);
}
