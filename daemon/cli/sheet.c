#include "cli/sheet.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "cli/input.h"
#include "cli/output.h"
#include "cli/row_check.h"
#include "model/spec.h"
#include "protocol/rpc.h"

enum {
    MARK_QUOTED = 'q',
    MARK_PLAIN = 'p',
};

const struct flag sheet_flags[] = {
    {"columns", 0, FLAG_TEXT, "A,B", NULL, "the columns that are $1, $2... (all, in order)"},
    {"no-header", 0, FLAG_SWITCH, NULL, NULL,
     "the first line is a row; --columns then takes numbers"},
    {"no-total", 0, FLAG_SWITCH, NULL, NULL, "the last row is data, though it begins with Total"},
    {"skip", 0, FLAG_COUNT, "N", NULL, "pass over N lines at the top"},
    {"delimiter", 0, FLAG_TEXT, "CHAR", NULL,
     "what parts the cells; commas, semicolons, tabs and | are found without it"},
    {"quotes", 0, FLAG_CHOICE, "csv|text", NULL,
     "whether quotes enclose cells, or are always part of them"},
    {"trim", 0, FLAG_SWITCH, NULL, NULL, "drop the spaces around text that is not in quotes"},
    {"keep-spaces", 0, FLAG_SWITCH, NULL, NULL, "keep them, as COPY does"},
    {"null", 0, FLAG_TEXT, "TEXT", NULL, "what stands for NULL, unless in quotes (an empty cell)"},
    {0},
};

struct filling {
    struct sheet *sheet;
    struct layout layout;
    bool trims;
    bool keeps_spaces;
    bool has_no_total;
    bool ends_in_total;
    bool follows_quotes; /* the last row began with a cell in quotes */
    size_t json_bytes;   /* about what the rows so far take in a message */
    int64_t blank_line;  /* the first under the header, or 0 */
    struct error *error;
};

static struct cell unmarked(const struct sheet *sheet, struct cell cell)
{
    struct cell trimmed = cell_trimmed(cell);
    if (sheet->from_rejects && trimmed.length > 0 && *trimmed.text == SHEET_TEXT_MARK) {
        cell.length -= (size_t)(trimmed.text + 1 - cell.text);
        cell.text = trimmed.text + 1;
    }
    return cell;
}

static struct cell cell_at(const struct sheet *sheet, const struct record *record, size_t column)
{
    size_t source = sheet->sources[column];
    return source < record->count ? unmarked(sheet, record->cells[source]) : (struct cell){""};
}

/* A column with no name is kept only under --columns, where it is along for the ride. */
static void take_header(struct sheet *sheet, const struct layout *layout)
{
    const struct header *header = &layout->header;
    size_t line_column = SIZE_MAX;
    size_t reason_column = SIZE_MAX;
    sheet->dialect = layout->dialect;
    sheet->header_line = header->line;
    sheet->from_rejects = layout_find_column(header, LAYOUT_LINE_COLUMN, &line_column) +
                              layout_find_column(header, LAYOUT_REASON_COLUMN, &reason_column) >
                          0;
    sheet->sources = arena_array(&sheet->arena, header->count, sizeof *sheet->sources);
    sheet->header = arena_array(&sheet->arena, header->count, sizeof *sheet->header);
    for (size_t i = 0; i < header->count; i++) {
        const char *name = header->names[i];
        if (i != line_column && i != reason_column && (*name || layout->wanted_count > 0)) {
            sheet->sources[sheet->width] = i;
            sheet->header[sheet->width++] =
                name + (sheet->from_rejects && *name == SHEET_TEXT_MARK);
        }
    }
}

static bool choose_columns(struct sheet *sheet, const struct layout *layout, struct error *error)
{
    struct header header = {sheet->header, sheet->width, sheet->width};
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
                             "line %" PRId64 " must be a header, but \"%s\" looks like data. Give "
                             "--no-header or, if it is a header, --columns",
                             sheet->header_line, name);
        }
    }
    return sheet->chosen_count > 0 ||
           error_set(error, ERROR_INVALID, "line %" PRId64 " names no columns", sheet->header_line);
}

bool sheet_refuse_size(int64_t line, struct error *error)
{
    return error_set(error, ERROR_TOO_LARGE,
                     "the values up to line %" PRId64 " come to more than the 64 MiB that a group "
                     "holds; split the file, and give each part its own key",
                     line);
}

static bool refuse_originals(struct error *error)
{
    return error_set(error, ERROR_INVALID, "its rows cannot be kept in /tmp for --rejects: %s",
                     strerror(errno));
}

static bool add_row(struct filling *filling, const struct record *record)
{
    struct sheet *sheet = filling->sheet;
    if (sheet->row_count == SPEC_JOBS_MAX) {
        return error_set(filling->error, ERROR_TOO_LARGE,
                         "line %" PRId64 " is one row more than the 1,000,000 that a group holds; "
                         "split the file, and give each part its own key",
                         record->line);
    }
    filling->json_bytes += strlen("[]");
    for (size_t i = 0; i < sheet->chosen_count; i++) {
        struct cell cell = cell_at(sheet, record, sheet->chosen[i]);
        cell = filling->trims ? cell_trimmed(cell) : cell;
        if (filling->json_bytes + cell.length > RPC_MESSAGE_MAX) {
            return sheet_refuse_size(record->line, filling->error);
        }
        size_t start = sheet->cells.length + 1;
        buffer_add_char(&sheet->cells, cell.quoted ? MARK_QUOTED : MARK_PLAIN);
        cell_add(&sheet->cells, cell);
        filling->json_bytes += input_length_in_json(sheet->cells.data + start) + strlen(",");
        buffer_add_char(&sheet->cells, '\0');
    }
    sheet->lines =
        memory_grow(sheet->lines, &sheet->row_capacity, sheet->row_count + 1, sizeof *sheet->lines);
    sheet->lines[sheet->row_count++] = record->line;
    return !sheet->originals ||
           (fwrite(&record->length, sizeof record->length, 1, sheet->originals) == 1 &&
            fwrite(record->text, record->length, 1, sheet->originals) == 1) ||
           refuse_originals(filling->error);
}

static bool check_last_row(const struct filling *filling)
{
    const struct sheet *sheet = filling->sheet;
    return !filling->ends_in_total || filling->has_no_total || sheet->row_count == 1 ||
           sheet->from_rejects ||
           error_set(filling->error, ERROR_INVALID,
                     "line %" PRId64 " looks like the total of the rows above it. Remove it or, if "
                     "it is a row like them, give --no-total",
                     sheet->lines[sheet->row_count - 1]);
}

static bool add_rows(struct filling *filling, struct records *records)
{
    const struct record *record = &records->record;
    bool single = filling->layout.header.count == 1;
    while (records_next(records, filling->error)) {
        if (record->count == 0) {
            return check_last_row(filling);
        }
        bool kept_spaces = single && filling->keeps_spaces && record->cells[0].length > 0;
        if (record->used == 0 && !kept_spaces) {
            filling->blank_line = filling->blank_line ? filling->blank_line : record->line;
        } else if (!row_check(&filling->layout, record, filling->sheet->row_count == 0,
                              filling->error) ||
                   !add_row(filling, record)) {
            return false;
        } else {
            filling->ends_in_total = row_looks_like_total(record, filling->follows_quotes);
            filling->follows_quotes = record->cells[0].quoted;
        }
    }
    return false;
}

static bool rows_have_delimiters(const struct sheet *sheet)
{
    for (size_t at = 0; at < sheet->cells.length;) {
        if (!strpbrk(sheet_next_cell(sheet, &at).text, ";\t|")) {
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
                         "Name the column with --columns, which passes over a title above it, or "
                         "give --no-header",
                         sheet->header_line, name);
    }
    say("%s: the column is \"%s\", and its rows begin on line %" PRId64, sheet->name, name,
        sheet->lines[0]);
    return true;
}

static bool fill(struct sheet *sheet, const struct args *args, const char *path,
                 struct error *error)
{
    CLEANUP(stream_close) struct stream stream = {0};
    CLEANUP(buffer_free) struct buffer text = {0};
    CLEANUP(records_free) struct records records = {.text = &text, .stream = &stream, .line = 1};
    struct filling filling = {sheet, .trims = args_has(args, "trim"),
                              .keeps_spaces = args_has(args, "keep-spaces"),
                              .has_no_total = args_has(args, "no-total"), .error = error};
    const struct layout *layout = &filling.layout;
    if (!stream_open(&stream, path, args_text(args, "encoding"), error) ||
        !layout_find(&filling.layout, args, path, &records, &sheet->arena, error)) {
        return false;
    }
    if (args_has(args, "rejects") && !(sheet->originals = tmpfile())) {
        return refuse_originals(error);
    }
    take_header(sheet, layout);
    if (!choose_columns(sheet, layout, error) || !add_rows(&filling, &records)) {
        return false;
    }
    if (sheet->originals && fseek(sheet->originals, 0, SEEK_SET) != 0) {
        return refuse_originals(error);
    }
    if (sheet->row_count == 0) {
        return error_set(error, ERROR_INVALID,
                         "there are no rows under the header on line %" PRId64, sheet->header_line);
    }
    /* That is how COPY writes a NULL in a single column. */
    if (layout->header.count == 1 && filling.blank_line > 0 &&
        filling.blank_line < sheet->lines[sheet->row_count - 1]) {
        say("%s: empty lines such as line %" PRId64 " are passed over, not taken for NULL",
            sheet->name, filling.blank_line);
    }
    return sheet->width > 1 || layout->wanted_count > 0 || layout->made_up ||
           check_single_column(sheet, error);
}

bool sheet_read(struct sheet *sheet, const struct args *args, const char *path, struct error *error)
{
    sheet->name = input_name(path);
    if (args_has(args, "trim") && args_has(args, "keep-spaces")) {
        return error_set(error, ERROR_INVALID, "give --trim or --keep-spaces, not both");
    }
    return fill(sheet, args, path, error) || error_prefix(error, "%s: ", sheet->name);
}

void sheet_free(struct sheet *sheet)
{
    if (sheet->originals) {
        fclose(sheet->originals);
    }
    arena_free(&sheet->arena);
    buffer_free(&sheet->cells);
    free(sheet->lines);
}

struct sheet_cell sheet_next_cell(const struct sheet *sheet, size_t *at)
{
    const char *mark = sheet->cells.data + *at;
    *at += strlen(mark) + 1;
    return (struct sheet_cell){mark + 1, *mark == MARK_QUOTED};
}

struct sheet_cell *sheet_original(const struct sheet *sheet, size_t row, size_t *next,
                                  struct arena *arena, struct error *error)
{
    CLEANUP(buffer_free) struct buffer text = {0};
    CLEANUP(buffer_free) struct buffer own = {0};
    CLEANUP(records_free) struct records records = {sheet->dialect, &text, NULL, sheet->lines[row]};
    size_t length = 0;
    for (; *next <= row; ++*next) {
        if (fread(&length, sizeof length, 1, sheet->originals) != 1 ||
            fread(buffer_reserve(&text, length), length, 1, sheet->originals) != 1) {
            refuse_originals(error);
            return NULL;
        }
    }
    buffer_set_length(&text, length);
    if (!records_next(&records, error)) {
        return NULL;
    }
    struct sheet_cell *cells = arena_array(arena, sheet->width, sizeof *cells);
    for (size_t i = 0; i < sheet->width; i++) {
        struct cell cell = cell_at(sheet, &records.record, i);
        buffer_set_length(&own, 0);
        cell_add(&own, cell);
        cells[i] = (struct sheet_cell){arena_string(arena, buffer_text(&own)), cell.quoted};
    }
    return cells;
}

const char *sheet_chosen_names(struct sheet *sheet)
{
    CLEANUP(buffer_free) struct buffer names = {0};
    for (size_t i = 0; i < sheet->chosen_count; i++) {
        buffer_add_format(&names, "%s\"%s\"", i > 0 ? ", " : "", sheet->header[sheet->chosen[i]]);
    }
    return arena_string(&sheet->arena, buffer_text(&names));
}
