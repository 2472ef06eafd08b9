#include "cli/csv/row_params.h"

#include <fnmatch.h>
#include <inttypes.h>
#include <string.h>

#include "base/memory.h"
#include "cli/base/input.h"
#include "cli/base/output.h"
#include "cli/csv/job_key.h"
#include "protocol/rpc.h"
#include "json/write.h"

#define COPY_NULL "\\N"

struct column {
    struct parameter parameter;
    enum value_kind kind; /* VALUE_TEXT if it is that on any target */
    bool in_key;
    bool warned;
};

struct conversion {
    const struct csv_table *csv;
    struct locale locale;
    const char *null; /* of --null, or NULL */
    bool keeps_spaces;
    size_t at; /* for csv_next_cell */
    struct arena arena;
    struct column *columns;
    const char **values; /* of the row in hand */
    struct names keys;
};

static void conversion_free(struct conversion *conversion)
{
    names_free(&conversion->keys);
    arena_free(&conversion->arena);
}

/* In a comma-separated file a point is a decimal point. In any other, some cell of the column has
 * to show that. */
static void look_for_decimal_points(struct conversion *conversion)
{
    const struct csv_table *csv = conversion->csv;
    size_t ambiguous = 0;
    for (size_t i = 0; i < csv->chosen_count; i++) {
        struct column *column = &conversion->columns[i];
        column->parameter.point_is_ambiguous =
            csv->dialect.delimiter != ',' &&
            (column->kind > VALUE_WHOLE || column->parameter.readings[0].cast.kind > VALUE_WHOLE);
        ambiguous += column->parameter.point_is_ambiguous;
    }
    for (size_t at = 0, i = 0; ambiguous > 0 && at < csv->cells.length; i++) {
        struct parameter *parameter = &conversion->columns[i % csv->chosen_count].parameter;
        const char *text = csv_next_cell(csv, &at).text;
        if (parameter->point_is_ambiguous && strchr(text, '.') &&
            locale_shows_decimal_point(text)) {
            parameter->point_is_ambiguous = false;
            ambiguous--;
        }
    }
}

static void describe_columns(struct conversion *conversion, const struct parameter *parameters,
                             const char *key)
{
    const struct csv_table *csv = conversion->csv;
    struct arena *arena = &conversion->arena;
    conversion->columns = arena_array(arena, csv->chosen_count, sizeof *conversion->columns);
    conversion->values = arena_array(arena, csv->chosen_count, sizeof *conversion->values);
    for (size_t i = 0; i < csv->chosen_count; i++) {
        struct column *column = &conversion->columns[i];
        column->parameter = parameters[i];
        column->parameter.normalizes = true;
        column->kind = parameters[i].readings[0].kind;
        for (size_t each = 1; each < parameters[i].reading_count; each++) {
            column->kind =
                parameters[i].readings[each].kind == VALUE_TEXT ? VALUE_TEXT : column->kind;
        }
        column->in_key = key && strstr(key, arena_format(arena, "{%zu}", i + 1));
    }
    look_for_decimal_points(conversion);
}

static bool check_flag(const struct conversion *conversion, bool of_dates, struct error *error)
{
    for (size_t i = 0; i < conversion->csv->chosen_count; i++) {
        if (value_takes_flag(&conversion->columns[i].parameter, of_dates)) {
            return true;
        }
    }
    return value_refuse_flag(&conversion->locale, of_dates, error);
}

/* Leaves the cell without the spaces that are no part of it. */
static bool check_spaces(const struct conversion *conversion, const struct column *column,
                         struct csv_cell *cell, struct arena *arena, struct error *error)
{
    size_t length = strlen(cell->text);
    struct cell trimmed = cell_trimmed((struct cell){cell->text, length, cell->quoted});
    if (trimmed.length == length) {
        return true;
    }
    if (column->kind != VALUE_TEXT) {
        cell->text = arena_bytes(arena, trimmed.text, trimmed.length);
        return true;
    }
    if (!conversion->keeps_spaces) {
        return error_set(error, ERROR_INVALID,
                         "has spaces around it. Give --trim to drop them, or --keep-spaces to "
                         "store them");
    }
    return !column->in_key ||
           error_set(error, ERROR_INVALID,
                     "has spaces around it, which would make its job key another than that of a "
                     "run with --trim. Give --trim or, if that is meant, put the cell in quotes");
}

/* A job key that depended on lc_monetary would miss its earlier effect once that changed. */
static bool check_money_in_key(const struct column *column, const char *value, struct error *error)
{
    char mark = column->parameter.readings[0].money_mark;
    return !column->in_key || column->kind != VALUE_MONEY || mark == '.' || !strchr(value, mark) ||
           error_set(error, ERROR_INVALID,
                     "would put the target's own decimal mark into a job key. Cast the parameter, "
                     "as in $1::numeric::money");
}

/* Whether the text is its value's usual spelling: 7, 2026-04-03 or a uuid in small letters. */
static bool has_usual_spelling(enum value_kind kind, const char *text)
{
    size_t length = strlen(text);
    switch (kind) {
    case VALUE_DATE:
        return fnmatch("[0-9][0-9][0-9][0-9]-[0-9][0-9]-[0-9][0-9]", text, 0) == 0;
    case VALUE_PLAIN:
        return fnmatch("????????"
                       "-????"
                       "-????"
                       "-????"
                       "-????????????",
                       text, 0) == 0 &&
               strspn(text, "0123456789abcdef-") == length;
    default:
        return strspn(text, "0123456789") == length && (*text != '0' || length == 1);
    }
}

/* The target takes a parameter that is cast later for text, so each spelling of its value would be
 * a job key of its own. */
static bool check_cast_in_key(const struct column *column, const char *text, struct error *error)
{
    struct cast cast = column->parameter.readings[0].cast;
    return !column->in_key || !cast.type || cast.kind == VALUE_UNKNOWN ||
           has_usual_spelling(cast.kind, text) ||
           error_set(error, ERROR_INVALID,
                     "is text that the statement casts to %s, so another spelling of it would be "
                     "another job key. Cast the parameter itself, as in $1::%s",
                     cast.type, cast.type);
}

static bool convert_cell(const struct conversion *conversion, const struct column *column,
                         struct csv_cell cell, struct arena *arena, const char **value,
                         struct error *error)
{
    *value = NULL;
    if (!check_spaces(conversion, column, &cell, arena, error)) {
        return false;
    }
    const char *text = cell.text;
    if (!cell.quoted && strcmp(text, conversion->null ? conversion->null : "") == 0) {
        return true;
    }
    if (!cell.quoted && !conversion->null && strcmp(text, COPY_NULL) == 0) {
        return error_set(error, ERROR_INVALID,
                         "is how COPY writes NULL. Give --null '" COPY_NULL "' or, if it is text, "
                         "--null ''");
    }
    if (column->kind != VALUE_TEXT && column->kind != VALUE_OTHER) {
        /* Some programs quote every cell, the empty ones too. */
        text = input_trim(arena_string(arena, text));
        if (!*text) {
            return true;
        }
    }
    /* Not every lc_monetary takes a dollar sign. */
    text += *text == '$' && column->kind == VALUE_MONEY;
    return value_read(&conversion->locale, &column->parameter, text, arena, value, error) &&
           check_cast_in_key(column, text, error) &&
           (*value == text || check_money_in_key(column, *value, error));
}

static bool convert_row(struct conversion *conversion, size_t row, struct arena *arena,
                        struct error *error)
{
    const struct csv_table *csv = conversion->csv;
    for (size_t i = 0; i < csv->chosen_count; i++) {
        struct column *column = &conversion->columns[i];
        struct csv_cell cell = csv_next_cell(csv, &conversion->at);
        const char *name = csv->header[csv->chosen[i]];
        if (!convert_cell(conversion, column, cell, arena, &conversion->values[i], error)) {
            return error_prefix(error, "column \"%s\" (%s): \"%s\" ", name,
                                column->parameter.readings[0].type,
                                printable(arena, cell.text, VALUE_SHOWN_MAX));
        }
        if (column->kind == VALUE_TEXT && !column->warned && !conversion->locale.allow_exponent &&
            locale_has_exponent(cell.text)) {
            say("warning: %s: line %" PRId64
                ": column \"%s\" is text, so \"%s\" goes as it is, but it "
                "looks like a long number whose last digits a spreadsheet has dropped",
                csv->name, csv->lines[row], name, cell.text);
            column->warned = true;
        }
    }
    return true;
}

bool row_params_put(const struct csv_table *csv, const struct args *args,
                    const struct parameter *parameters, const char *key, struct buffer *out,
                    struct error *error)
{
    CLEANUP(conversion_free)
    struct conversion conversion = {csv, .null = args_text(args, "null"),
                                    .keeps_spaces = args_has(args, "keep-spaces")};
    if (!locale_init(&conversion.locale, args, error)) {
        return false;
    }
    describe_columns(&conversion, parameters, key);
    /* A flag may be meant for the values of --undo-param alone. */
    const struct locale *locale = &conversion.locale;
    if (!args_has(args, "undo-param") &&
        ((locale->date_order && !check_flag(&conversion, true, error)) ||
         (locale->decimal_mark && !check_flag(&conversion, false, error)))) {
        return false;
    }
    json_begin_array(out, "each");
    for (size_t row = 0; row < csv->row_count; row++) {
        CLEANUP(arena_free) struct arena arena = {0};
        if (!convert_row(&conversion, row, &arena, error) ||
            (key && !job_key_check(&conversion.keys, csv, row, key, conversion.values, error))) {
            return error_prefix(error, "%s: line %" PRId64 ": ", csv->name, csv->lines[row]);
        }
        json_begin_array(out, NULL);
        for (size_t i = 0; i < csv->chosen_count; i++) {
            json_put_string(out, NULL, conversion.values[i]);
        }
        json_end_array(out);
        if (out->length > RPC_MESSAGE_MAX) {
            csv_refuse_size(csv->lines[row], error);
            return error_prefix(error, "%s: ", csv->name);
        }
    }
    json_end_array(out);
    return true;
}
