#include "cli/rows.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/hash.h"
#include "base/memory.h"
#include "cli/input.h"
#include "cli/member.h"
#include "cli/output.h"
#include "cli/spelling.h"
#include "json/write.h"

enum column_kind {
    COLUMN_TEXT,  /* goes as it is */
    COLUMN_PLAIN, /* has one spelling, and no empty value */
    COLUMN_DATE,
    COLUMN_WHOLE,
    COLUMN_EXACT,
    COLUMN_FLOAT,
    COLUMN_UNKNOWN, /* a domain, perhaps over a date or a number, so judged as both */
};

struct column {
    const char *type;
    enum column_kind kind;
    bool point_is_decimal;
    bool warned;
};

struct seen_key {
    int64_t line;
    UT_hash_handle hh;
};

struct conversion {
    const struct sheet *sheet;
    struct spelling spelling;
    struct arena arena;
    struct column *columns;
    const char **values; /* of the row in hand */
    struct seen_key *keys;
};

static void conversion_free(struct conversion *conversion)
{
    HASH_CLEAR(hh, conversion->keys);
    spelling_free(&conversion->spelling);
    arena_free(&conversion->arena);
}

static enum column_kind kind_of(const char *type)
{
    static const char *const names[] = {
        [COLUMN_TEXT] = "|text|character varying|character|bpchar|\"char\"|name|citext|bytea|xml|",
        [COLUMN_PLAIN] = ("|boolean|uuid|json|jsonb|inet|cidr|macaddr|interval|bit|bit varying|"
                          "time without time zone|time with time zone|"),
        [COLUMN_DATE] = "|date|timestamp without time zone|timestamp with time zone|",
        [COLUMN_WHOLE] = "|smallint|integer|bigint|oid|",
        [COLUMN_EXACT] = "|numeric|money|",
        [COLUMN_FLOAT] = "|real|double precision|",
    };
    CLEANUP(memory_release) char *name = memory_format("|%s|", type);
    for (size_t kind = 0; kind < COUNT_OF(names); kind++) {
        if (strstr(names[kind], name)) {
            return (enum column_kind)kind;
        }
    }
    return strstr(type, "[]") ? COLUMN_PLAIN : COLUMN_UNKNOWN;
}

/* Where commas part the cells, points part the decimals; elsewhere the column has to show it. */
static bool point_is_decimal(const struct sheet *sheet, size_t param)
{
    bool shown = sheet->delimiter == ',';
    for (size_t row = 0; !shown && row < sheet->row_count; row++) {
        const char *cell = sheet_param(sheet, row, param);
        shown = cell && spelling_shows_decimal_point(cell);
    }
    return shown;
}

static void describe_columns(struct conversion *conversion, struct json types)
{
    const struct sheet *sheet = conversion->sheet;
    struct arena *arena = &conversion->arena;
    conversion->columns = arena_array(arena, sheet->chosen_count, sizeof *conversion->columns);
    conversion->values = arena_array(arena, sheet->chosen_count, sizeof *conversion->values);
    struct json_cursor cursor = json_open(types);
    struct json type;
    for (size_t i = 0; i < sheet->chosen_count && json_next_item(&cursor, &type); i++) {
        struct column *column = &conversion->columns[i];
        column->type = value_text(arena, type);
        column->kind = kind_of(column->type);
        column->point_is_decimal = column->kind > COLUMN_WHOLE && point_is_decimal(sheet, i);
    }
}

static bool convert_cell(const struct spelling *spelling, const struct column *column,
                         const char *cell, struct arena *arena, const char **value,
                         struct error *error)
{
    static const enum number_kind numbers[] = {[COLUMN_WHOLE] = NUMBER_WHOLE,
                                               [COLUMN_EXACT] = NUMBER_EXACT,
                                               [COLUMN_FLOAT] = NUMBER_FLOAT,
                                               [COLUMN_UNKNOWN] = NUMBER_EXACT};
    *value = cell;
    if (!cell || column->kind == COLUMN_TEXT) {
        return true;
    }
    if (column->kind != COLUMN_UNKNOWN) {
        /* Some programs quote every cell, the empty ones too. */
        cell = input_trim(arena_string(arena, cell));
        *value = *cell ? cell : NULL;
    }
    /* PostgreSQL's money takes a dollar sign, and would drop the comma of $1.234,50. */
    if (*cell == '$' && strcmp(column->type, "money") == 0) {
        *value = ++cell;
    }
    if (!*value || column->kind == COLUMN_PLAIN) {
        return true;
    }
    if (column->kind == COLUMN_DATE || column->kind == COLUMN_UNKNOWN) {
        bool all_digits = cell[strspn(cell, "0123456789")] == '\0';
        if ((column->kind == COLUMN_DATE || !all_digits) &&
            !spelling_read_date(spelling, cell, arena, value, error)) {
            return false;
        }
    }
    return column->kind == COLUMN_DATE || *value != cell ||
           spelling_read_number(spelling, numbers[column->kind], column->point_is_decimal, cell,
                                arena, value, error);
}

static bool convert_row(struct conversion *conversion, size_t row, struct arena *arena,
                        struct error *error)
{
    const struct sheet *sheet = conversion->sheet;
    for (size_t i = 0; i < sheet->chosen_count; i++) {
        struct column *column = &conversion->columns[i];
        const char *cell = sheet_param(sheet, row, i);
        const char *name = sheet->header[sheet->chosen[i]];
        if (!convert_cell(&conversion->spelling, column, cell, arena, &conversion->values[i],
                          error)) {
            return error_prefix(error, "column \"%s\" (%s): \"%s\" ", name, column->type,
                                printable(arena, cell, 60));
        }
        if (column->kind == COLUMN_TEXT && cell && !column->warned &&
            !conversion->spelling.allow_exponent && spelling_has_exponent(cell)) {
            say("warning: %s: line %" PRId64
                ": column \"%s\" is text, so \"%s\" goes as it is, but it "
                "looks like a long number whose last digits a spreadsheet has dropped",
                sheet->name, sheet->lines[row], name, cell);
            column->warned = true;
        }
    }
    return true;
}

static bool expand_key(const struct conversion *conversion, const char *key, struct buffer *out,
                       struct error *error)
{
    const struct sheet *sheet = conversion->sheet;
    while (*key) {
        char *end = NULL;
        size_t number = *key == '{' ? strtoul(key + 1, &end, 10) : 0;
        if (number == 0 || number > sheet->chosen_count || *end != '}') {
            buffer_add_char(out, *key++);
            continue;
        }
        if (!conversion->values[number - 1]) {
            return error_set(error, ERROR_INVALID, "column \"%s\" is empty, but --job-key needs it",
                             sheet->header[sheet->chosen[number - 1]]);
        }
        buffer_add_string(out, conversion->values[number - 1]);
        key = end + 1;
    }
    return true;
}

/* The daemon would refuse the same, but it knows no line numbers. */
static bool check_key(struct conversion *conversion, const char *key, int64_t line,
                      struct error *error)
{
    CLEANUP(buffer_free) struct buffer text = {0};
    if (!expand_key(conversion, key, &text, error)) {
        return false;
    }
    const char *expanded = arena_string(&conversion->arena, buffer_text(&text));
    struct seen_key *seen;
    HASH_FIND(hh, conversion->keys, expanded, text.length, seen);
    if (seen) {
        return error_set(error, ERROR_INVALID,
                         "the job key \"%s\" is that of line %" PRId64
                         " too; remove one of the rows, or "
                         "add a column to --job-key",
                         expanded, seen->line);
    }
    seen = arena_array(&conversion->arena, 1, sizeof *seen);
    seen->line = line;
    HASH_ADD_KEYPTR(hh, conversion->keys, expanded, text.length, seen);
    return true;
}

bool rows_put_each(const struct sheet *sheet, const struct args *args, struct json types,
                   const char *key, struct buffer *out, struct error *error)
{
    CLEANUP(conversion_free) struct conversion conversion = {sheet};
    if (!spelling_init(&conversion.spelling, args, error)) {
        return false;
    }
    describe_columns(&conversion, types);
    json_begin_array(out, "each");
    for (size_t row = 0; row < sheet->row_count; row++) {
        CLEANUP(arena_free) struct arena arena = {0};
        if (!convert_row(&conversion, row, &arena, error) ||
            (key && !check_key(&conversion, key, sheet->lines[row], error))) {
            return error_prefix(error, "%s: line %" PRId64 ": ", sheet->name, sheet->lines[row]);
        }
        json_begin_array(out, NULL);
        for (size_t i = 0; i < sheet->chosen_count; i++) {
            json_put_string(out, NULL, conversion.values[i]);
        }
        json_end_array(out);
    }
    json_end_array(out);
    return true;
}

/* From 1, or 0 if the name is that of no parameter. */
static size_t param_named(const struct sheet *sheet, const char *name)
{
    int64_t number;
    if (integer_parse(name, &number) && number >= 1 && (size_t)number <= sheet->chosen_count) {
        return (size_t)number;
    }
    for (size_t i = 0; i < sheet->chosen_count; i++) {
        if (sheet_same_name(sheet->header[sheet->chosen[i]], name)) {
            return i + 1;
        }
    }
    return 0;
}

const char *rows_key_template(struct sheet *sheet, const char *text, struct error *error)
{
    CLEANUP(buffer_free) struct buffer key = {0};
    while (*text) {
        const char *end = *text == '{' ? strchr(text, '}') : NULL;
        if (!end) {
            buffer_add_char(&key, *text++);
            continue;
        }
        const char *name = arena_bytes(&sheet->arena, text + 1, (size_t)(end - text - 1));
        size_t number = param_named(sheet, name);
        if (number == 0) {
            error_set(error, ERROR_INVALID,
                      "--job-key: {%s} is not among the statement's parameters, which are %s", name,
                      sheet_chosen_names(sheet));
            return NULL;
        }
        buffer_add_format(&key, "{%zu}", number);
        text = end + 1;
    }
    return arena_string(&sheet->arena, buffer_text(&key));
}
