#include "cli/migrate/version.h"

#include <ctype.h>
#include <string.h>

#include "base/buffer.h"
#include "base/memory.h"

#define DIGITS "0123456789"

const char *version_read(struct arena *arena, const char **text, const char *marks)
{
    CLEANUP(buffer_free) struct buffer version = {0};
    size_t kept = 0;
    for (const char *at = *text; isdigit((unsigned char)*at);) {
        while (at[0] == '0' && isdigit((unsigned char)at[1])) {
            at++;
        }
        size_t length = strspn(at, DIGITS);
        buffer_add_string(&version, version.length > 0 ? "." : "");
        buffer_add(&version, at, length);
        kept = kept == 0 || *at != '0' ? version.length : kept;
        *text = at += length;
        if (!*at || !strchr(marks, *at++)) {
            break;
        }
    }
    return kept > 0 ? arena_bytes(arena, version.data, kept) : NULL;
}

int version_compare(const char *one, const char *other)
{
    if (version_repeats(one) || version_repeats(other)) {
        return strcmp(one, other);
    }
    while (*one && *other) {
        size_t length = strspn(one, DIGITS);
        size_t other_length = strspn(other, DIGITS);
        int order = length == other_length ? strncmp(one, other, length)
                                           : (length > other_length) - (length < other_length);
        if (order != 0) {
            return order;
        }
        one += length + (one[length] == '.');
        other += length + (other[length] == '.');
    }
    return (*one != '\0') - (*other != '\0');
}
