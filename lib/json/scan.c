#include "json/scan.h"

#include <string.h>

const char *scan_string(const char *at, const char *end)
{
    for (;;) {
        const char *quote = memchr(at + 1, '"', (size_t)(end - at - 1));
        if (quote == NULL) {
            return end;
        }
        size_t backslashes = 0;
        while (*(quote - backslashes - 1) == '\\') {
            backslashes++;
        }
        if (backslashes % 2 == 0) {
            return quote + 1;
        }
        at = quote;
    }
}

static const char *scan_container(const char *at, const char *end)
{
    size_t depth = 0;
    while (at < end) {
        if (*at == '"') {
            at = scan_string(at, end);
            continue;
        }
        char character = *at++;
        if (character == '[' || character == '{') {
            depth++;
        } else if ((character == ']' || character == '}') && --depth == 0) {
            break;
        }
    }
    return at;
}

const char *scan_value(const char *at, const char *end)
{
    if (*at == '"') {
        return scan_string(at, end);
    }
    if (*at == '[' || *at == '{') {
        return scan_container(at, end);
    }
    do {
        at++;
    } while (at < end && *at != ',' && *at != ']' && *at != '}' && *at != '"' &&
             !scan_is_space(*at));
    return at;
}

static bool starts_unicode_escape(const char *at, const char *end)
{
    return end - at >= 6 && at[0] == '\\' && at[1] == 'u';
}

static uint32_t unicode_escape_value(const char *escape)
{
    uint32_t code = 0;
    for (size_t i = 2; i < 6; i++) {
        uint32_t digit = (unsigned char)escape[i];
        code = code << 4 | (((digit & 0xf) + (digit > '9' ? 9 : 0)) & 0xf);
    }
    return code;
}

static uint32_t short_escape_value(char letter)
{
    static const char letters[] = "bfnrt";
    static const unsigned char values[] = "\b\f\n\r\t";
    const char *found = strchr(letters, letter);
    return found != NULL ? values[found - letters] : (unsigned char)letter;
}

uint32_t scan_escape(const char **at, const char *end)
{
    if (!starts_unicode_escape(*at, end)) {
        *at += end - *at >= 2 ? 2 : 1;
        return short_escape_value(*(*at - 1));
    }
    uint32_t code = unicode_escape_value(*at);
    *at += 6;
    if (code >> 10 == 0xd800 >> 10 && starts_unicode_escape(*at, end)) {
        uint32_t low = unicode_escape_value(*at);
        if (low >> 10 == 0xdc00 >> 10) {
            *at += 6;
            return 0x10000 + ((code & 0x3ff) << 10) + (low & 0x3ff);
        }
    }
    return code;
}
