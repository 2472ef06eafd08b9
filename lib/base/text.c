#include "base/text.h"

#include <stdint.h>
#include <string.h>

#include "base/memory.h"

/* The length of the character at the start of a text that is not empty, or 0 if it is invalid. */
static size_t read_character(const char *text, size_t length, uint32_t *code)
{
    static const uint32_t smallest[] = {0, 0, 0x80, 0x800, 0x10000};
    const unsigned char *bytes = (const unsigned char *)text;
    *code = bytes[0];
    if (bytes[0] < 0x80) {
        return 1;
    }
    size_t size = (size_t)__builtin_clz(~(*code << 24));
    if (size < 2 || size > 4 || size > length) {
        return 0;
    }
    *code &= 0x7fU >> size;
    for (size_t i = 1; i < size; i++) {
        if ((bytes[i] & 0xc0) != 0x80) {
            return 0;
        }
        *code = *code << 6 | (bytes[i] & 0x3fU);
    }
    bool surrogate = *code >= 0xd800 && *code <= 0xdfff;
    return *code < smallest[size] || *code > 0x10ffff || surrogate ? 0 : size;
}

static bool is_ascii_word(const char *text)
{
    uint64_t word;
    memcpy(&word, text, sizeof word);
    return (word & UINT64_C(0x8080808080808080)) == 0;
}

size_t text_valid_prefix(const char *text, size_t length)
{
    size_t at = 0;
    while (at < length) {
        if (length - at >= sizeof(uint64_t) && is_ascii_word(text + at)) {
            at += sizeof(uint64_t);
            continue;
        }
        uint32_t code = 0;
        size_t size = read_character(text + at, length - at, &code);
        if (size == 0) {
            break;
        }
        at += size;
    }
    return at;
}

bool text_equal(const char *one, const char *other)
{
    return one && other ? strcmp(one, other) == 0 : one == other;
}

size_t text_count(const char *text, size_t length, char byte)
{
    size_t count = 0;
    for (const char *at = text; (at = memchr(at, byte, length - (size_t)(at - text))); at++) {
        count++;
    }
    return count;
}

void text_add_valid(struct buffer *out, const char *text, size_t length)
{
    for (;;) {
        size_t valid = text_valid_prefix(text, length);
        buffer_add(out, text, valid);
        if (valid == length) {
            return;
        }
        buffer_add_string(out, "\xef\xbf\xbd");
        text += valid + 1;
        length -= valid + 1;
    }
}

/* C1 controls, line and paragraph separators, and direction embeddings, overrides and isolates. */
static bool moves_the_display(uint32_t code)
{
    return (code >= 0x80 && code <= 0x9f) || (code >= 0x2028 && code <= 0x202e) ||
           (code >= 0x2066 && code <= 0x2069);
}

static void add_escaped_byte(struct buffer *out, char byte)
{
    switch (byte) {
    case '\n':
        buffer_add_string(out, "\\n");
        break;
    case '\r':
        buffer_add_string(out, "\\r");
        break;
    case '\t':
        buffer_add_string(out, "\\t");
        break;
    default:
        buffer_add_format(out, "\\x%02x", (unsigned char)byte);
    }
}

void text_add_printable(struct buffer *out, const char *text, size_t length)
{
    buffer_reserve(out, length);
    for (size_t at = 0; at < length;) {
        uint32_t code = 0;
        size_t size = read_character(text + at, length - at, &code);
        if (size == 0 || code < 0x20 || code == 0x7f) {
            add_escaped_byte(out, text[at]);
            size = 1;
        } else if (moves_the_display(code)) {
            buffer_add_format(out, "\\u%04x", code);
        } else {
            buffer_add(out, text + at, size);
        }
        at += size;
    }
}

bool text_may_hold_password(const char *text)
{
    static const char *const signs[] = {"pass", "pwd", "secret", "://", "@"};
    for (size_t i = 0; i < COUNT_OF(signs); i++) {
        if (strcasestr(text, signs[i])) {
            return true;
        }
    }
    return false;
}

void text_make_line_ends_plain(struct buffer *text)
{
    char *data = text->data;
    bool has_feed = false;
    bool has_plain_end = false;
    for (const char *at = data; (at = strchr(at, '\n')); at++) {
        has_feed = true;
        has_plain_end |= at == data || at[-1] != '\r';
    }
    size_t length = 0;
    for (size_t i = 0; data[i]; i++) {
        if (data[i] == '\r' && !has_feed) {
            data[length++] = '\n';
        } else if (data[i] != '\r' || data[i + 1] != '\n' || has_plain_end) {
            data[length++] = data[i];
        }
    }
    buffer_set_length(text, length);
}
