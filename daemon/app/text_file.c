#include "app/text_file.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "base/text.h"

enum {
    FILE_MAX_MB = 16,
    CHUNK = 16 * 1024
};

static bool read_all(const char *path, struct buffer *bytes, struct error *error)
{
    const size_t most = (size_t)FILE_MAX_MB * 1024 * 1024;
    FILE *file = fopen(path, "re");

    if (file == NULL) {
        return error_set(error, ERROR_INVALID, "%s: %s", path, strerror(errno));
    }
    while (!feof(file) && !ferror(file) && bytes->length <= most) {
        size_t length = fread(buffer_reserve(bytes, CHUNK), 1, CHUNK, file);
        buffer_set_length(bytes, bytes->length + length);
    }
    int failure = ferror(file) ? errno : 0;
    fclose(file);
    if (failure != 0) {
        return error_set(error, ERROR_INVALID, "%s: %s", path, strerror(failure));
    }
    return bytes->length <= most ||
           error_set(error, ERROR_INVALID, "%s: is longer than %d MiB", path, FILE_MAX_MB);
}

bool text_file_read(const char *path, struct buffer *text, struct error *error)
{
    static const char mark[] = "\xef\xbb\xbf";

    if (!read_all(path, text, error)) {
        return false;
    }
    if (strncmp(text->data, mark, strlen(mark)) == 0) {
        buffer_drop(text, strlen(mark));
    }
    size_t valid = text_valid_prefix(text->data, strlen(text->data));
    if (valid < text->length) {
        return error_set(error, ERROR_INVALID, "%s:%zu: is not UTF-8 text; save the file as UTF-8",
                         path, 1 + text_count(text->data, valid, '\n'));
    }
    text_make_line_ends_plain(text);
    return true;
}
