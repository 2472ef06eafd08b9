/* Where in a script or a file an error is. */
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "exec/script.h"
#include "model/preview.h"

enum {
    OPENING_SOURCE_MAX = 1024
};

char *locate_line(const struct entry *entry, size_t line)
{
    return entry->file ? memory_format("%s:%zu", entry->file, line)
                       : memory_format("line %zu", line);
}

/* A position counts characters, from 1. */
const char *locate_position(const PGresult *error, const char *sent)
{
    const char *position = PQresultErrorField(error, PG_DIAG_STATEMENT_POSITION);
    if (!position) {
        return NULL;
    }
    for (long left = strtol(position, NULL, 10); left > 1 && *sent;) {
        left -= ((unsigned char)*++sent & 0xc0) != 0x80;
    }
    return sent;
}

static const char *copied_table(struct lexer tokens, struct arena *arena)
{
    const char *name;
    lexer_take(&tokens, "COPY");
    do {
        name = token_value(lexer_next(&tokens), arena);
    } while (lexer_take(&tokens, "."));
    return name;
}

/* A COPY's own line of an error's context begins with its table, after the word COPY in most
 * languages. The next number is that of the line among the rows. */
static size_t line_in_rows(const PGresult *error, const struct piece *piece)
{
    CLEANUP(arena_free) struct arena arena = {0};
    const char *table = copied_table(piece->tokens, &arena);
    char *rest = table ? arena_string(&arena, PQresultErrorField(error, PG_DIAG_CONTEXT)) : NULL;
    for (const char *line; (line = strsep(&rest, "\n"));) {
        line += strncmp(line, "COPY ", strlen("COPY ")) == 0 ? strlen("COPY ") : 0;
        const char *digits = strncmp(line, table, strlen(table)) == 0
                                 ? strpbrk(line + strlen(table), "123456789")
                                 : NULL;
        if (digits) {
            return piece_line_at(piece, piece->rows) - 1 + strtoul(digits, NULL, 10);
        }
    }
    return piece->line;
}

static void add_place(struct run *run, uint32_t step, const struct piece *piece, size_t line)
{
    CLEANUP(arena_free) struct arena arena = {0};
    size_t length = (size_t)(piece->tokens.end - piece->tokens.at);
    const char *start = arena_bytes(&arena, piece->tokens.at,
                                    length < OPENING_SOURCE_MAX ? length : OPENING_SOURCE_MAX);
    CLEANUP(memory_release) char *where = locate_line(run_entry(run, step), line);
    CLEANUP(memory_release) char *cause = run->failure->message;
    run->failure->message =
        memory_format("%s: %s, in: %s", where, cause ? cause : "", preview_of_sql(&arena, start));
}

void locate_timeout(struct run *run)
{
    const struct script_run *state = run->script;
    if (state && state->piece.text) {
        add_place(run, state->step, &state->piece, state->piece.line);
    }
}

void locate_failure(struct run *run, uint32_t step, const PGresult *error,
                    const struct piece *piece, const char *place)
{
    bool is_first = !run->failure;
    run_check(run, step, error);
    if (!is_first || !run->failure) {
        return;
    }
    size_t line = piece->rows ? line_in_rows(error, piece) : piece->line;
    if (place) {
        line = piece_line_at(piece, place < piece->tokens.end ? place : piece->tokens.end);
    }
    add_place(run, step, piece, line);
}

bool locate_check(struct run *run, uint32_t step, const PGresult *result, const struct piece *piece,
                  const char *sent)
{
    if (PQresultStatus(result) != PGRES_FATAL_ERROR) {
        return run_check(run, step, result);
    }
    locate_failure(run, step, result, piece, locate_position(result, sent));
    return false;
}

bool run_check_statement(struct run *run, uint32_t step, const PGresult *result)
{
    if (PQresultStatus(result) == PGRES_FATAL_ERROR && run->work->kind == STEP_DO &&
        run_entry(run, step)->file) {
        const struct entry *entry = run_entry(run, step);
        struct splitter splitter = script_of(entry).splitter;
        for (struct piece piece; splitter_next(&splitter, &piece);) {
            if (piece.kind == PIECE_STATEMENT) {
                /* With {chunk} replaced, the server's position is not one in the file. */
                const char *place =
                    run->statement.sql ? NULL : locate_position(result, entry->run.sql);
                locate_failure(run, step, result, &piece, place);
                return false;
            }
        }
    }
    return run_check(run, step, result);
}
