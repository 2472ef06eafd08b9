/* A job key holds its parameters as they were written, and one value has many spellings. So a key
 * is also claimed in its plain form, which has each parameter as its type writes it. */
#include <string.h>

#include "base/memory.h"
#include "exec/keys.sql.h"
#include "exec/script.h"
#include "model/entry.h"

enum {
    VARCHAR_OID = 1043
};

/* The parameter's type if it is in the key and may have several spellings, or else 0. */
static Oid type_to_respell(const struct run *run, uint32_t index)
{
    const PGresult *description = run->cursor.description;
    Oid type = (int)index < PQnparams(description) ? PQparamtype(description, (int)index) : 0;
    bool is_text = type == PG_TYPE_TEXT || type == VARCHAR_OID;
    return !is_text && entry_key_takes(run_entry(run, 0), index) ? type : 0;
}

static uint32_t params_of(const struct run *run, uint32_t step, struct arena *arena,
                          const struct param **params)
{
    return spec_params(run->work->spec, run->work->steps[step].job, STEP_DO, arena, params);
}

static void on_plain_values(void *context, uint32_t no_step, PGresult *result)
{
    struct run *run = context;
    if (!run_check(run, no_step, result)) {
        return;
    }
    run->keys.plain = arena_array(&run->keys.arena, run->step_count, sizeof(char *));
    int index = 0;
    for (uint32_t step = 0; step < run->step_count; step++) {
        CLEANUP(arena_free) struct arena arena = {0};
        CLEANUP(buffer_free) struct buffer key = {0};
        const struct param *given;
        uint32_t count = params_of(run, step, &arena, &given);
        struct param *plain = arena_array(&arena, count, sizeof *plain);
        for (uint32_t i = 0; i < count; i++) {
            plain[i] = given[i];
            if (type_to_respell(run, i)) {
                struct pg_row row = pg_job_row(result, index++);
                plain[i].text = pg_read_text_or_empty(&row, "plain");
            }
        }
        /* It may come out longer than a key can be, and is whole all the same. */
        struct error unused;
        (void)entry_key(run_entry(run, step), plain, count, &key, &unused);
        if (strcmp(buffer_text(&key), keys_of(run, step, &arena)) != 0) {
            run->keys.plain[step] = arena_string(&run->keys.arena, buffer_text(&key));
        }
    }
}

static void claim(struct run *run)
{
    PQclear(run->cursor.description);
    run->cursor.description = NULL;
    keys_claim(run);
}

static void ask_for_plain_values(struct run *run)
{
    CLEANUP(buffer_free) struct buffer texts = {0};
    CLEANUP(buffer_free) struct buffer types = {0};
    for (uint32_t step = 0; run->cursor.description && step < run->step_count; step++) {
        CLEANUP(arena_free) struct arena arena = {0};
        const struct param *params;
        for (uint32_t i = 0, count = params_of(run, step, &arena, &params); i < count; i++) {
            Oid type = type_to_respell(run, i);
            if (type) {
                pg_array_add(&texts, pg_text(params[i].text));
                pg_array_add(&types, pg_bigint(type));
            }
        }
    }
    bool any = texts.length > 0;
    if (any) {
        run_query(run, SQL(leave_job_role_and_timeout), run_on_answer, NO_STEP);
        run_query(run, SQL(plain_values, .texts = pg_array(&texts), .types = pg_array(&types)),
                  on_plain_values, NO_STEP);
    }
    run_ask_unnamed(run, "ROLLBACK TO SAVEPOINT settle_types", run_on_answer, NO_STEP);
    run_ask_unnamed(run, "RELEASE SAVEPOINT settle_types", run_on_answer, NO_STEP);
    if (any) {
        run_end_flight(run, claim);
    } else {
        claim(run);
    }
}

/* A key that is applied must replay even if its table is gone by now. If it is free, the step
 * meets the same error. */
static void on_prepared(void *context, uint32_t step, PGresult *result)
{
    if (!pg_has_sqlstate(result, "3F000") && strncmp(pg_sqlstate(result), "42", 2) != 0) {
        run_check_statement(context, step, result);
    }
}

void plain_keys_claim(struct run *run)
{
    const struct entry *entry = run_entry(run, 0);
    bool takes_params = false;
    for (uint32_t i = 0; i < entry_width(entry); i++) {
        takes_params |= entry_key_takes(entry, i);
    }
    if (!takes_params || entry->run.script) {
        keys_claim(run);
        return;
    }
    /* The job's settings decide both the parameters' types and how their texts are read. */
    struct pg_connection *connection = run->slot->connection;
    run_send(run, "SAVEPOINT settle_types", NO_STEP);
    session_send_settings(run, entry, 0, true);
    pg_send_prepare(connection, entry->run.sql, 0, NULL, (struct pg_listener){on_prepared, run, 0});
    pg_send_describe(connection, (struct pg_listener){inspect_keep_description, run, 0});
    run_end_flight(run, ask_for_plain_values);
}
