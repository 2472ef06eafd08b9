#include "cli/base/input.h"

#include <string.h>

#include "base/memory.h"
#include "base/text.h"
#include "cli/base/stream.h"
#include "protocol/rpc.h"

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
    return 1 + text_count(text, offset, '\n');
}

bool input_is_ascii(const char *text)
{
    while (*text && (unsigned char)*text < 0x80) {
        text++;
    }
    return *text == '\0';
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

/* No string of JSON spans lines, so what begins a line is never data. */
static void drop_indentation(struct buffer *text, size_t from)
{
    char *to = text->data + from;
    for (const char *at = to; *at;) {
        size_t length = strcspn(at, "\n");
        length += at[length] == '\n';
        memmove(to, at, length);
        to += length;
        at += length + strspn(at + length, " \t");
    }
    buffer_set_length(text, (size_t)(to - text->data));
}

static bool refuse_size(struct error *error)
{
    return error_set(error, ERROR_TOO_LARGE,
                     "it is larger than the 64 MiB that a group holds; split it");
}

size_t input_length_in_json(const char *text)
{
    size_t length = strlen("\"\"");
    for (; *text; text++) {
        length += 1 + (*text == '"' || *text == '\\' || (unsigned char)*text < ' ');
    }
    return length;
}

bool input_read(const struct args *args, const char *path, enum input_kind kind,
                struct buffer *text, struct error *error)
{
    CLEANUP(stream_close) struct stream stream = {0};
    bool read = stream_open(&stream, path, args_text(args, "encoding"), error);
    for (size_t from = 0; read && !stream.ended; from = text->length) {
        read = stream_fill(&stream, text, RPC_MESSAGE_MAX, error);
        if (read && kind == INPUT_JSON && text->length > RPC_MESSAGE_MAX) {
            drop_indentation(text, from);
        }
        if (read && text->length > RPC_MESSAGE_MAX) {
            read = refuse_size(error);
        }
    }
    /* SQL keeps CRLF, as it does in psql. With CR alone, the file would be one line. */
    if (read && (kind == INPUT_TEXT || (kind == INPUT_SQL && !strchr(text->data, '\n')))) {
        text_make_line_ends_plain(text);
    }
    if (read && kind == INPUT_SQL && input_length_in_json(text->data) > RPC_MESSAGE_MAX) {
        read = refuse_size(error);
    }
    return read || error_prefix(error, "%s: ", input_name(path));
}
