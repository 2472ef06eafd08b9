#include "cli/csv/csv_header.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <wchar.h>
#include <wctype.h>

#include "base/memory.h"

enum {
    TITLE_ROWS_MAX = 50,
    /* The header is looked for in this much of the file. */
    HEAD_BYTES = 2 * 1024 * 1024,
};

/* The best row for a header under one delimiter. */
struct search {
    struct header best;
    size_t matches;
    size_t at; /* where it begins in the text */
};

/* Includes the no-break space, and the byte-order mark inside files that were joined. */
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

bool csv_same_name(const char *left, const char *right)
{
    CLEANUP(arena_free) struct arena arena = {0};
    const wchar_t *wide_left = folded(&arena, left);
    const wchar_t *wide_right = folded(&arena, right);
    return wide_left && wide_right ? wcscasecmp(wide_left, wide_right) == 0
                                   : strcmp(left, right) == 0;
}

size_t csv_find_column(const struct header *header, const char *name, size_t *column)
{
    size_t matches = 0;
    for (size_t i = 0; i < header->used; i++) {
        if (csv_same_name(header->names[i], name)) {
            *column = i;
            matches++;
        }
    }
    return matches;
}

static size_t count_wanted(const struct csv_format *format, const struct header *header)
{
    size_t matches = 0;
    size_t column;
    for (size_t i = 0; i < format->wanted_count; i++) {
        matches += csv_find_column(header, format->wanted[i], &column) > 0;
    }
    return matches;
}

static const char *name_by_number(struct arena *arena, int64_t number)
{
    return arena_format(arena, "column%" PRId64, number);
}

static struct header header_of(const struct record *record, bool generated, struct arena *arena)
{
    struct header header = {arena_array(arena, record->count, sizeof *header.names), record->count,
                            generated ? record->count : record->used, record->line};
    for (size_t i = 0; i < record->count; i++) {
        header.names[i] =
            generated ? name_by_number(arena, (int64_t)i + 1) : cell_name(arena, record->cells[i]);
    }
    return header;
}

/* Under the wrong delimiter every quote is out of place, so an error only rules the delimiter
 * out. */
static struct search search_header(const struct csv_format *format, const struct records *from,
                                   struct dialect dialect, struct arena *arena, struct error *fault)
{
    CLEANUP(records_free) struct records trial = {dialect, from->text, NULL, from->line, from->at};
    const struct record *record = &trial.record;
    struct search search = {0};
    size_t rows_max = format->has_no_header ? 1 : TITLE_ROWS_MAX;
    for (size_t rows = 0; rows < rows_max && records_next(&trial, fault) && record->count > 0;) {
        if (record->used == 0) {
            continue;
        }
        struct header header = header_of(record, format->has_no_header, arena);
        size_t matches = count_wanted(format, &header);
        if (rows++ == 0 || matches > search.matches) {
            search = (struct search){header, matches, trial.at - record->length};
        }
        if (matches == format->wanted_count) {
            break;
        }
    }
    return search;
}

/* The list is itself a line of CSV, so a name may hold a comma if it is in quotes. */
static bool read_wanted(struct csv_format *format, const struct args *args, struct arena *arena,
                        struct error *error)
{
    CLEANUP(buffer_free) struct buffer list = {0};
    CLEANUP(records_free) struct records records = {{','}, &list, NULL, 1};
    buffer_add_string(&list, args_text(args, "columns"));
    if (!records_next(&records, error)) {
        return error_prefix(error, "--columns: ");
    }
    format->wanted = header_of(&records.record, false, arena).names;
    format->wanted_count = records.record.count;
    bool complete = format->wanted_count > 0;
    for (size_t i = 0; i < format->wanted_count; i++) {
        int64_t number;
        complete &= format->wanted[i][0] != '\0';
        if (args_has(args, "no-header") && integer_parse(format->wanted[i], &number)) {
            format->wanted[i] = name_by_number(arena, number);
        }
    }
    return complete || error_set(error, ERROR_INVALID, "--columns has an empty name");
}

static bool skip_lines(struct records *records, int64_t count, struct error *error)
{
    records->dialect = (struct dialect){'\t', QUOTING_NONE};
    for (; count > 0; count--) {
        if (!records_next(records, error)) {
            return false;
        }
        if (records->record.count == 0) {
            break;
        }
    }
    return stream_fill(records->stream, records->text, records->at + HEAD_BYTES, error);
}

/* The delimiters to try, from --delimiter or from the `sep=;` line that Excel understands. Where
 * there is one column, the first of them is taken. */
static const char *candidates(const struct args *args, const char *path, struct records *records,
                              struct arena *arena)
{
    const char *given = args_text(args, "delimiter");
    const char *text = buffer_text(records->text) + records->at;
    const char *suffix = strrchr(path, '.');
    const char *found = suffix && strcasecmp(suffix, ".tsv") == 0 ? "\t,;|" : ",;\t|";
    if (strncmp(text, "sep=", 4) == 0 && strcspn(text, "\r\n") == 5) {
        found = arena_bytes(arena, text + 4, 1);
        records->at += 5; /* what is left of the line is blank */
    }
    if (given && (strcmp(given, "tab") == 0 || strcmp(given, "\\t") == 0)) {
        return "\t";
    }
    return given ? given : found;
}

static bool refuse_missing_column(const struct csv_format *format, struct error *error)
{
    CLEANUP(buffer_free) struct buffer names = {0};
    for (size_t i = 0; i < format->header.used; i++) {
        buffer_add_format(&names, "%s\"%s\"", i > 0 ? ", " : "", format->header.names[i]);
    }
    size_t missing = 0;
    size_t column;
    while (csv_find_column(&format->header, format->wanted[missing], &column) > 0) {
        missing++;
    }
    return error_set(error, ERROR_INVALID, "no column is named \"%s\"; line %" PRId64 " has %s",
                     format->wanted[missing], format->header.line, buffer_text(&names));
}

/* Positive if `left` makes the better header: it has more of the names, or else more columns. */
static int64_t compare(const struct search *left, const struct search *right)
{
    if (left->matches != right->matches) {
        return (int64_t)left->matches - (int64_t)right->matches;
    }
    return (int64_t)left->best.used - (int64_t)right->best.used;
}

/* Leaves the records at the header. */
static bool choose_delimiter(struct csv_format *format, const char *delimiters,
                             struct records *records, struct arena *arena, struct error *error)
{
    struct search best = {0};
    bool tied = false;
    size_t that_split = 0;
    struct error fault = {.message = "the file is empty"};
    for (const char *delimiter = delimiters; *delimiter; delimiter++) {
        struct dialect dialect = {*delimiter, format->dialect.quoting};
        struct search search = search_header(format, records, dialect, arena, &fault);
        int64_t order = compare(&search, &best);
        tied = order > 0 ? false : tied || (order == 0 && search.best.used > 1);
        that_split += search.best.used > 1;
        if (order > 0) {
            best = search;
            format->dialect = dialect;
        }
    }
    format->header = best.best;
    if (best.best.used == 0) {
        return error_set(error, ERROR_INVALID, "%s", fault.message);
    }
    if (best.matches < format->wanted_count) {
        return refuse_missing_column(format, error);
    }
    records->dialect = format->dialect;
    records->at = best.at;
    records->line = best.best.line;
    records->width = best.best.used;
    /* A row of data may well hold more commas than delimiters, as 1,5;2,5 does. */
    return !(format->has_no_header ? that_split > 1 : tied) ||
           error_set(error, ERROR_INVALID,
                     "line %" PRId64 " can be parted in more than one way; give --delimiter",
                     best.best.line);
}

static bool was_written_by_rejects(const char *text)
{
    size_t length = strcspn(text, "\r\n");
    return memmem(text, length, CSV_LINE_COLUMN, strlen(CSV_LINE_COLUMN)) ||
           memmem(text, length, CSV_REASON_COLUMN, strlen(CSV_REASON_COLUMN));
}

bool csv_header_read(struct csv_format *format, const struct args *args, const char *path,
                     struct records *records, struct arena *arena, struct error *error)
{
    const char *quotes = args_text(args, "quotes");
    *format = (struct csv_format){.has_no_header = args_has(args, "no-header")};
    if (quotes) {
        format->dialect.quoting = strcmp(quotes, "csv") == 0 ? QUOTING_CSV : QUOTING_NONE;
    }
    if (!stream_fill(records->stream, records->text, HEAD_BYTES, error)) {
        return false;
    }
    /* --skip, --quotes and --no-header describe the original input, not its file of rejects. */
    if (was_written_by_rejects(buffer_text(records->text))) {
        *format = (struct csv_format){.dialect.quoting = QUOTING_CSV};
    } else if (!skip_lines(records, args_number(args, "skip", 0), error)) {
        return false;
    }
    const char *delimiters = candidates(args, path, records, arena);
    if (args_has(args, "delimiter") && (strlen(delimiters) != 1 || strpbrk(delimiters, "\"\r\n"))) {
        return error_set(error, ERROR_INVALID, "--delimiter takes one character, or \"tab\"");
    }
    return (!args_has(args, "columns") || read_wanted(format, args, arena, error)) &&
           choose_delimiter(format, delimiters, records, arena, error) &&
           (format->has_no_header || records_next(records, error));
}
