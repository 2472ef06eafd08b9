#include "model/script.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/buffer.h"
#include "base/invariant.h"
#include "base/memory.h"
#include "base/text.h"
#include "model/assignment.h"
#include "model/statement.h"

#define ONE_TRANSACTION "A script is one transaction, with at most one BEGIN and COMMIT around it"
#define OWN_SAVEPOINTS "settle_"

enum {
    SHOWN_MAX = 40,
    NAME_SIZE = 64, /* PostgreSQL cuts longer names */
};

struct savepoint {
    char name[NAME_SIZE];
    int64_t rows_changed;
};

enum decision {
    DECISION_SEND,
    DECISION_PASS_OVER,
    DECISION_REFUSE,
};

static void set_phase(struct script *script, enum script_phase phase)
{
    INVARIANT(phase >= script->phase);
    script->phase = phase;
}

void script_free(struct script *script)
{
    free(script->savepoints);
}

/* For "%.*s": the text up to the first of `stops`, and not too much of it. */
static int shown_length(const char *text, size_t length, const char *stops)
{
    size_t count = 0;
    while (count < length && count < SHOWN_MAX && !strchr(stops, text[count])) {
        count++;
    }
    return (int)text_valid_prefix(text, count);
}

/* These psql commands concern only psql, or ask for what Settle does anyway. */
static bool is_passed_over(const struct piece *command)
{
    static const char *const beginnings[] = {"\\restrict", "\\unrestrict", "\\set ON_ERROR_STOP"};
    const char *end = command->text + command->length;
    for (size_t i = 0; i < COUNT_OF(beginnings); i++) {
        const char *at = command->text;
        const char *wanted = beginnings[i];
        for (; *wanted && (*at == *wanted || (*wanted == ' ' && *at == '\t')); wanted++) {
            at += *wanted == ' ' ? strspn(at, " \t") : 1;
        }
        if (*wanted || (at < end && !strchr(" \t", *at))) {
            continue;
        }
        /* One plain argument at most: psql reads further commands, and SQL, on the same line. */
        at += strspn(at, " \t");
        at += strcspn(at, " \t\r\n\\`;");
        return at + strspn(at, " \t") == end;
    }
    return false;
}

static bool refuse_token(struct token bad, struct error *problem)
{
    if (bad.type == TOKEN_VARIABLE) {
        return error_set(problem, ERROR_INVALID,
                         "%.*s is a psql variable with no value; the command takes -v NAME=VALUE",
                         shown_length(bad.text, bad.length, ""), bad.text);
    }
    if (bad.type == TOKEN_UNCLOSED) {
        return error_set(problem, ERROR_INVALID, "the %s that begins here is never closed",
                         bad.text[0] == '/' ? "comment" : "quote");
    }
    return error_set(problem, ERROR_INVALID,
                     "%.*s is a psql command, which the server does not know; remove it",
                     shown_length(bad.text, bad.length, " \t"), bad.text);
}

static bool check_text(struct piece *piece, struct error *problem)
{
    if (piece->kind == PIECE_COMMAND && !is_passed_over(piece)) {
        return refuse_token((struct token){TOKEN_COMMAND, piece->text, piece->length}, problem);
    }
    if (piece->bad_token.type != TOKEN_END) {
        piece->line = piece_line_at(piece, piece->bad_token.text);
        refuse_token(piece->bad_token, problem);
        if (piece->bad_token.type != TOKEN_VARIABLE && !piece->tokens.backslash_escapes &&
            memmem(piece->text, piece->length, "\\'", 2)) {
            error_prefix(problem, "unless \\' is a quote inside a string, which needs the setting "
                                  "standard_conforming_strings=off (--set), ");
        }
        return false;
    }
    if (piece->copy == COPY_TO_CLIENT) {
        return error_set(problem, ERROR_INVALID,
                         "the rows of COPY TO STDOUT would go nowhere; use SELECT, or a file on "
                         "the server");
    }
    return piece->copy != COPY_FROM_CLIENT || piece->rows ||
           error_set(problem, ERROR_INVALID,
                     "COPY FROM stdin must end its line, and its rows must follow, up to a line "
                     "that holds only \\.");
}

static bool take_own_schema(struct lexer *rest)
{
    CLEANUP(arena_free) struct arena arena = {0};
    struct token token = lexer_next(rest);
    const char *name = token.type == TOKEN_STRING ? NULL : token_value(token, &arena);
    return name && strcmp(name, "settle") == 0;
}

/* A dump of the data alone, or of chosen tables, does not name the schema itself. */
static bool restores_own_schema(struct lexer rest)
{
    if (lexer_take(&rest, "DROP SCHEMA") || lexer_take(&rest, "CREATE SCHEMA")) {
        if (!lexer_take(&rest, "IF EXISTS")) {
            lexer_take(&rest, "IF NOT EXISTS");
        }
        while (!take_own_schema(&rest)) {
            if (!lexer_take(&rest, ",")) {
                return false;
            }
        }
        return true;
    }
    if (lexer_take(&rest, "ALTER SCHEMA")) {
        return take_own_schema(&rest) && lexer_take(&rest, "RENAME");
    }
    static const char *const of_table[] = {"DROP TABLE IF EXISTS", "DROP TABLE", "CREATE TABLE",
                                           "INSERT INTO", "COPY"};
    for (size_t i = 0; i < COUNT_OF(of_table); i++) {
        if (lexer_take(&rest, of_table[i])) {
            return take_own_schema(&rest) && lexer_take(&rest, ".");
        }
    }
    return false;
}

static bool check_statement(struct script *script, const struct piece *piece, struct error *problem)
{
    CLEANUP(arena_free) struct arena arena = {0};
    struct assignment assignment;
    if (!assignment_read(piece->tokens, &arena, &assignment)) {
        script->has_work = true;
    } else if (assignment_is_of(&assignment, "client_encoding")) {
        script->other_encoding = assignment_leaves_utf8(&assignment);
    }
    if (script->in_down_half) {
        script->in_down_half = false;
        return error_set(problem, ERROR_INVALID,
                         "by the comment before it, this begins a migration's way back, which "
                         "would undo the statements above; remove that half");
    }
    if (!script->refused_own_schema && piece->copy != COPY_TO_SERVER &&
        restores_own_schema(piece->tokens)) {
        script->refused_own_schema = true;
        return error_set(problem, ERROR_INVALID,
                         "this changes the schema settle, which holds the target's journal and job "
                         "keys; make the dump with pg_dump --exclude-schema=settle, or restore a "
                         "whole copy with psql");
    }
    /* The session stays in UTF-8 whatever the script sets, so the server would take the file for
     * UTF-8. */
    bool copies_file = piece->copy == COPY_FROM_SERVER || piece->copy == COPY_TO_SERVER;
    return !script->other_encoding || !copies_file || lexer_finds(piece->tokens, "ENCODING") ||
           error_set(problem, ERROR_INVALID,
                     "this COPY of a file would not follow the script's client_encoding; give it "
                     "the option ENCODING");
}

bool script_check_piece(struct script *script, struct piece *piece, struct error *problem)
{
    if (piece->kind == PIECE_DOWN || piece->kind == PIECE_OTHER_DOWN) {
        script->in_down_half = script->has_work;
    }
    return check_text(piece, problem) &&
           (piece->kind != PIECE_STATEMENT || check_statement(script, piece, problem));
}

static enum decision refuse(const struct piece *piece, struct error *problem, const char *why)
{
    const char *text = piece->tokens.at;
    error_set(problem, ERROR_INVALID, "%.*s %s",
              shown_length(text, (size_t)(piece->tokens.end - text), "\r\n"), text, why);
    return DECISION_REFUSE;
}

static bool read_modes(struct script *script, struct lexer modes)
{
    while (!lexer_is_done(modes)) {
        if (lexer_take(&modes, "ISOLATION LEVEL SERIALIZABLE")) {
            script->isolation = ISOLATION_SERIALIZABLE;
        } else if (lexer_take(&modes, "ISOLATION LEVEL REPEATABLE READ")) {
            script->isolation = ISOLATION_REPEATABLE_READ;
        } else if (lexer_take(&modes, "ISOLATION LEVEL READ COMMITTED") ||
                   lexer_take(&modes, "ISOLATION LEVEL READ UNCOMMITTED")) {
            script->isolation = ISOLATION_READ_COMMITTED;
        } else if (lexer_take(&modes, "READ ONLY")) {
            script->read_only = true;
        } else if (lexer_take(&modes, "READ WRITE")) {
            script->read_only = false;
        } else if (!lexer_take(&modes, "NOT DEFERRABLE")) {
            return false;
        }
        lexer_take(&modes, ",");
    }
    return true;
}

static void skip_optional_word(struct lexer *rest)
{
    if (!lexer_take(rest, "WORK")) {
        lexer_take(rest, "TRANSACTION");
    }
}

static enum decision take_modes(struct script *script, const struct piece *piece,
                                struct lexer modes, struct error *problem)
{
    if (script->phase != SCRIPT_OPENING) {
        return refuse(piece, problem, "comes after other statements. " ONE_TRANSACTION);
    }
    return read_modes(script, modes)
               ? DECISION_PASS_OVER
               : refuse(piece, problem,
                        "may give only an isolation level, READ ONLY or READ WRITE. If a "
                        "statement follows, put a semicolon before it");
}

static bool calls(struct lexer statement, const char *function)
{
    return lexer_take(&statement, "SELECT pg_catalog .") && lexer_take(&statement, function);
}

static enum decision take_begin(struct script *script, const struct piece *piece,
                                struct lexer modes, struct error *problem)
{
    if (script->begin_line) {
        return refuse(piece, problem, "is inside another BEGIN. " ONE_TRANSACTION);
    }
    /* pg_dump puts a BEGIN around large objects only to keep their descriptors open, which the
     * job's transaction does too.
     */
    if (script->phase == SCRIPT_WORKING && lexer_is_done(modes) &&
        calls(script->splitter.lexer, "lo_open")) {
        script->begin_line = piece->line;
        script->in_large_objects = true;
        return DECISION_PASS_OVER;
    }
    script->begin_line = script->phase == SCRIPT_OPENING ? piece->line : 0;
    return take_modes(script, piece, modes, problem);
}

static bool is_assignment(const struct piece *piece)
{
    CLEANUP(arena_free) struct arena arena = {0};
    struct assignment assignment;
    return assignment_read(piece->tokens, &arena, &assignment) && !assignment.unreadable;
}

/* The line of the next statement that does more than change a setting, or 0. */
static size_t next_work(struct splitter ahead)
{
    for (struct piece piece; splitter_next(&ahead, &piece);) {
        if (piece.kind == PIECE_STATEMENT && !is_assignment(&piece)) {
            return piece.line;
        }
    }
    return 0;
}

static enum decision take_commit(struct script *script, const struct piece *piece,
                                 struct lexer rest, struct error *problem)
{
    bool begun = script->begin_line != 0;
    script->begin_line = 0;
    set_phase(script, SCRIPT_WORKING);
    skip_optional_word(&rest);
    lexer_take(&rest, "AND NO CHAIN");
    if (!begun || !lexer_is_done(rest)) {
        return refuse(piece, problem, "does not end an outer BEGIN. " ONE_TRANSACTION);
    }
    if (script->in_large_objects) {
        script->in_large_objects = false;
        return DECISION_PASS_OVER;
    }
    size_t line = next_work(script->splitter);
    if (line) {
        CLEANUP(memory_release)
        char *why = memory_format("comes before the statement on line %zu. " ONE_TRANSACTION, line);
        return refuse(piece, problem, why);
    }
    set_phase(script, SCRIPT_COMMITTED);
    return DECISION_PASS_OVER;
}

static bool read_savepoint(struct lexer rest, char name[NAME_SIZE])
{
    CLEANUP(arena_free) struct arena arena = {0};
    struct token token = lexer_next(&rest);
    const char *value = token_value(token, &arena);
    if (!value || !lexer_is_done(rest)) {
        return false;
    }
    *(char *)mempcpy(name, value, text_valid_prefix(value, strnlen(value, NAME_SIZE - 1))) = '\0';
    return strncmp(name, OWN_SAVEPOINTS, strlen(OWN_SAVEPOINTS)) != 0;
}

static enum decision take_savepoint(struct script *script, const struct piece *piece,
                                    struct lexer rest, struct error *problem)
{
    struct savepoint savepoint = {.rows_changed = script->rows_changed};
    if (!read_savepoint(rest, savepoint.name)) {
        return refuse(piece, problem, "needs one name, which does not begin with " OWN_SAVEPOINTS);
    }
    if (script->savepoint_count == SCRIPT_SAVEPOINTS_MAX) {
        return refuse(piece, problem, "is one more than the 10000 that may be open; RELEASE some");
    }
    script->savepoints = memory_grow(script->savepoints, &script->savepoint_capacity,
                                     script->savepoint_count + 1, sizeof savepoint);
    script->savepoints[script->savepoint_count++] = savepoint;
    return DECISION_SEND;
}

/* A script may name only its own savepoints. Any other is Settle's, or an earlier job's, whose
 * effect a ROLLBACK TO would take back. */
static enum decision return_to_savepoint(struct script *script, const struct piece *piece,
                                         struct lexer rest, bool rolls_back, struct error *problem)
{
    char name[NAME_SIZE];
    struct lexer ahead = rest;
    if (lexer_take(&ahead, "SAVEPOINT") && !lexer_is_done(ahead)) {
        rest = ahead;
    }
    for (size_t i = read_savepoint(rest, name) ? script->savepoint_count : 0; i-- > 0;) {
        if (strcmp(script->savepoints[i].name, name) == 0) {
            script->savepoint_count = i + rolls_back;
            if (rolls_back) {
                script->rows_changed = script->savepoints[i].rows_changed;
            }
            return DECISION_SEND;
        }
    }
    return refuse(piece, problem, "names no savepoint that the script has open");
}

static enum decision take_control(struct script *script, const struct piece *piece,
                                  struct error *problem)
{
    struct lexer rest = piece->tokens;
    if (lexer_take(&rest, "BEGIN") || lexer_take(&rest, "START")) {
        skip_optional_word(&rest);
        return take_begin(script, piece, rest, problem);
    }
    if (lexer_take(&rest, "SET TRANSACTION") || lexer_take(&rest, "SET LOCAL TRANSACTION")) {
        return take_modes(script, piece, rest, problem);
    }
    if (lexer_take(&rest, "COMMIT") || lexer_take(&rest, "END")) {
        return take_commit(script, piece, rest, problem);
    }
    set_phase(script, SCRIPT_WORKING);
    if (lexer_take(&rest, "SAVEPOINT")) {
        return take_savepoint(script, piece, rest, problem);
    }
    if (lexer_take(&rest, "RELEASE")) {
        return return_to_savepoint(script, piece, rest, false, problem);
    }
    if (lexer_take(&rest, "ROLLBACK")) {
        skip_optional_word(&rest);
        if (lexer_take(&rest, "TO")) {
            return return_to_savepoint(script, piece, rest, true, problem);
        }
        script->begin_line = 0;
    }
    return refuse(piece, problem, "controls the transaction; remove it. " ONE_TRANSACTION);
}

/* A RESET of READ ONLY does no harm, since a read-only job is rolled back whatever it does. */
static bool sets_transaction_mode(const struct assignment *assignment)
{
    if (assignment_is_of(assignment, "transaction_read_only")) {
        return assignment->value || assignment->unreadable;
    }
    return assignment_is_of(assignment, "transaction_isolation") ||
           assignment_is_of(assignment, "transaction_deferrable");
}

static enum decision take_piece(struct script *script, struct piece *piece, struct error *problem)
{
    if (!script_check_piece(script, piece, problem)) {
        return DECISION_REFUSE;
    }
    if (piece->kind != PIECE_STATEMENT || script->phase == SCRIPT_COMMITTED) {
        return DECISION_PASS_OVER;
    }
    if (statement_controls_transaction(piece->tokens)) {
        return take_control(script, piece, problem);
    }
    /* A BEGIN that holds more than large objects is not pg_dump's, so the usual rules apply to it.
     */
    if (script->in_large_objects && !calls(piece->tokens, "lo_open") &&
        !calls(piece->tokens, "lowrite") && !calls(piece->tokens, "lo_close")) {
        script->in_large_objects = false;
        return refuse(piece, problem, "is inside a BEGIN that is not the first. " ONE_TRANSACTION);
    }
    CLEANUP(arena_free) struct arena arena = {0};
    struct assignment assignment;
    if (!assignment_read(piece->tokens, &arena, &assignment)) {
        set_phase(script, SCRIPT_WORKING);
    } else if (sets_transaction_mode(&assignment)) {
        return refuse(piece, problem, "controls the transaction; say it in the script's BEGIN");
    }
    return DECISION_SEND;
}

enum script_finding script_next(struct script *script, struct piece *piece, struct error *problem)
{
    while (splitter_next(&script->splitter, piece)) {
        if (piece->kind == PIECE_UNFINISHED) {
            return SCRIPT_PAUSE;
        }
        enum decision decision = take_piece(script, piece, problem);
        if (decision != DECISION_PASS_OVER) {
            return decision == DECISION_SEND ? SCRIPT_STATEMENT : SCRIPT_PROBLEM;
        }
    }
    if (!script->begin_line) {
        return SCRIPT_END;
    }
    piece->line = script->begin_line;
    script->begin_line = 0;
    error_set(problem, ERROR_INVALID, "this BEGIN has no COMMIT; is the script cut short?");
    return SCRIPT_PROBLEM;
}

struct script script_of(const struct entry *entry)
{
    bool backslash_escapes = false;
    for (uint32_t i = 0; i < entry->setting_count; i++) {
        if (strcasecmp(entry->settings[i].name, "standard_conforming_strings") == 0) {
            backslash_escapes = assignment_value_is_off(entry->settings[i].value);
        }
    }
    return (struct script){splitter_of(entry->run.sql, entry->line, backslash_escapes)};
}

static struct script read_opening(const struct entry *entry)
{
    struct script script = script_of(entry);
    struct piece piece;
    struct error problem;
    while (script.phase == SCRIPT_OPENING &&
           script_next(&script, &piece, &problem) == SCRIPT_STATEMENT) {
    }
    return script;
}

void script_apply_begin(struct entry *entry)
{
    CLEANUP(script_free) struct script script = read_opening(entry);
    entry->isolation = entry->isolation == ISOLATION_DEFAULT ? script.isolation : entry->isolation;
    entry->read_only |= script.read_only;
}

bool script_gets_its_isolation(const struct entry *entry)
{
    CLEANUP(script_free) struct script script = read_opening(entry);
    return script.isolation == ISOLATION_DEFAULT || script.isolation == entry->isolation;
}

bool script_check(const struct entry *entry, struct error *error)
{
    CLEANUP(script_free) struct script script = script_of(entry);
    CLEANUP(buffer_free) struct buffer message = {0};
    struct piece piece;
    size_t count = 0;
    enum script_finding finding;
    while (count < SCRIPT_PROBLEMS_MAX &&
           (finding = script_next(&script, &piece, error)) != SCRIPT_END) {
        if (finding == SCRIPT_PROBLEM && count++ == 0) {
            buffer_add_format(&message, "line %zu: %s", piece.line, error->message);
        } else if (finding == SCRIPT_PROBLEM) {
            buffer_add_format(&message, "%s line %zu", count == 2 ? ". Also refused:" : ",",
                              piece.line);
        }
    }
    return count == 0 || error_set(error, ERROR_INVALID, "%s", message.data);
}
