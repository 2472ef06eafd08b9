#include "cli/flow/row_writer.h"

#include <ctype.h>
#include <string.h>

#include "base/memory.h"
#include "cli/base/json_get.h"
#include "cli/base/output.h"
#include "cli/csv/csv_write.h"
#include "model/names.h"
#include "json/write.h"

#define TARGET_COLUMN "target"

static bool has_columns(const struct row_writer *writer, struct json columns)
{
    struct json_cursor names = json_open(columns);
    size_t count = 0;
    for (struct json name; json_next_item(&names, &name); count++) {
        if (count == writer->width || !json_is_string(name, writer->columns[count])) {
            return false;
        }
    }
    return count == writer->width;
}

/* False if the name was taken. */
static bool claim(struct names *taken, const char *name)
{
    bool is_free = !names_find(taken, name, strlen(name));
    if (is_free) {
        names_add(taken, name, taken);
    }
    return is_free;
}

/* Every column claims its own name before any gets a number, so that none loses it to a made one.
 */
static void name_columns(struct row_writer *writer)
{
    CLEANUP(names_free) struct names taken = {0};
    if (writer->with_target) {
        claim(&taken, TARGET_COLUMN);
    }
    for (size_t i = 0; i < writer->width; i++) {
        writer->names[i] = claim(&taken, writer->columns[i]) ? writer->columns[i] : NULL;
    }
    for (size_t i = 0; i < writer->width; i++) {
        for (int number = 2; !writer->names[i]; number++) {
            const char *name = arena_format(&writer->arena, "%s_%d", writer->columns[i], number);
            writer->names[i] = claim(&taken, name) ? name : NULL;
        }
        if (writer->names[i] != writer->columns[i] && writer->renaming.length == 0) {
            buffer_add_format(&writer->renaming, "\"%s\" is printed as \"%s\"", writer->columns[i],
                              writer->names[i]);
        }
    }
}

static void set_columns(struct row_writer *writer, struct json columns)
{
    arena_free(&writer->arena);
    writer->width = json_count(columns);
    writer->columns = arena_array(&writer->arena, writer->width, sizeof *writer->columns);
    writer->names = arena_array(&writer->arena, writer->width, sizeof *writer->names);
    struct json_cursor names = json_open(columns);
    struct json name;
    for (size_t i = 0; json_next_item(&names, &name); i++) {
        writer->columns[i] = json_text(&writer->arena, name);
    }
    name_columns(writer);
}

/* As PostgreSQL writes one, of any type: -5, -1.5e-07, -Infinity or -$1,234.50. */
static bool is_negative_number(const char *text)
{
    if (*text != '-') {
        return false;
    }
    const char *digits = text + 1 + (text[1] == '$');
    const char *end = digits + strspn(digits, "0123456789.,");
    if (end[0] == 'e' && (end[1] == '+' || end[1] == '-') && isdigit((unsigned char)end[2])) {
        end += 2 + strspn(end + 2, "0123456789");
    }
    return (isdigit((unsigned char)*digits) && *end == '\0') || strcmp(text, "-Infinity") == 0;
}

/* Without quotes, empty text is NULL, \. ends COPY's input, and spaces at the ends may be dropped.
 */
static bool needs_quotes(const char *text)
{
    return !*text || strcmp(text, "\\.") == 0 || *text == ' ' || text[strlen(text) - 1] == ' ';
}

/* Adds the cell and a comma. `text` is NULL for NULL. */
static void add_cell(struct row_writer *writer, struct buffer *line, const char *text)
{
    if (text) {
        CLEANUP(arena_free) struct arena arena = {0};
        bool marked = csv_begins_like_formula(text) && !is_negative_number(text);
        struct csv_cell cell = {writer->on_terminal ? printable(&arena, text, 0) : text,
                                needs_quotes(text)};
        csv_add_cell(line, cell, marked, ',');
        writer->marked += marked;
    }
    buffer_add_char(line, ',');
}

static void print_cells(struct buffer *line)
{
    buffer_set_length(line, line->length - strlen(","));
    puts(buffer_text(line));
}

static void print_header(struct row_writer *writer)
{
    CLEANUP(buffer_free) struct buffer line = {0};
    if (writer->with_target) {
        add_cell(writer, &line, TARGET_COLUMN);
    }
    for (size_t i = 0; i < writer->width; i++) {
        add_cell(writer, &line, writer->names[i]);
    }
    print_cells(&line);
}

static void print_csv_row(struct row_writer *writer, struct json target, struct json row)
{
    CLEANUP(arena_free) struct arena arena = {0};
    CLEANUP(buffer_free) struct buffer line = {0};
    if (writer->with_target) {
        add_cell(writer, &line, json_string(target, &arena));
    }
    struct json_cursor values = json_open(row);
    for (struct json value; json_next_item(&values, &value);) {
        add_cell(writer, &line, json_string(value, &arena));
    }
    print_cells(&line);
}

static void print_json_row(const struct row_writer *writer, struct json target, struct json row)
{
    CLEANUP(buffer_free) struct buffer line = {0};
    json_begin_object(&line, NULL);
    if (writer->with_target) {
        json_put_value(&line, TARGET_COLUMN, target);
    }
    struct json_cursor values = json_open(row);
    struct json value;
    for (size_t i = 0; i < writer->width && json_next_item(&values, &value); i++) {
        json_put_value(&line, writer->names[i], value);
    }
    json_end_object(&line);
    print_json((struct json){line.data, line.length});
}

bool row_writer_add(struct row_writer *writer, struct json job)
{
    struct json result = json_member(job, "result");
    struct json columns = json_member(result, "columns");
    struct json target = json_member(job, "target");
    if (!has_columns(writer, columns)) {
        if (writer->csv && writer->width > 0) {
            return false;
        }
        set_columns(writer, columns);
        if (writer->csv) {
            print_header(writer);
        }
    }
    struct json_cursor rows = json_get_items(result, "rows");
    for (struct json row; json_next_item(&rows, &row);) {
        if (writer->csv) {
            print_csv_row(writer, target, row);
        } else {
            print_json_row(writer, target, row);
        }
    }
    return true;
}

void row_writer_tell_of_changes(struct row_writer *writer)
{
    if (writer->renaming.length > 0) {
        say("a column whose name is taken gets a number: %s", writer->renaming.data);
    }
    if (writer->marked > 0) {
        say("%s that a spreadsheet would run as a formula got a %c in front; --format jsonl "
            "changes no value",
            counted(&writer->arena, writer->marked, "cell"), CSV_TEXT_MARK);
    }
}

void row_writer_free(struct row_writer *writer)
{
    arena_free(&writer->arena);
    buffer_free(&writer->renaming);
}
