#include <stdlib.h>
#include <string.h>

#include "base/crypto.h"
#include "base/memory.h"
#include "base/text.h"
#include "base/timestamp.h"
#include "exec/journal.h"
#include "exec/keys.sql.h"
#include "json/write.h"

enum {
    DIGEST_SIZE = 32,
    PLAIN_KEY_MAX = 2000, /* so that it fits into an index */
};

/* A stored format: BLAKE2b-256 of each text as a byte 1, the text and a NUL; a byte 0 if NULL. */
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

bool key_work_make(struct run *run, struct key_work *work)
{
    CLEANUP(arena_free) struct arena arena = {0};
    for (uint32_t step = 0; step < run->step_count; step++) {
        struct pg_values values;
        const char *problem = params_resolve(run, step, &arena, &values);
        if (problem) {
            run_fail(run, step, FAILURE_RESULT, "", "%s", problem);
            return false;
        }
        uint8_t digest[DIGEST_SIZE];
        digest_params(&values, digest);
        pg_array_add(&work->keys, pg_text(keys_of(run, step, &arena)));
        pg_array_add(&work->param_digests, pg_bytes(digest, sizeof digest));
        keys_add_plain(run, step, &work->plain_keys);
    }
    work->statement = fingerprint_part(run_entry(run, 0), PART_STATEMENT);
    work->settings = fingerprint_part(run_entry(run, 0), PART_SETTINGS);
    work->login_options = pg_server_options(run->executor->options.server);
    return true;
}

void key_work_free(struct key_work *work)
{
    buffer_free(&work->keys);
    buffer_free(&work->plain_keys);
    buffer_free(&work->param_digests);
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
    pg_array_add(array, pg_text(values.count > 0 ? json.data : NULL));
}

void keys_add_plain(const struct run *run, uint32_t step, struct buffer *array)
{
    struct pg_value plain = pg_text(run->keys.plain ? run->keys.plain[step] : NULL);
    if (!plain.is_null) {
        plain.length = text_valid_prefix(plain.bytes, strnlen(plain.bytes, PLAIN_KEY_MAX));
    }
    pg_array_add(array, plain);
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
    run_ask(run, "LOCK settle.job_key IN ROW EXCLUSIVE MODE", on_table_free, NO_STEP);
    pg_send_flush(run->slot->connection);
}

void keys_claim(struct run *run)
{
    const struct work *work = run->work;
    CLEANUP(key_work_free) struct key_work keyed = {0};
    if (key_work_make(run, &keyed)) {
        CLEANUP(buffer_free) struct buffer jobs = {0};
        CLEANUP(buffer_free) struct buffer params = {0};
        for (uint32_t step = 0; step < work->step_count; step++) {
            pg_array_add(&jobs, pg_integer(work->steps[step].job));
            keys_add_params(run, step, &params);
        }
        session_suspend_job(run);
        if (run_entry(run, 0)->timeout_ms > 0) {
            await_table(run);
        }
        run_query(run,
                  SQL(claim_keys, KEY_WORK(run, keyed), .job = pg_array(&jobs),
                      .params = pg_array(&params),
                      .correlation_id = pg_text(work->spec->correlation_id),
                      .group = pg_id(work->group), .target = pg_text(run->executor->options.target),
                      .now = pg_time(timestamp_now_us())),
                  on_claimed, NO_STEP);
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
    CLEANUP(buffer_free) struct buffer keys = {0};
    CLEANUP(result_arrays_free) struct result_arrays results = {0};
    for (uint32_t step = first; step < end; step++) {
        if (!run->capture.details[step]->replayed) {
            pg_array_add(&keys, pg_text(keys_of(run, step, &arena)));
            result_arrays_add(&results, run->capture.details[step]);
        }
    }
    run_query(run, SQL(store_key_results, .key = pg_array(&keys), RESULT_ARRAYS(results)),
              on_stored, NO_STEP);
}
