/* Users' files as UTF-8 text without a byte-order mark, whole, and no larger than a message. */
#pragma once

#include "cli/args.h"

/* --encoding. */
extern const struct flag input_flags[];

/* Reads a file, or standard input for "-", into the caller's empty buffer, with plain line ends. */
bool input_read(const struct args *args, const char *path, struct buffer *text,
                struct error *error);
/* The same, with its own line ends, and no larger than a message once it is a JSON string. */
bool input_read_sql(const struct args *args, const char *path, struct buffer *text,
                    struct error *error);
/* The same, but a file that only its indentation makes too large is read without that. */
bool input_read_json(const struct args *args, const char *path, struct buffer *text,
                     struct error *error);
/* The least that the text takes as a JSON string. */
size_t input_length_in_json(const char *text);
/* What messages call the file. */
const char *input_name(const char *path);
/* The line, from 1, that holds the byte at `offset`. */
size_t input_line_at(const char *text, size_t offset);
/* Takes the white space off both ends, in place. */
char *input_trim(char *text);
