/* Job keys that are taken: each step is compared with the work that holds its key, and is a replay
 * or a conflict. */
#include <string.h>

#include "base/memory.h"
#include "exec/keys.sql.h"
#include "exec/run.h"

/* Not the opposite of true: a column is NULL if the key is too old to have recorded it. */
static bool is_false(struct pg_row *holder, const char *column)
{
    return pg_read_integer_or(holder, column, true) == false;
}

static void refuse(struct run *run, uint32_t step, const char *by, const char *how)
{
    CLEANUP(arena_free) struct arena arena = {0};
    run_fail(run, step, FAILURE_KEY_CONFLICT, "", "job key \"%s\" was already applied, by %s, %s",
             keys_of(run, step, &arena), by, how);
}

/* The key is the database's, so it holds for every name of it. But under another name it stands for
 * the same effect only if that name has replaced the holder's, and reaches the same tables. */
static bool is_same_place(const struct run *run, struct pg_row *holder)
{
    const struct executor *executor = run->executor;
    const char *target = pg_read_text(holder, "target");
    bool ours = pg_read_boolean(holder, "same_installation");
    if (!target || (ours && strcmp(target, executor->options.target) == 0)) {
        return !is_false(holder, "same_schema");
    }
    return pg_read_boolean(holder, "same_schema") && pg_read_boolean(holder, "same_login") &&
           !(ours && executor->hooks.has_target(executor->hooks.context, target));
}

static const char *describe_place(const struct run *run, struct pg_row *holder, struct arena *arena)
{
    const char *target = pg_read_text(holder, "target");
    bool ours = pg_read_boolean(holder, "same_installation");
    if (!target || (ours && strcmp(target, run->executor->options.target) == 0)) {
        return "when this target's search_path began with another schema";
    }
    if (pg_read_boolean(holder, "inherited")) {
        return arena_format(arena,
                            "on the target \"%s\", before this database was copied from there; so "
                            "it has the effect too, unless the copy left that data out, and then "
                            "you may delete the key from settle.job_key here",
                            target);
    }
    return arena_format(arena,
                        "through %s target \"%s\", which is the same database as \"%s\"; if the "
                        "two are to have an effect each, give this target an entry of its own, "
                        "with its name in the job key",
                        ours ? "the" : "another installation's", target,
                        run->executor->options.target);
}

/* NULL if nothing differs, or only the spelling of parameters that can be compared by value. */
static const char *find_difference(const struct run *run, struct pg_row *holder,
                                   struct arena *arena)
{
    if (!is_same_place(run, holder)) {
        return describe_place(run, holder, arena);
    }
    if (is_false(holder, "same_statement")) {
        return "with another statement";
    }
    if (is_false(holder, "same_settings")) {
        return "with other settings";
    }
    if (is_false(holder, "same_spelling") && !pg_read_boolean(holder, "has_params")) {
        return "with other parameters or another spelling of them; its own are not kept";
    }
    return NULL;
}

static void replay_result(struct run *run, struct detail *detail, struct pg_row *holder)
{
    size_t columns_length;
    size_t length;
    const char *rows = pg_read_bytes(holder, "rows", &length);
    bool fits = length == 0 || capture_rows_fit(run, length - 1);
    pg_read_copy(holder, "command", detail->command, sizeof detail->command);
    detail->row_count = pg_read_integer_or(holder, "row_count", -1);
    detail->truncated = pg_read_boolean(holder, "truncated") || !fits;
    detail->columns = memory_string(pg_read_bytes(holder, "columns", &columns_length));
    detail->rows = fits ? memory_string(rows) : NULL;
    run->capture.kept_bytes += columns_length + (fits ? length : 0);
}

static void judge(struct run *run, uint32_t step, struct pg_row *holder)
{
    CLEANUP(arena_free) struct arena arena = {0};
    if (!pg_read_text(holder, "command")) {
        run_fail(run, step, FAILURE_KEY_CONFLICT, "",
                 "job key \"%s\" is another spelling of that of %s, in the same batch",
                 keys_of(run, step, &arena), pg_read_text(holder, "correlation_id"));
        return;
    }
    bool admin = run->work->spec->by_admin;
    if (!admin && (is_false(holder, "same_owner") || (!pg_read_is_null(holder, "same_owner") &&
                                                      is_false(holder, "same_installation")))) {
        run_fail(run, step, FAILURE_KEY_CONFLICT, "", "job key \"%s\" belongs to another user",
                 keys_of(run, step, &arena));
        return;
    }
    /* A key that names no owner may be anybody's, so it tells only that it is applied. */
    bool visible = admin || pg_read_boolean(holder, "same_owner");
    const char *difference = find_difference(run, holder, &arena);
    if (difference) {
        refuse(run, step, visible ? pg_read_text(holder, "correlation_id") : "an earlier job",
               difference);
        return;
    }
    struct detail *detail = capture_detail(run, step);
    detail->replayed = true;
    if (visible) {
        replay_result(run, detail, holder);
    }
    if (is_false(holder, "same_spelling")) {
        buffer_add(&run->keys.respelled, &step, sizeof step);
    }
}

static void on_holder(void *context, uint32_t step, PGresult *result)
{
    struct run *run = context;
    if (!run_check_write(run, step, result) || PQntuples(result) == 0 || run->decided) {
        return;
    }
    struct pg_row holder = pg_row(result, 0);
    if (pg_read_boolean(&holder, "found")) {
        judge(run, (uint32_t)pg_read_integer(&holder, "step"), &holder);
    } else {
        /* The key was pruned between the two statements, so it is free after all. */
        run->restart.wanted = true;
    }
}

static uint32_t respelled_step(const struct run *run, size_t index)
{
    uint32_t step;
    memcpy(&step, run->keys.respelled.data + index * sizeof step, sizeof step);
    return step;
}

static void on_values(void *context, uint32_t step, PGresult *result)
{
    if (run_check_write(context, step, result) && PQntuples(result) > 0) {
        struct pg_row row = pg_row(result, 0);
        CLEANUP(memory_release)
        char *how = memory_format("with another value of $%d", (int)pg_read_integer(&row, "other"));
        refuse(context, (uint32_t)pg_read_integer(&row, "step"),
               pg_read_text_or_empty(&row, "correlation_id"), how);
    }
}

static void compare_values(struct run *run)
{
    CLEANUP(arena_free) struct arena arena = {0};
    CLEANUP(buffer_free) struct buffer steps = {0};
    CLEANUP(buffer_free) struct buffer params = {0};
    CLEANUP(buffer_free) struct buffer keys = {0};
    CLEANUP(buffer_free) struct buffer plain = {0};
    CLEANUP(buffer_free) struct buffer types = inspect_parameter_types(run);
    for (size_t i = 0; i < run->keys.respelled.length / sizeof(uint32_t); i++) {
        uint32_t step = respelled_step(run, i);
        pg_array_add(&steps, pg_integer(step));
        pg_array_add(&keys, pg_text(keys_of(run, step, &arena)));
        keys_add_params(run, step, &params);
        keys_add_plain(run, step, &plain);
    }
    run_query(run, SQL(leave_job_role), run_on_answer, NO_STEP);
    pg_send_query_unnamed(run->slot->connection,
                          SQL(compare_key_params, .step = pg_array(&steps), .key = pg_array(&keys),
                              .params = pg_array(&params), .plain = pg_array(&plain),
                              .types = pg_array(&types)),
                          (struct pg_listener){on_values, run, NO_STEP});
    RUN_UNDO_SAVEPOINT(run, "settle_values", NO_STEP);
    run_end_flight(run, steps_send);
}

/* The job's settings decide both the parameters' types and how their texts are read. */
static void after_holders(struct run *run)
{
    if (run->keys.respelled.length == 0) {
        steps_send(run);
        return;
    }
    run_send(run, "SAVEPOINT settle_values", NO_STEP);
    inspect_prepare(run, respelled_step(run, 0), inspect_keep_description);
    run_end_flight(run, compare_values);
}

void taken_keys_compare(struct run *run)
{
    CLEANUP(key_work_free) struct key_work keyed = {0};
    if (key_work_make(run, &keyed)) {
        session_suspend_job(run);
        /* Unnamed, so that the plan suits the table's size now. */
        pg_send_query_unnamed(run->slot->connection, SQL(find_key_holders, KEY_WORK(run, keyed)),
                              (struct pg_listener){on_holder, run, NO_STEP, .row_by_row = true});
        session_resume_job(run);
    }
    run_end_flight(run, after_holders);
}
