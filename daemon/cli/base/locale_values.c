#include "cli/base/locale_values.h"

#include <ctype.h>
#include <regex.h>
#include <stdlib.h>
#include <string.h>

#include "base/invariant.h"
#include "base/memory.h"

enum {
    /* As in PostgreSQL, a year of two digits is the one nearest to 2020. */
    YEAR_PIVOT = 70,
    FIRST_FIELD = 2, /* among the groups of find_date */
    GROUP_COUNT = 6,
    WHOLE_DIGITS_MAX = 19,
};

const struct flag locale_flags[] = {
    {"date-order", 0, FLAG_CHOICE, "dmy|mdy|ymd", NULL, "how to read a date such as 03/04/2026"},
    {"decimal-comma", 0, FLAG_SWITCH, NULL, NULL, "numbers are written as 1.234,50"},
    {"decimal-point", 0, FLAG_SWITCH, NULL, NULL, "numbers are written as 1,234.50"},
    {"allow-exponent", 0, FLAG_SWITCH, NULL, NULL, "a number such as 1.23457E+11 is meant exactly"},
    {"as-written", 0, FLAG_SWITCH, NULL, NULL,
     "leave the dates and numbers of -p and JSON to the server's DateStyle and lc_monetary"},
    {0},
};

bool locale_init(struct locale *locale, const struct args *args, struct error *error)
{
    bool comma = args_has(args, "decimal-comma");
    bool point = args_has(args, "decimal-point");
    locale->date_order = args_text(args, "date-order");
    locale->decimal_mark = (char)(comma ? ',' : point ? '.' : 0);
    locale->allow_exponent = args_has(args, "allow-exponent");
    locale->as_written = args_has(args, "as-written");
    if (locale->as_written && (comma || point || locale->date_order || locale->allow_exponent)) {
        return error_set(error, ERROR_INVALID,
                         "--as-written leaves dates and numbers to the server, so no flag can say "
                         "how to read them");
    }
    return !(comma && point) ||
           error_set(error, ERROR_INVALID, "give --decimal-comma or --decimal-point, not both");
}

/* Finds three numbers in a row that are not part of a time. */
static bool find_date(const char *cell, regmatch_t groups[GROUP_COUNT])
{
    static regex_t pattern;
    if (pattern.re_nsub == 0) {
        int failure =
            regcomp(&pattern,
                    "(^|[ ,(])([0-9]{1,4}) ?[-/. ] ?([0-9]{1,2}) ?[-/. ] ?([0-9]{1,4})($|[^0-9:])",
                    REG_EXTENDED);
        INVARIANT(failure == 0);
    }
    return regexec(&pattern, cell, GROUP_COUNT, groups, 0) == 0;
}

/* The order that the numbers alone allow, if there is just one. */
static const char *evident_order(const long fields[3], bool year_is_last)
{
    if (year_is_last && fields[1] <= 12 && (fields[0] > 12 || fields[0] == fields[1])) {
        return "dmy";
    }
    return year_is_last && fields[0] <= 12 && fields[1] > 12 ? "mdy" : NULL;
}

bool locale_read_date(const struct locale *locale, const char *cell, struct arena *arena,
                      const char **value, struct error *error)
{
    regmatch_t groups[GROUP_COUNT];
    size_t digits = strspn(cell, DIGITS);
    *value = cell;
    if (digits == 6 && cell[digits] == '\0') {
        cell = arena_format(arena, "%.2s/%.2s/%.2s", cell, cell + 2, cell + 4);
    }
    if (digits == 4 || !find_date(cell, groups)) {
        return true;
    }
    const regmatch_t *spans = &groups[FIRST_FIELD];
    if (spans[0].rm_eo - spans[0].rm_so > 2) {
        return true;
    }
    long fields[3];
    for (size_t i = 0; i < COUNT_OF(fields); i++) {
        fields[i] = strtol(cell + spans[i].rm_so, NULL, 10);
    }
    bool long_year = spans[2].rm_eo - spans[2].rm_so > 2;
    const char *evident = evident_order(fields, long_year);
    const char *order = locale->date_order ? locale->date_order : evident;
    if (!order) {
        return error_set(error, ERROR_INVALID,
                         "does not show which part is the day. Give --date-order dmy, mdy or ymd");
    }
    long year = fields[strchr(order, 'y') - order];
    long month = fields[strchr(order, 'm') - order];
    long day = fields[strchr(order, 'd') - order];
    /* --date-order is then likely wrong, and the file's other dates would be misread. */
    if ((month > 12 && day <= 12) || (long_year && order[0] == 'y')) {
        return error_set(error, ERROR_INVALID, "does not fit --date-order %s", order);
    }
    if (!long_year) {
        year += year < YEAR_PIVOT ? 2000 : 1900;
    }
    *value = arena_format(arena, "%.*s%04ld-%02ld-%02ld%s", (int)spans[0].rm_so, cell, year, month,
                          day, cell + spans[2].rm_eo);
    return true;
}

static bool has_month_name(const char *cell)
{
    static const char *const months[] = {"jan", "feb", "mar", "apr", "may", "jun",
                                         "jul", "aug", "sep", "oct", "nov", "dec"};
    for (size_t i = 0; i < COUNT_OF(months); i++) {
        if (strcasestr(cell, months[i])) {
            return true;
        }
    }
    return false;
}

bool locale_has_short_year(const char *cell)
{
    size_t numbers = 0;
    for (const char *at = cell; (at = strpbrk(at, DIGITS));) {
        size_t length = strspn(at, DIGITS);
        if (at[length] == ':') {
            break; /* the time begins, and no year of two digits follows a time */
        }
        if (length > 2) {
            return false;
        }
        numbers++;
        at += length;
    }
    return numbers == 2 && has_month_name(cell);
}

bool locale_check_short_year(const struct locale *locale, bool year_first, const char *cell,
                             struct error *error)
{
    bool meant_first = locale->date_order && locale->date_order[0] == 'y';
    return meant_first == year_first || !locale_has_short_year(cell) ||
           error_set(error, ERROR_INVALID,
                     "would be read with the year %s, by the target's DateStyle. If that is meant, "
                     "give --date-order %s; if not, give --set DateStyle=%s",
                     year_first ? "first" : "last", year_first ? "ymd" : "dmy",
                     year_first ? "DMY" : "YMD");
}

/* A number with one spelling for each of its signs: '-' and, for any space or apostrophe between
 * thousands, '_'. False if it holds anything but those, digits, points, commas and an exponent. */
static bool simplify(const char *cell, struct buffer *out, const char **exponent)
{
    static const char *const gaps[] = {
        " ", "'", "\xc2\xa0", "\xe2\x80\xaf", "\xe2\x80\x89", "\xe2\x80\x99"};
    static const char minus[] = "\xe2\x88\x92";
    bool long_minus = strncmp(cell, minus, strlen(minus)) == 0;
    if (long_minus || *cell == '-') {
        buffer_add_char(out, '-');
    }
    cell += long_minus ? strlen(minus) : (size_t)(*cell == '-' || *cell == '+');
    while (*cell && *cell != 'e' && *cell != 'E') {
        size_t length = strspn(cell, DIGITS ".,");
        buffer_add(out, cell, length);
        for (size_t i = 0; length == 0 && i < COUNT_OF(gaps); i++) {
            if (strncmp(cell, gaps[i], strlen(gaps[i])) == 0) {
                buffer_add_char(out, '_');
                length = strlen(gaps[i]);
            }
        }
        if (length == 0) {
            return false;
        }
        cell += length;
    }
    int64_t power;
    *exponent = cell;
    return strpbrk(buffer_text(out), DIGITS) && (!*cell || integer_parse(cell + 1, &power));
}

/* Copies the number as PostgreSQL reads it, if it is well formed with this decimal mark. Groups of
 * two before the last are how India writes lakhs. */
static bool respell(const char *number, char mark, struct buffer *out)
{
    buffer_set_length(out, 0);
    if (*number == '-') {
        buffer_add_char(out, *number++);
    }
    size_t length = strspn(number, DIGITS);
    bool may_group = length >= 1 && length <= 3 && *number != '0';
    for (bool grouped = false;; grouped = true) {
        buffer_add(out, number, length);
        number += length;
        bool last = *number == '\0' || *number == mark;
        if (grouped && length != 3 && (last || length != 2)) {
            return false;
        }
        if (last) {
            break;
        }
        if (!may_group) {
            return false;
        }
        length = strspn(++number, DIGITS);
    }
    if (*number == mark) {
        buffer_add_format(out, ".%s", ++number);
    }
    return number[strspn(number, DIGITS)] == '\0';
}

/* So that 007, 7.0 and 7 are one value, also in a job key. */
static const char *whole_number(struct arena *arena, const char *number)
{
    const char *digits = number + (*number == '-');
    size_t length = strspn(digits, DIGITS);
    const char *fraction = digits + length + (digits[length] == '.');
    if (length == 0 || fraction[strspn(fraction, "0")] != '\0') {
        return arena_string(arena, number);
    }
    for (; length > 1 && *digits == '0'; length--) {
        digits++;
    }
    return arena_format(arena, "%s%.*s", *number == '-' ? "-" : "", (int)length, digits);
}

/* Whether the exponent stands for zeros that are not written: it does in 1.5E+3, not in 1.99E+1. */
static bool pads_with_zeros(const char *number, const char *exponent)
{
    const char *mark = strpbrk(number, ".,");
    return strtol(exponent + 1, NULL, 10) > (mark ? (long)strlen(mark + 1) : 0);
}

/* PostgreSQL's integers take no exponent. What is too large for any of them is left to it. */
static const char *without_exponent(struct arena *arena, const char *number, const char *exponent)
{
    long power = *exponent ? strtol(exponent + 1, NULL, 10) : 0;
    if (power < 0 || power > WHOLE_DIGITS_MAX) {
        return arena_format(arena, "%s%s", number, exponent);
    }
    int whole = (int)strcspn(number, ".");
    const char *fraction = number + whole + (number[whole] == '.');
    const char *padded = arena_format(arena, "%s%0*d", fraction, (int)power + 1, 0);
    const char *rest = strlen(fraction) > (size_t)power ? fraction + power : "";
    return arena_format(arena, "%.*s%.*s%s%s", whole, number, (int)power, padded, *rest ? "." : "",
                        rest);
}

bool locale_read_number(const struct locale *locale, enum number_kind kind, bool point_is_decimal,
                        const char *cell, struct arena *arena, const char **value,
                        struct error *error)
{
    CLEANUP(buffer_free) struct buffer simple = {0};
    CLEANUP(buffer_free) struct buffer number = {0};
    const char *exponent;
    char mark = (char)(locale->decimal_mark ? locale->decimal_mark : '.');
    *value = cell;
    if (!simplify(cell, &simple, &exponent)) {
        return true;
    }
    if (*exponent && kind != NUMBER_FLOAT && !locale->allow_exponent &&
        pads_with_zeros(simple.data, exponent)) {
        return error_set(
            error, ERROR_INVALID,
            "looks like a long number whose last digits a spreadsheet has dropped. Export "
            "the column in full or, if the value is exact, give --allow-exponent");
    }
    /* A number with an exponent has no thousands separator: 1.042E+03 is not 1042 thousand. */
    char other = mark == '.' ? ',' : '.';
    bool fits_other =
        respell(simple.data, other, &number) && !(*exponent && strchr(simple.data, mark));
    bool fits = respell(simple.data, mark, &number) && !(*exponent && strchr(simple.data, other));
    if (locale->decimal_mark && !fits && fits_other) {
        return error_set(error, ERROR_INVALID, "does not fit --decimal-%s",
                         mark == ',' ? "comma" : "point");
    }
    bool ambiguous_point = strchr(simple.data, '.') && fits_other &&
                           (!fits || kind == NUMBER_WHOLE || !point_is_decimal);
    if (!locale->decimal_mark &&
        (strchr(simple.data, ',') ? fits || fits_other : ambiguous_point)) {
        return error_set(
            error, ERROR_INVALID,
            "depends on how the file writes numbers. Give --decimal-comma for 1.234,50 "
            "or --decimal-point for 1,234.50");
    }
    if (fits && kind == NUMBER_WHOLE) {
        *value = whole_number(arena, without_exponent(arena, number.data, exponent));
    } else if (fits) {
        *value = arena_format(arena, "%s%s", number.data, exponent);
    }
    return true;
}

bool locale_shows_decimal_point(const char *cell)
{
    CLEANUP(buffer_free) struct buffer simple = {0};
    CLEANUP(buffer_free) struct buffer number = {0};
    const char *exponent;
    return simplify(cell, &simple, &exponent) && respell(buffer_text(&simple), '.', &number) &&
           !respell(buffer_text(&simple), ',', &number);
}

bool locale_has_exponent(const char *cell)
{
    const char *exponent = strstr(cell, "E+");
    return exponent && isdigit((unsigned char)cell[0]) && (cell[1] == '.' || cell[1] == ',') &&
           cell + strspn(cell, DIGITS ".,") == exponent && exponent[2] &&
           exponent[2 + strspn(exponent + 2, DIGITS)] == '\0';
}
