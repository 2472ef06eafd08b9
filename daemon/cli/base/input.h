/* Users' files as UTF-8 text without a byte-order mark, whole, and no larger than a message. */
#pragma once

#include "cli/base/args.h"

/* --encoding. */
extern const struct flag input_flags[];

enum input_kind {
    INPUT_TEXT, /* its line ends become LF */
    INPUT_SQL,  /* keeps its line ends, and must fit in a message as a JSON string */
    INPUT_JSON, /* is read without its indentation if only that makes it too large */
};

/* Reads a file, or standard input for "-", into the caller's empty buffer. */
bool input_read(const struct args *args, const char *path, enum input_kind kind,
                struct buffer *text, struct error *error);
/* The least that the text takes as a JSON string. */
size_t input_length_in_json(const char *text);
/* What messages call the file. */
const char *input_name(const char *path);
/* The line, from 1, that holds the byte at `offset`. */
size_t input_line_at(const char *text, size_t offset);
bool input_is_ascii(const char *text);
/* Takes the white space off both ends, in place. */
char *input_trim(char *text);
