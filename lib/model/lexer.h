/* SQL as tokens, by the rules that PostgreSQL and psql share. Tokens point into the text, which
 * ends in a NUL. A lexer is a value: copy it to look ahead. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "base/arena.h"
#include "base/buffer.h"

enum token_type {
    TOKEN_END,
    TOKEN_WORD,     /* a keyword, or a name without quotes */
    TOKEN_NAME,     /* in double quotes */
    TOKEN_STRING,   /* of any kind, dollar quotes included */
    TOKEN_NUMBER,   /* digits and points */
    TOKEN_PARAM,    /* $1 */
    TOKEN_SYMBOL,   /* any other one character, or :: */
    TOKEN_VARIABLE, /* psql's :name, :'name', :"name" or :{?name} */
    TOKEN_COMMAND,  /* psql's backslash, with the rest of its line */
    TOKEN_CHUNK,    /* {chunk} or {chunk:alias}: see model/chunk.h */
    TOKEN_COMMENT,
    TOKEN_UNCLOSED, /* a quote or a comment that takes the rest of the text */
};

struct token {
    enum token_type type;
    const char *text;
    size_t length;
};

struct lexer {
    const char *at;
    const char *end;        /* no token begins here or later; NULL for the whole text */
    bool backslash_escapes; /* standard_conforming_strings is off */
};

/* Passes over comments. */
struct token lexer_next(struct lexer *lexer);
struct token lexer_next_or_comment(struct lexer *lexer);
/* Moves on only if the next tokens are these words, separated by spaces: "ISOLATION LEVEL". */
bool lexer_take(struct lexer *lexer, const char *words);
/* Whether the words come anywhere in the rest. */
bool lexer_finds(struct lexer lexer, const char *words);
bool lexer_is_done(struct lexer lexer);

/* Whether it is this word, in any case, or this symbol. */
bool token_is(struct token token, const char *word);
/* 1 for what opens a bracket or a CASE, -1 for what closes one, and otherwise 0. */
int token_nesting(struct token token);
/* What a word, a quoted name, a number or a string in plain quotes stands for. NULL for any other
 * token, and for a string with a backslash, whose meaning depends on a setting. */
char *token_value(struct token token, struct arena *arena);
/* Adds the name in double quotes. */
void lexer_add_name(struct buffer *out, const char *name);
