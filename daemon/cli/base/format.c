#include "cli/base/format.h"

#include <inttypes.h>
#include <string.h>

#include "base/memory.h"
#include "base/text.h"
#include "base/timestamp.h"

size_t next_character(const char *text, size_t left, wchar_t *character)
{
    mbstate_t state = {0};
    size_t length = mbrtowc(character, text, left, &state);
    if (length == 0 || length > left) {
        *character = L'?';
        return 1;
    }
    return length;
}

/* The bytes that fit in `columns`; `width` is what they take. */
static size_t fitting_prefix(const char *text, int columns, int *width)
{
    size_t end = strlen(text);
    size_t at = 0;
    for (*width = 0; at < end;) {
        wchar_t character;
        size_t length = next_character(text + at, end - at, &character);
        int cells = wcwidth(character) < 0 ? 1 : wcwidth(character);
        if (cells > columns - *width) {
            break;
        }
        *width += cells;
        at += length;
    }
    return at;
}

int display_width(const char *text)
{
    int width;
    fitting_prefix(text, INT32_MAX, &width);
    return width;
}

const char *wrapped_line(struct arena *arena, const char **text, int columns)
{
    const char *start = *text;
    int width;
    /* Two columns hold any character, so each call makes progress. */
    size_t length = fitting_prefix(start, columns < 2 ? 2 : columns, &width);
    const char *space = start[length] ? memrchr(start, ' ', length + 1) : NULL;
    if (space && space > start) {
        length = (size_t)(space - start);
    }
    *text += length + (start[length] == ' ');
    return arena_bytes(arena, start, length);
}

const char *printable(struct arena *arena, const char *text, int columns)
{
    CLEANUP(buffer_free) struct buffer safe = {0};
    text_add_printable(&safe, text, strlen(text));
    if (columns > 0 && display_width(buffer_text(&safe)) > columns) {
        int width;
        buffer_set_length(&safe, fitting_prefix(safe.data, columns - 3, &width));
        buffer_add_string(&safe, "...");
    }
    return arena_string(arena, buffer_text(&safe));
}

const char *shell_word(struct arena *arena, const char *text)
{
    static const char plain[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+./:@,";
    if (*text && text[strspn(text, plain)] == '\0') {
        return text;
    }
    CLEANUP(buffer_free) struct buffer word = {0};
    bool escaped = strcmp(printable(arena, text, 0), text) != 0;
    buffer_add_string(&word, escaped ? "$'" : "'");
    for (; *text; text++) {
        if (escaped && !strchr(plain, *text)) {
            buffer_add_format(&word, "\\x%02x", (unsigned char)*text);
        } else if (*text == '\'') {
            buffer_add_string(&word, "'\\''");
        } else {
            buffer_add_char(&word, *text);
        }
    }
    return arena_format(arena, "%s'", word.data);
}

const char *elapsed_text(struct arena *arena, int64_t elapsed_us)
{
    static const struct {
        int64_t below_seconds, unit_seconds, part_seconds;
        char unit, part;
    } scales[] = {
        {3600, 60, 1, 'm', 's'}, {86400, 3600, 60, 'h', 'm'}, {INT64_MAX, 86400, 3600, 'd', 'h'}};
    int64_t seconds = elapsed_us / US_PER_SECOND;
    if (seconds < 1) {
        double ms = elapsed_us > 0 ? (double)elapsed_us / 1e3 : 0;
        return arena_format(arena, "%.*fms", ms > 0 && ms < 10 ? 1 : 0, ms);
    }
    if (seconds < 60) {
        return arena_format(arena, "%.*fs", seconds < 10 ? 1 : 0, (double)elapsed_us / 1e6);
    }
    size_t i = 0;
    while (seconds >= scales[i].below_seconds) {
        i++;
    }
    return arena_format(arena, "%" PRId64 "%c%02" PRId64 "%c", seconds / scales[i].unit_seconds,
                        scales[i].unit, seconds % scales[i].unit_seconds / scales[i].part_seconds,
                        scales[i].part);
}

const char *counted(struct arena *arena, int64_t count, const char *noun)
{
    return arena_format(arena, "%" PRId64 " %s%s", count, noun, count == 1 ? "" : "s");
}
