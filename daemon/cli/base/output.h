/* Text for people. Results go to standard output and messages to standard error. Each call prints
 * one line, wrapped between words on a terminal. Control characters are shown as escapes, so a
 * format must hold none. */
#pragma once

#include <stdbool.h>
#include <stdio.h>

#include "base/buffer.h"
#include "cli/base/format.h"
#include "json/read.h"

enum colour {
    COLOUR_NONE,
    COLOUR_BOLD,
    COLOUR_DIM,
    COLOUR_RED,
    COLOUR_GREEN,
    COLOUR_YELLOW,
    COLOUR_CYAN,
};

/* Keeps standard output for data: from now on the text for people all goes to standard error. */
void reserve_stdout(void);
/* Where the print functions write, apart from print_json. */
FILE *text_stream(void);

/* `settle: …` on standard error, and a further line of the same message. */
void say(const char *format, ...) __attribute__((format(printf, 1, 2)));
void say_v(const char *format, va_list values) __attribute__((format(printf, 1, 0)));
void say_more(const char *format, ...) __attribute__((format(printf, 1, 2)));
/* Rewrites the last line of the terminal on standard error; any other output wipes it. */
void say_status(const char *text);
void say_status_clear(void);

void print_line(enum colour colour, const char *format, ...) __attribute__((format(printf, 2, 3)));
void print_blank_line(void);
/* Text that is already safe, such as a rendered table. */
void print_rendered(const struct buffer *text);
void print_json(struct json value);

/* Adds what print_line would print. */
void add_line(struct buffer *out, const char *text);
/* Adds text that is already safe, in colour if text_stream is a terminal that wants it. */
void add_coloured(struct buffer *out, enum colour colour, const char *text);
/* The colour of a state, effect, verdict or event. */
enum colour colour_of(const char *word);

bool is_terminal(FILE *stream);
/* The terminal's size, or the usual one if the stream is not a terminal. */
int terminal_columns(FILE *stream);
int terminal_rows(FILE *stream);
