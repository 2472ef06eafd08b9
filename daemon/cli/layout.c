#include "cli/layout.h"

#include <inttypes.h>
#include <string.h>

#include "base/memory.h"
#include "cli/sheet.h"

enum {
    TITLE_ROWS_MAX = 50
};

/* The best row for a header under one delimiter. */
struct search {
    const struct layout *layout;
    struct arena *arena;
    struct record best;
    size_t best_matches;
    size_t rows_seen;
};

size_t layout_find_column(const struct record *record, const char *name, size_t *column)
{
    size_t matches = 0;
    for (size_t i = 0; i < record->used; i++) {
        if (record->cells[i] && sheet_same_name(record->cells[i], name)) {
            *column = i;
            matches++;
        }
    }
    return matches;
}

static size_t count_wanted(const struct layout *layout, const struct record *record)
{
    size_t matches = 0;
    size_t column;
    for (size_t i = 0; i < layout->wanted_count; i++) {
        matches += layout_find_column(record, layout->wanted[i], &column) > 0;
    }
    return matches;
}

static bool consider_row(void *context, const struct record *record)
{
    struct search *search = context;
    size_t matches = count_wanted(search->layout, record);
    if (search->rows_seen++ == 0 || matches > search->best_matches) {
        search->best = *record;
        search->best.cells = arena_array(search->arena, record->count, sizeof *record->cells);
        memcpy(search->best.cells, record->cells, record->count * sizeof *record->cells);
        search->best_matches = matches;
    }
    return matches < search->layout->wanted_count && search->rows_seen < TITLE_ROWS_MAX;
}

static const char *skip_lines(const char *text, int64_t count)
{
    for (; count > 0 && *text; count--) {
        text += strcspn(text, "\n");
        text += *text == '\n';
    }
    return text;
}

/* The list is itself a line of CSV, so a name may hold a comma if it is in quotes. */
static bool read_wanted(struct layout *layout, const char *list, struct arena *arena,
                        struct error *error)
{
    struct search search = {layout, arena};
    if (!records_read(list, 1, ',', arena, consider_row, &search, error)) {
        return error_prefix(error, "--columns: ");
    }
    layout->wanted = search.best.cells;
    layout->wanted_count = search.best.count;
    bool complete = layout->wanted_count > 0;
    for (size_t i = 0; i < layout->wanted_count; i++) {
        complete &= layout->wanted[i] != NULL;
    }
    return complete || error_set(error, ERROR_INVALID, "--columns has an empty name");
}

/* The delimiters to try, from --delimiter or from the `sep=;` line that Excel understands. */
static const char *candidates(const struct args *args, const char **text, int64_t *line,
                              struct arena *arena)
{
    const char *given = args_text(args, "delimiter");
    const char *found = ",;\t|";
    if (strncmp(*text, "sep=", 4) == 0 && strcspn(*text, "\r\n") == 5) {
        found = arena_bytes(arena, *text + 4, 1);
        *text = skip_lines(*text, 1);
        ++*line;
    }
    if (given && (strcmp(given, "tab") == 0 || strcmp(given, "\\t") == 0)) {
        return "\t";
    }
    return given ? given : found;
}

static bool refuse_missing_column(const struct layout *layout, struct error *error)
{
    CLEANUP(buffer_free) struct buffer names = {0};
    for (size_t i = 0; i < layout->header.used; i++) {
        buffer_add_format(&names, "%s\"%s\"", i > 0 ? ", " : "",
                          layout->header.cells[i] ? layout->header.cells[i] : "");
    }
    size_t missing = 0;
    size_t column;
    while (layout_find_column(&layout->header, layout->wanted[missing], &column) > 0) {
        missing++;
    }
    return error_set(error, ERROR_INVALID, "no column is named \"%s\"; line %" PRId64 " has %s",
                     layout->wanted[missing], layout->header.line, buffer_text(&names));
}

/* Positive if `left` makes the better header: it has more of the names, or else more columns. */
static int64_t compare(const struct search *left, const struct search *right)
{
    if (left->best_matches != right->best_matches) {
        return (int64_t)left->best_matches - (int64_t)right->best_matches;
    }
    return (int64_t)left->best.used - (int64_t)right->best.used;
}

static bool choose_delimiter(struct layout *layout, const char *delimiters, int64_t line,
                             struct arena *arena, struct error *error)
{
    struct search best = {layout, arena};
    bool tied = false;
    struct error fault = {.message = "the file is empty"};
    for (const char *delimiter = delimiters; *delimiter; delimiter++) {
        struct search search = {layout, arena};
        /* Under the wrong delimiter every quote is out of place, so a fault only rules that one
         * out. */
        records_read(layout->text, line, *delimiter, arena, consider_row, &search, &fault);
        int64_t order = compare(&search, &best);
        tied = order > 0 ? false : tied || (order == 0 && search.best.used > 1);
        if (order > 0) {
            best = search;
            layout->delimiter = *delimiter;
        }
    }
    layout->header = best.best;
    if (best.best.used == 0) {
        return error_set(error, ERROR_INVALID, "%s", fault.message);
    }
    if (best.best_matches < layout->wanted_count) {
        return refuse_missing_column(layout, error);
    }
    return !tied ||
           error_set(error, ERROR_INVALID,
                     "line %" PRId64 " can be parted in more than one way; give --delimiter",
                     best.best.line);
}

bool layout_find(struct layout *layout, const struct args *args, const char *text,
                 struct arena *arena, struct error *error)
{
    const char *columns = args_text(args, "columns");
    int64_t skip = args_number(args, "skip", 0);
    *layout = (struct layout){.text = skip_lines(text, skip)};
    int64_t line = *layout->text ? skip + 1 : 1;
    const char *delimiters = candidates(args, &layout->text, &line, arena);
    if (args_has(args, "delimiter") && (strlen(delimiters) != 1 || strpbrk(delimiters, "\"\r\n"))) {
        return error_set(error, ERROR_INVALID, "--delimiter takes one character, or \"tab\"");
    }
    if ((columns && !read_wanted(layout, columns, arena, error)) ||
        !choose_delimiter(layout, delimiters, line, arena, error)) {
        return false;
    }
    layout->text = skip_lines(layout->text, layout->header.line - line);
    return true;
}
