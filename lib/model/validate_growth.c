/* The rules for an entry that grows, and for the guards that read what a statement did. */
#include "model/chunk.h"
#include "model/entry.h"
#include "model/script.h"
#include "model/statement.h"
#include "model/validate.h"

/* The field that an entry which grows cannot go with, and why; or NULL. */
static const char *conflict_with_growth(const struct spec *spec, const struct entry *entry)
{
    bool has_rows = entry->expansion == EXPANSION_DATES || entry->expansion == EXPANSION_QUERY;
    if (spec->entry_count > 1) {
        return "other entries, as its jobs are numbered when they are found; give it a group of "
               "its own, and order the groups with a \"sequence\"";
    }
    if (spec->atomic) {
        return "\"atomic\", as its jobs are not known at the start";
    }
    if (spec->mode == MODE_RACE || spec->mode == MODE_ANY) {
        return "mode \"race\" or \"any\"; use \"all\" or \"all_settled\"";
    }
    if (!has_rows && entry->batch > 1) {
        return "\"batch\": each of its jobs is a transaction of many rows already";
    }
    if (!has_rows && entry->key) {
        return "a job \"key\", as its jobs have no values of their own to make one from";
    }
    if (!has_rows && !entry->transactional) {
        return "\"transactional\": false";
    }
    return entry->expansion == EXPANSION_REPEAT && entry->read_only
               ? "\"read_only\", as it runs until no row is changed"
               : NULL;
}

static bool validate_query(const char *query, struct error *error)
{
    return statement_is_plain(query) ||
           error_set(error, ERROR_INVALID,
                     "jobs[0].query: must be a query, which begins with SELECT, WITH, VALUES or "
                     "TABLE");
}

bool spec_validate_growth(const struct spec *spec, struct error *error)
{
    for (uint32_t i = 0; i < spec->entry_count; i++) {
        const struct entry *entry = &spec->entries[i];
        const char *conflict = entry_grows(entry) ? conflict_with_growth(spec, entry) : NULL;
        if (conflict) {
            return error_set(error, ERROR_INVALID, "jobs[%u].%s: cannot go with %s", i,
                             entry_expansion_name(entry), conflict);
        }
        if (entry->query && !validate_query(entry->query, error)) {
            return false;
        }
    }
    return true;
}

static const char *conflict_with_guards(const struct spec *spec, const struct entry *entry)
{
    if (entry->migration && (entry->expansion != EXPANSION_NONE || entry->key || entry->undo ||
                             entry->run.call || spec->atomic)) {
        return "migration: is one \"sql\" or \"script\" in a transaction of its own, with no job "
               "\"key\" and no \"undo\"";
    }
    if (entry->expect_rows.given && !entry->transactional) {
        return "expect_rows: a job with \"transactional\": false cannot be rolled back; remove one "
               "of them";
    }
    if (entry->expect_rows.given && entry->read_only) {
        return "expect_rows: a \"read_only\" job changes no row; remove one of them";
    }
    if (entry->expect_rows.min > 0 && entry->expansion == EXPANSION_REPEAT) {
        return "expect_rows: the last pass of a \"repeat\" changes no row, so the least must be 0";
    }
    if (spec->max_wal_rate > 0 && (entry->run.script || !entry->transactional)) {
        return entry->run.script ? "script: cannot go with \"max_wal_rate\"; use \"sql\""
                                 : "transactional: false cannot go with \"max_wal_rate\"";
    }
    return NULL;
}

bool spec_validate_guards(const struct spec *spec, struct error *error)
{
    for (uint32_t i = 0; i < spec->entry_count; i++) {
        const char *conflict = conflict_with_guards(spec, &spec->entries[i]);
        if (conflict) {
            return error_set(error, ERROR_INVALID, "jobs[%u].%s", i, conflict);
        }
    }
    return true;
}

/* Reads `$2`, in any brackets and casts. False if that is not next, or is part of a subtraction,
 * which may well give the last value of the step. */
static bool take_end_of_step(struct lexer *lexer)
{
    int depth = 0;
    while (lexer_take(lexer, "(") || lexer_take(lexer, "CAST (") || lexer_take(lexer, "date (")) {
        depth++;
    }
    if (!lexer_take(lexer, "$2")) {
        return false;
    }
    while (!lexer_take(lexer, "-")) {
        if (depth > 0 && !lexer_is_done(*lexer)) {
            depth -= token_is(lexer_next(lexer), ")");
        } else if (lexer_take(lexer, "::")) {
            lexer_next(lexer);
        } else {
            return true;
        }
    }
    return false;
}

static bool includes_end_of_step(const char *sql)
{
    bool in_between = false;
    for (struct lexer lexer = {sql}; !lexer_is_done(lexer);) {
        struct lexer ahead = lexer;
        if (take_end_of_step(&ahead) && lexer_take(&ahead, "> =")) {
            return true;
        }
        bool closes_between = in_between && lexer_take(&lexer, "AND");
        if (closes_between || lexer_take(&lexer, "< =")) {
            in_between &= !closes_between;
            ahead = lexer;
            if (take_end_of_step(&ahead)) {
                return true;
            }
        } else {
            in_between |= token_is(lexer_next(&lexer), "BETWEEN");
        }
    }
    return false;
}

static bool takes_rows_twice(const struct entry *entry)
{
    const struct statement *undo = entry->undo;
    bool undo_gets_end = undo && undo->param_count >= 2 && undo->params[1].type == PARAM_OWN &&
                         undo->params[1].source == 1;
    return includes_end_of_step(entry->run.sql) ||
           (undo_gets_end && includes_end_of_step(undo->sql));
}

/* Whether the script has a statement that may change many rows, and tells of none. */
static bool hides_changes(const struct entry *entry)
{
    struct splitter splitter = script_of(entry).splitter;
    for (struct piece piece; splitter_next(&splitter, &piece);) {
        if (lexer_take(&piece.tokens, "TRUNCATE") || lexer_take(&piece.tokens, "DO") ||
            lexer_take(&piece.tokens, "CALL")) {
            return true;
        }
    }
    return false;
}

static bool validate_statements(const struct entry *entry, struct error *error)
{
    const struct statement *run = &entry->run;
    bool counts = entry->expect_rows.given || entry->expansion == EXPANSION_REPEAT;
    if (counts && (run->script ? hides_changes(entry) : !statement_may_count_changes(run->sql))) {
        return error_set(error, ERROR_INVALID,
                         "%s: needs an INSERT, UPDATE, DELETE or MERGE; of any other statement the "
                         "server does not say how many rows it changed",
                         entry->expect_rows.given ? "expect_rows" : "repeat");
    }
    if (entry->expansion == EXPANSION_DATES && takes_rows_twice(entry)) {
        return error_set(error, ERROR_INVALID,
                         "range: $2 is also where the next step of dates begins, so BETWEEN or <= "
                         "would take those rows twice; write >= $1 and < $2");
    }
    if (entry->expansion != EXPANSION_TABLE) {
        return true;
    }
    return (chunk_check(entry, run, error) ||
            error_prefix(error, "%s: ", run->call ? "call" : "sql")) &&
           (!entry->undo || chunk_check(entry, entry->undo, error) ||
            error_prefix(error, "undo: "));
}

bool spec_validate_bound_statements(const struct spec *spec, struct error *error)
{
    for (uint32_t i = 0; i < spec->entry_count; i++) {
        if (!validate_statements(&spec->entries[i], error)) {
            return error_prefix(error, "jobs[%u].", i);
        }
    }
    return true;
}
