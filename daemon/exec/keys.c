#include <stdlib.h>
#include <string.h>

#include "base/crypto.h"
#include "base/memory.h"
#include "base/text.h"
#include "base/timestamp.h"
#include "exec/journal.h"
#include "json/write.h"

enum {
    DIGEST_SIZE = 32,
    PLAIN_KEY_MAX = 2000, /* so that it fits into an index */
};

/* It waits for a claimant that has not committed yet. The order keeps two batches from deadlocking.
 */
static const char claim_sql[] =
    "INSERT INTO settle.job_key (key, params_digest, params, correlation_id, owner, installation,"
    " first_schema, login_digest, statement_digest, settings_digest, group_id, target, claimed_at,"
    " plain_key)"
    " SELECT key, digest, params, $10::pg_catalog.text || '/' || job, $3, $4, " KEYS_FIRST_SCHEMA
    ", " KEYS_LOGIN_DIGEST ", $6, $7, $11, $12, $13, plain FROM ("
    "SELECT pg_catalog.unnest($1::pg_catalog.text[]) AS key,"
    " pg_catalog.unnest($2::pg_catalog.bytea[]) AS digest,"
    " pg_catalog.unnest($8::pg_catalog.int4[]) AS job,"
    " pg_catalog.unnest($14::pg_catalog.text[]) AS plain,"
    " pg_catalog.unnest($9::pg_catalog.text[]) AS params) claim"
    " ORDER BY coalesce(plain, key) COLLATE pg_catalog.\"C\", job ON CONFLICT DO NOTHING";

/* The rows exist. Unlike an UPDATE this always goes by the index, and under SERIALIZABLE it takes
 * no read lock that would set unrelated jobs against each other. */
static const char store_sql[] =
    "INSERT INTO settle.job_key"
    " (params_digest, correlation_id, key, row_count, truncated, command, columns, rows)"
    " SELECT '', '', key, nullif(row_count, -1), truncated, command, columns, rows FROM ("
    "SELECT pg_catalog.unnest($1::pg_catalog.text[]) AS key, " RESULT_ARRAYS(
        2, 3, 4, 5,
        6) ") result"
           " ON CONFLICT (key) DO UPDATE SET (row_count, truncated, command, columns, rows) ="
           " (excluded.row_count, excluded.truncated, excluded.command, excluded.columns, "
           "excluded.rows)";

/* A stored format: BLAKE2b-256 of each text as a byte 1, the text and a NUL, or a byte 0 for NULL.
 */
static void digest_params(const struct pg_values *values, uint8_t digest[DIGEST_SIZE])
{
    crypto_generichash_state state;
    crypto_prepare();
    crypto_generichash_init(&state, NULL, 0, DIGEST_SIZE);
    for (int i = 0; i < values->count; i++) {
        const char *text = values->values[i];
        uint8_t present = text != NULL;
        crypto_generichash_update(&state, &present, 1);
        if (text) {
            crypto_generichash_update(&state, (const uint8_t *)text, strlen(text) + 1);
        }
    }
    crypto_generichash_final(&state, digest, DIGEST_SIZE);
}

void keys_clear(struct key_claim *keys)
{
    arena_free(&keys->arena);
    buffer_free(&keys->respelled);
    detail_free(keys->own_detail);
    free(keys->login_path);
    *keys = (struct key_claim){0};
}

const char *keys_of(const struct run *run, uint32_t step, struct arena *arena)
{
    return spec_job_key(run->work->spec, run->work->steps[step].job, arena);
}

bool keys_bind_work(struct run *run, struct key_work *work, struct binds *binds)
{
    uint32_t count = run->step_count;
    CLEANUP(arena_free) struct arena arena = {0};
    struct buffer *keys = binds_add_array(binds, PG_TYPE_TEXT);
    struct buffer *digests = binds_add_array(binds, PG_TYPE_BYTES);
    for (uint32_t step = 0; step < count; step++) {
        struct pg_values values;
        const char *problem = params_resolve(run, step, &arena, &values);
        if (problem) {
            run_fail(run, step, FAILURE_RESULT, "", "%s", problem);
            return false;
        }
        uint8_t digest[DIGEST_SIZE];
        digest_params(&values, digest);
        pg_array_add_text(keys, keys_of(run, step, &arena));
        pg_array_add_bytes(digests, digest, sizeof digest);
    }
    const struct executor_options *options = &run->executor->options;
    *work = (struct key_work){fingerprint_part(run_entry(run, 0), PART_STATEMENT),
                              fingerprint_part(run_entry(run, 0), PART_SETTINGS)};
    binds_add_text(binds, run->work->user);
    binds_add_bytes(binds, options->installation.bytes, sizeof options->installation.bytes);
    const char *login_options = pg_server_options(options->server);
    binds_add_bytes(binds, login_options, strlen(login_options));
    binds_add_bytes(binds, work->statement.bytes, sizeof work->statement.bytes);
    binds_add_bytes(binds, work->settings.bytes, sizeof work->settings.bytes);
    return true;
}

void keys_add_params(struct run *run, uint32_t step, struct buffer *array)
{
    CLEANUP(arena_free) struct arena arena = {0};
    CLEANUP(buffer_free) struct buffer json = {0};
    struct pg_values values;
    params_resolve(run, step, &arena, &values);
    json_begin_array(&json, NULL);
    for (int i = 0; i < values.count; i++) {
        json_put_string(&json, NULL, values.values[i]);
    }
    json_end_array(&json);
    pg_array_add_text(array, values.count > 0 ? json.data : NULL);
}

void keys_add_plain(const struct run *run, uint32_t step, struct buffer *array)
{
    const char *plain = run->keys.plain ? run->keys.plain[step] : NULL;
    pg_array_add_bytes(array, plain,
                       plain ? text_valid_prefix(plain, strnlen(plain, PLAIN_KEY_MAX)) : 0);
}

void keys_bind_plain(const struct run *run, struct binds *binds)
{
    struct buffer *array = binds_add_array(binds, PG_TYPE_TEXT);
    for (uint32_t step = 0; step < run->step_count; step++) {
        keys_add_plain(run, step, array);
    }
}

static void after_claim(struct run *run)
{
    if (run->keys.claimed == run->step_count) {
        steps_send(run);
    } else {
        taken_keys_compare(run);
    }
}

static void on_claimed(void *context, uint32_t step, PGresult *result)
{
    struct run *run = context;
    /* The holder committed after this transaction's snapshot; the next snapshot will show it. */
    if (pg_has_sqlstate(result, "40001")) {
        run_ask_restart(run);
    }
    if (run_check_write(run, step, result)) {
        run->keys.claimed = (uint32_t)strtoul(PQcmdTuples(result), NULL, 10);
    }
}

static void on_table_free(void *context, uint32_t step, PGresult *result)
{
    struct run *run = context;
    run->keys.awaits_table = false;
    if (run_check_write(run, step, result)) {
        interrupt_watch_timeout(run);
    }
}

/* The claim takes this lock anyway. Taken apart from it, a wait for the table can be told from a
 * wait for another claimant, which does count against the job's timeout. */
static void await_table(struct run *run)
{
    run->keys.awaits_table = true;
    run_ask(run, "LOCK settle.job_key IN ROW EXCLUSIVE MODE", NULL, on_table_free, NO_STEP);
    pg_send_flush(run->slot->connection);
}

void keys_claim(struct run *run)
{
    const struct work *work = run->work;
    CLEANUP(binds_free) struct binds binds = {0};
    struct key_work digests;
    if (keys_bind_work(run, &digests, &binds)) {
        struct buffer *jobs = binds_add_array(&binds, PG_TYPE_INTEGER);
        struct buffer *params = binds_add_array(&binds, PG_TYPE_TEXT);
        for (uint32_t step = 0; step < work->step_count; step++) {
            pg_array_add_number(jobs, work->steps[step].job, sizeof(int32_t));
            keys_add_params(run, step, params);
        }
        binds_add_text(&binds, work->spec->correlation_id);
        binds_add_bytes(&binds, work->group.bytes, sizeof work->group.bytes);
        binds_add_text(&binds, run->executor->options.target);
        binds_add_time(&binds, timestamp_now_us());
        keys_bind_plain(run, &binds);
        session_suspend_job(run);
        if (run_entry(run, 0)->timeout_ms > 0) {
            await_table(run);
        }
        run_ask(run, claim_sql, binds_finish(&binds), on_claimed, NO_STEP);
        session_resume_job(run);
    }
    run_end_flight(run, after_claim);
}

static void on_stored(void *context, uint32_t step, PGresult *result)
{
    run_check_write(context, step, result);
}

void keys_store_results(struct run *run, uint32_t first, uint32_t end)
{
    CLEANUP(arena_free) struct arena arena = {0};
    struct detail **fresh = arena_array(&arena, end - first, sizeof *fresh);
    const char **keys = arena_array(&arena, end - first, sizeof *keys);
    uint32_t count = 0;
    for (uint32_t step = first; step < end; step++) {
        if (!run->capture.details[step]->replayed) {
            keys[count] = keys_of(run, step, &arena);
            fresh[count++] = run->capture.details[step];
        }
    }
    CLEANUP(binds_free) struct binds binds = {0};
    struct buffer *array = binds_add_array(&binds, PG_TYPE_TEXT);
    for (uint32_t i = 0; i < count; i++) {
        pg_array_add_text(array, keys[i]);
    }
    journal_bind_results(&binds, fresh, count);
    run_ask(run, store_sql, binds_finish(&binds), on_stored, NO_STEP);
}
