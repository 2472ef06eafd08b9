/* The cut of a `query` or of a range of dates: one job for each row, all read at once. */
#include <string.h>

#include "base/memory.h"
#include "exec/cut.sql.h"
#include "exec/run.h"
#include "model/entry.h"
#include "model/statement.h"
#include "json/write.h"

static void check_undo(struct run *run, uint32_t width)
{
    const struct statement *undo = run_entry(run, 0)->undo;
    for (uint32_t i = 0; undo && i < undo->param_count; i++) {
        if (undo->params[i].type == PARAM_OWN && undo->params[i].source >= width) {
            run_fail(run, 0, FAILURE_CUT, "", "the undo takes column %u of the query, which has %u",
                     undo->params[i].source + 1, width);
        }
    }
}

static void check_job_key(struct run *run, const char *const *values, uint32_t width)
{
    struct cutting *cutting = &run->cutting;
    CLEANUP(buffer_free) struct buffer key = {0};
    CLEANUP(memory_release) struct param *params = memory_zeroed(width + 1, sizeof *params);
    size_t row = run->work->cut->count + 1;
    struct error error;
    for (uint32_t i = 0; i < width; i++) {
        params[i] = (struct param){values[i] ? PARAM_STRING : PARAM_NULL, values[i]};
    }
    if (!entry_key(run_entry(run, 0), params, width, &key, &error)) {
        run_fail(run, 0, FAILURE_CUT, "", "key: for row %zu, %s", row, error.message);
    } else if (names_find(&cutting->job_keys, key.data, key.length)) {
        run_fail(run, 0, FAILURE_CUT, "",
                 "key: row %zu has the key \"%s\", as an earlier row does; put more of the columns "
                 "in the key",
                 row, key.data);
    } else {
        names_add(&cutting->job_keys, arena_string(&cutting->arena, key.data), cutting);
    }
}

static void on_rows(void *context, uint32_t step, PGresult *result)
{
    struct run *run = context;
    if (!run_check(run, step, result)) {
        return;
    }
    uint32_t width = (uint32_t)PQnfields(result);
    CLEANUP(memory_release) const char **values = memory_zeroed(width + 1, sizeof *values);
    for (int row = 0; row < PQntuples(result) && !run->decided; row++) {
        for (uint32_t i = 0; i < width; i++) {
            values[i] = PQgetisnull(result, row, (int)i) ? NULL : PQgetvalue(result, row, (int)i);
        }
        if (run->work->cut->count == 0) {
            check_undo(run, width);
        }
        if (run_entry(run, 0)->key) {
            check_job_key(run, values, width);
        }
        cutting_add(run, GROWN_READY, values, width, 0);
    }
    /* The rest of a billion rows would only be dropped. */
    if (run->decided && PQresultStatus(result) == PGRES_SINGLE_TUPLE) {
        work_stop(run->work);
    }
}

static void on_description(void *context, uint32_t step, PGresult *result)
{
    struct run *run = context;
    if (!run_check(run, step, result)) {
        return;
    }
    if (PQnparams(result) > 0) {
        run_fail(run, 0, FAILURE_CUT, "", "the query takes no parameters, but has $1");
    }
    uint32_t width = (uint32_t)PQnfields(result);
    CLEANUP(buffer_free) struct buffer names = {0};
    json_begin_array(&names, NULL);
    for (uint32_t i = 0; i < width; i++) {
        json_put_string(&names, NULL, PQfname(result, (int)i));
    }
    json_end_array(&names);
    run->work->cut->columns = arena_string(&run->work->cut->arena, names.data);
    check_undo(run, width);
    cutting_add(run, GROWN_READY, arena_array(&run->cutting.arena, width + 1, sizeof(char *)),
                width, 0);
}

/* PostgreSQL also takes "UTC+2", which it reads as two hours behind. */
static void on_zone(void *context, uint32_t step, PGresult *result)
{
    struct run *run = context;
    struct pg_row row = pg_job_row(result, 0);
    if (run_check(run, step, result) && !pg_read_boolean(&row, "is_named")) {
        run_fail(run, 0, FAILURE_CUT, "",
                 "time_zone: \"%s\" is not in pg_timezone_names; give a name such as Europe/Berlin",
                 run_entry(run, 0)->dates.time_zone);
    }
}

void cut_rows_begin(struct run *run)
{
    const struct entry *entry = run_entry(run, 0);
    const struct dates *dates = &entry->dates;
    struct pg_connection *connection = run->slot->connection;
    struct pg_listener rows = {on_rows, run, 0, .row_by_row = true};
    const char *query = entry->query ? statement_to_send(entry->query, &run->cutting.arena) : NULL;
    if (dates->time_zone) {
        run_query(run, SQL(zone_is_named), on_zone, 0);
    }
    if (!query) {
        pg_send_query_unnamed(connection,
                              SQL(date_bounds, .from = pg_text(dates->from),
                                  .to = pg_text(dates->to), .step = pg_text(dates->step),
                                  .most = pg_integer(2 * (int64_t)SPEC_JOBS_MAX)),
                              rows);
    } else if (run->work->purpose == WORK_ATTEMPT) {
        pg_send_unnamed(connection, query, NULL, rows);
    } else {
        pg_send_prepare(connection, query, 0, NULL, (struct pg_listener){run_on_answer, run, 0});
        pg_send_describe(connection, (struct pg_listener){on_description, run, 0});
    }
    run_end_flight(run, cutting_conclude);
}
