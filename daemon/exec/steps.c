/* The first flight of a transactional attempt: its steps, a window at a time. */
#include <string.h>
#include <strings.h>

#include "base/memory.h"
#include "exec/script.h"
#include "model/statement.h"

/* A window bounds what is buffered here, how long one turn of the loop takes, and how much the
 * backend still has before it when a stop arrives. */
enum {
    WINDOW_STEPS = 256,
    WINDOW_BYTES = 256 * 1024,
};

static bool is_replayed(const struct run *run, uint32_t step)
{
    struct detail *const *details = run->capture.details;
    return details && details[step] && details[step]->replayed;
}

/* Whether the session needs DISCARD ALL afterwards. A CALL does not: a procedure is no likelier to
 * leave things behind than a function in a query is. */
static bool dirties_session(const struct statement *statement)
{
    return statement->script || (!statement->plain && strncasecmp(statement->sql, "call", 4) != 0);
}

/* The steps before `step` are done, and the clock of the next one that runs begins. The last
 * step's clock goes on through the deferred triggers. */
static void move_on_to(struct run *run, uint32_t step)
{
    while (step < run->step_count && is_replayed(run, step)) {
        step++;
    }
    bool moved = step != run->cursor.answered;
    run->cursor.answered = step;
    if (moved && step < run->step_count) {
        interrupt_watch_timeout(run);
    }
}

static void on_step(void *context, uint32_t step, PGresult *result)
{
    struct run *run = context;
    if (PQresultStatus(result) == PGRES_FATAL_ERROR) {
        exact_rows_note_error(run, result);
    }
    if (PQresultStatus(result) == PGRES_FATAL_ERROR && run->bare) {
        bare_note_error(run, result);
    }
    if (run_check_statement(run, step, result) && capture_result(run, step, result)) {
        move_on_to(run, step + 1);
    }
}

static void on_repetition(void *context, uint32_t step, PGresult *result)
{
    if (PQresultStatus(result) == PGRES_FATAL_ERROR) {
        repeat_note_error(context, step, result);
    }
    on_step(context, step, result);
}

/* Returns about how many bytes it sent. */
static size_t send_statement(struct run *run, const struct entry *entry, uint32_t step,
                             bool prepared, struct pg_values *values)
{
    struct pg_connection *connection = run->slot->connection;
    const struct statement *statement = run_statement(run, entry);
    struct pg_listener listener = {prepared ? on_repetition : on_step, run, step,
                                   .row_by_row = true};
    values->binary_result = run->exact.asked_binary = exact_rows_need_binary(run, entry);
    if (prepared) {
        pg_send_prepared(connection, values, listener);
    } else if (run->bare) {
        bare_send_one(run, values, listener);
    } else if (statement->script) {
        script_begin(run, step);
    } else {
        CLEANUP(arena_free) struct arena arena = {0};
        pg_send_unnamed(connection, statement_to_send(statement->sql, &arena), values, listener);
    }
    run->dirties_session |= dirties_session(statement);
    run->cursor.last_sent = step;
    return (prepared || statement->script ? 0 : strlen(statement->sql)) + pg_values_size(values);
}

/* Sends what comes between a step and the one before it, unless both run one prepared statement. */
static void end_previous(struct run *run, const struct entry *entry, uint32_t step)
{
    const struct entry *previous = run->cursor.entry;
    if (previous) {
        exact_rows_check(run, previous, run->cursor.last_sent);
    }
    run->settings.before_snapshot &= dirties_session(run_statement(run, entry));
    if (previous && previous != entry) {
        read_only_leave(run, previous, run->cursor.last_sent);
        session_restore_settings(run, previous, step);
    }
}

static size_t send_step(struct run *run, uint32_t step, struct arena *arena,
                        struct pg_values *values)
{
    const struct entry *entry = run_entry(run, step);
    const struct entry *previous = run->cursor.entry;
    run->settings.shared |= !entry->run.script && !entry->read_only;
    /* A step's clock starts at the answer before it, which the server would otherwise hold back. */
    if (previous && (previous->timeout_ms > 0 || entry->timeout_ms > 0)) {
        pg_send_flush(run->slot->connection);
    }
    params_note_step(run, entry, step);
    bool prepared = repeat_is_prepared(run, entry);
    if (!prepared) {
        end_previous(run, entry, step);
        prepared = repeat_prepare(run, entry, step, values->count);
    }
    if (prepared) {
        params_add_identity(run, step, arena, values);
    } else if (step > 0) {
        session_send_identity(run, step, true);
    }
    if (entry != previous) {
        run->cursor.entry = entry;
        session_send_settings(run, entry, step, true);
        read_only_enter(run, entry, step);
    }
    return send_statement(run, entry, step, prepared, values);
}

/* Deferred triggers fire here, as the job's role, under its timeout and in reach of a cancel. */
static void finish_steps(struct run *run)
{
    if (run->cursor.entry) {
        exact_rows_check(run, run->cursor.entry, run->cursor.last_sent);
        read_only_leave(run, run->cursor.entry, NO_STEP);
    }
    if (!run->bare) {
        run_send(run, "SET CONSTRAINTS ALL IMMEDIATE", NO_STEP);
        session_reclaim(run);
    }
    if (run->bare || run->learns) {
        bare_send_check(run);
    }
    guards_send_after(run);
    run_end_flight(run, run->keys.late == CLAIM_DUE ? late_claim_send : commit_approach);
}

/* Whether the flight must end before the next step. A script takes flights of its own. Binary rows
 * are turned into text while their entry's settings are still in force. The values that those
 * replace have to be known before they are put back. */
static bool must_wait(const struct run *run, uint32_t sent_count)
{
    if (run->script) {
        return true;
    }
    return sent_count > 0 && (run->exact.asked_binary || run->settings.saving == SAVED_HERE) &&
           (run->cursor.sent == run->step_count ||
            run_entry(run, run->cursor.sent) != run->cursor.entry);
}

void steps_send(struct run *run)
{
    CLEANUP(arena_free) struct arena arena = {0};
    uint32_t count = 0;
    size_t bytes = 0;
    if (late_claim_take_answer(run) || exact_rows_convert(run, steps_send)) {
        return;
    }
    bool was_in_script = run->script != NULL;
    if (was_in_script && script_send(run)) {
        return;
    }
    move_on_to(run, run->cursor.answered + was_in_script);
    for (; run->cursor.sent < run->step_count && count < WINDOW_STEPS && bytes < WINDOW_BYTES &&
           !must_wait(run, count);
         run->cursor.sent++) {
        if (is_replayed(run, run->cursor.sent)) {
            continue;
        }
        struct pg_values values;
        const char *problem = params_resolve(run, run->cursor.sent, &arena, &values);
        if (problem) {
            /* The steps before it go first: one may give the result, or fail ahead of it. */
            if (count == 0) {
                run_fail(run, run->cursor.sent, FAILURE_RESULT, "", "%s", problem);
            }
            break;
        }
        bytes += send_step(run, run->cursor.sent, &arena, &values);
        count++;
    }
    if (run->cursor.sent < run->step_count || must_wait(run, count)) {
        run_end_flight(run, steps_send);
    } else {
        finish_steps(run);
    }
}

static void send_bare_rows(struct run *run)
{
    bare_send_rows(run);
    if (run->cursor.sent < run->step_count) {
        run_end_flight(run, send_bare_rows);
    } else {
        finish_steps(run);
    }
}

void steps_begin(struct run *run)
{
    const struct entry *entry = run_entry(run, 0);
    const struct statement *statement = run_statement(run, entry);
    /* Prepared statements would be discarded after such a job, which may also deallocate them. */
    run->unnamed |= run->work->step_count == 1 && dirties_session(statement);
    run->settings.before_snapshot = dirties_session(statement);
    bare_choose(run);
    session_begin(run);
    guards_send_before(run);
    if (run->decided) {
        run_end_flight(run, run_roll_back);
    } else if (run->bare && run->step_count > 1) {
        send_bare_rows(run);
    } else if (entry->key && run->work->kind == STEP_DO && !run->statement.sql &&
               !late_claim_skips_first(run)) {
        plain_keys_claim(run);
    } else {
        steps_send(run);
    }
}
