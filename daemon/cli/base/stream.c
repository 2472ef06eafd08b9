#include "cli/base/stream.h"

#include <errno.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>

#include "base/memory.h"
#include "base/text.h"

#define SAVE_AS_CSV                                                                                \
    "Open it in a spreadsheet, choose Save As and \"CSV UTF-8\", and give that file to --csv"

enum {
    /* Well over the 64 MiB that a message holds, since a CSV file may have columns to spare. */
    FILE_MAX = 512 * 1024 * 1024,
    READ_SIZE = 64 * 1024,
    /* The longest character of UTF-8, and so the most that one byte of any encoding becomes. */
    CHARACTER_MAX = 4,
};

static bool refuse_size(struct error *error)
{
    return error_set(error, ERROR_TOO_LARGE, "it is larger than 512 MiB; split it");
}

bool stream_open(struct stream *stream, const char *path, const char *encoding, struct error *error)
{
    struct stat status;
    *stream = (struct stream){.file = strcmp(path, "-") == 0 ? stdin : fopen(path, "rbe")};
    if (!stream->file) {
        return error_set(error, ERROR_INVALID, "%s", strerror(errno));
    }
    if (encoding && strcasecmp(encoding, "utf-8") != 0 && strcasecmp(encoding, "utf8") != 0) {
        stream->converter = iconv_open("UTF-8", encoding);
        if ((intptr_t)stream->converter == -1) {
            return error_set(error, ERROR_INVALID,
                             "--encoding %s is not known; `iconv --list` names those that are",
                             encoding);
        }
        stream->encoding = encoding;
    }
    return fstat(fileno(stream->file), &status) != 0 || status.st_size <= FILE_MAX ||
           refuse_size(error);
}

void stream_close(struct stream *stream)
{
    if (stream->file && stream->file != stdin) {
        fclose(stream->file);
    }
    if (stream->encoding) {
        iconv_close(stream->converter);
    }
    buffer_free(&stream->bytes);
}

static bool begins_with(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

static bool check_format(const struct stream *stream, struct error *error)
{
    static const char *const formats[][2] = {
        {"PK\3\4", "an .xlsx or .ods workbook, or another zip archive. " SAVE_AS_CSV},
        {"\xd0\xcf\x11\xe0", "an .xls workbook, or an .xlsx with a password. " SAVE_AS_CSV},
        {"\x1f\x8b", "compressed with gzip. Unpack it, or pipe it in from zcat"},
        {"PGDMP", "an archive of pg_dump. Make SQL of it with pg_restore -f FILE.sql"},
    };
    for (size_t i = 0; i < COUNT_OF(formats); i++) {
        if (begins_with(stream->bytes.data, formats[i][0])) {
            return error_set(error, ERROR_INVALID, "it is no text, but %s", formats[i][1]);
        }
    }
    return !stream->encoding || !begins_with(stream->bytes.data, BYTE_ORDER_MARK) ||
           error_set(error, ERROR_INVALID, "it is marked as UTF-8; leave --encoding out");
}

static bool read_bytes(struct stream *stream, struct error *error)
{
    struct buffer *bytes = &stream->bytes;
    size_t count = fread(buffer_reserve(bytes, READ_SIZE), 1, READ_SIZE, stream->file);
    if (ferror(stream->file)) {
        return error_set(error, ERROR_INVALID, "%s", strerror(errno));
    }
    buffer_set_length(bytes, bytes->length + count);
    stream->bytes_read += count;
    stream->ended = count < READ_SIZE;
    return stream->bytes_read <= FILE_MAX || refuse_size(error);
}

/* Moves the valid bytes to the text. False if the rest is invalid whatever bytes follow. */
static bool decode(struct stream *stream, struct buffer *text)
{
    char *from = stream->bytes.data;
    size_t left = stream->bytes.length;
    bool valid;
    if (stream->encoding) {
        size_t room = left * CHARACTER_MAX;
        char *to = buffer_reserve(text, room);
        valid = iconv(stream->converter, &from, &left, &to, &room) != (size_t)-1 || errno != EILSEQ;
        buffer_set_length(text, (size_t)(to - text->data));
    } else {
        size_t length = text_valid_prefix(from, left);
        buffer_add(text, from, length);
        from += length;
        left -= length;
        valid = left < CHARACTER_MAX;
    }
    buffer_drop(&stream->bytes, (size_t)(from - stream->bytes.data));
    return valid && (left == 0 || !stream->ended);
}

static bool read_piece(struct stream *stream, struct buffer *text, struct error *error)
{
    bool first = stream->bytes_read == 0;
    size_t start = text->length;
    if (!read_bytes(stream, error) || (first && !check_format(stream, error))) {
        return false;
    }
    bool valid = decode(stream, text);
    size_t length = strlen(text->data + start);
    stream->line_ends += text_count(text->data + start, length, '\n');
    if (start + length < text->length) {
        return error_set(error, ERROR_INVALID,
                         "line %zu holds a NUL byte, which PostgreSQL's text cannot. Remove it or, "
                         "if the file is UTF-16, give --encoding utf-16le or utf-16be",
                         stream->line_ends + 1);
    }
    if (first && begins_with(text->data, BYTE_ORDER_MARK)) {
        buffer_drop(text, strlen(BYTE_ORDER_MARK));
    }
    if (!valid && stream->encoding) {
        return error_set(error, ERROR_INVALID, "line %zu is not valid %s", stream->line_ends + 1,
                         stream->encoding);
    }
    return valid ||
           error_set(error, ERROR_INVALID,
                     "line %zu is not UTF-8 text (byte 0x%02x). Save the file as UTF-8, or name "
                     "its encoding, as in --encoding windows-1252 or --encoding utf-16",
                     stream->line_ends + 1, (unsigned char)stream->bytes.data[0]);
}

bool stream_fill(struct stream *stream, struct buffer *text, size_t length, struct error *error)
{
    while (!stream->ended && text->length <= length) {
        if (!read_piece(stream, text, error)) {
            return false;
        }
    }
    return true;
}
