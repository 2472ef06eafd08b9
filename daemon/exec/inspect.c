/* Work that only looks: a read-only query, or a statement prepared and explained. */
#include "base/memory.h"
#include "exec/script.h"
#include "exec/steps.sql.h"
#include "model/statement.h"
#include "json/write.h"

void inspect_conclude(struct run *run)
{
    capture_finish(run);
    run_decide(run, ENDING_COMMITTED);
    run_roll_back(run);
}

static void on_prepared(void *context, uint32_t step, PGresult *result)
{
    run_check_statement(context, step, result);
}

void inspect_prepare(struct run *run, uint32_t step, pg_answer *described)
{
    const struct entry *entry = run_entry(run, step);
    struct pg_connection *connection = run->slot->connection;
    CLEANUP(arena_free) struct arena arena = {0};
    session_send_settings(run, entry, step, true);
    pg_send_prepare(connection, statement_to_send(run_statement(run, entry)->sql, &arena), 0, NULL,
                    (struct pg_listener){on_prepared, run, step});
    pg_send_describe(connection, (struct pg_listener){described, run, step});
}

bool inspect_check_parameters(struct run *run, const PGresult *description)
{
    const struct work *work = run->work;
    CLEANUP(arena_free) struct arena arena = {0};
    const struct param *params;
    int given = (int)spec_params(work->spec, work->steps[0].job, work->kind, &arena, &params);
    if (given != PQnparams(description)) {
        run_fail(run, 0, FAILURE_SQL, "08P01",
                 "the statement takes %d parameters, but the job has %d", PQnparams(description),
                 given);
    }
    return given == PQnparams(description);
}

static void put_column(struct buffer *out, const char *member, const PGresult *result,
                       const char *name)
{
    json_begin_array(out, member);
    for (int i = 0; i < PQntuples(result); i++) {
        struct pg_row row = pg_job_row(result, i);
        json_put_string(out, NULL, pg_read_text_or_empty(&row, name));
    }
    json_end_array(out);
}

static void on_types(void *context, uint32_t step, PGresult *result)
{
    if (run_check(context, step, result)) {
        struct pg_row first = pg_row(result, 0);
        struct buffer out = {0};
        json_begin_object(&out, NULL);
        put_column(&out, "parameter_types", result, "parameter_types");
        put_column(&out, "parameter_base_types", result, "parameter_base_types");
        json_put_string(&out, "date_order", pg_read_text(&first, "date_order"));
        json_end_object(&out);
        capture_detail(context, 0)->columns = buffer_take(&out);
    }
}

static void on_plan(void *context, uint32_t step, PGresult *result)
{
    if (run_check(context, step, result)) {
        struct buffer out = {0};
        put_column(&out, NULL, result, "QUERY PLAN");
        capture_detail(context, 0)->rows = buffer_take(&out);
    }
}

struct buffer inspect_parameter_types(const struct run *run)
{
    struct buffer types = {0};
    for (int i = 0; i < PQnparams(run->cursor.description); i++) {
        pg_array_add(&types, pg_bigint(PQparamtype(run->cursor.description, i)));
    }
    return types;
}

void inspect_keep_description(void *context, uint32_t step, PGresult *result)
{
    struct run *run = context;
    if (run_check(run, step, result)) {
        run->cursor.description = result;
        pg_connection_keep_result(run->slot->connection);
    }
}

static void send_explain(struct run *run)
{
    const struct statement *statement = run_statement(run, run_entry(run, 0));
    /* Of a `query` no row is read, and a plan for NULLs would mislead. */
    if (!inspect_check_parameters(run, run->cursor.description) || !statement->plain ||
        run_entry(run, 0)->query) {
        return;
    }
    CLEANUP(arena_free) struct arena arena = {0};
    struct pg_values values;
    params_resolve(run, 0, &arena, &values);
    pg_send_unnamed(run->slot->connection,
                    arena_format(&arena, "EXPLAIN (ANALYZE false) %s",
                                 statement_to_send(statement->sql, &arena)),
                    &values, (struct pg_listener){on_plan, run, 0});
}

/* The types come first, so that they are known even if the plan cannot be made. */
static void after_description(struct run *run)
{
    CLEANUP(buffer_free) struct buffer types = inspect_parameter_types(run);
    run_query(run, SQL(describe_types, .types = pg_array(&types)), on_types, 0);
    send_explain(run);
    inspect_check_transaction(run);
    run_end_flight(run, inspect_conclude);
}

static void on_query(void *context, uint32_t step, PGresult *result)
{
    if (run_check(context, step, result)) {
        capture_result(context, step, result);
    }
}

void inspect_begin(struct run *run)
{
    run->unnamed = true;
    session_begin(run);
    run_send(run, "SET TRANSACTION READ ONLY", 0);
    /* The target's encoding may not hold the correlation id. */
    if (run->work->purpose == WORK_EXPLAIN) {
        session_send_identity(run, 0, true);
    }
    if (run->work->purpose == WORK_QUERY) {
        pg_send_unnamed(run->slot->connection, run->work->sql, NULL,
                        (struct pg_listener){on_query, run, 0, .row_by_row = true});
        run_end_flight(run, inspect_conclude);
    } else if (run_statement(run, run_entry(run, 0))->script) {
        inspect_script(run);
    } else {
        inspect_prepare(run, 0, inspect_keep_description);
        run_end_flight(run, after_description);
    }
}
