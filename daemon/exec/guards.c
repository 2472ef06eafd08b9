/* What is measured and checked around a transactional attempt's steps, short of the gate. */
#include <inttypes.h>

#include "base/memory.h"
#include "exec/guards.sql.h"
#include "exec/run.h"

static int64_t read_wal_place(struct run *run, uint32_t step, const PGresult *result)
{
    struct pg_row row = pg_job_row(result, 0);
    return run_check(run, step, result) ? pg_read_integer(&row, "place") : 0;
}

static void on_wal_before(void *context, uint32_t step, PGresult *result)
{
    struct run *run = context;
    run->ending.wal_from = read_wal_place(run, step, result);
}

static void on_wal_after(void *context, uint32_t step, PGresult *result)
{
    struct run *run = context;
    run->ending.wal_to = read_wal_place(run, step, result);
}

static bool measures_wal(const struct run *run)
{
    return run->work->spec->max_wal_rate > 0 && run->work->kind == STEP_DO;
}

static void check_pass(struct run *run)
{
    const struct spec *spec = run->work->spec;
    uint32_t most = spec->entries->max_passes;
    if (spec->growth->jobs[run->work->steps[0].job].size > most) {
        run_fail(run, 0, FAILURE_LIMIT, "",
                 "pass %" PRIu32 " still changed rows, and max_passes allows no more; raise it to "
                 "go on, unless the statement changes the same rows again and again",
                 most);
    } else if (!growth_has_room(spec->growth, spec->target_count, 0)) {
        run_fail(run, 0, FAILURE_LIMIT, "", GROWTH_LIMIT_MESSAGE);
    }
}

void guards_send_before(struct run *run)
{
    if (growth_is(run->work->spec, EXPANSION_REPEAT) && run->work->kind == STEP_DO) {
        check_pass(run);
    }
    run->ending.wal_from = run->ending.wal_to = 0;
    if (measures_wal(run)) {
        run_query(run, SQL(wal_place), on_wal_before, NO_STEP);
    }
}

static void on_journal_reach(void *context, uint32_t step, PGresult *result)
{
    struct run *run = context;
    struct pg_row row = pg_job_row(result, 0);
    if (run_check_write(run, step, result) &&
        (pg_read_integer(&row, "last_job") >= run->work->spec->job_count ||
         pg_read_boolean(&row, "is_taken"))) {
        run_fail(run, 0, FAILURE_JOURNAL_AHEAD, "",
                 "the target's journal has jobs of this group whose values the home has lost, as "
                 "after a restore, so this job's rows may have been changed already; look at the "
                 "data, and run what is left under a new key");
    }
}

/* A journal in the home is never ahead of it. A second execution of the same generation is left to
 * the journal's own constraint. */
void guards_check_journal(struct run *run)
{
    const struct work *work = run->work;
    if (work->remote && work->purpose == WORK_ATTEMPT) {
        run_query(run,
                  SQL(journal_reach, .group = pg_id(work->group),
                      .job = pg_integer(work->steps[0].job),
                      .generation = pg_integer(work->steps[0].generation + !work->cut)),
                  on_journal_reach, 0);
    }
}

static void on_has_written(void *context, uint32_t step, PGresult *result)
{
    struct run *run = context;
    struct pg_row row = pg_job_row(result, 0);
    run->has_written = run_check(run, step, result) && pg_read_boolean(&row, "has_written");
}

void guards_send_after(struct run *run)
{
    if (growth_is(run->work->spec, EXPANSION_REPEAT) && run->work->kind == STEP_DO) {
        run_query(run, SQL(has_written), on_has_written, NO_STEP);
    }
    if (measures_wal(run)) {
        run_query(run, SQL(wal_place), on_wal_after, NO_STEP);
    }
    if (growth_is(run->work->spec, EXPANSION_TABLE) && run->work->kind == STEP_DO) {
        guards_check_journal(run);
    }
}

static char *expectation_text(struct expected_rows rows)
{
    if (rows.min == rows.max || rows.max == INT64_MAX) {
        return memory_format("%s%" PRId64, rows.min == rows.max ? "" : "at least ", rows.min);
    }
    return memory_format("%" PRId64 " to %" PRId64, rows.min, rows.max);
}

static void check_step(struct run *run, uint32_t step, const struct entry *entry)
{
    const struct detail *detail = capture_detail(run, step);
    struct expected_rows expected = entry->expect_rows;
    int64_t rows = detail_rows_changed(detail);
    if (rows < 0) {
        run_fail(run, step, FAILURE_ROW_COUNT, "",
                 "it was rolled back: %s needs to know how many rows it changed, which the server "
                 "tells only of an INSERT, UPDATE, DELETE or MERGE",
                 expected.given ? "expect_rows" : "repeat");
    } else if (expected.given && !detail->replayed &&
               (rows < expected.min || rows > expected.max)) {
        CLEANUP(memory_release) char *text = expectation_text(expected);
        run_fail(run, step, FAILURE_ROW_COUNT, "",
                 "it changed %" PRId64 " row%s and was rolled back: expect_rows is %s", rows,
                 rows == 1 ? "" : "s", text);
    }
}

void guards_check_rows(struct run *run)
{
    const struct work *work = run->work;
    if (work->kind != STEP_DO || growth_kind_of(work->spec, work->steps[0].job) == GROWN_EMPTY) {
        return;
    }
    for (uint32_t step = 0; step < run->step_count && !run->decided; step++) {
        const struct entry *entry = run_entry(run, step);
        if (entry->expect_rows.given || entry->expansion == EXPANSION_REPEAT) {
            check_step(run, step, entry);
        }
    }
}
