#include "cli/render/table.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "cli/base/json_get.h"

enum {
    GAP = 2,
    NARROWEST = 24, /* that a column is made by wrapping */
    WORD_MAX = 48,  /* a word up to this long, such as an id, is never broken */
    SPILL_INDENT = 4,
};

struct fit {
    int *widths;  /* 0 for a column that is left out */
    size_t count; /* of the columns that stand in the row; the others go under it */
    int indent;
    int columns; /* of the terminal */
};

struct table_cell {
    const char *text;
    int width;
    enum colour colour;
};

static void add_cell(struct table *table, enum colour colour, const char *text, int width_max)
{
    table->cells =
        memory_grow(table->cells, &table->capacity, table->cell_count + 1, sizeof *table->cells);
    text = printable(&table->arena, text, width_max);
    table->cells[table->cell_count++] = (struct table_cell){text, display_width(text), colour};
}

void table_heading(struct table *table, const char *text)
{
    add_cell(table, COLOUR_BOLD, text, 0);
    table->column_count++;
}

void table_headings(struct table *table, const char *words)
{
    char *rest = arena_string(&table->arena, words);
    while (rest) {
        table_heading(table, strsep(&rest, " "));
    }
}

void table_cell(struct table *table, enum colour colour, const char *text)
{
    bool last = (table->cell_count + 1) % table->column_count == 0;
    add_cell(table, colour, text, last ? 0 : table->cell_width_max);
}

void table_text(struct table *table, const char *text)
{
    table_cell(table, COLOUR_NONE, text);
}

void table_word(struct table *table, const char *word)
{
    table_cell(table, colour_of(word), word);
}

void table_members(struct table *table, struct json object, const char *names)
{
    for (char *rest = arena_string(&table->arena, names); rest;) {
        table_text(table, json_get_text(&table->arena, object, strsep(&rest, " ")));
    }
}

/* 0 for a column that is left out. */
static int column_width(const struct table *table, size_t column)
{
    int width = 0;
    for (size_t i = column + table->column_count; i < table->cell_count; i += table->column_count) {
        width = table->cells[i].width > width ? table->cells[i].width : width;
    }
    if (width == 0 && !table->keep_empty) {
        return 0;
    }
    return table->cells[column].width > width ? table->cells[column].width : width;
}

static int narrowest_width(const struct table *table, size_t column)
{
    size_t width = NARROWEST;
    for (size_t i = column; i < table->cell_count; i += table->column_count) {
        for (const char *word = table->cells[i].text; *word; word += *word == ' ') {
            size_t length = strcspn(word, " ");
            width = length > width && length <= WORD_MAX ? length : width;
            word += length;
        }
    }
    return (int)width;
}

/* Takes from the widest column that can give, until the row fits. False if it cannot. */
static bool narrow(struct fit *fit, const int *natural, const int *narrowest)
{
    int excess = fit->indent - GAP - fit->columns;
    for (size_t i = 0; i < fit->count; i++) {
        fit->widths[i] = natural[i] < fit->columns ? natural[i] : fit->columns;
        excess += natural[i] > 0 ? fit->widths[i] + GAP : 0;
    }
    for (; excess > 0; excess--) {
        int *widest = NULL;
        for (size_t i = 0; i < fit->count; i++) {
            if (fit->widths[i] > narrowest[i] && (!widest || fit->widths[i] > *widest)) {
                widest = &fit->widths[i];
            }
        }
        if (!widest) {
            return false;
        }
        --*widest;
    }
    return true;
}

static struct fit fit_columns(struct table *table, int indent)
{
    size_t count = table->column_count;
    int *natural = arena_array(&table->arena, count, sizeof *natural);
    for (size_t i = 0; i < count; i++) {
        natural[i] = column_width(table, i);
    }
    struct fit fit = {natural, count, indent, terminal_columns(text_stream())};
    if (table->line_width_max > 0 || !is_terminal(text_stream())) {
        return fit;
    }
    int *narrowest = arena_array(&table->arena, count, sizeof *narrowest);
    for (size_t i = 0; i < count; i++) {
        narrowest[i] = narrowest_width(table, i);
    }
    fit.widths = arena_array(&table->arena, count, sizeof *fit.widths);
    while (!narrow(&fit, natural, narrowest) && fit.count > 1) {
        fit.count--;
    }
    return fit;
}

/* Adds the next line of each cell, and takes it off `rest`. True if any has more. */
static bool render_line(const struct table *table, const struct fit *fit, struct table_cell *rest,
                        struct arena *arena, struct buffer *out)
{
    bool more = false;
    int start = fit->indent;
    int at = 0;
    for (size_t i = 0; i < fit->count; i++) {
        if (fit->widths[i] == 0) {
            continue;
        }
        const char *text = wrapped_line(arena, &rest[i].text, fit->widths[i]);
        int room = table->line_width_max - start;
        if (table->line_width_max > 0 && display_width(text) > room) {
            text = room > 3 ? printable(arena, text, room) : "";
        }
        if (*text) {
            buffer_add_format(out, "%*s", start - at, "");
            add_coloured(out, rest[i].colour, text);
            at = start + display_width(text);
        }
        more |= *rest[i].text != '\0';
        start += fit->widths[i] + GAP;
    }
    buffer_add_char(out, '\n');
    return more;
}

/* Short cells share a line. */
static void render_spilled(const struct table *table, const struct table_cell *row,
                           const struct fit *fit, struct arena *arena, struct buffer *out)
{
    int indent = fit->indent + SPILL_INDENT;
    int at = 0;
    for (size_t i = fit->count; i < table->column_count; i++) {
        int label_width = table->cells[i].width + 2;
        if (row[i].width == 0) {
            continue;
        }
        if (at > 0 && at + GAP + label_width + row[i].width > fit->columns) {
            buffer_add_char(out, '\n');
            at = 0;
        }
        int gap = at > 0 ? GAP : indent;
        int start = at + gap + label_width;
        buffer_add_format(out, "%*s", gap, "");
        add_coloured(out, COLOUR_DIM, arena_format(arena, "%s: ", table->cells[i].text));
        for (const char *rest = row[i].text; *rest;) {
            if (rest != row[i].text) {
                buffer_add_format(out, "\n%*s", start, "");
            }
            add_coloured(out, row[i].colour, wrapped_line(arena, &rest, fit->columns - start));
        }
        at = start + row[i].width;
    }
    if (at > 0) {
        buffer_add_char(out, '\n');
    }
}

void table_render(struct table *table, const char *indent, struct buffer *out)
{
    if (table->cell_count == table->column_count) {
        return;
    }
    struct fit fit = fit_columns(table, (int)strlen(indent));
    struct table_cell *rest = arena_array(&table->arena, fit.count, sizeof *rest);
    for (size_t first = 0; first < table->cell_count; first += table->column_count) {
        CLEANUP(arena_free) struct arena arena = {0};
        const struct table_cell *row = &table->cells[first];
        memcpy(rest, row, fit.count * sizeof *rest);
        while (render_line(table, &fit, rest, &arena, out)) {
        }
        if (first > 0) {
            render_spilled(table, row, &fit, &arena, out);
        }
    }
}

bool table_print(struct table *table)
{
    CLEANUP(buffer_free) struct buffer out = {0};
    table_render(table, "", &out);
    if (out.length > 0) {
        print_rendered(&out);
    }
    return out.length > 0;
}

void table_free(struct table *table)
{
    arena_free(&table->arena);
    free(table->cells);
}
