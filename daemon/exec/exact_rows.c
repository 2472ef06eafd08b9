/* A result that `$result` may read is kept in a form that every session reads back as the same
 * value. Under PostgreSQL's default styles that is simply its text. Under others the text loses
 * digits or is ambiguous, and yet the statement must run under them, since they decide what its
 * casts give. So its rows come in binary, and the server writes them out under the defaults. */
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <utlist.h>

#include "base/memory.h"
#include "exec/capture.sql.h"
#include "exec/run.h"

/* The binary rows of one step. */
struct held_rows {
    uint32_t step;
    uint32_t row_count;  /* that are not yet written out */
    bool full;           /* one of them did not fit as text */
    struct buffer cells; /* each is an int, its length or -1 for NULL, and then its bytes */
    struct held_rows *prev, *next;
    int column_count;
    Oid types[];
};

/* A job key's result may be read by any group that replays it. */
bool exact_rows_wanted(const struct run *run, const struct entry *entry)
{
    if (run->work->kind != STEP_DO) {
        return false;
    }
    for (uint32_t i = 0; entry->undo && i < entry->undo->param_count; i++) {
        if (entry->undo->params[i].type == PARAM_RESULT) {
            return true;
        }
    }
    return entry->result_is_read || entry->key;
}

static bool sets_style(const struct entry *entry)
{
    for (uint32_t i = 0; i < entry->setting_count; i++) {
        const char *name = entry->settings[i].name;
        if (!strcasecmp(name, "DateStyle") || !strcasecmp(name, "IntervalStyle") ||
            !strcasecmp(name, "extra_float_digits")) {
            return true;
        }
    }
    return false;
}

bool exact_rows_need_binary(const struct run *run, const struct entry *entry)
{
    bool may_be_lossy = run->slot->lossy_styles || run->restart.found_lossy || run->use.restyles ||
                        sets_style(entry);
    return may_be_lossy && !run->restart.text_only && exact_rows_wanted(run, entry);
}

static bool may_depend_on_styles(Oid type)
{
    /* boolean, bytea, "char", name, the integers, text, oid, json, character, varchar, numeric,
     * void, uuid and jsonb. These oids never change. */
    static const Oid steady[] = {16, 17,  18,   19,   20,   21,   23,   25,
                                 26, 114, 1042, 1043, 1700, 2278, 2950, 3802};
    for (size_t i = 0; i < COUNT_OF(steady); i++) {
        if (type == steady[i]) {
            return false;
        }
    }
    return true;
}

static void on_check(void *context, uint32_t step, PGresult *result)
{
    struct run *run = context;
    bool styled = run->exact.has_styled_text;
    run->exact.has_styled_text = false;
    struct pg_row row = pg_job_row(result, 0);
    if (!run_check(run, step, result) || !pg_read_boolean(&row, "lossy") || !styled) {
        return;
    }
    run->slot->lossy_styles = run->restart.found_lossy = true;
    if (!run->restart.text_only && run_ask_restart(run)) {
        return;
    }
    /* Nobody is known to read a result that is kept only for its job key. */
    const struct entry *entry = run_entry(run, step);
    if (entry->result_is_read || !entry->key) {
        run_fail(run, step, FAILURE_RESULT, "",
                 "$result could not pass this result on unchanged under the session's DateStyle,"
                 " IntervalStyle or extra_float_digits: a column, such as a record, has no binary"
                 " form; cast it to text, or leave it out");
    }
}

void exact_rows_check(struct run *run, const struct entry *entry, uint32_t step)
{
    if (!run->exact.asked_binary && exact_rows_wanted(run, entry)) {
        run_query(run, SQL(check_styles), on_check, step);
    }
}

static void fall_back_to_text(struct run *run)
{
    run->restart.text_only |= run_ask_restart(run);
}

static struct held_rows *held_for(struct run *run, uint32_t step, const PGresult *result)
{
    if (run->exact.held && run->exact.held->prev->step == step) {
        return run->exact.held->prev;
    }
    int count = PQnfields(result);
    struct held_rows *held = memory_zeroed(1, sizeof *held + (size_t)count * sizeof(Oid));
    held->step = step;
    held->column_count = count;
    for (int i = 0; i < count; i++) {
        held->types[i] = PQftype(result, i);
    }
    DL_APPEND(run->exact.held, held);
    return held;
}

static void hold_row(struct run *run, uint32_t step, const PGresult *row)
{
    struct detail *detail = capture_detail(run, step);
    struct held_rows *held = held_for(run, step, row);
    size_t size = 0;
    for (int i = 0; i < held->column_count; i++) {
        size += sizeof(int) + (size_t)PQgetlength(row, 0, i);
    }
    detail->truncated |= !capture_rows_fit(run, held->cells.length + size);
    if (detail->truncated) {
        return;
    }
    for (int i = 0; i < held->column_count; i++) {
        int length = PQgetisnull(row, 0, i) ? -1 : PQgetlength(row, 0, i);
        buffer_add(&held->cells, &length, sizeof length);
        buffer_add(&held->cells, PQgetvalue(row, 0, i), (size_t)PQgetlength(row, 0, i));
    }
    held->row_count++;
    run->capture.kept_bytes += size;
}

void exact_rows_note_error(struct run *run, const PGresult *error)
{
    if (run->exact.asked_binary && pg_has_sqlstate(error, "42883")) {
        fall_back_to_text(run);
    }
}

bool exact_rows_take(struct run *run, uint32_t step, const PGresult *result)
{
    if (run->work->purpose != WORK_ATTEMPT || PQresultStatus(result) != PGRES_SINGLE_TUPLE) {
        return false;
    }
    if (PQbinaryTuples(result)) {
        hold_row(run, step, result);
        return true;
    }
    if (exact_rows_wanted(run, run_entry(run, step))) {
        for (int i = 0; i < PQnfields(result); i++) {
            run->exact.has_styled_text |= may_depend_on_styles(PQftype(result, i));
        }
    }
    return false;
}

static void drop_held(struct run *run, struct held_rows *held)
{
    DL_DELETE(run->exact.held, held);
    buffer_free(&held->cells);
    free(held);
}

/* A statement without a transaction cannot be run again, so it only goes without its rows. */
static bool check_conversion(struct run *run, uint32_t step, const PGresult *result)
{
    if (PQresultStatus(result) == PGRES_FATAL_ERROR) {
        fall_back_to_text(run);
        capture_detail(run, step)->truncated = true;
    }
    return run_check(run, step, result);
}

static void on_prepared(void *context, uint32_t step, PGresult *result)
{
    check_conversion(context, step, result);
}

static void on_converted(void *context, uint32_t step, PGresult *result)
{
    struct run *run = context;
    struct held_rows *held = run->exact.held;
    if (!check_conversion(run, step, result)) {
        return;
    }
    held->full = held->full || !capture_row(run, result, 0);
    if (--held->row_count == 0) {
        capture_detail(run, step)->truncated |= held->full;
        capture_end_rows(run, step);
        drop_held(run, held);
    }
}

static void send_rows(struct run *run, struct held_rows *held)
{
    struct pg_connection *connection = run->slot->connection;
    CLEANUP(arena_free) struct arena arena = {0};
    CLEANUP(buffer_free) struct buffer sql = {0};
    int count = held->column_count;
    const char **values = arena_array(&arena, (size_t)count, sizeof *values);
    int *lengths = arena_array(&arena, (size_t)count, sizeof *lengths);
    int *formats = arena_array(&arena, (size_t)count, sizeof *formats);
    buffer_add_string(&sql, "SELECT");
    for (int i = 0; i < count; i++) {
        buffer_add_format(&sql, "%s $%d", i > 0 ? "," : "", i + 1);
        formats[i] = 1;
    }
    pg_send_prepare(connection, sql.data, count, held->types,
                    (struct pg_listener){on_prepared, run, held->step});
    const char *at = held->cells.data;
    for (uint32_t row = 0; row < held->row_count; row++) {
        for (int i = 0; i < count; i++) {
            memcpy(&lengths[i], at, sizeof(int));
            at += sizeof(int);
            values[i] = lengths[i] < 0 ? NULL : at;
            at += lengths[i] < 0 ? 0 : lengths[i];
        }
        pg_send_prepared(connection, &(struct pg_values){count, values, lengths, formats},
                         (struct pg_listener){on_converted, run, held->step});
    }
    run->capture.kept_bytes -= held->cells.length;
    buffer_free(&held->cells);
}

bool exact_rows_convert(struct run *run, run_action *then)
{
    struct held_rows *held;
    struct held_rows *next;
    DL_FOREACH_SAFE (run->exact.held, held, next) {
        if (held->row_count == 0) {
            drop_held(run, held);
        }
    }
    if (!run->exact.held) {
        return false;
    }
    /* Later steps must find the styles as they were. Outside a transaction, the Sync ends them. */
    bool in_transaction = !run_is_non_transactional(run);
    if (in_transaction) {
        run_send(run, "SAVEPOINT settle_carry", NO_STEP);
    }
    run_query(run, SQL(take_default_styles), run_on_answer, NO_STEP);
    DL_FOREACH (run->exact.held, held) {
        send_rows(run, held);
    }
    if (in_transaction) {
        RUN_UNDO_SAVEPOINT(run, "settle_carry", NO_STEP);
    }
    run_end_flight(run, then);
    return true;
}

void exact_rows_clear(struct run *run)
{
    while (run->exact.held) {
        drop_held(run, run->exact.held);
    }
    run->exact = (struct exact_rows){0};
}
