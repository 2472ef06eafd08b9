/* Job keys: claimed in the attempt's own transaction before any of its steps is sent. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/crypto.h"
#include "base/memory.h"
#include "exec/binds.h"
#include "exec/internal.h"

enum {
    DIGEST_SIZE = 32
};

/* It waits for a claimant that has not committed yet. The order keeps two batches from deadlocking.
 */
static const char claim_sql[] = "INSERT INTO settle.job_key (key, params_digest, correlation_id)"
                                " SELECT key, digest, $4::pg_catalog.text || '/' || job FROM ("
                                "SELECT pg_catalog.unnest($1::pg_catalog.text[]) AS key,"
                                " pg_catalog.unnest($2::pg_catalog.bytea[]) AS digest,"
                                " pg_catalog.unnest($3::pg_catalog.int4[]) AS job) claim"
                                " ORDER BY key COLLATE pg_catalog.\"C\" ON CONFLICT DO NOTHING";

enum holder_column {
    HOLDER_SAME,
    HOLDER_CORRELATION_ID,
    HOLDER_COMMAND,
    HOLDER_ROW_COUNT,
    HOLDER_TRUNCATED,
    HOLDER_COLUMNS,
    HOLDER_ROWS,
};

/* A statement of its own, since the claim's snapshot is older than a holder that it waited for. */
static const char holders_sql[] =
    "SELECT k.params_digest = claim.digest, k.correlation_id, k.command, coalesce(k.row_count, -1),"
    " k.truncated, k.columns, k.rows"
    " FROM ROWS FROM (pg_catalog.unnest($1::pg_catalog.text[]),"
    " pg_catalog.unnest($2::pg_catalog.bytea[])) WITH ORDINALITY claim (key, digest, step)"
    " LEFT JOIN settle.job_key k ON k.key = claim.key ORDER BY claim.step";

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

static const char *key_of(const struct run *run, uint32_t step, struct arena *arena)
{
    return spec_job_key(run->work->spec, run->work->steps[step].job, arena);
}

static bool bind_claims(struct run *run, struct binds *binds)
{
    uint32_t count = run->progress.step_count;
    CLEANUP(arena_free) struct arena arena = {0};
    struct buffer *keys = binds_add_array(binds, PG_TYPE_TEXT);
    struct buffer *digests = binds_add_array(binds, PG_TYPE_BYTES);
    for (uint32_t step = 0; step < count; step++) {
        struct pg_values values;
        const char *problem;
        if (!params_resolve(run, step, &arena, &values, &problem)) {
            run_fail(run, step, FAILURE_RESULT, "", "%s", problem);
            return false;
        }
        uint8_t digest[DIGEST_SIZE];
        digest_params(&values, digest);
        pg_array_add_text(keys, key_of(run, step, &arena));
        pg_array_add_bytes(digests, digest, sizeof digest);
    }
    return true;
}

static char *copy_cell(const PGresult *result, int row, int column)
{
    return PQgetisnull(result, row, column) ? NULL : memory_string(PQgetvalue(result, row, column));
}

static void replay(struct run *run, const PGresult *holders, int row)
{
    struct detail *detail = capture_detail(run, (uint32_t)row);
    detail->replayed = true;
    snprintf(detail->command, sizeof detail->command, "%s",
             PQgetvalue(holders, row, HOLDER_COMMAND));
    detail->row_count = strtoll(PQgetvalue(holders, row, HOLDER_ROW_COUNT), NULL, 10);
    detail->truncated = *PQgetvalue(holders, row, HOLDER_TRUNCATED) == 't';
    detail->columns = copy_cell(holders, row, HOLDER_COLUMNS);
    detail->rows = copy_cell(holders, row, HOLDER_ROWS);
}

static void on_holders(void *context, uint32_t step, PGresult *holders)
{
    struct run *run = context;
    if (!run_check(run, step, holders)) {
        return;
    }
    CLEANUP(arena_free) struct arena arena = {0};
    for (int row = 0; row < PQntuples(holders) && !run->decided; row++) {
        if (PQgetisnull(holders, row, HOLDER_SAME)) {
            /* The key was pruned between the two statements, so it is free after all. */
            run->again = true;
        } else if (*PQgetvalue(holders, row, HOLDER_SAME) != 't') {
            run_fail(run, (uint32_t)row, FAILURE_KEY_CONFLICT, "",
                     "job key \"%s\" was already applied with other parameters, by %s",
                     key_of(run, (uint32_t)row, &arena),
                     PQgetvalue(holders, row, HOLDER_CORRELATION_ID));
        } else if (!PQgetisnull(holders, row, HOLDER_COMMAND)) {
            replay(run, holders, row);
        }
    }
}

static void after_claim(struct run *run)
{
    if (run->progress.claimed == run->progress.step_count) {
        steps_send(run);
        return;
    }
    /* Unnamed, so that the plan suits the table's size now. */
    CLEANUP(binds_free) struct binds binds = {0};
    if (bind_claims(run, &binds)) {
        session_take_own_role(run);
        pg_send_unnamed(run->slot->connection, holders_sql, binds_finish(&binds),
                        (struct pg_listener){on_holders, run, NO_STEP});
        session_return_role(run);
    }
    run_end_flight(run, steps_send);
}

static void on_claimed(void *context, uint32_t step, PGresult *result)
{
    struct run *run = context;
    /* The holder committed after this transaction's snapshot; the next snapshot will show it. */
    if (pg_has_sqlstate(result, "40001")) {
        run_try_again(run);
    }
    if (run_check_write(run, step, result)) {
        run->progress.claimed = (uint32_t)strtoul(PQcmdTuples(result), NULL, 10);
    }
}

void keys_claim(struct run *run)
{
    const struct work *work = run->work;
    CLEANUP(binds_free) struct binds binds = {0};
    if (bind_claims(run, &binds)) {
        struct buffer *jobs = binds_add_array(&binds, PG_TYPE_INTEGER);
        for (uint32_t step = 0; step < work->step_count; step++) {
            pg_array_add_number(jobs, work->steps[step].job, sizeof(int32_t));
        }
        binds_add_text(&binds, work->spec->correlation_id);
        session_take_own_role(run);
        run_ask(run, claim_sql, binds_finish(&binds), on_claimed, NO_STEP);
        session_return_role(run);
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
        if (!run->progress.details[step]->replayed) {
            keys[count] = key_of(run, step, &arena);
            fresh[count++] = run->progress.details[step];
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
