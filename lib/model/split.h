/* A text of SQL, cut into pieces where psql cuts it. Pieces point into the text. A splitter is a
 * value: copy it to look ahead. */
#pragma once

#include "model/lexer.h"

enum piece_kind {
    PIECE_STATEMENT,
    PIECE_COMMAND, /* one of psql's, between statements */
    /* Comments by which goose, dbmate and sql-migrate mark a migration and its way back. */
    PIECE_UP,
    PIECE_DOWN,
    PIECE_OTHER_DOWN, /* another tool's, whose files Settle does not claim to read */
    PIECE_DIRECTIVE,  /* any other comment that speaks to goose */
    PIECE_UNFINISHED, /* the splitter's `slice` is used up; the next call goes on */
};

enum copy_kind {
    COPY_NONE,
    COPY_FROM_CLIENT,
    COPY_TO_CLIENT,
    COPY_FROM_SERVER,
    COPY_TO_SERVER,
};

struct piece {
    enum piece_kind kind;
    /* Without the semicolon. A statement keeps the block comments before it, which may be hints. */
    const char *text;
    size_t length;
    struct lexer tokens; /* starts at the first token */
    size_t line;         /* of the first token */

    size_t param_count; /* the highest $N, unless the statement defines something that takes them */
    struct token bad_token; /* the first psql command, psql variable or unclosed quote, if any */
    enum copy_kind copy;
    /* COPY_FROM_CLIENT: the lines up to \. or NULL if there is no such line, or if more SQL follows
     * the statement on the same line. */
    const char *rows;
    size_t rows_length;
};

/* What is known of the statement being read. */
struct statement_reading {
    struct token previous;
    size_t parentheses, brackets;
    bool defines;    /* CREATE or PREPARE, whose $1 is not the job's */
    bool routine;    /* CREATE FUNCTION or PROCEDURE */
    bool in_body;    /* of BEGIN ATOMIC … END */
    bool takes_keys; /* JSON_OBJECT('a':b) has colons of its own, as slices do */
};

struct splitter {
    /* Its `backslash_escapes` follows the text's SET statements. The caller may also set it.
     */
    struct lexer lexer;
    const char *text;
    const char *counted; /* how far line ends have been counted into `line` */
    size_t line;
    bool escapes_by_default;
    /* For an event loop: if not 0, one call reads about so many bytes of a statement at most. */
    size_t slice;
    struct piece unfinished;
    struct statement_reading reading;
};

struct splitter splitter_of(const char *text, size_t first_line, bool backslash_escapes);
/* Passes over comments and empty statements. False at the end of the text. */
bool splitter_next(struct splitter *splitter, struct piece *piece);
/* The line of a place in the piece, or in its rows. */
size_t piece_line_at(const struct piece *piece, const char *place);
