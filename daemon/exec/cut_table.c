/* The cut of a `table`. The first one finds the key and both ends of the table. Each then steps
 * along the key, a flight for each chunk, and leaves what is beyond as the next remainder. */
#include <inttypes.h>
#include <string.h>
#include <sys/param.h>

#include "base/memory.h"
#include "exec/cut.sql.h"
#include "exec/run.h"
#include "exec/table_key.h"
#include "model/chunk.h"

static const char **copy_key(struct run *run, const PGresult *result)
{
    struct cutting *cutting = &run->cutting;
    if (PQntuples(result) == 0) {
        return NULL;
    }
    const char **values = arena_array(&cutting->arena, cutting->key_width, sizeof *values);
    for (uint32_t i = 0; i < cutting->key_width; i++) {
        values[i] = arena_string(&cutting->arena, PQgetvalue(result, 0, (int)i));
        if (PQgetisnull(result, 0, (int)i)) {
            run_fail(
                run, 0, FAILURE_CUT, "",
                "a row of the table, or of one that inherits from it, has NULL in the key, and "
                "would be in no chunk");
        }
    }
    return values;
}

static const char **join_bounds(struct cutting *cutting, const char **lower, const char **upper)
{
    uint32_t width = cutting->key_width;
    const char **bounds = arena_array(&cutting->arena, 2 * (size_t)width, sizeof *bounds);
    for (uint32_t i = 0; lower && upper && i < width; i++) {
        bounds[i] = lower[i];
        bounds[width + i] = upper[i];
    }
    return bounds;
}

static void add_job(struct run *run, enum grown_kind kind, const char **upper, int64_t size)
{
    struct cutting *cutting = &run->cutting;
    cutting_add(run, kind, join_bounds(cutting, cutting->lower, upper), 2 * cutting->key_width,
                size);
    cutting->lower = upper;
    cutting->rows_left -= size;
}

static void add_from(struct buffer *sql, struct cutting *cutting)
{
    buffer_add_format(sql, " FROM %s t",
                      json_string(json_member(cutting->key, "table"), &cutting->arena));
}

/* `USING` makes the order that of the operator which compares the bounds. */
static void add_key_query(struct buffer *sql, struct cutting *cutting, const char *where,
                          const char *order)
{
    buffer_add_string(sql, "SELECT ");
    chunk_add_columns(sql, cutting->key, "");
    add_from(sql, cutting);
    buffer_add_format(sql, "%s ORDER BY ", where);
    chunk_add_columns(sql, cutting->key, order);
}

/* Asks about the rows that are left. `count` gives their number, and otherwise the last key of the
 * next chunk and the one after it. */
static void ask_rows_left(struct run *run, bool count, pg_answer *answer, run_action *then)
{
    struct cutting *cutting = &run->cutting;
    const struct cut *cut = run->work->cut;
    struct chunk left = {cutting->key, join_bounds(cutting, cutting->lower, cutting->end),
                         .is_first = cut->job < run->work->spec->target_count && cut->count == 0};
    CLEANUP(buffer_free) struct buffer where = {0};
    CLEANUP(buffer_free) struct buffer sql = {0};
    buffer_add_string(&where, " WHERE ");
    chunk_add_condition(&where, &left);
    if (count) {
        buffer_add_string(&sql, "SELECT pg_catalog.count(*)");
        add_from(&sql, cutting);
        buffer_add_string(&sql, where.data);
    } else {
        add_key_query(&sql, cutting, where.data, " USING <");
        buffer_add_format(&sql, " OFFSET %" PRId64 " LIMIT 2", cut->chunk_size - 1);
    }
    pg_send_unnamed(run->slot->connection, sql.data,
                    &(struct pg_values){2 * (int)cutting->key_width, left.bounds},
                    (struct pg_listener){answer, run, 0});
    run_end_flight(run, then);
}

static void on_count(void *context, uint32_t step, PGresult *result)
{
    struct run *run = context;
    int64_t count;
    if (run_check(run, step, result) && json_integer(json_trusted(pg_sole_text(result)), &count)) {
        add_job(run, GROWN_READY, run->cutting.end, count);
    }
}

static void on_next(void *context, uint32_t step, PGresult *result)
{
    struct run *run = context;
    if (run_check(run, step, result)) {
        run->cutting.next = copy_key(run, result);
        run->cutting.has_more = PQntuples(result) > 1;
    }
}

static void take_chunk(struct run *run)
{
    struct cutting *cutting = &run->cutting;
    const struct cut *cut = run->work->cut;
    if (!cutting->next) {
        ask_rows_left(run, true, on_count, cutting_conclude);
        return;
    }
    add_job(run, GROWN_READY, cutting->has_more ? cutting->next : cutting->end, cut->chunk_size);
    if (cutting->has_more && cut->count < cut->chunks_max && !run->decided) {
        ask_rows_left(run, false, on_next, take_chunk);
        return;
    }
    if (cutting->has_more) {
        add_job(run, GROWN_REMAINDER, cutting->end, MAX(cutting->rows_left, 1));
    }
    cutting_conclude(run);
}

static void on_lowest(void *context, uint32_t step, PGresult *result)
{
    struct run *run = context;
    run->cutting.lower = run_check(run, step, result) ? copy_key(run, result) : NULL;
}

static void on_highest(void *context, uint32_t step, PGresult *result)
{
    struct run *run = context;
    run->cutting.end = run_check(run, step, result) ? copy_key(run, result) : NULL;
}

static void after_ends(struct run *run)
{
    if (run->cutting.lower && run->cutting.end) {
        ask_rows_left(run, false, on_next, take_chunk);
        return;
    }
    /* A dry run needs a chunk to prepare the statement for. */
    if (run->work->purpose == WORK_EXPLAIN) {
        add_job(run, GROWN_READY, NULL, 0);
    }
    cutting_conclude(run);
}

static void ask_end(struct run *run, const char *order, pg_answer *answer)
{
    CLEANUP(buffer_free) struct buffer sql = {0};
    add_key_query(&sql, &run->cutting, "", order);
    buffer_add_string(&sql, " LIMIT 1");
    pg_send_unnamed(run->slot->connection, sql.data, NULL, (struct pg_listener){answer, run, 0});
}

static void take_key(struct cutting *cutting, const char *key)
{
    cutting->key = json_trusted(key);
    cutting->key_width = (uint32_t)json_count(json_member(cutting->key, "columns"));
}

static void after_key(struct run *run)
{
    take_key(&run->cutting, run->work->cut->table_key);
    ask_end(run, " USING <", on_lowest);
    ask_end(run, " USING >", on_highest);
    run_end_flight(run, after_ends);
}

static void on_indexes(void *context, uint32_t step, PGresult *result)
{
    struct run *run = context;
    struct cut *cut = run->work->cut;
    struct error error;
    if (!run_check(run, step, result)) {
        return;
    }
    const struct entry *entry = run_entry(run, 0);
    cut->table_key = arena_string(&cut->arena, table_key_choose(&entry->table, result, &error));
    if (!cut->table_key || !chunk_check_key(entry, cut->table_key, &error)) {
        run_fail(run, 0, FAILURE_CUT, "", "%s", error.message);
    }
}

static void on_estimate(void *context, uint32_t step, PGresult *result)
{
    struct run *run = context;
    struct pg_row row = pg_job_row(result, 0);
    if (!run_check(run, step, result)) {
        return;
    }
    int64_t rows = run->cutting.rows_left = pg_read_integer(&row, "rows");
    uint32_t fixed = run_entry(run, 0)->table.chunk;
    if (fixed > 0 && rows / fixed > SPEC_JOBS_MAX) {
        run_fail(run, 0, FAILURE_LIMIT, "",
                 "about %" PRId64 " rows in chunks of %" PRIu32 " are more than the 1,000,000 jobs "
                 "that a group holds; make the chunks larger",
                 rows, fixed);
    }
}

static void go_on_from(struct run *run, const char *key)
{
    struct cutting *cutting = &run->cutting;
    const struct spec *spec = run->work->spec;
    const struct param *params = NULL;
    uint32_t count = growth_add_params(spec, run->work->cut->job, &cutting->arena, &params, 0);
    take_key(cutting, key);
    cutting->lower = arena_array(&cutting->arena, count, sizeof *cutting->lower);
    cutting->end = cutting->lower + cutting->key_width;
    for (uint32_t i = 0; i < count; i++) {
        cutting->lower[i] = params[i].text;
    }
    cutting->rows_left = growth_table_rows(spec, run->work->cut->job);
    ask_rows_left(run, false, on_next, take_chunk);
}

void cut_table_begin(struct run *run)
{
    const struct spec *spec = run->work->spec;
    const struct grown_target *target =
        &spec->growth->targets[spec_target_of(spec, run->work->cut->job)];
    const char *key = run->work->purpose == WORK_ATTEMPT ? target->table_key : NULL;
    struct pg_value name = pg_text(spec->entries->table.name);
    if (!key) {
        run_query(run, SQL(table_indexes, .name = name), on_indexes, 0);
        run_query(run, SQL(estimate_rows, .name = name), on_estimate, 0);
    }
    run_query(run, SQL(prefer_index_walks), run_on_answer, 0);
    if (key) {
        go_on_from(run, key);
    } else {
        run_end_flight(run, after_key);
    }
}
