#include "cli/compose/sql_source.h"

#include <stdarg.h>
#include <string.h>
#include <strings.h>

#include "base/memory.h"
#include "cli/base/input.h"
#include "cli/base/output.h"
#include "model/statement.h"

void source_free(struct source *source)
{
    buffer_free(&source->text);
}

void source_refuse(struct source *source, size_t line, const char *format, ...)
{
    if (source->problem_count++ >= SCRIPT_PROBLEMS_MAX) {
        return;
    }
    CLEANUP(buffer_free) struct buffer message = {0};
    va_list arguments;
    va_start(arguments, format);
    buffer_add_vformat(&message, format, arguments);
    va_end(arguments);
    say("%s: line %zu: %s", source->label, line, message.data);
}

/* What --set gives for standard_conforming_strings, or NULL. */
static const char *stated_conformance(const struct args *args)
{
    static const char setting[] = "standard_conforming_strings=";
    const char *value = NULL;
    size_t at = 0;
    for (const char *given; (given = args_next(args, "set", &at));) {
        if (strncasecmp(given, setting, strlen(setting)) == 0) {
            value = given + strlen(setting);
        }
    }
    return value;
}

struct splitter source_splitter(const struct args *args, const char *sql)
{
    return splitter_of(sql, 1, assignment_value_is_off(stated_conformance(args)));
}

struct script source_script(const struct source *source)
{
    bool escapes =
        source->seems_escaped || assignment_value_is_off(stated_conformance(source->args));
    return (struct script){splitter_of(buffer_text(&source->text), source->line, escapes)};
}

/* The line of the first string that ends elsewhere if a backslash escapes a quote. 0 if there is
 * none, or if the text is then no SQL, as with most that have a string such as 'C:\'. */
static size_t find_escaped_quote(const struct source *source)
{
    struct splitter escaping = splitter_of(buffer_text(&source->text), source->line, true);
    struct splitter plain = splitter_of(buffer_text(&source->text), source->line, false);
    size_t line = 0;
    for (struct piece piece, other; splitter_next(&escaping, &piece);) {
        bool compares = line == 0 && splitter_next(&plain, &other);
        struct lexer tokens = piece.tokens;
        for (struct token token; (token = lexer_next(&tokens)).type != TOKEN_END;) {
            if (token.type == TOKEN_UNCLOSED ||
                (token.type == TOKEN_COMMAND && piece.kind == PIECE_STATEMENT)) {
                return 0;
            }
            if (compares && line == 0 && lexer_next(&other.tokens).length != token.length) {
                line = piece_line_at(&piece, token.text);
            }
        }
    }
    return line;
}

void source_check_escapes(struct source *source)
{
    bool may_differ =
        !stated_conformance(source->args) && strstr(buffer_text(&source->text), "\\'");
    size_t line = may_differ ? find_escaped_quote(source) : 0;
    if (line) {
        source->seems_escaped = true;
        source_refuse(source, line,
                      "where this string ends depends on the target. If \\' is a quote inside it, "
                      "give --set standard_conforming_strings=off; if it ends the string, "
                      "--set standard_conforming_strings=on");
    }
}

void source_check_encoding(struct source *source)
{
    if (args_has(source->args, "encoding") || input_is_ascii(buffer_text(&source->text))) {
        return;
    }
    struct splitter splitter = source_script(source).splitter;
    for (struct piece piece; splitter_next(&splitter, &piece);) {
        CLEANUP(arena_free) struct arena arena = {0};
        struct assignment assignment;
        if (assignment_read(piece.tokens, &arena, &assignment) &&
            assignment_leaves_utf8(&assignment)) {
            source_refuse(source, piece.line,
                          "this sets another client_encoding, but the text looks like UTF-8; say "
                          "which it is with --encoding");
        }
    }
}

static struct source_shape shape_of(struct splitter splitter)
{
    struct source_shape shape = {0};
    for (struct piece piece; splitter_next(&splitter, &piece);) {
        shape.statement_count += piece.kind == PIECE_STATEMENT;
        shape.is_script |= piece.kind == PIECE_COMMAND || piece.copy != COPY_NONE;
        if (piece.param_count > shape.param_count) {
            shape.param_count = piece.param_count;
        }
    }
    shape.is_script |= shape.statement_count != 1;
    return shape;
}

struct source_shape source_shape(const struct source *source)
{
    return shape_of(source_script(source).splitter);
}

/* Of a text that is no script. On false, `line` is that of the problem. */
static bool check_statement(struct script script, size_t *line, struct error *problem)
{
    for (struct piece piece; splitter_next(&script.splitter, &piece);) {
        bool plain;
        bool valid = script_check_piece(&script, &piece, problem);
        *line = piece.line;
        if (valid && statement_controls_transaction(piece.tokens)) {
            return error_set(problem, ERROR_INVALID,
                             "this controls the transaction, but each job has one of its own; "
                             "--atomic puts all jobs in one");
        }
        if (!valid ||
            (piece.kind == PIECE_STATEMENT && !statement_check(piece.text, &plain, problem))) {
            return false;
        }
    }
    return true;
}

void source_check(struct source *source, struct source_shape shape)
{
    CLEANUP(script_free) struct script script = source_script(source);
    struct error problem;
    struct piece piece;
    if (!shape.is_script) {
        if (!check_statement(script, &piece.line, &problem)) {
            source_refuse(source, piece.line, "%s", problem.message);
        }
        return;
    }
    for (enum script_finding finding; (finding = script_next(&script, &piece, &problem));) {
        if (finding == SCRIPT_PROBLEM) {
            source_refuse(source, piece.line, "%s", problem.message);
        } else if (piece.param_count > 0) {
            source_refuse(source, piece.line,
                          "several statements in one job cannot have parameters; give each its own "
                          "-c, or use :name and -v");
        }
    }
}

bool source_is_harmless(const struct assignment *assignment)
{
    return assignment_is_of(assignment, "client_encoding") ||
           assignment_is_of(assignment, "application_name") ||
           assignment_is_of(assignment, "synchronous_commit") ||
           assignment_is_of(assignment, "idle_in_transaction_session_timeout");
}

bool source_mentions(const struct piece *piece, const char *words)
{
    CLEANUP(memory_release) char *text = memory_bytes(piece->text, piece->length);
    return strcasestr(text, words) != NULL;
}

bool source_hides_setting(const struct piece *piece)
{
    struct lexer tokens = piece->tokens;
    if (!lexer_take(&tokens, "DO")) {
        return lexer_finds(tokens, "set_config (");
    }
    /* The body of a DO is a string, which may hold strings that it executes. */
    return source_mentions(piece, "set_config") || source_mentions(piece, "set search_path") ||
           source_mentions(piece, "set schema '") || source_mentions(piece, "set role") ||
           source_mentions(piece, "set session");
}

bool source_count_params(const struct args *args, const char *sql, size_t *count,
                         struct error *error)
{
    struct script script = {source_splitter(args, sql)};
    struct source_shape shape = shape_of(script.splitter);
    size_t line;
    *count = shape.param_count;
    if (!check_statement(script, &line, error)) {
        return error_prefix(error, "line %zu: ", line);
    }
    return !shape.is_script ||
           error_set(error, ERROR_INVALID,
                     "it has %zu statements, but must be one statement and nothing else",
                     shape.statement_count);
}
