/* Stepping over well-formed JSON; private to this folder. Nothing reads at or past `end`. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

static inline bool scan_is_space(char character)
{
    return character == ' ' || character == '\n' || character == '\t' || character == '\r';
}

static inline const char *scan_space(const char *at, const char *end)
{
    while (at < end && scan_is_space(*at)) {
        at++;
    }
    return at;
}

/* Skips white space and the comma or colon before the next token. */
static inline const char *scan_separator(const char *at, const char *end)
{
    while (at < end && (*at == ',' || *at == ':' || scan_is_space(*at))) {
        at++;
    }
    return at;
}

/* Each starts on the first byte and returns the one after the last. */
const char *scan_string(const char *at, const char *end);
const char *scan_value(const char *at, const char *end);
/* Steps `*at` over the escape at its backslash, and over both halves of a surrogate pair. A lone
 * half comes back as it is. */
uint32_t scan_escape(const char **at, const char *end);

static inline bool scan_is_surrogate(uint32_t code)
{
    return code >= 0xd800 && code <= 0xdfff;
}
