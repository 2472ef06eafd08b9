#include "cli/table.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"

enum {
    GAP = 2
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

static void render_row(struct table *table, const struct table_cell *row, const int *widths,
                       int start, struct buffer *out)
{
    int at = start;
    for (size_t column = 0; column < table->column_count; column++) {
        const struct table_cell *cell = &row[column];
        int room = table->line_width_max > 0 ? table->line_width_max - start : cell->width;
        if (widths[column] == 0) {
            continue;
        }
        if (cell->width > room) {
            if (room > 3) {
                buffer_add_format(out, "%*s", start - at, "");
                add_coloured(out, cell->colour, printable(&table->arena, cell->text, room));
            }
            break;
        }
        if (cell->width > 0) {
            buffer_add_format(out, "%*s", start - at, "");
            add_coloured(out, cell->colour, cell->text);
            at = start + cell->width;
        }
        start += widths[column] + GAP;
    }
    buffer_add_char(out, '\n');
}

void table_render(struct table *table, const char *indent, struct buffer *out)
{
    if (table->cell_count == table->column_count) {
        return;
    }
    int *widths = arena_array(&table->arena, table->column_count, sizeof *widths);
    for (size_t column = 0; column < table->column_count; column++) {
        widths[column] = column_width(table, column);
    }
    for (size_t i = 0; i < table->cell_count; i += table->column_count) {
        buffer_add_string(out, indent);
        render_row(table, &table->cells[i], widths, (int)strlen(indent), out);
    }
}

void table_print(struct table *table, const char *indent)
{
    CLEANUP(buffer_free) struct buffer out = {0};
    table_render(table, indent, &out);
    if (out.length > 0) {
        print_rendered(&out);
        print_blank_line();
    }
}

void table_free(struct table *table)
{
    arena_free(&table->arena);
    free(table->cells);
}
