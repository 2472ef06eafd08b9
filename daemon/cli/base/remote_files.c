#include "cli/base/remote_files.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/memory.h"
#include "cli/base/input.h"
#include "cli/base/stream.h"

/* Those of a bearer token, which may also end in equals signs. */
#define TOKEN_CHARACTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-._~+/"
#define SECRET_PREFIX "settle_"

enum {
    FILE_MAX = 4 * 1024 * 1024,
    TOKEN_MAX = 1024,
    SECRET_LENGTH = sizeof SECRET_PREFIX - 1 + 43,
};

/* Not input_read, whose errors quote bytes and name --encoding, which is for the work's files. */
static bool read_file(const char *path, struct buffer *bytes, struct error *error)
{
    FILE *file = fopen(path, "rbe");
    if (!file) {
        return error_set(error, ERROR_INVALID, "%s", strerror(errno));
    }
    buffer_set_length(bytes, fread(buffer_reserve(bytes, FILE_MAX), 1, FILE_MAX, file));
    int cause = ferror(file) ? errno : bytes->length == FILE_MAX ? EFBIG : 0;
    fclose(file);
    return cause == 0 || error_set(error, ERROR_INVALID, "%s", strerror(cause));
}

static const char *without_mark(const char *text)
{
    size_t length = strlen(BYTE_ORDER_MARK);
    return strncmp(text, BYTE_ORDER_MARK, length) == 0 ? text + length : text;
}

static const char *flaw_of(const char *token)
{
    size_t length = strspn(token, TOKEN_CHARACTERS);
    if (*token == '\0') {
        return "it is empty";
    }
    if (strncmp(token, "sha256:", strlen("sha256:")) == 0) {
        return "it holds a token's hash, which is for the daemon. A client needs the secret";
    }
    if (strpbrk(token, "\r\n")) {
        return "it has several lines, and must hold only the secret";
    }
    if (strpbrk(token, "\"'")) {
        return "it has quotes, and must hold only the secret";
    }
    if (!input_is_ascii(token)) {
        return "it has a character beyond ASCII, perhaps an invisible one; copy the secret again";
    }
    return length > TOKEN_MAX || token[length + strspn(token + length, "=")] != '\0'
               ? "it must hold only the secret, which is one word that begins with " SECRET_PREFIX
               : NULL;
}

bool remote_token_from_text(struct arena *arena, const char *text, const char **token,
                            struct error *error)
{
    *token = input_trim(arena_string(arena, without_mark(text)));
    const char *flaw = flaw_of(*token);
    return !flaw || error_set(error, ERROR_INVALID, "%s", flaw);
}

bool remote_token_from_file(struct arena *arena, const char *path, const char **token,
                            struct error *error)
{
    CLEANUP(buffer_free) struct buffer bytes = {0};
    const char *secret = strstr(path, SECRET_PREFIX);
    if (secret && strcspn(secret, "/.") >= SECRET_LENGTH && access(path, F_OK) != 0) {
        return error_set(error, ERROR_INVALID,
                         "that is a token and not a file's name; " TOKEN_ON_COMMAND_LINE);
    }
    bool read = read_file(path, &bytes, error);
    if (read && strlen(buffer_text(&bytes)) < bytes.length) {
        read = error_set(error, ERROR_INVALID, "it has NUL bytes, as UTF-16 has; save it as UTF-8");
    }
    return (read && remote_token_from_text(arena, buffer_text(&bytes), token, error)) ||
           error_prefix(error, "%s: ", path);
}

bool remote_certificates_from_file(struct arena *arena, const char *path, const char **pem,
                                   struct error *error)
{
    CLEANUP(buffer_free) struct buffer bytes = {0};
    if (!read_file(path, &bytes, error)) {
        return error_prefix(error, "%s: ", path);
    }
    *pem = arena_string(arena, without_mark(buffer_text(&bytes)));
    return strstr(*pem, "CERTIFICATE-----") ||
           error_set(error, ERROR_INVALID,
                     "%s: it holds no certificate as PEM text, which begins with "
                     "-----BEGIN CERTIFICATE-----, in UTF-8",
                     path);
}
