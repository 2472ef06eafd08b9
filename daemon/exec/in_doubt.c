/* Finds out what became of a run whose connection was lost. If its COMMIT is in doubt, this ends
 * the backend, waits until it is gone, and only then reads the journal. */
#include <string.h>

#include "base/backoff.h"
#include "base/log.h"
#include "base/memory.h"
#include "exec/executor.sql.h"
#include "exec/journal.h"
#include "exec/journal.sql.h"
#include "pg/journal_range.sql.h"

enum {
    /* Long enough for a server that is shutting down to have told all its backends. */
    SHUTDOWN_SPREAD_MS = 50,
    QUESTION_TIMEOUT_MS = 5000,
    RETRY_MIN_MS = 2,
    RETRY_MAX_MS = 500,
};

static void ask(struct run *run, struct pg_pool *pool, struct pg_request *request, pg_done *done)
{
    INVARIANT(!run->doubt.request);
    run->doubt.request = request;
    pg_pool_send(pool, request, done, run);
}

static void on_same_server(void *context, const struct pg_reply *reply)
{
    struct run *run = context;
    run->doubt.request = NULL;
    struct executor *executor = run->executor;
    run->ending.own_backend_lost =
        reply->status == PG_OK && PQntuples(pg_result(reply, &sql_is_same_server)) > 0;
    run_report(run);
    executor_wake(executor);
}

static void ask_same_server(struct run *run)
{
    struct pg_request *request = pg_request_new();
    pg_request_query(request,
                     SQL(is_same_server, .started = pg_time(run->backend.server_started_us)));
    pg_request_set_timeout(request, QUESTION_TIMEOUT_MS);
    ask(run, run->executor->control, request, on_same_server);
}

/* A terminate and a shutdown are the same error, 57P01. They differ in whether the server lives. */
void in_doubt_find_cause(struct run *run)
{
    run_set_timer(run, SHUTDOWN_SPREAD_MS, ask_same_server);
}

static void check_commit(struct run *run);

static void retry_later(struct run *run, const struct pg_reply *reply)
{
    if (reply->status == PG_FAILED && !run->doubt.failure_logged) {
        const struct log_field fields[] = {{"target", run->executor->options.target},
                                           {"message", reply->error.message}};
        log_event(LOG_LEVEL_WARNING, "fence_failed", fields, COUNT_OF(fields));
        run->doubt.failure_logged = true;
    }
    run->doubt.retry_ms = backoff_next_ms(run->doubt.retry_ms, RETRY_MIN_MS, RETRY_MAX_MS);
    run_set_timer(run, run->doubt.retry_ms, check_commit);
}

/* This node's picture of the group is wrong, and only loading it afresh can mend that. */
static void give_up_node(struct run *run, const char *why)
{
    const struct log_field fields[] = {
        {"target", run->executor->options.target},
        {"correlation_id", session_correlation_id(run, 0)},
        {"message", why},
    };
    log_event(LOG_LEVEL_WARNING, "superseded", fields, COUNT_OF(fields));
    executor_retire(run->executor);
}

static void on_journal(void *context, const struct pg_reply *reply)
{
    struct run *run = context;
    run->doubt.request = NULL;
    if (reply->status != PG_OK) {
        retry_later(run, reply);
        return;
    }
    const PGresult *rows = pg_result(reply, &sql_find_attempt_rows);
    bool committed = false;
    bool foreign = run->doubt.found_duplicate;
    run->ending.start_written = false;
    for (int i = 0; i < PQntuples(rows); i++) {
        struct pg_row row = pg_row(rows, i);
        const char *kind = pg_read_text_or_empty(&row, "kind");
        if (strcmp(kind, journal_kind(run->work)) == 0) {
            committed = pg_read_boolean(&row, "is_ours");
            foreign |= !committed;
        }
        run->ending.start_written |= run_is_non_transactional(run) && strcmp(kind, "s") == 0;
    }
    if (foreign) {
        give_up_node(run, "another execution has committed this job");
        return;
    }
    if (!settlement_hear(run, reply) && !committed) {
        give_up_node(run, "the group was settled while this job's commit was in doubt");
        return;
    }
    run->ending.unjournaled =
        !committed && run->non_transactional.succeeded && !run->non_transactional.wait_was_cut;
    run_report_checked(run, committed || run->ending.unjournaled ? ENDING_COMMITTED : ENDING_LOST);
}

/* One transaction: once it has committed, what it read is durable and replicated. */
static void read_journal(struct run *run)
{
    const struct work *work = run->work;
    struct pg_request *request = pg_request_new();
    pg_request_query(request, SQL(find_attempt_rows, .group = pg_id(work->group),
                                  .job = pg_integer(work->steps[0].job),
                                  .generation = pg_integer(work->steps[0].generation),
                                  .started_at = pg_time(run->started_at_us)));
    settlement_ask(run, request);
    pg_request_query(request, SQL(journal_barrier));
    ask(run, run->executor->options.admin, request, on_journal);
}

static void on_terminated(void *context, const struct pg_reply *reply)
{
    struct run *run = context;
    run->doubt.request = NULL;
    if (reply->status == PG_OK && PQntuples(pg_result(reply, &sql_terminate_if_there)) == 0) {
        read_journal(run);
    } else {
        retry_later(run, reply);
    }
}

/* A missing row proves nothing while the backend could still commit it. */
static void check_commit(struct run *run)
{
    INVARIANT(run->state == RUN_DETACHED);
    if (run->doubt.commit_answered) {
        read_journal(run);
        return;
    }
    struct pg_request *request = pg_request_new();
    pg_request_query(request, SQL(terminate_if_there, PG_BACKEND(&run->backend)));
    pg_request_set_timeout(request, QUESTION_TIMEOUT_MS);
    ask(run, run->executor->control, request, on_terminated);
}

void work_check_commit(struct work *work)
{
    check_commit(work->run);
}
