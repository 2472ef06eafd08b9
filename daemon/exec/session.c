#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/memory.h"
#include "base/text.h"
#include "base/timestamp.h"
#include "exec/run.h"
#include "exec/session.sql.h"

enum {
    APPLICATION_NAME_MAX = 63,
    SEED_BITS = 51, /* setseed tells no more than 52 apart between 0 and 1 */
    SEED_SIZE = 32,
};

#define IDENTITY(text, name) .id = pg_text(text), .shown = pg_text(name)

static const char *const begin_sql[] = {
    [ISOLATION_DEFAULT] = "BEGIN",
    [ISOLATION_READ_COMMITTED] = "BEGIN ISOLATION LEVEL READ COMMITTED",
    [ISOLATION_REPEATABLE_READ] = "BEGIN ISOLATION LEVEL REPEATABLE READ",
    [ISOLATION_SERIALIZABLE] = "BEGIN ISOLATION LEVEL SERIALIZABLE",
};

const char *session_correlation_id(struct run *run, uint32_t step)
{
    struct buffer *text = &run->executor->scratch;
    buffer_set_length(text, 0);
    buffer_add_string(text, run_spec(run, step)->correlation_id);
    buffer_add_char(text, '/');
    buffer_add_integer(text, run->work->steps[step].job);
    return text->data;
}

/* Cuts the id to the length that the server takes without a notice. */
static const char *application_name(char name[APPLICATION_NAME_MAX + 1], const char *id)
{
    *(char *)mempcpy(name, id, text_valid_prefix(id, strnlen(id, APPLICATION_NAME_MAX))) = '\0';
    return name;
}

static void on_identity(void *context, uint32_t step, PGresult *result)
{
    struct run *run = context;
    bool is_first = !run->failure;
    if (!run_check(run, step, result) && is_first && run->failure &&
        pg_has_sqlstate(result, "22P05")) {
        CLEANUP(memory_release) char *cause = run->failure->message;
        run->failure->message =
            memory_format("the target cannot hold the correlation id \"%s\"; give another, under "
                          "a new key: %s",
                          run->work->spec->correlation_id, cause ? cause : "");
    }
}

void session_send_identity(struct run *run, uint32_t step, bool local)
{
    char name[APPLICATION_NAME_MAX + 1];
    const char *id = session_correlation_id(run, step);
    application_name(name, id);
    if (run->settings.before_snapshot) {
        set_local_send(run, "settle.correlation_id", id, on_identity, step);
        set_local_send(run, "application_name", name, run_on_answer, step);
    } else if (local) {
        run_query(run, SQL(set_local_identity, IDENTITY(id, name)), on_identity, step);
    } else {
        run_query(run, SQL(set_session_identity, IDENTITY(id, name)), on_identity, step);
    }
}

/* An error here is the last job's: a cancel that came just too late for its COMMIT. */
static void on_begun(void *context, uint32_t step, PGresult *result)
{
    if (PQresultStatus(result) != PGRES_COMMAND_OK && PQresultStatus(result) != PGRES_TUPLES_OK) {
        run_ask_restart(context);
    }
    run_check(context, step, result);
}

static void on_defaults(void *context, uint32_t step, PGresult *result)
{
    struct run *run = context;
    if (pg_has_sqlstate(result, "55S01")) {
        run->slot->must_close = true;
        run_blame_server(run);
    } else if (PQresultStatus(result) == PGRES_FATAL_ERROR) {
        run_ask_restart(run);
    }
    run_check(run, step, result);
}

/* Ends the run if a new session would have other settings than this one. */
static void check_defaults(struct run *run)
{
    struct slot *slot = run->slot;
    slot->checked_at_us = timestamp_monotonic_us();
    slot->check_is_due = false;
    run_query(run, SQL(check_defaults, .known = pg_text(slot->defaults)), on_defaults, NO_STEP);
}

/* In a transaction of its own, so that the job's has no snapshot yet. */
static void check_defaults_apart(struct run *run)
{
    run_ask(run, begin_sql[ISOLATION_READ_COMMITTED], on_defaults, NO_STEP);
    check_defaults(run);
    run_ask_unnamed(run, "END", on_defaults, NO_STEP);
}

void session_release_locks(struct run *run)
{
    run_query(run, SQL(unlock_all), on_begun, NO_STEP);
    if (run->slot->has_temp_schema) {
        run_send(run, "DISCARD TEMP", NO_STEP);
    }
}

/* Random seeds would repeat by chance. These come from a counter, mixed by steps that can all be
 * undone, so no two jobs get the same. */
static const char *next_seed(struct executor *executor, char text[SEED_SIZE])
{
    const uint64_t mask = (UINT64_C(1) << SEED_BITS) - 1;
    uint64_t seed = executor->seeds++ & mask;
    for (int round = 0; round < 3; round++) {
        seed = ((seed ^ seed >> SEED_BITS / 2) * UINT64_C(0x9e3779b97f4a7c15)) & mask;
    }
    snprintf(text, SEED_SIZE, "0.%016" PRIu64, seed * 4);
    return text;
}

/* A job's setseed outlasts every reset, so each attempt begins with a seed of its own. */
static void send_first_identity(struct run *run, bool must_release)
{
    char name[APPLICATION_NAME_MAX + 1];
    const char *id = session_correlation_id(run, 0);
    application_name(name, id);
    if (run->bare && !must_release) {
        run_query(run, SQL(begin_bare_job, .shown = pg_text(name)), on_identity, 0);
        return;
    }
    char seed[SEED_SIZE];
    next_seed(run->executor, seed);
    if (run->settings.before_snapshot) {
        session_send_identity(run, 0, true);
        set_local_send(run, "seed", seed, run_on_answer, 0);
        return;
    }
    run_query(run,
              must_release ? SQL(begin_pipelined_job, IDENTITY(id, name), .seed = pg_text(seed))
                           : SQL(begin_job, IDENTITY(id, name), .seed = pg_text(seed)),
              on_identity, 0);
}

void session_begin(struct run *run)
{
    struct slot *slot = run->slot;
    bool is_attempt = run->work->purpose == WORK_ATTEMPT;
    enum isolation isolation = is_attempt ? run_entry(run, 0)->isolation : ISOLATION_DEFAULT;
    /* That transaction has only Settle's own writes, and a failure of it is not retried. */
    if (run_is_non_transactional(run)) {
        isolation = ISOLATION_READ_COMMITTED;
    }
    if (slot->check_is_due && run->settings.before_snapshot) {
        check_defaults_apart(run);
    }
    /* Inside the transaction, the resets below would take its snapshot. */
    if (slot->used && run->settings.before_snapshot) {
        session_discard(run);
    }
    bool must_release = slot->used && run == slot->pipelined && !slot->run->bare;
    run_ask(run, begin_sql[isolation], on_begun, NO_STEP);
    if (slot->check_is_due) {
        check_defaults(run);
    }
    leftovers_add(run);
    if (slot->used) {
        run_send(run, "DISCARD SEQUENCES", NO_STEP);
    }
    slot->used = true;
    if (must_release && slot->has_temp_schema) {
        run_send(run, "DISCARD TEMP", NO_STEP);
    }
    if (is_attempt) {
        send_first_identity(run, must_release);
    } else if (must_release) {
        run_query(run, SQL(unlock_all), run_on_answer, NO_STEP);
    }
}

void session_send_setting(struct run *run, const char *name, const char *value, uint32_t step,
                          bool local)
{
    if (run->settings.before_snapshot && set_local_send(run, name, value, run_on_answer, step)) {
        return;
    }
    run_query(run,
              SQL(change_setting, .name = pg_text(name), .value = pg_text(value),
                  .local = pg_boolean(local)),
              run_on_answer, step);
}

void session_read_setting(struct run *run, const char *name, pg_answer *answer, uint32_t step)
{
    if (!run->settings.before_snapshot || !set_local_show(run, name, answer, step)) {
        run_query(run, SQL(read_setting, .name = pg_text(name)), answer, step);
    }
}

/* A later job of the attempt may need values that a reset would not bring back: those of a login
 * trigger or of an earlier job. Keeping them in the session saves a round trip, but it takes a
 * snapshot, and a RESET ALL would wipe them out. */
static enum saving choose_saving(const struct run *run, const struct entry *entry, uint32_t step)
{
    if (!run->work->spec->atomic || entry->setting_count == 0 || step + 1 >= run->step_count ||
        (step == 0 && !run->slot->single_use)) {
        return SAVED_NOWHERE;
    }
    return run_statement(run, entry)->plain ? SAVED_IN_SESSION : SAVED_HERE;
}

static void on_replaced(void *context, uint32_t step, PGresult *result)
{
    struct run *run = context;
    if (run_check(run, step, result)) {
        run->settings.replaced =
            memory_grow(run->settings.replaced, &run->settings.replaced_capacity,
                        run->settings.replaced_count + 1, sizeof *run->settings.replaced);
        run->settings.replaced[run->settings.replaced_count++] =
            memory_string(pg_sole_text(result));
    }
}

/* Setting the seed is an action. It has no value to be read, and newer servers refuse a reset. */
static bool is_seed(const char *name)
{
    return strcasecmp(name, "seed") == 0;
}

/* `place` names the custom setting that holds the value meanwhile. */
static void save(struct run *run, const char *name, struct pg_value place, uint32_t step)
{
    run_query(run, SQL(save_setting, .name = pg_text(name), .place = place), run_on_answer, step);
}

static void restore(struct run *run, const char *name, struct pg_value place, uint32_t step)
{
    run_query(run, SQL(restore_setting, .name = pg_text(name), .place = place), run_on_answer,
              step);
}

void session_send_settings(struct run *run, const struct entry *entry, uint32_t step, bool local)
{
    run->settings.saving = choose_saving(run, entry, step);
    for (uint32_t i = 0; i < entry->setting_count; i++) {
        const char *name = entry->settings[i].name;
        if (run->settings.saving == SAVED_IN_SESSION && !is_seed(name)) {
            save(run, name, pg_integer(i), step);
        } else if (run->settings.saving == SAVED_HERE && !is_seed(name)) {
            session_read_setting(run, name, on_replaced, step);
        }
        /* A new limit takes effect only once the timer of the old one is stopped. */
        if (strcasecmp(name, "transaction_timeout") == 0) {
            session_send_setting(run, name, "0", step, local);
        }
        session_send_setting(run, name, entry->settings[i].value, step, local);
    }
}

/* Backwards, so that a role is given up before the settings that it could not have made. */
void session_restore_settings(struct run *run, const struct entry *entry, uint32_t step)
{
    for (uint32_t i = entry->setting_count; i-- > 0;) {
        if (is_seed(entry->settings[i].name)) {
            continue;
        }
        if (run->settings.saving == SAVED_IN_SESSION) {
            restore(run, entry->settings[i].name, pg_integer(i), step);
        } else {
            char *value = run->settings.saving == SAVED_HERE
                              ? run->settings.replaced[--run->settings.replaced_count]
                              : NULL;
            session_send_setting(run, entry->settings[i].name, value, step, true);
            free(value);
        }
    }
}

void session_clear_settings(struct job_settings *settings)
{
    while (settings->replaced_count > 0) {
        free(settings->replaced[--settings->replaced_count]);
    }
    free(settings->replaced);
    *settings = (struct job_settings){0};
}

static bool knows_transaction_timeout(const struct run *run)
{
    return strtol(pg_connection_setting(run->slot->connection, "server_version"), NULL, 10) >= 17;
}

void session_suspend_job(struct run *run)
{
    if (knows_transaction_timeout(run)) {
        save(run, "transaction_timeout", pg_text("transaction_timeout"), NO_STEP);
        session_send_setting(run, "transaction_timeout", "0", NO_STEP, true);
    }
    if (run->slot->single_use) {
        save(run, "role", pg_text("role"), NO_STEP);
        session_send_setting(run, "role", NULL, NO_STEP, true);
    }
}

void session_resume_job(struct run *run)
{
    if (run->slot->single_use) {
        restore(run, "role", pg_text("role"), NO_STEP);
    }
    if (knows_transaction_timeout(run)) {
        restore(run, "transaction_timeout", pg_text("transaction_timeout"), NO_STEP);
    }
}

static void on_reclaimed(void *context, uint32_t step, PGresult *result)
{
    struct run *run = context;
    if (!run_check(run, step, result)) {
        return;
    }
    struct pg_row row = pg_job_row(result, 0);
    run->slot->has_temp_schema = pg_read_integer(&row, "temp_schema") != 0;
    run->unsynced = strcmp(pg_read_text_or_empty(&row, "commits"), "off") == 0;
    /* What a function has prepared may bear the name of one of our statements, even of this one.
     * Only DISCARD ALL removes it. */
    if (pg_read_is_null(&row, "has_prepared")) {
        run_start_over(run);
    }
    run->unnamed |= pg_read_integer_or(&row, "has_prepared", true) != 0;
}

/* The application_name of the last step. */
static struct pg_value last_name(struct run *run, char name[APPLICATION_NAME_MAX + 1])
{
    return pg_text(application_name(name, session_correlation_id(run, run->step_count - 1)));
}

void session_reclaim_locally(struct run *run)
{
    session_restore_settings(run, run_entry(run, 0), 0);
    char name[APPLICATION_NAME_MAX + 1];
    run_query(run, SQL(reclaim_session_locally, .shown = last_name(run, name)), on_reclaimed,
              NO_STEP);
}

void session_reclaim(struct run *run)
{
    /* A cursor WITH HOLD would run the job's query during COMMIT, out of reach of a cancel. And
     * the next job's UNLISTEN would take effect only at its own COMMIT. */
    run_send(run, "CLOSE ALL", NO_STEP);
    run_send(run, "UNLISTEN *", NO_STEP);
    run_send(run, "RESET ALL", NO_STEP);
    char name[APPLICATION_NAME_MAX + 1];
    struct pg_value shown = last_name(run, name);
    run_query(run,
              wal_sync_may_defer(run) ? SQL(reclaim_session_unsynced, .shown = shown)
                                      : SQL(reclaim_session, .shown = shown),
              on_reclaimed, NO_STEP);
}

void session_discard(struct run *run)
{
    struct slot *slot = run->slot;
    /* A run that starts over must still find what the login trigger has set. */
    if (!slot->single_use || !run->restart.wanted) {
        run_ask_unnamed(run, "DISCARD ALL", on_begun, NO_STEP);
    }
    pg_connection_forget_statements(slot->connection);
    bare_forget_all(&slot->bare_statements);
    slot->used = false;
}
