/* A job with a `migration` claims its part before its own transaction begins, so that the claim
 * takes no snapshot from it, and records the part with its journal row. The claim is a lock of the
 * session, which is discarded however the run ends. */
#include <stdio.h>
#include <string.h>
#include <strings.h>

#include "exec/history.sql.h"
#include "exec/run.h"

static void keep_history(struct run *run, struct pg_row *row)
{
    snprintf(run->part.history, sizeof run->part.history, "%s",
             pg_read_text_or_empty(row, "known"));
}

static void on_claimed(void *context, uint32_t step, PGresult *result)
{
    struct run *run = context;
    if (!run_check_write(run, step, result)) {
        return;
    }
    struct pg_row row = pg_job_row(result, 0);
    const char *answer = pg_read_text_or_empty(&row, "answer");
    keep_history(run, &row);
    if (strcmp(answer, "applied") == 0) {
        run->part.is_applied = capture_detail(run, 0)->replayed = true;
    } else if (strcmp(answer, "busy") == 0) {
        run_fail(run, 0, FAILURE_BUSY, "", "another command is migrating the same schema");
    } else if (strcmp(answer, "run") != 0) {
        run_fail(run, 0, FAILURE_KEY_CONFLICT, "", "%s", answer);
    }
}

static const char *setting_of(const struct entry *entry, const char *name)
{
    for (uint32_t i = 0; i < entry->setting_count; i++) {
        if (strcasecmp(entry->settings[i].name, name) == 0) {
            return entry->settings[i].value;
        }
    }
    return NULL;
}

static void on_checked(void *context, uint32_t step, PGresult *result)
{
    (void)run_check_write(context, step, result);
}

void history_claim(struct run *run, run_action *then)
{
    const struct entry *entry = run_entry(run, 0);
    const char *path = setting_of(entry, "search_path");
    run->part = (struct claimed_part){0};
    run->unnamed = run->dirties_session = true;
    if (run->slot->used) {
        session_discard(run);
    }
    run_send(run, "BEGIN ISOLATION LEVEL READ COMMITTED", NO_STEP);
    session_suspend_job(run);
    run_query(run,
              SQL(claim_part, .part = pg_text(entry->migration),
                  .key = pg_text(run->work->spec->key), .job = pg_integer(run->work->steps[0].job),
                  .role = pg_text(setting_of(entry, "role"))),
              on_claimed, 0);
    if (path && entry->transactional) {
        run_query(run,
                  SQL(note_fallbacks, .part = pg_text(entry->migration), .path = pg_text(path),
                      .script = pg_text(entry->run.sql)),
                  on_checked, 0);
    }
    run_send(run, "END", NO_STEP);
    run_end_flight(run, then);
}

static void on_recorded(void *context, uint32_t step, PGresult *result)
{
    struct run *run = context;
    if (run_check_write(run, step, result)) {
        struct pg_row row = pg_job_row(result, 0);
        keep_history(run, &row);
    }
}

void history_record(struct run *run, bool only_starts)
{
    const struct work *work = run->work;
    const struct entry *entry = run_entry(run, 0);
    const char *migration = entry->migration;
    if (!migration || run->part.is_applied) {
        return;
    }
    const char *path = setting_of(entry, "search_path");
    if (path && (entry->transactional || only_starts)) {
        run_query(run,
                  SQL(check_fallbacks, .part = pg_text(migration), .path = pg_text(path),
                      .script = pg_text(entry->run.sql), .has_run = pg_boolean(!only_starts)),
                  on_checked, 0);
    }
    run_query(run,
              SQL(record_part, .known = pg_if(*run->part.history, pg_text(run->part.history)),
                  .part = pg_text(migration), .submitter = pg_text(work->user),
                  .correlation_id = pg_text(session_correlation_id(run, 0)),
                  .key = pg_if(only_starts, pg_text(work->spec->key)),
                  .job = pg_if(only_starts, pg_integer(work->steps[0].job))),
              on_recorded, NO_STEP);
}
