#include "cli/csv/rejects.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/memory.h"
#include "cli/base/input.h"
#include "cli/base/json_get.h"
#include "cli/base/output.h"
#include "cli/csv/csv_write.h"

enum {
    /* From here on a spreadsheet shows, and saves, a number as 1.23457E+11. */
    LONG_NUMBER_DIGITS = 12
};

struct reject {
    size_t row;
    int64_t job;
    const char *reason;
    struct json params; /* if the rows are not from a file */
};

struct collection {
    const struct csv_table *csv;
    struct arena *arena;
    struct reject *rejects;
    size_t count, capacity;
    size_t next_row; /* for csv_original */
    size_t own_params;
};

bool rejects_check_path(const char *path, const char *input, struct error *error)
{
    struct stat output, source;
    bool exists = stat(path, &output) == 0;
    bool has_source = input && (strcmp(input, "-") == 0 ? fstat(STDIN_FILENO, &source)
                                                        : stat(input, &source)) == 0;
    if (strcmp(path, "-") == 0) {
        return error_set(error, ERROR_INVALID, "--rejects takes the name of a file");
    }
    if (exists && has_source && S_ISREG(output.st_mode) && output.st_dev == source.st_dev &&
        output.st_ino == source.st_ino) {
        return error_set(error, ERROR_INVALID, "--rejects %s would overwrite the input", path);
    }
    if (exists && S_ISFIFO(output.st_mode)) {
        return true; /* closing it would tell its reader that all is written */
    }
    int fd = open(path, O_WRONLY | O_CLOEXEC | (exists ? 0 : O_CREAT | O_EXCL), 0666);
    if (fd < 0) {
        return error_set(error, ERROR_INVALID, "--rejects %s: %s", path, strerror(errno));
    }
    close(fd);
    if (!exists) {
        unlink(path);
    }
    return true;
}

static const char *reason_for(struct arena *arena, struct json job)
{
    struct json error = json_member(job, "error");
    const char *reason = error_text(arena, error);
    if (json_has(error, "detail")) {
        reason = arena_format(arena, "%s (%s)", reason, json_get_text(arena, error, "detail"));
    }
    if (json_has_text(job, "effect", "unknown")) {
        reason = arena_format(arena, "EFFECT UNKNOWN, look before running it again: %s", reason);
    } else if (json_has_text(job, "effect", "undone")) {
        reason = "applied, then undone";
    } else if (json_has_text(job, "state", "cancelled")) {
        reason = arena_format(arena, "not applied: %s", *reason ? reason : "cancelled");
    }
    if (!json_has_text(job, "target", "default")) {
        reason = arena_format(arena, "on %s: %s", json_get_text(arena, job, "target"), reason);
    }
    return printable(arena, reason, 0);
}

static void collect(void *context, struct json job)
{
    struct collection *collection = context;
    CLEANUP(arena_free) struct arena scratch = {0};
    size_t row_count = collection->csv->row_count;
    int64_t index = json_get_integer(job, "index");
    struct reject reject = {row_count > 0 ? (size_t)index % row_count : (size_t)index, index,
                            arena_string(collection->arena, reason_for(&scratch, job))};
    if (row_count == 0) {
        struct json params = json_member(job, "params");
        reject.params = json_trusted(arena_bytes(collection->arena, params.text, params.length));
    }
    collection->rejects = arena_grow(collection->arena, collection->rejects, collection->count,
                                     &collection->capacity, sizeof *collection->rejects);
    collection->rejects[collection->count++] = reject;
}

static int by_row(const void *left_pointer, const void *right_pointer)
{
    const struct reject *left = left_pointer;
    const struct reject *right = right_pointer;
    if (left->row != right->row) {
        return left->row < right->row ? -1 : 1;
    }
    return (left->job > right->job) - (left->job < right->job);
}

/* Whether a spreadsheet would run the cell as a formula, or drop leading zeros or last digits. */
static bool needs_text_mark(const char *cell)
{
    const char *start = cell + strspn(cell, " ");
    size_t digits = strspn(start, "0123456789");
    if (*cell == CSV_TEXT_MARK || csv_begins_like_formula(cell)) {
        return true;
    }
    return start[digits] == '\0' && (digits >= LONG_NUMBER_DIGITS || (digits > 1 && *start == '0'));
}

/* A cell that had quotes keeps them, as they tell it from NULL. */
static void add_cell(struct buffer *out, struct csv_cell cell, char delimiter, char end)
{
    csv_add_cell(out, cell, needs_text_mark(cell.text), delimiter);
    buffer_add_char(out, end);
}

/* For text that is no cell of the file. */
static struct csv_cell own_cell(const char *text)
{
    return (struct csv_cell){text, .quoted = strchr(text, ' ') != NULL};
}

static void add_query_row(const struct csv_table *csv, struct json params, struct buffer *out)
{
    CLEANUP(arena_free) struct arena arena = {0};
    struct json_cursor items = json_open(params);
    for (size_t i = 0; i < csv->width; i++) {
        struct json value;
        const char *text = json_next_item(&items, &value) ? json_string(value, &arena) : NULL;
        add_cell(out, (struct csv_cell){text ? text : "", .quoted = text != NULL}, ',', ',');
    }
}

/* They follow the command's own parameters. A key's columns share a cell. */
static void add_bounds(struct json params, size_t own_count, struct buffer *out)
{
    CLEANUP(arena_free) struct arena arena = {0};
    size_t width = (json_count(params) - own_count) / 2;
    const char *bounds[2] = {"", ""};
    struct json_cursor items = json_open(params);
    struct json value;
    for (size_t i = 0; width > 0 && json_next_item(&items, &value); i++) {
        if (i >= own_count) {
            const char **bound = &bounds[(i - own_count) / width];
            *bound = arena_format(&arena, "%s%s%s", *bound, (i - own_count) % width > 0 ? ", " : "",
                                  json_text(&arena, value));
        }
    }
    add_cell(out, own_cell(bounds[0]), ',', ',');
    add_cell(out, own_cell(bounds[1]), ',', ',');
}

/* Adds the row's cells and its line, but not its reason. */
static bool add_row(struct collection *collection, const struct reject *reject, struct buffer *out,
                    struct error *error)
{
    const struct csv_table *csv = collection->csv;
    char delimiter = csv->dialect.delimiter;
    if (csv->row_count == 0) {
        if (csv->width > 0) {
            add_query_row(csv, reject->params, out);
        } else {
            add_bounds(reject->params, collection->own_params, out);
        }
        buffer_add_char(out, ',');
        return true;
    }
    CLEANUP(arena_free) struct arena arena = {0};
    const struct csv_cell *cells =
        csv_original(csv, reject->row, &collection->next_row, &arena, error);
    for (size_t i = 0; cells && i < csv->width; i++) {
        add_cell(out, cells[i], delimiter, delimiter);
    }
    buffer_add_format(out, "%" PRId64 "%c", csv->lines[reject->row], delimiter);
    return cells != NULL;
}

/* A row that failed on several targets is written once, with all its reasons. */
static bool render(struct collection *collection, struct buffer *out, int64_t *rows,
                   struct error *error)
{
    static const char *const range_header[] = {"from", "to"};
    const struct csv_table *csv = collection->csv;
    bool range = csv->width == 0;
    char delimiter = (char)(csv->row_count == 0 ? ',' : csv->dialect.delimiter);
    const char *const *names = range ? range_header : csv->header;
    size_t width = range ? COUNT_OF(range_header) : csv->width;
    for (size_t i = 0; i < width; i++) {
        add_cell(out, own_cell(names[i]), delimiter, delimiter);
    }
    add_cell(out, own_cell(CSV_LINE_COLUMN), delimiter, delimiter);
    add_cell(out, own_cell(CSV_REASON_COLUMN), delimiter, '\n');
    for (size_t i = 0; i < collection->count; ++*rows) {
        CLEANUP(buffer_free) struct buffer reasons = {0};
        const struct reject *first = &collection->rejects[i];
        for (; i < collection->count && collection->rejects[i].row == first->row; i++) {
            buffer_add_format(&reasons, "%s%s", reasons.length ? "; " : "",
                              collection->rejects[i].reason);
        }
        if (!add_row(collection, first, out, error)) {
            return false;
        }
        add_cell(out, own_cell(buffer_text(&reasons)), delimiter, '\n');
    }
    return true;
}

static bool save(const char *path, const struct buffer *text, struct error *error)
{
    FILE *file = fopen(path, "wbe");
    if (!file) {
        return error_set(error, ERROR_INVALID, "%s", strerror(errno));
    }
    /* Without a byte-order mark, Excel takes UTF-8 for the system's code page. */
    bool written = fputs(input_is_ascii(text->data) ? "" : BYTE_ORDER_MARK, file) >= 0 &&
                   fputs(text->data, file) >= 0;
    return (fclose(file) == 0 && written) || error_set(error, ERROR_INVALID, "%s", strerror(errno));
}

bool rejects_write(struct cli *cli, const struct report *report, const struct csv_table *csv,
                   const char *path, struct error *error)
{
    const struct job_query queries[] = {
        {.state = "rejected", .limit = report->rejected > 0 ? INT64_MAX : 0},
        {.state = "cancelled", .limit = report->cancelled > 0 ? INT64_MAX : 0},
        {.effect = "undone", .limit = report->undone > 0 ? INT64_MAX : 0},
    };
    struct collection collection = {csv, &cli->arena, .own_params = args_count(cli->args, "param")};
    for (size_t i = 0; i < COUNT_OF(queries); i++) {
        if (!report_visit_jobs(cli, report->key, queries[i], collect, &collection)) {
            *error = cli->error;
            return false;
        }
    }
    if (collection.count > 0) {
        qsort(collection.rejects, collection.count, sizeof *collection.rejects, by_row);
    }
    CLEANUP(buffer_free) struct buffer text = {0};
    int64_t rows = 0;
    if (!render(&collection, &text, &rows, error) || !save(path, &text, error)) {
        return false;
    }
    if (rows > 0) {
        say("wrote %s to %s", counted(&cli->arena, rows, "row"), path);
    }
    return true;
}
