#include "cli/base/output.h"

#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/memory.h"

enum {
    USUAL_COLUMNS = 100,
    USUAL_ROWS = 24,
};

static bool status_shown;
static bool stdout_reserved;

void reserve_stdout(void)
{
    stdout_reserved = true;
}

FILE *text_stream(void)
{
    return stdout_reserved ? stderr : stdout;
}

bool is_terminal(FILE *stream)
{
    const char *term = getenv("TERM");
    return isatty(fileno(stream)) && !(term && strcmp(term, "dumb") == 0);
}

int terminal_columns(FILE *stream)
{
    struct winsize size;
    return ioctl(fileno(stream), TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col
                                                                            : USUAL_COLUMNS;
}

int terminal_rows(FILE *stream)
{
    struct winsize size;
    return ioctl(fileno(stream), TIOCGWINSZ, &size) == 0 && size.ws_row > 0 ? size.ws_row
                                                                            : USUAL_ROWS;
}

void add_coloured(struct buffer *out, enum colour colour, const char *text)
{
    static const char *const codes[] = {
        [COLOUR_BOLD] = "1",   [COLOUR_DIM] = "2",     [COLOUR_RED] = "31",
        [COLOUR_GREEN] = "32", [COLOUR_YELLOW] = "33", [COLOUR_CYAN] = "36",
    };
    const char *refused = getenv("NO_COLOR");
    if (colour != COLOUR_NONE && !(refused && *refused) && is_terminal(text_stream())) {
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
    add_paragraph(out, text_stream(), "", COLOUR_NONE, text);
}

__attribute__((format(printf, 4, 0))) static void
write_line(FILE *stream, const char *prefix, enum colour colour, const char *format, va_list values)
{
    CLEANUP(buffer_free) struct buffer line = {0};
    CLEANUP(buffer_free) struct buffer text = {0};
    buffer_add_vformat(&text, format, values);
    add_paragraph(&line, stream, prefix, colour, text.data);
    say_status_clear();
    if (stream == stderr) {
        fflush(stdout);
    }
    fputs(line.data, stream);
}

void say_v(const char *format, va_list values)
{
    write_line(stderr, "settle: ", COLOUR_NONE, format, values);
}

void say(const char *format, ...)
{
    va_list values;
    va_start(values, format);
    say_v(format, values);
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
    write_line(text_stream(), "", colour, format, values);
    va_end(values);
}

void print_blank_line(void)
{
    say_status_clear();
    fputc('\n', text_stream());
}

void print_rendered(const struct buffer *text)
{
    say_status_clear();
    fputs(buffer_text(text), text_stream());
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
