#include "cli/compose/carried_settings.h"

#include <string.h>
#include <strings.h>

#include "base/memory.h"
#include "model/statement.h"
#include "model/validate.h"
#include "json/write.h"

#define NO_SESSION                                                                                 \
    "would not reach the later statements, since without a transaction each has a session of its " \
    "own"

/* A NULL name is every setting but the role, as in RESET ALL. */
static bool covers(const char *name, const char *other)
{
    return name ? strcasecmp(name, other) == 0 : strcasecmp(other, "role") != 0;
}

static void forget(struct carried_settings *settings, const char *name)
{
    size_t kept = 0;
    for (size_t i = 0; i < settings->count; i++) {
        if (!covers(name, settings->items[i].name)) {
            settings->items[kept++] = settings->items[i];
        }
    }
    settings->count = kept;
}

static void set(struct carried_settings *settings, const char *name, const char *value)
{
    forget(settings, name);
    settings->items = arena_grow(settings->arena, settings->items, settings->count,
                                 &settings->capacity, sizeof *settings->items);
    settings->items[settings->count++] = (struct setting){name, value};
}

const char *carried_value(const struct carried_settings *settings, const char *name)
{
    for (size_t i = 0; i < settings->count; i++) {
        if (covers(name, settings->items[i].name)) {
            return settings->items[i].value;
        }
    }
    return NULL;
}

/* What --set gives counts as the default. */
static void reset(struct carried_settings *settings, const struct args *args, const char *name)
{
    size_t at = 0;
    forget(settings, name);
    for (char *value; (value = arena_string(settings->arena, args_next(args, "set", &at)));) {
        const char *given = strsep(&value, "=");
        if (covers(name, given)) {
            set(settings, given, value);
        }
    }
}

bool carried_assign(struct carried_settings *settings, const struct args *args,
                    const struct assignment *assignment, struct error *problem)
{
    if (assignment->local) {
        return error_set(problem, ERROR_INVALID,
                         "a local setting has no effect without a transaction; use a plain SET");
    }
    if (source_is_harmless(assignment)) {
        return true;
    }
    /* As a setting, it would give each later statement the same random numbers. */
    if (assignment_is_of(assignment, "seed")) {
        return error_set(problem, ERROR_INVALID, "this seed " NO_SESSION);
    }
    if (assignment->unreadable) {
        return error_set(problem, ERROR_INVALID,
                         "this SET " NO_SESSION "; write its value as words, numbers or strings "
                         "in plain quotes, with no backslash");
    }
    if (!assignment->value) {
        reset(settings, args, assignment->name);
        return true;
    }
    struct setting setting = {assignment->name,
                              assignment_value_after(assignment,
                                                     carried_value(settings, assignment->name),
                                                     settings->arena)};
    if (!spec_validate_setting(setting, problem)) {
        return false;
    }
    if (strchr(setting.name, '.') && !carried_value(settings, setting.name)) {
        settings->customs = arena_grow(settings->arena, settings->customs, settings->custom_count,
                                       &settings->custom_capacity, sizeof *settings->customs);
        settings->customs[settings->custom_count++] = setting.name;
    }
    set(settings, setting.name, setting.value);
    return true;
}

/* What the statement leaves in its session, or NULL. */
static const char *session_state(const struct piece *piece)
{
    static const char *const temporary[] = {
        "TEMP TABLE",    "TEMPORARY TABLE",    "TEMP VIEW",      "TEMPORARY VIEW",
        "TEMP SEQUENCE", "TEMPORARY SEQUENCE", "INTO TEMPORARY", "pg_temp ."};
    struct lexer tokens = piece->tokens;
    if (source_hides_setting(piece)) {
        return "a setting that this changes";
    }
    if (lexer_take(&tokens, "DECLARE") || lexer_take(&tokens, "LOAD")) {
        return "what this does";
    }
    if (lexer_finds(tokens, "setseed (")) {
        return "this seed";
    }
    if (lexer_finds(tokens, "pg_advisory_lock (")) {
        return "this lock";
    }
    for (size_t i = 0; i < COUNT_OF(temporary); i++) {
        if (lexer_finds(tokens, temporary[i])) {
            return "a temporary object";
        }
    }
    struct lexer rest = tokens;
    return lexer_take(&rest, "SELECT") && lexer_finds(rest, "INTO TEMP") ? "a temporary object"
                                                                         : NULL;
}

/* A custom setting that has been reset reads '' in the same session, but NULL in a new one. */
static const char *reads_reset_setting(const struct carried_settings *settings,
                                       const struct piece *piece)
{
    CLEANUP(arena_free) struct arena arena = {0};
    for (size_t i = 0; i < settings->custom_count; i++) {
        const char *name = settings->customs[i];
        if (!carried_value(settings, name) &&
            lexer_finds(piece->tokens, arena_format(&arena, "current_setting ( '%s'", name))) {
            return name;
        }
    }
    return NULL;
}

bool carried_check_work(const struct carried_settings *settings, const struct piece *piece,
                        struct error *problem)
{
    bool plain;
    const char *name = reads_reset_setting(settings, piece);
    if (name) {
        return error_set(problem, ERROR_INVALID,
                         "the empty value that RESET leaves in %s " NO_SESSION
                         "; write SET %s = '' in its place",
                         name, name);
    }
    const char *state = session_state(piece);
    if (state) {
        return error_set(problem, ERROR_INVALID, "%s " NO_SESSION, state);
    }
    if (statement_controls_transaction(piece->tokens)) {
        return error_set(
            problem, ERROR_INVALID,
            "this controls a transaction, which --no-transaction rules out; leave that "
            "flag out, or put the statements that need it in a file of their own");
    }
    if (piece->param_count > 0) {
        return error_set(problem, ERROR_INVALID,
                         "only a statement that comes alone can have parameters");
    }
    return piece->copy != COPY_NONE || statement_check(piece->text, &plain, problem);
}

struct carried_settings carried_begin(const struct args *args, struct arena *arena)
{
    struct carried_settings settings = {arena};
    reset(&settings, args, NULL);
    reset(&settings, args, "role");
    return settings;
}

void carried_put(const struct carried_settings *settings, struct buffer *out)
{
    for (size_t i = 0; i < settings->count; i++) {
        json_put_string(out, settings->items[i].name, settings->items[i].value);
    }
}

const char *carried_text_of(const struct piece *piece, struct arena *arena)
{
    const char *start = piece->tokens.at;
    const char *end = piece->rows ? piece->rows + piece->rows_length + strlen("\\.")
                                  : piece->text + piece->length;
    return arena_bytes(arena, start, (size_t)(end - start));
}
