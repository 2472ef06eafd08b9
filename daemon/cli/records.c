#include "cli/records.h"

#include <csv.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"

enum {
    CELL_GROWTH = 64 * 1024
};

struct reader {
    struct csv_parser parser;
    struct arena *arena;
    record_visitor *visit;
    void *context;
    struct record record;
    size_t capacity;
    bool between_records;
    bool stopped;
};

static void reader_free(struct reader *reader)
{
    csv_free(&reader->parser);
    free(reader->record.cells);
}

static void on_cell(void *text, size_t length, void *context)
{
    struct reader *reader = context;
    struct record *record = &reader->record;
    record->cells =
        memory_grow(record->cells, &reader->capacity, record->count + 1, sizeof *record->cells);
    record->cells[record->count++] = text ? arena_bytes(reader->arena, text, length) : NULL;
    if (length > 0) {
        record->used = record->count;
    }
}

static void on_record_end(int terminator, void *context)
{
    (void)terminator;
    struct reader *reader = context;
    if (reader->record.used > 0 && !reader->stopped) {
        reader->stopped = !reader->visit(reader->context, &reader->record);
    }
    reader->record.count = 0;
    reader->record.used = 0;
    reader->between_records = true;
}

bool records_read(const char *text, int64_t first_line, char delimiter, struct arena *arena,
                  record_visitor *visit, void *context, struct error *error)
{
    CLEANUP(reader_free)
    struct reader reader = {
        .arena = arena, .visit = visit, .context = context, .between_records = true};
    csv_init(&reader.parser, CSV_STRICT | CSV_STRICT_FINI | CSV_EMPTY_IS_NULL | CSV_REPALL_NL);
    csv_set_delim(&reader.parser, (unsigned char)delimiter);
    csv_set_blk_size(&reader.parser, CELL_GROWTH);
    /* libcsv counts no lines, so it is fed one at a time. */
    for (int64_t line = first_line; *text && !reader.stopped; line++) {
        size_t length = strcspn(text, "\n");
        length += text[length] == '\n';
        if (reader.between_records) {
            reader.record.line = line;
            reader.between_records = false;
        }
        if (csv_parse(&reader.parser, text, length, on_cell, on_record_end, &reader) != length) {
            return error_set(
                error, ERROR_INVALID,
                "line %" PRId64 ": a quote is out of place or not closed. A cell that "
                "holds a quote must be in quotes itself, with its own doubled: \"5\"\" disk\"",
                reader.record.line);
        }
        text += length;
    }
    return reader.stopped || csv_fini(&reader.parser, on_cell, on_record_end, &reader) == 0 ||
           error_set(error, ERROR_INVALID, "line %" PRId64 ": a quote is opened and never closed",
                     reader.record.line);
}
