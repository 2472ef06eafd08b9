#include "cli/csv/csv_table.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "cli/base/input.h"
#include "cli/base/output.h"
#include "cli/csv/row_check.h"
#include "model/spec.h"
#include "protocol/rpc.h"

enum {
    MARK_QUOTED = 'q',
    MARK_PLAIN = 'p',
};

const struct flag csv_flags[] = {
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

struct loader {
    struct csv_table *csv;
    struct csv_format format;
    bool trims;
    bool keeps_spaces;
    bool has_no_total;
    bool ends_in_total;
    bool follows_quotes; /* the last row began with a cell in quotes */
    size_t json_bytes;   /* about what the rows so far take in a message */
    int64_t blank_line;  /* the first under the header, or 0 */
    struct error *error;
};

static struct cell unmarked(const struct csv_table *csv, struct cell cell)
{
    struct cell trimmed = cell_trimmed(cell);
    if (csv->from_rejects && trimmed.length > 0 && *trimmed.text == CSV_TEXT_MARK) {
        cell.length -= (size_t)(trimmed.text + 1 - cell.text);
        cell.text = trimmed.text + 1;
    }
    return cell;
}

static struct cell cell_at(const struct csv_table *csv, const struct record *record, size_t column)
{
    size_t source = csv->sources[column];
    return source < record->count ? unmarked(csv, record->cells[source]) : (struct cell){""};
}

/* A column with no name is kept only under --columns, so that --rejects can write it back. */
static void take_header(struct csv_table *csv, const struct csv_format *format)
{
    const struct header *header = &format->header;
    size_t line_column = SIZE_MAX;
    size_t reason_column = SIZE_MAX;
    csv->dialect = format->dialect;
    csv->header_line = header->line;
    csv->from_rejects = csv_find_column(header, CSV_LINE_COLUMN, &line_column) +
                            csv_find_column(header, CSV_REASON_COLUMN, &reason_column) >
                        0;
    csv->sources = arena_array(&csv->arena, header->count, sizeof *csv->sources);
    csv->header = arena_array(&csv->arena, header->count, sizeof *csv->header);
    for (size_t i = 0; i < header->count; i++) {
        const char *name = header->names[i];
        if (i != line_column && i != reason_column && (*name || format->wanted_count > 0)) {
            csv->sources[csv->width] = i;
            csv->header[csv->width++] = name + (csv->from_rejects && *name == CSV_TEXT_MARK);
        }
    }
}

static bool choose_columns(struct csv_table *csv, const struct csv_format *format,
                           struct error *error)
{
    struct header header = {csv->header, csv->width, csv->width};
    csv->chosen_count = format->wanted_count > 0 ? format->wanted_count : csv->width;
    csv->chosen = arena_array(&csv->arena, csv->chosen_count, sizeof *csv->chosen);
    for (size_t i = 0; i < format->wanted_count; i++) {
        size_t matches = csv_find_column(&header, format->wanted[i], &csv->chosen[i]);
        if (matches != 1) {
            return error_set(error, ERROR_INVALID, "line %" PRId64 ": %zu columns are named \"%s\"",
                             csv->header_line, matches, format->wanted[i]);
        }
    }
    for (size_t i = 0; format->wanted_count == 0 && i < csv->width; i++) {
        const char *name = csv->header[i];
        csv->chosen[i] = i;
        if (name[strspn(name, "0123456789.,:/+- ")] == '\0' && strpbrk(name, "0123456789")) {
            return error_set(error, ERROR_INVALID,
                             "line %" PRId64 " must be a header, but \"%s\" looks like data. Give "
                             "--no-header or, if it is a header, --columns",
                             csv->header_line, name);
        }
    }
    return csv->chosen_count > 0 ||
           error_set(error, ERROR_INVALID, "line %" PRId64 " names no columns", csv->header_line);
}

bool csv_refuse_size(int64_t line, struct error *error)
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

static bool add_row(struct loader *loader, const struct record *record)
{
    struct csv_table *csv = loader->csv;
    if (csv->row_count == SPEC_JOBS_MAX) {
        return error_set(loader->error, ERROR_TOO_LARGE,
                         "line %" PRId64 " is one row more than the 1,000,000 that a group holds; "
                         "split the file, and give each part its own key",
                         record->line);
    }
    loader->json_bytes += strlen("[]");
    for (size_t i = 0; i < csv->chosen_count; i++) {
        struct cell cell = cell_at(csv, record, csv->chosen[i]);
        cell = loader->trims ? cell_trimmed(cell) : cell;
        if (loader->json_bytes + cell.length > RPC_MESSAGE_MAX) {
            return csv_refuse_size(record->line, loader->error);
        }
        size_t start = csv->cells.length + 1;
        buffer_add_char(&csv->cells, cell.quoted ? MARK_QUOTED : MARK_PLAIN);
        cell_add(&csv->cells, cell);
        loader->json_bytes += input_length_in_json(csv->cells.data + start) + strlen(",");
        buffer_add_char(&csv->cells, '\0');
    }
    csv->lines =
        memory_grow(csv->lines, &csv->row_capacity, csv->row_count + 1, sizeof *csv->lines);
    csv->lines[csv->row_count++] = record->line;
    return !csv->originals ||
           (fwrite(&record->length, sizeof record->length, 1, csv->originals) == 1 &&
            fwrite(record->text, record->length, 1, csv->originals) == 1) ||
           refuse_originals(loader->error);
}

static bool check_last_row(const struct loader *loader)
{
    const struct csv_table *csv = loader->csv;
    return !loader->ends_in_total || loader->has_no_total || csv->row_count == 1 ||
           csv->from_rejects ||
           error_set(loader->error, ERROR_INVALID,
                     "line %" PRId64 " looks like the total of the rows above it. Remove it or, if "
                     "it is a row like them, give --no-total",
                     csv->lines[csv->row_count - 1]);
}

static bool add_rows(struct loader *loader, struct records *records)
{
    const struct record *record = &records->record;
    bool single = loader->format.header.count == 1;
    while (records_next(records, loader->error)) {
        if (record->count == 0) {
            return check_last_row(loader);
        }
        bool kept_spaces = single && loader->keeps_spaces && record->cells[0].length > 0;
        if (record->used == 0 && !kept_spaces) {
            loader->blank_line = loader->blank_line ? loader->blank_line : record->line;
        } else if (!row_check(&loader->format, record, loader->csv->row_count == 0,
                              loader->error) ||
                   !add_row(loader, record)) {
            return false;
        } else {
            loader->ends_in_total = row_looks_like_total(record, loader->follows_quotes);
            loader->follows_quotes = record->cells[0].quoted;
        }
    }
    return false;
}

static bool rows_have_delimiters(const struct csv_table *csv)
{
    for (size_t at = 0; at < csv->cells.length;) {
        if (!strpbrk(csv_next_cell(csv, &at).text, ";\t|")) {
            return false;
        }
    }
    return true;
}

/* With one column, the count of cells cannot reveal a title or a missing header. */
static bool check_single_column(const struct csv_table *csv, struct error *error)
{
    const char *name = csv->header[0];
    bool stands_apart = csv->lines[0] > csv->header_line + 1;
    if (rows_have_delimiters(csv)) {
        return error_set(error, ERROR_INVALID,
                         "line %" PRId64
                         " has one cell, but every later line seems to have more. " TITLE_HINT,
                         csv->header_line);
    }
    if (strpbrk(name, "@:`") || strncmp(name, "# ", 2) == 0 ||
        (stands_apart && strchr(name, ' '))) {
        return error_set(error, ERROR_INVALID,
                         "line %" PRId64 " must be a header, but \"%s\" does not look like one. "
                         "Name the column with --columns, which passes over a title above it, or "
                         "give --no-header",
                         csv->header_line, name);
    }
    say("%s: the column is \"%s\", and its rows begin on line %" PRId64, csv->name, name,
        csv->lines[0]);
    return true;
}

static bool fill(struct csv_table *csv, const struct args *args, const char *path,
                 struct error *error)
{
    CLEANUP(stream_close) struct stream stream = {0};
    CLEANUP(buffer_free) struct buffer text = {0};
    CLEANUP(records_free) struct records records = {.text = &text, .stream = &stream, .line = 1};
    struct loader loader = {csv, .trims = args_has(args, "trim"),
                            .keeps_spaces = args_has(args, "keep-spaces"),
                            .has_no_total = args_has(args, "no-total"), .error = error};
    const struct csv_format *format = &loader.format;
    if (!stream_open(&stream, path, args_text(args, "encoding"), error) ||
        !csv_header_read(&loader.format, args, path, &records, &csv->arena, error)) {
        return false;
    }
    if (args_has(args, "rejects") && !(csv->originals = tmpfile())) {
        return refuse_originals(error);
    }
    take_header(csv, format);
    if (!choose_columns(csv, format, error) || !add_rows(&loader, &records)) {
        return false;
    }
    if (csv->originals && fseek(csv->originals, 0, SEEK_SET) != 0) {
        return refuse_originals(error);
    }
    if (csv->row_count == 0) {
        return error_set(error, ERROR_INVALID,
                         "there are no rows under the header on line %" PRId64, csv->header_line);
    }
    /* COPY writes a NULL in a single column as an empty line. */
    if (format->header.count == 1 && loader.blank_line > 0 &&
        loader.blank_line < csv->lines[csv->row_count - 1]) {
        say("%s: empty lines such as line %" PRId64 " are passed over, not taken for NULL",
            csv->name, loader.blank_line);
    }
    return csv->width > 1 || format->wanted_count > 0 || format->has_no_header ||
           check_single_column(csv, error);
}

bool csv_table_read(struct csv_table *csv, const struct args *args, const char *path,
                    struct error *error)
{
    csv->name = input_name(path);
    if (args_has(args, "trim") && args_has(args, "keep-spaces")) {
        return error_set(error, ERROR_INVALID, "give --trim or --keep-spaces, not both");
    }
    return fill(csv, args, path, error) || error_prefix(error, "%s: ", csv->name);
}

void csv_table_free(struct csv_table *csv)
{
    if (csv->originals) {
        fclose(csv->originals);
    }
    arena_free(&csv->arena);
    buffer_free(&csv->cells);
    free(csv->lines);
}

struct csv_cell csv_next_cell(const struct csv_table *csv, size_t *at)
{
    const char *mark = csv->cells.data + *at;
    *at += strlen(mark) + 1;
    return (struct csv_cell){mark + 1, *mark == MARK_QUOTED};
}

struct csv_cell *csv_original(const struct csv_table *csv, size_t row, size_t *next,
                              struct arena *arena, struct error *error)
{
    CLEANUP(buffer_free) struct buffer text = {0};
    CLEANUP(buffer_free) struct buffer own = {0};
    CLEANUP(records_free) struct records records = {csv->dialect, &text, NULL, csv->lines[row]};
    size_t length = 0;
    for (; *next <= row; ++*next) {
        if (fread(&length, sizeof length, 1, csv->originals) != 1 ||
            fread(buffer_reserve(&text, length), length, 1, csv->originals) != 1) {
            refuse_originals(error);
            return NULL;
        }
    }
    buffer_set_length(&text, length);
    if (!records_next(&records, error)) {
        return NULL;
    }
    struct csv_cell *cells = arena_array(arena, csv->width, sizeof *cells);
    for (size_t i = 0; i < csv->width; i++) {
        struct cell cell = cell_at(csv, &records.record, i);
        buffer_set_length(&own, 0);
        cell_add(&own, cell);
        cells[i] = (struct csv_cell){arena_string(arena, buffer_text(&own)), cell.quoted};
    }
    return cells;
}

const char *csv_chosen_names(struct csv_table *csv)
{
    CLEANUP(buffer_free) struct buffer names = {0};
    for (size_t i = 0; i < csv->chosen_count; i++) {
        buffer_add_format(&names, "%s\"%s\"", i > 0 ? ", " : "", csv->header[csv->chosen[i]]);
    }
    return arena_string(&csv->arena, buffer_text(&names));
}
