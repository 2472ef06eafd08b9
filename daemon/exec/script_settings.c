/* What a script sets holds for its own later statements, and for nothing else. */
#include <string.h>
#include <strings.h>

#include "base/memory.h"
#include "exec/script.h"
#include "exec/session.sql.h"
#include "model/assignment.h"
#include "model/statement.h"

/* The first two that are saved. Neither is among those that SHOW ALL lists. */
enum {
    SAVED_AUTHORIZATION,
    SAVED_ROLE,
    SAVED_OTHERS,
};

static const char lift_timeout_sql[] = "SET LOCAL statement_timeout = 0";

/* After the last step, the attempt's own reset follows. */
static bool has_later_jobs(const struct run *run)
{
    return run->script->step + 1 < run->step_count;
}

static void keep(struct script_run *state, const char *name, const char *value)
{
    state->saved = memory_grow(state->saved, &state->saved_capacity, state->saved_count + 1,
                               sizeof *state->saved);
    state->saved[state->saved_count++] = (struct saved_setting){
        arena_string(&state->arena, name), value ? arena_string(&state->arena, value) : NULL};
}

/* The answer belongs to the first setting that was kept without a value. */
static void on_one(void *context, uint32_t step, PGresult *result)
{
    struct run *run = context;
    struct script_run *state = run->script;
    if (run_check(run, step, result)) {
        struct saved_setting *saved = state->saved;
        while (saved->value) {
            saved++;
        }
        saved->value = arena_string(&state->arena, pg_sole_text(result));
    }
}

static void on_all(void *context, uint32_t step, PGresult *result)
{
    struct run *run = context;
    int count = run_check(run, step, result) ? PQntuples(result) : 0;
    for (int i = 0; i < count; i++) {
        struct pg_row row = pg_row(result, i);
        const char *name = pg_read_text(&row, "name");
        keep(run->script, name, pg_read_text_or_empty(&row, "setting"));
    }
}

/* SHOW takes no snapshot, so the script may still begin with LOCK TABLE. */
void script_settings_save(struct run *run)
{
    if (has_later_jobs(run)) {
        uint32_t step = run->script->step;
        keep(run->script, "session_authorization", NULL);
        run_ask(run, "SHOW session_authorization", on_one, step);
        keep(run->script, "role", NULL);
        run_ask(run, "SHOW role", on_one, step);
        run_ask(run, "SHOW ALL", on_all, step);
    }
}

static struct saved_setting *find_saved(const struct script_run *state, const char *name)
{
    for (size_t i = 0; i < state->saved_count; i++) {
        if (strcasecmp(state->saved[i].name, name) == 0) {
            return &state->saved[i];
        }
    }
    return NULL;
}

/* Returns whether its value is to be asked for, being that of a custom setting not met before. */
static bool add_custom(struct script_run *state, const char *name)
{
    bool is_new = strchr(name, '.') && !find_saved(state, name);
    if (is_new) {
        keep(state, name, NULL);
    }
    return is_new;
}

/* Unlike session_read_setting, this leaves a setting that has no value without one. */
static void save_custom(struct run *run, const char *name)
{
    if (add_custom(run->script, name)) {
        run_query(run, SQL(read_setting, .name = pg_text(name)), on_one, run->script->step);
    }
}

/* PostgreSQL cannot list custom settings, so this saves all that any job of the attempt names. */
static void save_all_custom(struct run *run)
{
    const struct entry *entry = run->script->entry;
    for (uint32_t i = 0; i < entry->setting_count; i++) {
        save_custom(run, entry->settings[i].name);
    }
    for (const char *name = NULL; (name = name_list_next(&run->use.defines, name));) {
        save_custom(run, name);
    }
    for (const char *name = NULL; (name = name_list_next(&run->use.reads, name));) {
        save_custom(run, name);
    }
}

/* Such a statement takes no snapshot, so nothing that Settle sends for its sake may take one. */
static bool sets_only_what_it_names(struct lexer statement, const char *name)
{
    if (name) {
        return !lexer_take(&statement, "SELECT");
    }
    return lexer_take(&statement, "LOCK") || lexer_take(&statement, "SHOW") ||
           statement_controls_transaction(statement);
}

void script_settings_before(struct run *run)
{
    struct script_run *state = run->script;
    if (!has_later_jobs(run)) {
        return;
    }
    CLEANUP(arena_free) struct arena arena = {0};
    struct assignment assignment;
    const char *name =
        assignment_read(state->piece.tokens, &arena, &assignment) ? assignment.name : NULL;
    if (!state->may_have_set_any && !sets_only_what_it_names(state->piece.tokens, name)) {
        state->may_have_set_any = true;
        save_all_custom(run);
    }
    if (name && add_custom(state, name)) {
        session_read_setting(run, name, on_one, state->step);
    }
    struct saved_setting *saved = name ? find_saved(state, name) : NULL;
    if (saved) {
        saved->assigned = true;
    }
}

/* To the script, the job's settings are the defaults. RESET ALL leaves the role alone. */
static void return_to_job(struct run *run, const struct assignment *reset)
{
    const struct script_run *state = run->script;
    if (!reset->name) {
        session_send_identity(run, state->step, true);
    }
    for (uint32_t i = 0; i < state->entry->setting_count; i++) {
        const struct setting *setting = &state->entry->settings[i];
        if (reset->name ? assignment_is_of(reset, setting->name)
                        : strcasecmp(setting->name, "role") != 0) {
            session_send_setting(run, setting->name, setting->value, state->step, true);
        }
    }
}

void script_settings_after(struct run *run)
{
    const struct script_run *state = run->script;
    CLEANUP(arena_free) struct arena arena = {0};
    struct assignment assignment;
    if (!assignment_read(state->piece.tokens, &arena, &assignment)) {
        return;
    }
    /* Every dump turns this timeout off, but it is what frees the locks of a frozen daemon. */
    if (assignment_is_of(&assignment, "idle_in_transaction_session_timeout")) {
        run_send(run, "RESET idle_in_transaction_session_timeout", state->step);
    } else if (!assignment.value && !assignment.unreadable) {
        return_to_job(run, &assignment);
    }
}

static void restore_assigned(struct run *run, const struct script_run *state)
{
    for (size_t i = SAVED_OTHERS; i < state->saved_count; i++) {
        const struct saved_setting *saved = &state->saved[i];
        if (saved->assigned || strcmp(saved->name, "statement_timeout") == 0) {
            session_send_setting(run, saved->name, saved->value, state->step, true);
        }
    }
}

static void restore_all(struct run *run, const struct script_run *state)
{
    CLEANUP(buffer_free) struct buffer names = {0};
    CLEANUP(buffer_free) struct buffer values = {0};
    for (size_t i = SAVED_OTHERS; i < state->saved_count; i++) {
        pg_array_add(&names, pg_text(state->saved[i].name));
        pg_array_add(&values, pg_text(state->saved[i].value));
    }
    /* Only RESET ALL reaches a custom setting that nothing names. It would also undo what earlier
     * jobs or a login trigger have set. */
    if (!run->settings.shared && !run->slot->single_use) {
        run_send(run, "RESET ALL", state->step);
        run_send(run, lift_timeout_sql, state->step);
    }
    run_query(run, SQL(restore_settings, .names = pg_array(&names), .values = pg_array(&values)),
              run_on_answer, state->step);
}

/* The role comes back last, as it may not be allowed the other settings. */
static void restore(struct run *run, const struct script_run *state)
{
    session_send_setting(run, "session_authorization", state->saved[SAVED_AUTHORIZATION].value,
                         state->step, true);
    session_send_setting(run, "role", "none", state->step, true);
    if (state->may_have_set_any) {
        restore_all(run, state);
    } else {
        restore_assigned(run, state);
    }
    session_send_setting(run, "role", state->saved[SAVED_ROLE].value, state->step, true);
}

/* Under psql too, deferred triggers run with the script's settings but without its
 * statement_timeout. */
void script_settings_end(struct run *run)
{
    const struct script_run *state = run->script;
    if (!state->may_have_set) {
        return;
    }
    run_send(run, lift_timeout_sql, state->step);
    if (has_later_jobs(run)) {
        restore(run, state);
    }
}
