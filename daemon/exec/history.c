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

static const char *role_of(const struct entry *entry)
{
    for (uint32_t i = 0; i < entry->setting_count; i++) {
        if (strcasecmp(entry->settings[i].name, "role") == 0) {
            return entry->settings[i].value;
        }
    }
    return NULL;
}

void history_claim(struct run *run, run_action *then)
{
    const struct entry *entry = run_entry(run, 0);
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
                  .role = pg_text(role_of(entry))),
              on_claimed, 0);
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
    const char *migration = run_entry(run, 0)->migration;
    if (!migration || run->part.is_applied) {
        return;
    }
    run_query(run,
              SQL(record_part, .known = pg_if(*run->part.history, pg_text(run->part.history)),
                  .part = pg_text(migration), .submitter = pg_text(work->user),
                  .correlation_id = pg_text(session_correlation_id(run, 0)),
                  .key = pg_if(only_starts, pg_text(work->spec->key)),
                  .job = pg_if(only_starts, pg_integer(work->steps[0].job))),
              on_recorded, NO_STEP);
}
