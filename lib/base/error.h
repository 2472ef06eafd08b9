/* Why a call failed. The caller owns the struct; a fallible function returns false and fills it. */
#pragma once

#include <stdbool.h>

/* All but the last are the protocol's `error.data.code`. */
enum error_code {
    ERROR_INVALID,
    ERROR_KEY_CONFLICT,
    ERROR_NOT_FOUND,
    ERROR_WRONG_STATE,
    ERROR_FORBIDDEN,
    ERROR_TOO_LARGE,
    ERROR_OVERLOADED,
    ERROR_UNAVAILABLE,
    ERROR_INTERNAL,
};

struct error {
    enum error_code code;
    char sqlstate[6];  /* empty unless PostgreSQL gave one */
    char message[768]; /* valid UTF-8, cut at a character if too long */
};

/* Always returns false, so that a failure reads `return error_set(...)`. Clears the SQLSTATE. */
bool error_set(struct error *error, enum error_code code, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
/* Puts text in front of the message and keeps the codes. Always returns false. */
bool error_prefix(struct error *error, const char *format, ...)
    __attribute__((format(printf, 2, 3)));
const char *error_code_name(enum error_code code);
bool error_code_parse(const char *name, enum error_code *code);
