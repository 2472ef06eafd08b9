#include "cli/input.h"

#include <errno.h>
#include <iconv.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

#include "base/memory.h"
#include "base/text.h"

#define BYTE_ORDER_MARK "\xef\xbb\xbf"

enum {
    /* Well over the 64 MiB that a message holds, since a CSV file may have columns to spare. */
    INPUT_MAX = 512 * 1024 * 1024,
    READ_SIZE = 64 * 1024,
    /* No encoding needs more bytes of UTF-8 than this for one of its own. */
    GROWTH_MAX = 4,
};

const struct flag input_flags[] = {
    {"encoding", 0, FLAG_TEXT, "NAME", NULL,
     "how the files are encoded, such as windows-1252 or utf-16 (utf-8)"},
    {0},
};

const char *input_name(const char *path)
{
    return strcmp(path, "-") == 0 ? "standard input" : path;
}

size_t input_line_at(const char *text, size_t offset)
{
    size_t line = 1;
    for (size_t i = 0; i < offset; i++) {
        line += text[i] == '\n';
    }
    return line;
}

char *input_trim(char *text)
{
    static const char spaces[] = " \t\r\n\f\v";
    text += strspn(text, spaces);
    size_t length = strlen(text);
    while (length > 0 && strchr(spaces, text[length - 1])) {
        text[--length] = '\0';
    }
    return text;
}

static bool read_bytes(const char *path, struct buffer *bytes, struct error *error)
{
    FILE *file = strcmp(path, "-") == 0 ? stdin : fopen(path, "rbe");
    if (!file) {
        return error_set(error, ERROR_INVALID, "%s", strerror(errno));
    }
    size_t count;
    do {
        count = fread(buffer_reserve(bytes, READ_SIZE), 1, READ_SIZE, file);
        buffer_set_length(bytes, bytes->length + count);
    } while (count == READ_SIZE && bytes->length <= INPUT_MAX);
    int cause = ferror(file) ? errno : 0;
    if (file != stdin) {
        fclose(file);
    }
    if (cause != 0) {
        return error_set(error, ERROR_INVALID, "%s", strerror(cause));
    }
    return bytes->length <= INPUT_MAX ||
           error_set(error, ERROR_TOO_LARGE, "it is larger than 512 MiB; split it");
}

static bool has_byte_order_mark(const struct buffer *text)
{
    return strncmp(buffer_text(text), BYTE_ORDER_MARK, strlen(BYTE_ORDER_MARK)) == 0;
}

static bool convert(const char *encoding, struct buffer *text, struct error *error)
{
    if (has_byte_order_mark(text)) {
        return error_set(error, ERROR_INVALID, "it is marked as UTF-8; leave --encoding out");
    }
    iconv_t converter = iconv_open("UTF-8", encoding);
    if ((intptr_t)converter == -1) {
        return error_set(error, ERROR_INVALID,
                         "--encoding %s is not known; `iconv --list` names those that are",
                         encoding);
    }
    struct buffer converted = {0};
    char *from = text->data;
    size_t from_left = text->length;
    size_t to_left = text->length * GROWTH_MAX;
    char *to = buffer_reserve(&converted, to_left);
    bool done = iconv(converter, &from, &from_left, &to, &to_left) != (size_t)-1;
    iconv_close(converter);
    buffer_set_length(&converted, (size_t)(to - converted.data));
    buffer_free(text);
    *text = converted;
    return done || error_set(error, ERROR_INVALID, "line %zu is not valid %s",
                             input_line_at(text->data, text->length), encoding);
}

static bool check_text(const struct buffer *text, struct error *error)
{
    size_t valid = text_valid_prefix(text->data, strlen(text->data));
    if (valid < text->length && text->data[valid] == '\0') {
        return error_set(error, ERROR_INVALID,
                         "line %zu holds a NUL byte, which PostgreSQL's text cannot. Remove it or, "
                         "if the file is UTF-16, give --encoding utf-16le or utf-16be",
                         input_line_at(text->data, valid));
    }
    return valid == text->length ||
           error_set(error, ERROR_INVALID,
                     "line %zu is not UTF-8 text (byte 0x%02x). Save the file as UTF-8, or name "
                     "its encoding, as in --encoding windows-1252 or --encoding utf-16",
                     input_line_at(text->data, valid), (unsigned char)text->data[valid]);
}

/* The same text must make the same work wherever it was saved, or a key would conflict with itself.
 * In a file that also has plain line ends, a carriage return may be data and is left alone. */
static void make_plain(struct buffer *text)
{
    char *data = text->data;
    bool has_feed = false;
    bool has_plain_end = false;
    for (const char *at = data; (at = strchr(at, '\n')); at++) {
        has_feed = true;
        has_plain_end |= at == data || at[-1] != '\r';
    }
    size_t length = 0;
    for (size_t i = has_byte_order_mark(text) ? strlen(BYTE_ORDER_MARK) : 0; data[i]; i++) {
        if (data[i] == '\r' && !has_feed) {
            data[length++] = '\n';
        } else if (data[i] != '\r' || data[i + 1] != '\n' || has_plain_end) {
            data[length++] = data[i];
        }
    }
    buffer_set_length(text, length);
}

bool input_read(const struct args *args, const char *path, struct buffer *text, struct error *error)
{
    const char *encoding = args_text(args, "encoding");
    bool converts =
        encoding && strcasecmp(encoding, "utf-8") != 0 && strcasecmp(encoding, "utf8") != 0;
    if (!read_bytes(path, text, error) || (converts && !convert(encoding, text, error)) ||
        !check_text(text, error)) {
        return error_prefix(error, "%s: ", input_name(path));
    }
    make_plain(text);
    return true;
}
