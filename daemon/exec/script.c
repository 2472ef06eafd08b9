/* A step that is a script: a flight for each statement, since how the next is read may depend on
 * what the last has set. */
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/word.h"
#include "exec/script.h"

enum {
    SLICE_BYTES = 256 * 1024 /* of one statement, read in one turn of the loop */
};

struct script_run *script_run_new(struct run *run, uint32_t step)
{
    struct script_run *state = memory_zeroed(1, sizeof *state);
    state->step = step;
    state->entry = run_entry(run, step);
    state->script = script_of(state->entry);
    state->script.splitter.slice = SLICE_BYTES;
    run->script = state;
    return state;
}

void script_clear(struct run *run)
{
    struct script_run *state = run->script;
    if (state) {
        script_free(&state->script);
        arena_free(&state->arena);
        free(state->saved);
        free(state->sent);
        buffer_free(&state->text);
        free(state);
    }
    run->script = NULL;
}

void script_begin(struct run *run, uint32_t step)
{
    /* It may deallocate our statements. */
    run->unnamed = true;
    script_run_new(run, step);
    script_settings_save(run);
}

/* CREATE TABLE AS has the tag of a SELECT, but returns no rows. */
static bool changes_rows(const struct piece *piece, const char *command, const PGresult *result)
{
    static const char *const commands[] = {"INSERT", "UPDATE", "DELETE", "MERGE"};
    return word_find(commands, COUNT_OF(commands), command) >= 0 ||
           piece->copy == COPY_FROM_CLIENT || piece->copy == COPY_FROM_SERVER ||
           (strcmp(command, "SELECT") == 0 && PQresultStatus(result) == PGRES_COMMAND_OK);
}

static bool check(struct run *run, uint32_t step, const PGresult *result)
{
    const struct piece *piece = &run->script->piece;
    return locate_check(run, step, result, piece, piece->text);
}

static void on_statement(void *context, uint32_t step, PGresult *result)
{
    struct run *run = context;
    struct script_run *state = run->script;
    if (PQresultStatus(result) == PGRES_FATAL_ERROR) {
        exact_rows_note_error(run, result);
    }
    if (!check(run, step, result)) {
        return;
    }
    if (PQresultStatus(result) != PGRES_COMMAND_OK && !state->returning) {
        state->returning = true;
        capture_drop_result(run, step);
    }
    if (!capture_result(run, step, result)) {
        return;
    }
    const struct detail *detail = capture_detail(run, step);
    if (detail->row_count >= 0 && changes_rows(&state->piece, detail->command, result)) {
        state->script.rows_changed += detail->row_count;
        state->counted = true;
    }
}

static void on_copy_parsed(void *context, uint32_t step, PGresult *result)
{
    check(context, step, result);
}

static void send_rows(struct run *run)
{
    const struct script_run *state = run->script;
    pg_send_copy(run->slot->connection, state->text.data, state->piece.rows,
                 state->piece.rows_length, (struct pg_listener){on_statement, run, state->step});
    run_end_flight(run, steps_send);
}

/* The extended protocol takes only one statement, so a wrong split is an error and can hide no
 * COMMIT. A COPY, which has to go as a simple query, is first held to that too. */
static void send_statement(struct run *run, struct script_run *state)
{
    struct pg_connection *connection = run->slot->connection;
    const struct piece *piece = &state->piece;
    buffer_set_length(&state->text, 0);
    buffer_add(&state->text, piece->text, piece->length);
    state->returning = false;
    state->may_have_set |= !lexer_take(&(struct lexer){state->text.data}, "LOCK");
    /* Savepoints that it leaves open end with ours. */
    if (state->script.savepoint_count > 0 && !state->has_savepoint) {
        state->has_savepoint = true;
        run_send(run, "SAVEPOINT settle_script", state->step);
    }
    if (piece->rows) {
        pg_send_prepare(connection, state->text.data, 0, NULL,
                        (struct pg_listener){on_copy_parsed, run, state->step});
        run_end_flight(run, send_rows);
        return;
    }
    run->exact.asked_binary = exact_rows_need_binary(run, state->entry);
    script_settings_before(run);
    pg_send_unnamed(connection, state->text.data,
                    &(struct pg_values){.binary_result = run->exact.asked_binary},
                    (struct pg_listener){on_statement, run, state->step, .row_by_row = true});
    script_settings_after(run);
    run_end_flight(run, steps_send);
}

bool script_session_escapes(const struct run *run)
{
    const char *value = pg_connection_setting(run->slot->connection, "standard_conforming_strings");
    return strcmp(value, "off") == 0;
}

/* A script is text, which libpq sends and reads as UTF-8. */
static void follow_session(struct run *run, struct script_run *state)
{
    struct pg_connection *connection = run->slot->connection;
    const char *encoding = pg_connection_setting(connection, "client_encoding");
    if (strcmp(encoding, "UTF8") != 0) {
        state->script.other_encoding = strcmp(encoding, "SQL_ASCII") != 0;
        run_send(run, "SET client_encoding = 'UTF8'", state->step);
    }
    state->script.splitter.lexer.backslash_escapes = script_session_escapes(run);
    if (run->exact.has_styled_text) {
        exact_rows_check(run, state->entry, state->step);
    }
}

static void finish(struct run *run, struct script_run *state)
{
    struct detail *detail = capture_detail(run, state->step);
    memcpy(detail->command, "SCRIPT", sizeof "SCRIPT");
    detail->row_count = state->counted ? state->script.rows_changed : -1;
    script_settings_end(run);
    if (state->has_savepoint) {
        run_send(run, "RELEASE SAVEPOINT settle_script", state->step);
    }
    script_clear(run);
}

bool script_send(struct run *run)
{
    struct script_run *state = run->script;
    struct piece piece;
    struct error problem;
    follow_session(run, state);
    enum script_finding finding = script_next(&state->script, &piece, &problem);
    if (finding == SCRIPT_END) {
        finish(run, state);
        return false;
    }
    if (finding == SCRIPT_STATEMENT) {
        state->piece = piece;
        send_statement(run, state);
        return true;
    }
    /* The script was stored by an older version, or reads otherwise under this session's settings
     * than it did when it was checked. */
    if (finding == SCRIPT_PROBLEM) {
        CLEANUP(memory_release) char *place = locate_line(state->entry, piece.line);
        run_fail(run, state->step, FAILURE_SQL, "0A000", "%s: %s", place, problem.message);
    }
    run_end_flight(run, steps_send);
    return true;
}
