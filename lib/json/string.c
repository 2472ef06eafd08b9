#include "json/read.h"

#include <string.h>

#include "json/scan.h"

/* The decoded bytes of a string, one at a time. */
struct decoder {
    const char *at;
    const char *end;
    char pending[4];
    size_t pending_count;
    size_t pending_taken;
};

static struct decoder decoder_of(struct json string)
{
    return (struct decoder){.at = string.text + 1, .end = string.text + string.length - 1};
}

static size_t encode_utf8(uint32_t code, char out[4])
{
    if (code < 0x80) {
        out[0] = (char)code;
        return 1;
    }
    if (scan_is_surrogate(code)) {
        code = 0xfffd;
    }
    size_t size = 2 + (code >= 0x800) + (code >= 0x10000);
    for (size_t i = size - 1; i > 0; i--) {
        out[i] = (char)(0x80 | (code & 0x3f));
        code >>= 6;
    }
    out[0] = (char)(0xff00U >> size | code);
    return size;
}

/* -1 at the end. */
static inline int next_byte(struct decoder *decoder)
{
    if (decoder->pending_taken == decoder->pending_count) {
        if (decoder->at >= decoder->end) {
            return -1;
        }
        if (*decoder->at != '\\') {
            return (unsigned char)*decoder->at++;
        }
        uint32_t code = scan_escape(&decoder->at, decoder->end);
        decoder->pending_count = encode_utf8(code, decoder->pending);
        decoder->pending_taken = 0;
    }
    return (unsigned char)decoder->pending[decoder->pending_taken++];
}

size_t json_decode(struct json string, char *out)
{
    const char *at = string.text + 1;
    const char *end = string.text + string.length - 1;
    size_t length = 0;
    while (at < end) {
        const char *escape = memchr(at, '\\', (size_t)(end - at));
        size_t plain = (size_t)((escape == NULL ? end : escape) - at);
        memcpy(out + length, at, plain);
        length += plain;
        at += plain;
        if (escape != NULL) {
            length += encode_utf8(scan_escape(&at, end), out + length);
        }
    }
    return length;
}

char *json_string(struct json value, struct arena *arena)
{
    if (json_type_of(value) != JSON_STRING) {
        return NULL;
    }
    char *text = arena_text(arena, value.length - 2);
    json_decode(value, text);
    return text;
}

bool json_is_string(struct json value, const char *text)
{
    if (json_type_of(value) != JSON_STRING) {
        return false;
    }
    struct decoder decoder = decoder_of(value);
    for (; *text != '\0'; text++) {
        if (next_byte(&decoder) != (unsigned char)*text) {
            return false;
        }
    }
    return next_byte(&decoder) < 0;
}

int json_order_strings(const void *left, const void *right)
{
    struct decoder first = decoder_of(*(const struct json *)left);
    struct decoder second = decoder_of(*(const struct json *)right);
    /* Most names have no escape, and sorting a huge object compares them many times over. */
    for (; first.at < first.end && second.at < second.end; first.at++, second.at++) {
        if (*first.at == '\\' || *second.at == '\\') {
            break;
        }
        if (*first.at != *second.at) {
            return (unsigned char)*first.at - (unsigned char)*second.at;
        }
    }
    for (;;) {
        int byte = next_byte(&first);
        int difference = byte - next_byte(&second);
        if (difference != 0 || byte < 0) {
            return difference;
        }
    }
}
