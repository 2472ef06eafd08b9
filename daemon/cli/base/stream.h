/* A user's file, a piece at a time, as UTF-8 text without a byte-order mark. Errors name the line,
 * but not the file. */
#pragma once

#include <iconv.h>
#include <stdio.h>

#include "base/buffer.h"
#include "base/error.h"

#define BYTE_ORDER_MARK "\xef\xbb\xbf"

struct stream {
    FILE *file;
    const char *encoding; /* NULL for UTF-8 */
    iconv_t converter;
    struct buffer bytes; /* read, and not yet text: the beginning of a character */
    size_t bytes_read;
    size_t line_ends;
    bool ended;
};

/* "-" is standard input, and `encoding` may be NULL. Close the stream whatever the result. */
bool stream_open(struct stream *stream, const char *path, const char *encoding,
                 struct error *error);
/* Adds to the text until that is longer than `length`, or the file has ended. */
bool stream_fill(struct stream *stream, struct buffer *text, size_t length, struct error *error);
void stream_close(struct stream *stream);
