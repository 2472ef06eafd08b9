/* What jobs leave on a connection that no reset takes away. A later job that could notice it moves
 * to another connection, and all others go on reusing this one. */
#include <string.h>

#include "base/memory.h"
#include "exec/run.h"
#include "exec/session.sql.h"

enum {
    BLANK_NAMES_SIZE_MAX = 16 * 1024
};

static void add_entry(struct run *run, const struct entry *entry)
{
    const struct statement *statement = run_statement(run, entry);
    session_use_add_settings(&run->use, entry);
    if (run->work->cut && entry->query) {
        session_use_add_sql(&run->use, entry->query, true);
    } else if (!run->work->cut) {
        session_use_add_sql(&run->use, statement->sql, statement->plain);
    }
}

void leftovers_scan_work(struct run *run)
{
    const struct work *work = run->work;
    if (work->purpose == WORK_QUERY) {
        session_use_add_sql(&run->use, work->sql, true);
    } else if (work->purpose == WORK_ATTEMPT && work->kind == STEP_DO && work->spec->atomic) {
        for (uint32_t i = 0; i < work->spec->entry_count && !run->use.opaque; i++) {
            add_entry(run, &work->spec->entries[i]);
        }
    } else {
        add_entry(run, run_entry(run, 0));
    }
}

bool leftovers_allow(const struct run *run, const struct slot *slot)
{
    const struct session_use *use = &run->use;
    if (slot->has_had_jobs && (use->opaque || run->restart.needs_new_session)) {
        return false;
    }
    for (const char *name = NULL; (name = name_list_next(&slot->custom_names, name));) {
        if (!name_list_has(&use->defines, name) || name_list_has(&use->reads, name)) {
            return false;
        }
    }
    return true;
}

static void note_defined(struct slot *slot, const char *name)
{
    if (!name_list_has(&slot->executor->blank_names, name)) {
        name_list_add(&slot->custom_names, name);
    }
}

/* On a new connection, '' is what the role or the database gives every session. */
static void on_blank_names(void *context, uint32_t step, PGresult *result)
{
    struct run *run = context;
    struct buffer *defaults = &run->executor->blank_names;
    if (!run_check(run, step, result)) {
        return;
    }
    for (int i = 0; i < PQntuples(result); i++) {
        struct pg_row row = pg_job_row(result, i);
        const char *name = pg_read_text_or_empty(&row, "name");
        if (run->slot->has_had_jobs) {
            note_defined(run->slot, name);
        } else if (defaults->length < BLANK_NAMES_SIZE_MAX) {
            name_list_add(defaults, name);
        }
    }
}

/* A function that an earlier job called may have set what this one reads. */
static void ask_for_blank_names(struct run *run)
{
    const struct buffer *reads = &run->use.reads;
    CLEANUP(buffer_free) struct buffer names = {0};
    for (const char *name = NULL; (name = name_list_next(reads, name));) {
        pg_array_add(&names, pg_text(name));
    }
    run_query(run, SQL(find_blank_settings, .names = pg_array(&names)), on_blank_names, NO_STEP);
}

static void after_check(struct run *run)
{
    run->slot_fits = leftovers_allow(run, run->slot);
    if (run->slot_fits) {
        run_begin(run);
    } else {
        executor_move(run);
    }
}

/* The flight is sent even if it is empty: a COMMIT ahead of the run waits for its Sync. */
bool leftovers_check_first(struct run *run)
{
    bool checked = run->slot_fits;
    bool reads = run->use.reads.length > 0;
    run->slot_fits = false;
    if (checked || (!reads && leftovers_allow(run, run->slot))) {
        return false;
    }
    if (run == run->slot->pipelined) {
        session_release_locks(run);
    }
    if (reads) {
        ask_for_blank_names(run);
    }
    run_end_flight(run, after_check);
    return true;
}

void leftovers_add(struct run *run)
{
    const struct session_use *use = &run->use;
    struct slot *slot = run->slot;
    run->slot_had_jobs = slot->has_had_jobs;
    slot->has_had_jobs = true;
    slot->must_close |= use->opaque;
    for (const char *name = NULL; (name = name_list_next(&use->defines, name));) {
        note_defined(slot, name);
    }
    /* Functions keep their plans, and in them the values that their literals were first given. */
    bool restyled = use->restyles || slot->restyled ||
                    strcmp(buffer_text(&use->styles), buffer_text(&slot->styles)) != 0;
    if (restyled && slot->used) {
        run_send(run, "DISCARD PLANS", NO_STEP);
    }
    if (restyled) {
        slot->restyled = use->restyles;
        buffer_set_length(&slot->styles, 0);
        buffer_add_string(&slot->styles, buffer_text(&use->styles));
    }
}

/* temp_buffers is fixed once a session has used a temporary table, and dblink keeps a connection's
 * name. A setting's name and a source file are the same in every language. */
void leftovers_note_error(struct run *run, const PGresult *error)
{
    const char *message = PQresultErrorField(error, PG_DIAG_MESSAGE_PRIMARY);
    const char *file = PQresultErrorField(error, PG_DIAG_SOURCE_FILE);
    bool inherited =
        (pg_has_sqlstate(error, "22023") && message && strstr(message, "temp_buffers")) ||
        (pg_has_sqlstate(error, "42710") && file && strcmp(file, "dblink.c") == 0);
    if (inherited && run->slot_had_jobs && run_ask_restart(run)) {
        run->restart.needs_new_session = true;
    }
}
