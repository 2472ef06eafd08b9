#include "model/split.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/memory.h"
#include "base/text.h"
#include "model/assignment.h"

#define BLANKS " \t"

/* What follows the two dashes. A space stands for any blanks, and $ for the end of the line. */
static const struct {
    const char *words;
    enum piece_kind kind;
} markers[] = {
    {"+goose up", PIECE_UP},
    {"+goose down", PIECE_DOWN},
    {"+goose no transaction", PIECE_DIRECTIVE},
    {"+goose envsub on", PIECE_DIRECTIVE},
    {"migrate:up", PIECE_UP},
    {"migrate:down", PIECE_DOWN},
    {"+migrate up", PIECE_UP},
    {"+migrate down", PIECE_DOWN},
    {"-- create above / drop below ----$", PIECE_OTHER_DOWN},
    {"down migration$", PIECE_OTHER_DOWN},
    {"// @undo$", PIECE_OTHER_DOWN},
    {"!downs$", PIECE_OTHER_DOWN},
};

static size_t count_line_ends(const char *from, const char *to)
{
    return from < to ? text_count(from, (size_t)(to - from), '\n') : 0;
}

size_t piece_line_at(const struct piece *piece, const char *place)
{
    return piece->line + count_line_ends(piece->tokens.at, place);
}

struct splitter splitter_of(const char *text, size_t first_line, bool backslash_escapes)
{
    return (struct splitter){
        {text, NULL, backslash_escapes}, text, text, first_line, backslash_escapes};
}

static bool comment_matches(const char *at, const char *words)
{
    at += strspn(at, BLANKS);
    for (; *words && *words != '$'; words++) {
        if (*words == ' ') {
            at += strspn(at, BLANKS);
        } else if (strncasecmp(at++, words, 1) != 0) {
            return false;
        }
    }
    return *words ? strchr("\r\n", at[strspn(at, BLANKS)]) : strchr(BLANKS "\r\n", *at);
}

/* PIECE_STATEMENT for a comment that is no marker. */
static enum piece_kind marker_kind(const struct splitter *splitter, struct token token)
{
    if (token.type != TOKEN_COMMENT || token.text[0] != '-') {
        return PIECE_STATEMENT;
    }
    const char *start = token.text;
    while (start > splitter->text && strchr(BLANKS, start[-1])) {
        start--;
    }
    bool begins_line = start == splitter->text || start[-1] == '\n';
    for (size_t i = 0; begins_line && i < COUNT_OF(markers); i++) {
        if (comment_matches(token.text + 2, markers[i].words)) {
            return markers[i].kind;
        }
    }
    return PIECE_STATEMENT;
}

static void note_symbol(struct statement_reading *reading, char symbol)
{
    size_t *depth = strchr("()", symbol) ? &reading->parentheses : &reading->brackets;
    if (symbol == '(' || symbol == '[') {
        (*depth)++;
    } else if ((symbol == ')' || symbol == ']') && *depth > 0) {
        (*depth)--;
    }
}

/* Finds the end of BEGIN ATOMIC by the server's rule. psql only counts BEGIN, CASE and END, and so
 * may send two statements as one, but here each piece must be exactly one. */
static void note_body(struct statement_reading *reading, struct token word)
{
    if (!reading->in_body) {
        reading->in_body = token_is(reading->previous, "BEGIN") && token_is(word, "ATOMIC");
    } else if (token_is(word, "END")) {
        reading->in_body =
            !token_is(reading->previous, ";") && !token_is(reading->previous, "ATOMIC");
    }
}

static void note_token(struct statement_reading *reading, struct token token, struct piece *piece)
{
    bool bad = token.type == TOKEN_COMMAND || token.type == TOKEN_UNCLOSED ||
               (token.type == TOKEN_VARIABLE && reading->brackets == 0 && !reading->takes_keys);
    if (bad && piece->bad_token.type == TOKEN_END) {
        piece->bad_token = token;
    } else if (token.type == TOKEN_SYMBOL) {
        note_symbol(reading, token.text[0]);
    } else if (token.type == TOKEN_PARAM && !reading->defines) {
        size_t number = strtoul(token.text + 1, NULL, 10);
        piece->param_count = number > piece->param_count ? number : piece->param_count;
    } else if (token.type == TOKEN_WORD) {
        reading->takes_keys |= token_is(token, "JSON_OBJECT") || token_is(token, "JSON_OBJECTAGG");
        if (reading->routine && reading->parentheses == 0) {
            note_body(reading, token);
        }
    }
    reading->previous = token;
}

static struct statement_reading begin_reading(struct lexer tokens)
{
    struct token first = lexer_next(&tokens);
    if (!token_is(first, "CREATE")) {
        return (struct statement_reading){.defines = token_is(first, "PREPARE")};
    }
    lexer_take(&tokens, "OR REPLACE");
    bool routine = lexer_take(&tokens, "FUNCTION") || lexer_take(&tokens, "PROCEDURE");
    return (struct statement_reading){.defines = true, .routine = routine};
}

/* The last statement of a migration's half needs no semicolon, so the next half ends it too.
 * Returns whether the statement has ended. */
static bool read_statement(struct splitter *splitter, struct piece *piece)
{
    struct lexer *lexer = &splitter->lexer;
    struct statement_reading *reading = &splitter->reading;
    const char *start = lexer->at;
    while (splitter->slice == 0 || (size_t)(lexer->at - start) < splitter->slice) {
        struct token token = lexer_next_or_comment(lexer);
        enum piece_kind marker = marker_kind(splitter, token);
        if (marker != PIECE_STATEMENT && marker != PIECE_DIRECTIVE) {
            lexer->at = token.text;
            return true;
        }
        if (token.type == TOKEN_END ||
            (*token.text == ';' && reading->parentheses == 0 && !reading->in_body)) {
            return true;
        }
        if (token.type != TOKEN_COMMENT) {
            note_token(reading, token, piece);
            piece->length = (size_t)(lexer->at - piece->text);
        }
    }
    return false;
}

/* The server takes STDIN and STDOUT alike for the client, in either direction. */
static enum copy_kind copy_kind(struct lexer tokens)
{
    if (!lexer_take(&tokens, "COPY")) {
        return COPY_NONE;
    }
    struct statement_reading reading = {0};
    for (struct token token; (token = lexer_next(&tokens)).type != TOKEN_END;) {
        bool from = token_is(token, "FROM");
        if (token.type == TOKEN_SYMBOL) {
            note_symbol(&reading, token.text[0]);
        } else if ((from || token_is(token, "TO")) && reading.parentheses == 0 &&
                   !token_is(reading.previous, ".")) {
            if (lexer_take(&tokens, "STDIN") || lexer_take(&tokens, "STDOUT")) {
                return from ? COPY_FROM_CLIENT : COPY_TO_CLIENT;
            }
            return from ? COPY_FROM_SERVER : COPY_TO_SERVER;
        }
        reading.previous = token;
    }
    return COPY_NONE;
}

static bool ends_rows(const char *line)
{
    return line[0] == '\\' && line[1] == '.' &&
           (line[2] == '\0' || line[2] == '\n' ||
            (line[2] == '\r' && (line[3] == '\0' || line[3] == '\n')));
}

static const char *next_line(const char *at)
{
    at = strchrnul(at, '\n');
    return at + (*at == '\n');
}

static void read_rows(struct lexer *lexer, struct piece *piece)
{
    const char *rest = lexer->at + strspn(lexer->at, BLANKS "\r;");
    const char *rows = next_line(rest);
    const char *end = rows;
    while (*end && !ends_rows(end)) {
        end = next_line(end);
    }
    if (*end && (*rest == '\n' || (rest[0] == '-' && rest[1] == '-'))) {
        piece->rows = rows;
        piece->rows_length = (size_t)(end - rows);
    }
    lexer->at = next_line(end);
}

static void follow_escapes(struct splitter *splitter, struct lexer statement)
{
    CLEANUP(arena_free) struct arena arena = {0};
    struct assignment assignment;
    if (assignment_read(statement, &arena, &assignment) &&
        (!assignment.name || assignment_is_of(&assignment, "standard_conforming_strings"))) {
        splitter->lexer.backslash_escapes = assignment.value
                                                ? assignment_value_is_off(assignment.value)
                                                : splitter->escapes_by_default;
    }
}

/* Returns the piece's first token, and sets its kind and where its text begins. */
static struct token find_start(struct splitter *splitter, struct piece *piece)
{
    const char *comment = NULL;
    for (;;) {
        struct token token = lexer_next_or_comment(&splitter->lexer);
        piece->kind = token.type == TOKEN_COMMAND ? PIECE_COMMAND : marker_kind(splitter, token);
        if (piece->kind != PIECE_STATEMENT || (token.type != TOKEN_COMMENT && *token.text != ';')) {
            piece->text = comment && piece->kind == PIECE_STATEMENT ? comment : token.text;
            return token;
        }
        if (*token.text == ';') {
            comment = NULL;
        } else if (*token.text == '/' && !comment) {
            comment = token.text;
        }
    }
}

static bool begin_piece(struct splitter *splitter, struct piece *piece)
{
    *piece = (struct piece){0};
    struct token first = find_start(splitter, piece);
    if (first.type == TOKEN_END) {
        return false;
    }
    splitter->line += count_line_ends(splitter->counted, first.text);
    splitter->counted = first.text;
    piece->line = splitter->line;
    piece->length = first.length;
    piece->tokens = (struct lexer){first.text, NULL, splitter->lexer.backslash_escapes};
    if (piece->kind == PIECE_STATEMENT) {
        splitter->reading = begin_reading(piece->tokens);
        splitter->lexer.at = first.text;
    }
    return true;
}

bool splitter_next(struct splitter *splitter, struct piece *piece)
{
    *piece = splitter->unfinished;
    splitter->unfinished.text = NULL;
    if (!piece->text && !begin_piece(splitter, piece)) {
        return false;
    }
    if (piece->kind == PIECE_STATEMENT && !read_statement(splitter, piece)) {
        splitter->unfinished = *piece;
        *piece = (struct piece){PIECE_UNFINISHED};
        return true;
    }
    piece->tokens.end = piece->text + piece->length;
    piece->copy = copy_kind(piece->tokens);
    if (piece->copy == COPY_FROM_CLIENT) {
        read_rows(&splitter->lexer, piece);
    }
    follow_escapes(splitter, piece->tokens);
    return true;
}
