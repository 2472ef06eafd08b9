#include "cli/sheet.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <wchar.h>
#include <wctype.h>

#include "base/memory.h"
#include "cli/input.h"
#include "cli/layout.h"
#include "cli/output.h"

#define TITLE_HINT "If there is a title above the header, give --columns, or --skip its lines"

const struct flag sheet_flags[] = {
    {"columns", 0, FLAG_TEXT, "A,B", NULL, "the columns that are $1, $2... (all, in order)"},
    {"delimiter", 0, FLAG_TEXT, "CHAR", NULL,
     "what parts the cells; commas, semicolons, tabs and | are found without it"},
    {"skip", 0, FLAG_COUNT, "N", NULL, "pass over N lines above the header"},
    {0},
};

struct filling {
    struct sheet *sheet;
    const struct layout *layout;
    size_t *sources; /* the file's column for each of the sheet's */
    bool from_rejects;
    bool past_header;
    bool failed;
    struct error *error;
};

/* Also the no-break space and the mark that files pasted together bring along. */
static bool is_blank(wchar_t character)
{
    return iswspace((wint_t)character) || character == 0xa0 || character == 0xfeff;
}

static wchar_t *folded(struct arena *arena, const char *name)
{
    size_t size = strlen(name) + 1;
    wchar_t *wide = arena_array(arena, size, sizeof *wide);
    size_t length = mbstowcs(wide, name, size);
    if (length == (size_t)-1) {
        return NULL;
    }
    while (length > 0 && is_blank(wide[length - 1])) {
        wide[--length] = L'\0';
    }
    while (*wide && is_blank(*wide)) {
        wide++;
    }
    return wide;
}

bool sheet_same_name(const char *left, const char *right)
{
    CLEANUP(arena_free) struct arena arena = {0};
    const wchar_t *wide_left = folded(&arena, left);
    const wchar_t *wide_right = folded(&arena, right);
    return wide_left && wide_right ? wcscasecmp(wide_left, wide_right) == 0
                                   : strcmp(left, right) == 0;
}

static bool is_empty(const char *cell)
{
    return !cell || !*cell;
}

static const char *unmarked(const struct filling *filling, const char *cell)
{
    return filling->from_rejects && cell && *cell == SHEET_TEXT_MARK ? cell + 1 : cell;
}

/* A column with no name is kept only under --columns, where it is along for the ride. */
static void take_header(struct filling *filling)
{
    struct sheet *sheet = filling->sheet;
    const struct record *header = &filling->layout->header;
    size_t line_column = SIZE_MAX;
    size_t reason_column = SIZE_MAX;
    filling->from_rejects = layout_find_column(header, SHEET_LINE_COLUMN, &line_column) +
                                layout_find_column(header, SHEET_REASON_COLUMN, &reason_column) >
                            0;
    filling->sources = arena_array(&sheet->arena, header->count, sizeof *filling->sources);
    sheet->header = arena_array(&sheet->arena, header->count, sizeof *sheet->header);
    for (size_t i = 0; i < header->count; i++) {
        bool named = !is_empty(header->cells[i]);
        if (i != line_column && i != reason_column &&
            (named || filling->layout->wanted_count > 0)) {
            filling->sources[sheet->width] = i;
            sheet->header[sheet->width++] = named ? unmarked(filling, header->cells[i]) : "";
        }
    }
}

static bool choose_columns(struct sheet *sheet, const struct layout *layout, struct error *error)
{
    struct record header = {sheet->header, sheet->width, sheet->width};
    sheet->chosen_count = layout->wanted_count > 0 ? layout->wanted_count : sheet->width;
    sheet->chosen = arena_array(&sheet->arena, sheet->chosen_count, sizeof *sheet->chosen);
    for (size_t i = 0; i < layout->wanted_count; i++) {
        size_t matches = layout_find_column(&header, layout->wanted[i], &sheet->chosen[i]);
        if (matches != 1) {
            return error_set(error, ERROR_INVALID, "line %" PRId64 ": %zu columns are named \"%s\"",
                             sheet->header_line, matches, layout->wanted[i]);
        }
    }
    for (size_t i = 0; layout->wanted_count == 0 && i < sheet->width; i++) {
        const char *name = sheet->header[i];
        sheet->chosen[i] = i;
        if (name[strspn(name, "0123456789.,:/+- ")] == '\0' && strpbrk(name, "0123456789")) {
            return error_set(error, ERROR_INVALID,
                             "line %" PRId64 " must be a header, but \"%s\" looks like data. Add a "
                             "line of column names or, if it is one, give --columns",
                             sheet->header_line, name);
        }
    }
    return sheet->chosen_count > 0 ||
           error_set(error, ERROR_INVALID, "line %" PRId64 " names no columns", sheet->header_line);
}

static bool repeats_header(const struct record *header, const struct record *record)
{
    bool same = record->used == header->used;
    for (size_t i = 0; same && i < header->used; i++) {
        same = is_empty(header->cells[i]) ||
               (record->cells[i] && strcmp(header->cells[i], record->cells[i]) == 0);
    }
    return same;
}

static bool check_row(const struct filling *filling, const struct record *record)
{
    const struct record *header = &filling->layout->header;
    bool by_name = filling->layout->wanted_count > 0;
    bool may_be_title = filling->sheet->row_count == 0 || header->used == 1;
    if (record->count < header->used || record->used > header->count) {
        bool more = record->used > header->count;
        return error_set(
            filling->error, ERROR_INVALID,
            "line %" PRId64 " has %zu cell%s, but the header on line %" PRId64 " has %zu.%s%s",
            record->line, record->count, record->count == 1 ? "" : "s", header->line, header->used,
            more ? " A cell that holds the delimiter must be in quotes." : "",
            may_be_title && !by_name ? " " TITLE_HINT : "");
    }
    for (size_t i = 0; !by_name && i < record->used; i++) {
        if (is_empty(header->cells[i]) && !is_empty(record->cells[i])) {
            return error_set(filling->error, ERROR_INVALID,
                             "line %" PRId64
                             " has a value in column %zu, which has no name on line "
                             "%" PRId64 ". " TITLE_HINT,
                             record->line, i + 1, header->line);
        }
    }
    return !repeats_header(header, record) ||
           error_set(filling->error, ERROR_INVALID,
                     "line %" PRId64 " repeats the header; remove it", record->line);
}

static bool add_row(void *context, const struct record *record)
{
    struct filling *filling = context;
    struct sheet *sheet = filling->sheet;
    if (!filling->past_header) {
        filling->past_header = true;
        return true;
    }
    if (!check_row(filling, record)) {
        filling->failed = true;
        return false;
    }
    if (sheet->row_count == sheet->row_capacity) {
        sheet->lines = memory_grow(sheet->lines, &sheet->row_capacity, sheet->row_count + 1,
                                   sizeof *sheet->lines);
        sheet->cells =
            memory_resize(sheet->cells, sheet->row_capacity, sheet->width * sizeof *sheet->cells);
    }
    const char **cells = &sheet->cells[sheet->row_count * sheet->width];
    for (size_t i = 0; i < sheet->width; i++) {
        size_t source = filling->sources[i];
        cells[i] = source < record->count ? unmarked(filling, record->cells[source]) : NULL;
    }
    sheet->lines[sheet->row_count++] = record->line;
    return true;
}

static bool rows_have_delimiters(const struct sheet *sheet)
{
    for (size_t row = 0; row < sheet->row_count; row++) {
        if (!sheet->cells[row] || !strpbrk(sheet->cells[row], ";\t|")) {
            return false;
        }
    }
    return true;
}

/* With one column, no row is ragged enough to give away a title, or a header that is missing. */
static bool check_single_column(const struct sheet *sheet, struct error *error)
{
    const char *name = sheet->header[0];
    bool stands_apart = sheet->lines[0] > sheet->header_line + 1;
    if (rows_have_delimiters(sheet)) {
        return error_set(error, ERROR_INVALID,
                         "line %" PRId64
                         " has one cell, but every later line seems to have more. " TITLE_HINT,
                         sheet->header_line);
    }
    if (strpbrk(name, "@:`") || strncmp(name, "# ", 2) == 0 ||
        (stands_apart && strchr(name, ' '))) {
        return error_set(error, ERROR_INVALID,
                         "line %" PRId64 " must be a header, but \"%s\" does not look like one. "
                         "Name the column with --columns; a title above it is then passed over",
                         sheet->header_line, name);
    }
    say("%s: the column is \"%s\", and its rows begin on line %" PRId64, sheet->name, name,
        sheet->lines[0]);
    return true;
}

static bool fill(struct sheet *sheet, const struct args *args, const char *text,
                 struct error *error)
{
    struct layout layout;
    if (!layout_find(&layout, args, text, &sheet->arena, error)) {
        return false;
    }
    struct filling filling = {sheet, &layout, .error = error};
    sheet->delimiter = layout.delimiter;
    sheet->header_line = layout.header.line;
    take_header(&filling);
    if (!choose_columns(sheet, &layout, error) ||
        !records_read(layout.text, layout.header.line, layout.delimiter, &sheet->arena, add_row,
                      &filling, error) ||
        filling.failed) {
        return false;
    }
    if (sheet->row_count == 0) {
        return error_set(error, ERROR_INVALID,
                         "there are no rows under the header on line %" PRId64, sheet->header_line);
    }
    return sheet->width > 1 || layout.wanted_count > 0 || check_single_column(sheet, error);
}

bool sheet_read(struct sheet *sheet, const struct args *args, const char *path, struct error *error)
{
    CLEANUP(buffer_free) struct buffer text = {0};
    sheet->name = input_name(path);
    return input_read(args, path, &text, error) &&
           (fill(sheet, args, text.data, error) || error_prefix(error, "%s: ", sheet->name));
}

void sheet_free(struct sheet *sheet)
{
    arena_free(&sheet->arena);
    free(sheet->cells);
    free(sheet->lines);
}

const char *sheet_param(const struct sheet *sheet, size_t row, size_t param)
{
    return sheet->cells[row * sheet->width + sheet->chosen[param]];
}

const char *sheet_chosen_names(struct sheet *sheet)
{
    CLEANUP(buffer_free) struct buffer names = {0};
    for (size_t i = 0; i < sheet->chosen_count; i++) {
        buffer_add_format(&names, "%s\"%s\"", i > 0 ? ", " : "", sheet->header[sheet->chosen[i]]);
    }
    return arena_string(&sheet->arena, buffer_text(&names));
}
