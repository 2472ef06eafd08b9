/* Job keys that are taken: each step is compared with the work that holds its key, and is a replay
 * or a conflict. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "exec/run.h"

enum holder_column {
    HOLDER_STEP,
    HOLDER_FOUND,
    HOLDER_CORRELATION_ID,
    HOLDER_TARGET,
    HOLDER_HAS_PARAMS,
    HOLDER_INHERITED,
    /* Each of these is NULL if the key is too old to have recorded it. */
    SAME_OWNER,
    SAME_INSTALLATION,
    SAME_SCHEMA,
    SAME_LOGIN,
    SAME_STATEMENT,
    SAME_SETTINGS,
    SAME_SPELLING,
    HOLDER_COMMAND,
    HOLDER_ROW_COUNT,
    HOLDER_TRUNCATED,
    HOLDER_COLUMNS,
    HOLDER_ROWS,
};

/* The key as written comes first: an earlier version may have applied both spellings. */
#define JOIN_HOLDER                                                                                \
    " LEFT JOIN LATERAL (SELECT * FROM settle.job_key h WHERE h.key = claim.key"                   \
    " OR coalesce(h.plain_key, h.key) = coalesce(claim.plain, claim.key)"                          \
    " ORDER BY h.key <> claim.key LIMIT 1) k ON true"

/* A statement of its own, since the claim's snapshot is older than a holder that it waited for. A
 * key without a command is this attempt's own claim. */
static const char holders_sql[] =
    "SELECT claim.n - 1, k.key IS NOT NULL, k.correlation_id, k.target, k.params IS NOT NULL,"
    " k.group_id <= (SELECT inherited_to FROM settle.identity),"
    " k.owner = $3, k.installation = $4, k.first_schema = " KEYS_FIRST_SCHEMA ","
    " k.login_digest = " KEYS_LOGIN_DIGEST ", k.statement_digest = $6, k.settings_digest = $7,"
    " k.params_digest = claim.digest, k.command, coalesce(k.row_count, -1), k.truncated,"
    " k.columns, k.rows FROM ROWS FROM (pg_catalog.unnest($1::pg_catalog.text[]),"
    " pg_catalog.unnest($2::pg_catalog.bytea[]), pg_catalog.unnest($8::pg_catalog.text[]))"
    " WITH ORDINALITY claim (key, digest, plain, n)" JOIN_HOLDER
    " WHERE k.key IS DISTINCT FROM claim.key OR k.command IS NOT NULL";

static const char values_sql[] =
    "SELECT step, correlation_id, other FROM (SELECT step, k.correlation_id,"
    " settle.first_other_parameter(k.params, claim.params, $4::pg_catalog.int8[]::pg_catalog.oid[])"
    " AS other FROM ROWS FROM (pg_catalog.unnest($1::pg_catalog.int4[]),"
    " pg_catalog.unnest($2::pg_catalog.text[]), pg_catalog.unnest($3::pg_catalog.text[]),"
    " pg_catalog.unnest($5::pg_catalog.text[])) claim (step, key, params, plain)" JOIN_HOLDER
    " OFFSET 0) compared"
    " WHERE other IS NOT NULL ORDER BY step LIMIT 1";

static const char own_role_sql[] = "SELECT pg_catalog.set_config('role', NULL, true)";

static const char *cell(const PGresult *holder, enum holder_column column)
{
    return PQgetisnull(holder, 0, (int)column) ? NULL : PQgetvalue(holder, 0, (int)column);
}

static bool is_true(const PGresult *holder, enum holder_column column)
{
    return *PQgetvalue(holder, 0, (int)column) == 't';
}

static bool is_false(const PGresult *holder, enum holder_column column)
{
    return *PQgetvalue(holder, 0, (int)column) == 'f';
}

static void refuse(struct run *run, uint32_t step, const char *by, const char *how)
{
    CLEANUP(arena_free) struct arena arena = {0};
    run_fail(run, step, FAILURE_KEY_CONFLICT, "", "job key \"%s\" was already applied, by %s, %s",
             keys_of(run, step, &arena), by, how);
}

/* The key is the database's, so it holds for every name of it. But under another name it stands for
 * the same effect only if that name has replaced the holder's, and reaches the same tables. */
static bool is_same_place(const struct run *run, const PGresult *holder)
{
    const struct executor *executor = run->executor;
    const char *target = cell(holder, HOLDER_TARGET);
    bool ours = is_true(holder, SAME_INSTALLATION);
    if (!target || (ours && strcmp(target, executor->options.target) == 0)) {
        return !is_false(holder, SAME_SCHEMA);
    }
    return is_true(holder, SAME_SCHEMA) && is_true(holder, SAME_LOGIN) &&
           !(ours && executor->hooks.has_target(executor->hooks.context, target));
}

static const char *describe_place(const struct run *run, const PGresult *holder,
                                  struct arena *arena)
{
    const char *target = cell(holder, HOLDER_TARGET);
    bool ours = is_true(holder, SAME_INSTALLATION);
    if (ours && strcmp(target, run->executor->options.target) == 0) {
        return "when this target's search_path began with another schema";
    }
    if (is_true(holder, HOLDER_INHERITED)) {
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
static const char *find_difference(const struct run *run, const PGresult *holder,
                                   struct arena *arena)
{
    if (!is_same_place(run, holder)) {
        return describe_place(run, holder, arena);
    }
    if (is_false(holder, SAME_STATEMENT)) {
        return "with another statement";
    }
    if (is_false(holder, SAME_SETTINGS)) {
        return "with other settings";
    }
    if (is_false(holder, SAME_SPELLING) && !is_true(holder, HOLDER_HAS_PARAMS)) {
        return "with other parameters or another spelling of them; its own are not kept";
    }
    return NULL;
}

static void replay_result(struct run *run, struct detail *detail, const PGresult *holder)
{
    size_t length = (size_t)PQgetlength(holder, 0, HOLDER_ROWS);
    bool fits = length == 0 || capture_rows_fit(run, length - 1);
    snprintf(detail->command, sizeof detail->command, "%s", cell(holder, HOLDER_COMMAND));
    detail->row_count = strtoll(cell(holder, HOLDER_ROW_COUNT), NULL, 10);
    detail->truncated = is_true(holder, HOLDER_TRUNCATED) || !fits;
    detail->columns = memory_string(cell(holder, HOLDER_COLUMNS));
    detail->rows = fits ? memory_string(cell(holder, HOLDER_ROWS)) : NULL;
    run->capture.kept_bytes += (size_t)PQgetlength(holder, 0, HOLDER_COLUMNS) + (fits ? length : 0);
}

static void judge(struct run *run, uint32_t step, const PGresult *holder)
{
    CLEANUP(arena_free) struct arena arena = {0};
    if (!cell(holder, HOLDER_COMMAND)) {
        run_fail(run, step, FAILURE_KEY_CONFLICT, "",
                 "job key \"%s\" is another spelling of that of %s, in the same batch",
                 keys_of(run, step, &arena), cell(holder, HOLDER_CORRELATION_ID));
        return;
    }
    bool admin = run->work->spec->by_admin;
    if (!admin && (is_false(holder, SAME_OWNER) ||
                   (cell(holder, SAME_OWNER) && is_false(holder, SAME_INSTALLATION)))) {
        run_fail(run, step, FAILURE_KEY_CONFLICT, "", "job key \"%s\" belongs to another user",
                 keys_of(run, step, &arena));
        return;
    }
    /* A key that names no owner may be anybody's, so it tells only that it is applied. */
    bool visible = admin || is_true(holder, SAME_OWNER);
    const char *difference = find_difference(run, holder, &arena);
    if (difference) {
        refuse(run, step, visible ? cell(holder, HOLDER_CORRELATION_ID) : "an earlier job",
               difference);
        return;
    }
    struct detail *detail = capture_detail(run, step);
    detail->replayed = true;
    if (visible) {
        replay_result(run, detail, holder);
    }
    if (is_false(holder, SAME_SPELLING)) {
        buffer_add(&run->keys.respelled, &step, sizeof step);
    }
}

static void on_holder(void *context, uint32_t step, PGresult *holder)
{
    struct run *run = context;
    if (!run_check_write(run, step, holder) || PQntuples(holder) == 0 || run->decided) {
        return;
    }
    if (is_true(holder, HOLDER_FOUND)) {
        judge(run, (uint32_t)strtoul(cell(holder, HOLDER_STEP), NULL, 10), holder);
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
        CLEANUP(memory_release)
        char *how = memory_format("with another value of $%s", PQgetvalue(result, 0, 2));
        refuse(context, (uint32_t)strtoul(PQgetvalue(result, 0, 0), NULL, 10),
               PQgetvalue(result, 0, 1), how);
    }
}

static void compare_values(struct run *run)
{
    const PGresult *description = run->cursor.description;
    CLEANUP(arena_free) struct arena arena = {0};
    CLEANUP(binds_free) struct binds binds = {0};
    struct buffer *steps = binds_add_array(&binds, PG_TYPE_INTEGER);
    struct buffer *keys = binds_add_array(&binds, PG_TYPE_TEXT);
    struct buffer *params = binds_add_array(&binds, PG_TYPE_TEXT);
    struct buffer *types = binds_add_array(&binds, PG_TYPE_BIGINT);
    struct buffer *plain = binds_add_array(&binds, PG_TYPE_TEXT);
    for (size_t i = 0; i < run->keys.respelled.length / sizeof(uint32_t); i++) {
        uint32_t step = respelled_step(run, i);
        pg_array_add_number(steps, step, sizeof(int32_t));
        pg_array_add_text(keys, keys_of(run, step, &arena));
        keys_add_params(run, step, params);
        keys_add_plain(run, step, plain);
    }
    for (int i = 0; i < PQnparams(description); i++) {
        pg_array_add_number(types, PQparamtype(description, i), sizeof(int64_t));
    }
    run_send(run, own_role_sql, NULL, NO_STEP);
    run_ask_unnamed(run, values_sql, binds_finish(&binds), on_values, NO_STEP);
    run_send(run, "ROLLBACK TO SAVEPOINT settle_values", NULL, NO_STEP);
    run_send(run, "RELEASE SAVEPOINT settle_values", NULL, NO_STEP);
    run_end_flight(run, steps_send);
}

/* The job's settings decide both the parameters' types and how their texts are read. */
static void after_holders(struct run *run)
{
    if (run->keys.respelled.length == 0) {
        steps_send(run);
        return;
    }
    run_send(run, "SAVEPOINT settle_values", NULL, NO_STEP);
    inspect_prepare(run, respelled_step(run, 0), inspect_keep_description);
    run_end_flight(run, compare_values);
}

void taken_keys_compare(struct run *run)
{
    CLEANUP(binds_free) struct binds binds = {0};
    struct key_work work;
    if (keys_bind_work(run, &work, &binds)) {
        keys_bind_plain(run, &binds);
        session_suspend_job(run);
        /* Unnamed, so that the plan suits the table's size now. */
        pg_send_unnamed(run->slot->connection, holders_sql, binds_finish(&binds),
                        (struct pg_listener){on_holder, run, NO_STEP, .row_by_row = true});
        session_resume_job(run);
    }
    run_end_flight(run, after_holders);
}
