#include "app/text_file.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "base/memory.h"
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
    CLEANUP(buffer_free) struct buffer bytes = {0};
    size_t line = 1;

    if (!read_all(path, &bytes, error)) {
        return false;
    }
    const char *all = buffer_text(&bytes);
    size_t valid = text_valid_prefix(all, strlen(all));
    buffer_reserve(text, valid);
    for (size_t i = strncmp(all, mark, strlen(mark)) == 0 ? strlen(mark) : 0; i < valid; i++) {
        line += all[i] == '\n';
        if (all[i] != '\r' || all[i + 1] != '\n') {
            buffer_add_char(text, all[i]);
        }
    }
    return valid == bytes.length ||
           error_set(error, ERROR_INVALID, "%s:%zu: is not UTF-8 text; save the file as UTF-8",
                     path, line);
}
