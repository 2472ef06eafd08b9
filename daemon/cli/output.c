#include "cli/output.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>
#include <wchar.h>

#include "base/memory.h"
#include "base/text.h"
#include "base/timestamp.h"

static bool status_shown;

bool is_terminal(FILE *stream)
{
    const char *term = getenv("TERM");
    return isatty(fileno(stream)) && !(term && strcmp(term, "dumb") == 0);
}

int terminal_columns(FILE *stream)
{
    struct winsize size;
    return ioctl(fileno(stream), TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col : 100;
}

int terminal_rows(FILE *stream)
{
    struct winsize size;
    return ioctl(fileno(stream), TIOCGWINSZ, &size) == 0 && size.ws_row > 0 ? size.ws_row : 24;
}

void add_coloured(struct buffer *out, enum colour colour, const char *text)
{
    static const char *const codes[] = {
        [COLOUR_BOLD] = "1",   [COLOUR_DIM] = "2",     [COLOUR_RED] = "31",
        [COLOUR_GREEN] = "32", [COLOUR_YELLOW] = "33", [COLOUR_CYAN] = "36",
    };
    const char *refused = getenv("NO_COLOR");
    if (colour != COLOUR_NONE && !(refused && *refused) && is_terminal(stdout)) {
        buffer_add_format(out, "\033[%sm%s\033[0m", codes[colour], text);
    } else {
        buffer_add_string(out, text);
    }
}

enum colour colour_of(const char *word)
{
    static const struct {
        const char *word;
        enum colour colour;
    } colours[] = {
        {"fulfilled", COLOUR_GREEN}, {"applied", COLOUR_GREEN},
        {"up", COLOUR_GREEN},        {"rejected", COLOUR_RED},
        {"unknown", COLOUR_RED},     {"down", COLOUR_RED},
        {"in_doubt", COLOUR_RED},    {"cancelled", COLOUR_YELLOW},
        {"undone", COLOUR_YELLOW},   {"cancel_requested", COLOUR_YELLOW},
        {"retrying", COLOUR_YELLOW}, {"cancelling", COLOUR_YELLOW},
        {"paused", COLOUR_YELLOW},   {"running", COLOUR_CYAN},
        {"pending", COLOUR_CYAN},    {"started", COLOUR_CYAN},
    };
    for (size_t i = 0; i < COUNT_OF(colours); i++) {
        if (strcmp(colours[i].word, word) == 0) {
            return colours[i].colour;
        }
    }
    return COLOUR_NONE;
}

void say_status_clear(void)
{
    if (status_shown) {
        fputs("\r\033[K", stderr);
        status_shown = false;
    }
}

void say_status(const char *text)
{
    CLEANUP(arena_free) struct arena arena = {0};
    fprintf(stderr, "\r%s\033[K", printable(&arena, text, terminal_columns(stderr) - 1));
    status_shown = true;
}

static void add_paragraph(struct buffer *out, FILE *stream, const char *prefix, enum colour colour,
                          const char *text)
{
    CLEANUP(arena_free) struct arena arena = {0};
    const char *rest = printable(&arena, text, 0);
    /* A command stays on one line, so that it can be copied. */
    bool wraps = is_terminal(stream) && !strstr(rest, " settle ");
    int columns = wraps ? terminal_columns(stream) - (int)strlen(prefix) : INT32_MAX;
    buffer_add_string(out, prefix);
    add_coloured(out, colour, wrapped_line(&arena, &rest, columns));
    while (*rest) {
        buffer_add_format(out, "\n%*s", (int)strlen(prefix), "");
        add_coloured(out, colour, wrapped_line(&arena, &rest, columns));
    }
    buffer_add_char(out, '\n');
}

void add_line(struct buffer *out, const char *text)
{
    add_paragraph(out, stdout, "", COLOUR_NONE, text);
}

__attribute__((format(printf, 4, 0))) static void
write_line(FILE *stream, const char *prefix, enum colour colour, const char *format, va_list values)
{
    CLEANUP(buffer_free) struct buffer line = {0};
    char *text;
    if (vasprintf(&text, format, values) < 0) {
        abort();
    }
    add_paragraph(&line, stream, prefix, colour, text);
    free(text);
    say_status_clear();
    if (stream == stderr) {
        fflush(stdout);
    }
    fputs(line.data, stream);
}

void say(const char *format, ...)
{
    va_list values;
    va_start(values, format);
    write_line(stderr, "settle: ", COLOUR_NONE, format, values);
    va_end(values);
}

void say_more(const char *format, ...)
{
    va_list values;
    va_start(values, format);
    write_line(stderr, "        ", COLOUR_NONE, format, values);
    va_end(values);
}

void print_line(enum colour colour, const char *format, ...)
{
    va_list values;
    va_start(values, format);
    write_line(stdout, "", colour, format, values);
    va_end(values);
}

void print_blank_line(void)
{
    say_status_clear();
    putchar('\n');
}

void print_rendered(const struct buffer *text)
{
    say_status_clear();
    fputs(buffer_text(text), stdout);
}

/* Reads one character of valid UTF-8 and returns its length. */
static size_t next_character(const char *text, size_t left, wchar_t *character)
{
    mbstate_t state = {0};
    size_t length = mbrtowc(character, text, left, &state);
    if (length == 0 || length > left) {
        *character = L'?';
        return 1;
    }
    return length;
}

/* JSON escapes only C0; a terminal also obeys DEL, C1 and the direction overrides. */
void print_json(struct json value)
{
    say_status_clear();
    size_t written = 0;
    for (size_t at = 0, length; at < value.length; at += length) {
        wchar_t c = (unsigned char)value.text[at];
        length = c < 0x80 ? 1 : next_character(value.text + at, value.length - at, &c);
        if ((c >= 0x7f && c <= 0x9f) || (c >= 0x202a && c <= 0x202e) ||
            (c >= 0x2066 && c <= 0x2069)) {
            fwrite(value.text + written, 1, at - written, stdout);
            printf("\\u%04x", (unsigned)c);
            written = at + length;
        }
    }
    fwrite(value.text + written, 1, value.length - written, stdout);
    putchar('\n');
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
    /* Two columns hold any character, so each call gets on. */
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

const char *time_text(struct arena *arena, int64_t time_us)
{
    char text[TIMESTAMP_TEXT_SIZE];
    if (time_us == 0) {
        return "";
    }
    timestamp_format(time_us, text);
    return arena_format(arena, "%.10s %.8s UTC", text, text + 11);
}

const char *counted(struct arena *arena, int64_t count, const char *noun)
{
    return arena_format(arena, "%" PRId64 " %s%s", count, noun, count == 1 ? "" : "s");
}
