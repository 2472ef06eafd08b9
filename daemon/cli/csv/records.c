#include "cli/csv/records.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/text.h"
#include "protocol/rpc.h"

#define QUOTES_HINT                                                                                \
    "Give --quotes text if every quote in the file is part of its cell, or --quotes csv if cells " \
    "are put in quotes as in CSV"

enum {
    CELLS_MAX = 100000
};

enum scan_result {
    SCAN_READ,
    SCAN_SHORT, /* the text ends too soon to tell */
    SCAN_FAULT,
};

/* One try at one record. The text ends in a NUL, and holds no other. */
struct scan {
    struct records *records;
    const char *at;
    const char *end;
    bool whole; /* no text follows `end` */
    bool has_quoted;
    bool has_text_quote;
    int64_t inner_line_ends;
    struct error *error;
};

static bool is_space(char character)
{
    return character == ' ' || character == '\t';
}

static bool is_line_end(char character)
{
    return character == '\n' || character == '\r';
}

static bool guesses_quoting(const struct dialect *dialect)
{
    return dialect->delimiter == '\t' && dialect->quoting == QUOTING_USUAL;
}

static const char *skip_padding(const char *at, char delimiter)
{
    while (is_space(*at) && *at != delimiter) {
        at++;
    }
    return at;
}

static enum scan_result fail(const struct scan *scan, const char *what, const char *advice)
{
    error_set(scan->error, ERROR_INVALID, "line %" PRId64 ": %s. %s", scan->records->line, what,
              guesses_quoting(&scan->records->dialect) ? QUOTES_HINT : advice);
    return SCAN_FAULT;
}

static enum scan_result fail_at_quote(const struct scan *scan)
{
    return fail(scan, "a quote is out of place or not closed",
                "A cell that holds a quote must be in quotes itself, with its own doubled: "
                "\"5\"\" disk\". If no cell is put in quotes, give --quotes text");
}

static enum scan_result read_plain(struct scan *scan, struct cell *cell)
{
    const struct dialect *dialect = &scan->records->dialect;
    const char *at = scan->at;
    for (char delimiter = dialect->delimiter; *at != delimiter; at++) {
        if ((unsigned char)*at > '"') {
            continue;
        }
        if (*at == '\0' || is_line_end(*at)) {
            break;
        }
        if (*at == '"' && dialect->quoting != QUOTING_NONE && delimiter != '\t') {
            return fail_at_quote(scan);
        }
        scan->has_text_quote |= *at == '"';
    }
    *cell = (struct cell){scan->at, (size_t)(at - scan->at)};
    scan->at = at;
    return SCAN_READ;
}

static enum scan_result read_quoted(struct scan *scan, const char *text, struct cell *cell)
{
    const struct dialect *dialect = &scan->records->dialect;
    int64_t line_ends = 0;
    const char *close = text + strcspn(text, "\"\r\n");
    while (*close && (*close != '"' || close[1] == '"')) {
        line_ends += *close == '\n' || (*close == '\r' && close[1] != '\n');
        close += *close == '"' ? 2 : 1;
        close += strcspn(close, "\"\r\n");
    }
    if (!*close) {
        return scan->whole
                   ? fail(scan, "a quote is opened and never closed",
                          "If it is part of its cell, as all quotes are, give --quotes text")
                   : SCAN_SHORT;
    }
    const char *after = skip_padding(close + 1, dialect->delimiter);
    if (*after && *after != dialect->delimiter && !is_line_end(*after)) {
        return guesses_quoting(dialect) && line_ends == 0 ? read_plain(scan, cell)
                                                          : fail_at_quote(scan);
    }
    *cell = (struct cell){text, (size_t)(close - text), .quoted = true};
    scan->at = after;
    scan->has_quoted = true;
    scan->inner_line_ends += line_ends;
    return SCAN_READ;
}

/* Takes the cells that have no space, quote or line end in them, as far as there is room. They are
 * most of a big file, and this way is several times quicker. */
static void read_simple_cells(struct scan *scan)
{
    struct record *record = &scan->records->record;
    const char delimiter = scan->records->dialect.delimiter;
    size_t room = scan->records->capacity < CELLS_MAX ? scan->records->capacity : CELLS_MAX;
    struct cell *cells = record->cells;
    size_t count = record->count;
    const char *start = scan->at;
    for (const char *at = start; count < room; at++) {
        if (*at == delimiter) {
            cells[count++] = (struct cell){start, (size_t)(at - start)};
            start = at + 1;
        } else if ((unsigned char)*at <= '"') {
            break;
        }
    }
    record->count = count;
    scan->at = start;
}

static enum scan_result read_cells(struct scan *scan)
{
    struct records *records = scan->records;
    struct record *record = &records->record;
    const struct dialect dialect = records->dialect;
    for (record->count = 0;; scan->at++) {
        read_simple_cells(scan);
        if (record->count == CELLS_MAX) {
            error_set(scan->error, ERROR_TOO_LARGE, "line %" PRId64 " has more than %d cells",
                      records->line, CELLS_MAX);
            return SCAN_FAULT;
        }
        if (record->count == records->capacity) {
            record->cells = memory_grow(record->cells, &records->capacity, record->count + 1,
                                        sizeof *record->cells);
        }
        struct cell *cell = &record->cells[record->count++];
        const char *first = skip_padding(scan->at, dialect.delimiter);
        enum scan_result result = *first == '"' && dialect.quoting != QUOTING_NONE
                                      ? read_quoted(scan, first + 1, cell)
                                      : read_plain(scan, cell);
        if (result != SCAN_READ) {
            return result;
        }
        if (*scan->at != dialect.delimiter) {
            break;
        }
    }
    /* A CR may yet be followed by its LF. */
    if (!scan->whole && scan->at + (*scan->at == '\r') == scan->end) {
        return SCAN_SHORT;
    }
    scan->at += *scan->at == '\r';
    scan->at += *scan->at == '\n';
    return SCAN_READ;
}

/* Whether the lines that quotes have joined could also be rows of their own. */
static bool hides_rows(const struct record *record, size_t width)
{
    size_t rows = 0;
    for (const char *at = record->text; at < record->text + record->length;) {
        size_t length = strcspn(at, "\r\n");
        rows += length > 0 && text_count(at, length, '\t') + 1 >= width;
        at += length + 1;
    }
    return rows > 1;
}

/* Spreadsheets quote the cells of a tab-separated file, and databases do not. */
static bool check_quotes(const struct scan *scan)
{
    struct records *records = scan->records;
    if (scan->has_quoted && records->quoted_line == 0) {
        records->quoted_line = records->line;
    }
    if (scan->has_text_quote && records->text_quote_line == 0) {
        records->text_quote_line = records->line;
    }
    if (scan->inner_line_ends > 0 && hides_rows(&records->record, records->width)) {
        return error_set(scan->error, ERROR_INVALID,
                         "line %" PRId64 ": a quote would merge this row with those up to line "
                         "%" PRId64 ". " QUOTES_HINT,
                         records->line, records->line + scan->inner_line_ends);
    }
    return records->quoted_line == 0 || records->text_quote_line == 0 ||
           error_set(scan->error, ERROR_INVALID,
                     "line %" PRId64 " has a cell in quotes, but line %" PRId64
                     " has a quote that is text. " QUOTES_HINT,
                     records->quoted_line, records->text_quote_line);
}

/* Doubles what is left of the text, so that a long record is tried only a few times. */
static bool refill(struct records *records, struct error *error)
{
    struct buffer *text = records->text;
    buffer_drop(text, records->at);
    records->at = 0;
    if (text->length > RPC_MESSAGE_MAX) {
        return error_set(error, ERROR_TOO_LARGE,
                         "line %" PRId64 " begins a row of more than 64 MiB, or opens a quote that "
                         "is never closed (see --quotes)",
                         records->line);
    }
    size_t wanted = text->length < RPC_MESSAGE_MAX / 2 ? 2 * text->length : RPC_MESSAGE_MAX;
    return stream_fill(records->stream, text, wanted, error);
}

bool records_next(struct records *records, struct error *error)
{
    struct record *record = &records->record;
    struct scan scan;
    enum scan_result result;
    do {
        const char *text = buffer_text(records->text);
        record->text = text + records->at;
        scan = (struct scan){records, record->text, text + records->text->length,
                             .whole = !records->stream || records->stream->ended, .error = error};
        if (scan.whole && scan.at == scan.end) {
            record->count = record->used = 0;
            return true;
        }
        result = read_cells(&scan);
    } while (result == SCAN_SHORT && refill(records, error));
    if (result != SCAN_READ) {
        return false;
    }
    record->length = (size_t)(scan.at - record->text);
    record->line = records->line;
    record->used = record->count;
    while (record->used > 0 && cell_trimmed(record->cells[record->used - 1]).length == 0) {
        record->used--;
    }
    if (guesses_quoting(&records->dialect) && records->width > 0 && !check_quotes(&scan)) {
        return false;
    }
    records->at += record->length;
    records->line += 1 + scan.inner_line_ends;
    return true;
}

void records_free(struct records *records)
{
    free(records->record.cells);
}

struct cell cell_trimmed(struct cell cell)
{
    while (!cell.quoted && cell.length > 0 && is_space(cell.text[cell.length - 1])) {
        cell.length--;
    }
    while (!cell.quoted && cell.length > 0 && is_space(*cell.text)) {
        cell.text++;
        cell.length--;
    }
    return cell;
}

void cell_add(struct buffer *out, struct cell cell)
{
    const char *at = cell.text;
    const char *end = at + cell.length;
    for (const char *quote; cell.quoted && (quote = memchr(at, '"', (size_t)(end - at)));) {
        buffer_add(out, at, (size_t)(quote + 1 - at));
        at = quote + 2;
    }
    buffer_add(out, at, (size_t)(end - at));
}

const char *cell_name(struct arena *arena, struct cell cell)
{
    CLEANUP(buffer_free) struct buffer text = {0};
    cell_add(&text, cell_trimmed(cell));
    return arena_string(arena, buffer_text(&text));
}
