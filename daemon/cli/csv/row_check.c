#include "cli/csv/row_check.h"

#include <inttypes.h>
#include <string.h>
#include <strings.h>

#include "base/memory.h"

static bool repeats_header(const struct header *header, const struct record *record)
{
    bool same = record->used == header->used;
    for (size_t i = 0; same && i < header->used; i++) {
        const char *name = header->names[i];
        struct cell cell = cell_trimmed(record->cells[i]);
        same = !*name || (strlen(name) == cell.length && memcmp(name, cell.text, cell.length) == 0);
    }
    return same;
}

static bool refuse_ragged(const struct csv_format *format, const struct record *record,
                          bool is_first, struct error *error)
{
    const struct header *header = &format->header;
    bool may_be_title =
        (is_first || header->used == 1) && format->wanted_count == 0 && !format->has_no_header;
    const char *hint = "";
    if (record->used > header->count) {
        hint = " A cell that holds the delimiter must be in quotes.";
    } else if (format->dialect.delimiter == '\t' && memchr(record->text, '"', record->length)) {
        hint = " If its quotes are part of its cells, give --quotes text.";
    }
    return error_set(error, ERROR_INVALID,
                     "line %" PRId64 " has %zu cell%s, but the %s on line %" PRId64 " has %zu.%s%s",
                     record->line, record->count, record->count == 1 ? "" : "s",
                     format->has_no_header ? "first row" : "header", header->line, header->used,
                     hint, may_be_title ? " " TITLE_HINT : "");
}

bool row_check(const struct csv_format *format, const struct record *record, bool is_first,
               struct error *error)
{
    const struct header *header = &format->header;
    if (record->count < header->used || record->used > header->count) {
        return refuse_ragged(format, record, is_first, error);
    }
    for (size_t i = 0; format->wanted_count == 0 && i < record->used; i++) {
        if (!*header->names[i] && cell_trimmed(record->cells[i]).length > 0) {
            return error_set(error, ERROR_INVALID,
                             "line %" PRId64
                             " has a value in column %zu, which has no name on line "
                             "%" PRId64 ". " TITLE_HINT,
                             record->line, i + 1, header->line);
        }
    }
    return !repeats_header(header, record) ||
           error_set(error, ERROR_INVALID, "line %" PRId64 " repeats the header; remove it",
                     record->line);
}

static bool begins_with_word(struct cell cell, const char *word)
{
    size_t length = strlen(word);
    if (cell.length < length || strncasecmp(word, cell.text, length) != 0) {
        return false;
    }
    const char *rest = cell.text + length;
    size_t left = cell.length - length;
    return left == 0 || strchr(" \t:(/", *rest) || (left > 1 && memcmp(rest, "\xc2\xa0", 2) == 0);
}

bool row_looks_like_total(const struct record *record, bool follows_quotes)
{
    static const char *const words[] = {"total",     "totals",     "grand total", "subtotal",
                                        "sub-total", "sub total",  "sum",         "summe",
                                        "gesamt",    "gesamtsumme"};
    struct cell label = {0};
    for (size_t i = 0; label.length == 0 && i < record->used; i++) {
        label = cell_trimmed(record->cells[i]);
    }
    for (size_t i = 0; record->used > 1 && i < COUNT_OF(words); i++) {
        if (begins_with_word(label, words[i])) {
            return !label.quoted || follows_quotes;
        }
    }
    return false;
}
