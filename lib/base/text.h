/* UTF-8 from users and servers, made safe to store and to show. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "base/buffer.h"

/* The length of the longest prefix that is valid UTF-8. */
size_t text_valid_prefix(const char *text, size_t length);
/* Either may be NULL, which equals only NULL. */
bool text_equal(const char *one, const char *other);
size_t text_count(const char *text, size_t length, char byte);
/* Adds the text with U+FFFD in place of each invalid byte. */
void text_add_valid(struct buffer *out, const char *text, size_t length);
/* Whether it looks like a connection string with a password, even a malformed one. */
bool text_may_hold_password(const char *text);
/* Adds the text for a terminal or a log: control characters (C0, DEL, C1, direction overrides)
 * and invalid bytes become visible escapes such as \n and \x1b. */
void text_add_printable(struct buffer *out, const char *text, size_t length);
/* Turns CRLF or CR into LF, if the text has no other kind of line end: in a text with plain ones, a
 * carriage return may be data. Fingerprints depend on this. */
void text_make_line_ends_plain(struct buffer *text);
