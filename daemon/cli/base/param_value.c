#include "cli/base/param_value.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "cli/base/input.h"

struct reader {
    const struct locale *locale;
    const struct parameter *parameter;
    struct reading reading;
    struct arena *arena;
    struct error *error;
};

enum value_kind value_kind_of(const char *type, const char *base)
{
    static const char *const names[] = {
        [VALUE_TEXT] = ("|text|character varying|character|bpchar|\"char\"|name|citext|bytea|xml|"
                        "anyenum|"),
        [VALUE_OTHER] = "",
        [VALUE_PLAIN] = ("|boolean|uuid|json|jsonb|inet|cidr|macaddr|interval|bit|bit varying|"
                         "time without time zone|time with time zone|"),
        [VALUE_DATE] = "|date|timestamp without time zone|timestamp with time zone|",
        [VALUE_DATES] = "|date[]|timestamp without time zone[]|timestamp with time zone[]|",
        [VALUE_WHOLE] = "|smallint|integer|bigint|oid|",
        [VALUE_EXACT] = "|numeric|",
        [VALUE_FLOAT] = "|real|double precision|",
        [VALUE_MONEY] = "|money|",
        [VALUE_AMOUNTS] = "|money[]|",
        [VALUE_UNKNOWN] = "|record|record[]|",
    };
    CLEANUP(memory_release) char *name = memory_format("|%s|", base);
    for (size_t kind = 0; kind < COUNT_OF(names); kind++) {
        if (strstr(names[kind], name)) {
            /* Stored job keys have a domain's 007 as it was written, and must go on matching. */
            return kind == VALUE_WHOLE && strcmp(type, base) != 0 ? VALUE_EXACT
                                                                  : (enum value_kind)kind;
        }
    }
    return strstr(base, "[]") ? VALUE_PLAIN : VALUE_OTHER;
}

bool value_is_number(enum value_kind kind)
{
    return kind >= VALUE_WHOLE && kind <= VALUE_MONEY;
}

static bool is_made_of(const char *text, const char *characters)
{
    return text[strspn(text, characters)] == '\0';
}

static bool read_date(const struct reader *reader, const char *text, const char **value)
{
    const char *trimmed = input_trim(arena_string(reader->arena, text));
    if (!locale_check_short_year(reader->locale, reader->reading.year_first, trimmed,
                                 reader->error) ||
        !locale_read_date(reader->locale, trimmed, reader->arena, value, reader->error)) {
        return false;
    }
    *value = *value == trimmed ? text : *value;
    return true;
}

/* The items of an array, a range or a row. Commas inside quotes part them too, which leaves each
 * date's numbers together. */
static bool read_dates(const struct reader *reader, const char *text, const char **value)
{
    static const char marks[] = "{}[](),\"";
    CLEANUP(buffer_free) struct buffer out = {0};
    for (const char *at = text; *at;) {
        size_t length = strcspn(at, marks);
        const char *item = arena_bytes(reader->arena, at, length);
        bool may_be_number = reader->reading.kind == VALUE_UNKNOWN && is_made_of(item, DIGITS " ");
        if (!may_be_number && !read_date(reader, item, &item)) {
            return false;
        }
        size_t gap = strspn(at + length, marks);
        buffer_add_string(&out, item);
        buffer_add(&out, at + length, gap);
        at += length + gap;
    }
    *value = strcmp(buffer_text(&out), text) == 0 ? text : arena_string(reader->arena, out.data);
    return true;
}

/* Leaves `value` NULL if the text is no number. */
static bool read_number(const struct reader *reader, const char *text, const char **value)
{
    const struct reading *reading = &reader->reading;
    const char *trimmed = input_trim(arena_string(reader->arena, text));
    enum number_kind kind = reading->kind == VALUE_WHOLE   ? NUMBER_WHOLE
                            : reading->kind == VALUE_FLOAT ? NUMBER_FLOAT
                                                           : NUMBER_EXACT;
    bool ambiguous = reader->parameter->point_is_ambiguous ||
                     (reading->kind == VALUE_MONEY && reading->money_mark != '.');
    if (!locale_read_number(reader->locale, kind, !ambiguous, trimmed, reader->arena, value,
                            reader->error)) {
        return false;
    }
    const char *plain = reader->locale->decimal_mark == ',' ? "+-" DIGITS : "+-." DIGITS;
    if (*value == trimmed) {
        *value = NULL;
    } else if (!reader->parameter->normalizes && is_made_of(trimmed, plain)) {
        *value = text;
    }
    return true;
}

/* Where the number begins and ends in an amount such as -$1,234.50 or (19,90 €). */
static bool find_amount(const char *text, const char **start, const char **end)
{
    *start = text + strcspn(text, DIGITS);
    *end = *start + strlen(*start);
    while (*end > *start && !isdigit((unsigned char)(*end)[-1])) {
        --*end;
    }
    bool after_word = *start - text > 1 && isalpha((unsigned char)(*start)[-2]);
    *start -= *start > text && strchr(".,", (*start)[-1]) && !after_word;
    bool has_mark = false;
    for (const char *at = *start; at < *end; at++) {
        if (isalpha((unsigned char)*at)) {
            return false;
        }
        has_mark |= *at == '.' || *at == ',';
    }
    return has_mark;
}

/* PostgreSQL's money drops its locale's thousands mark wherever that stands, so that 19.90 is 1990
 * in Germany and 19,90 is 1990 in the United States. */
static bool read_money(const struct reader *reader, const char *text, const char **value)
{
    const char *start = text;
    const char *end = text + strlen(text);
    const char *number;
    *value = text;
    if (!read_number(reader, text, &number)) {
        return false;
    }
    if (!number && !find_amount(text, &start, &end)) {
        return true;
    }
    if (!number &&
        !read_number(reader, arena_bytes(reader->arena, start, (size_t)(end - start)), &number)) {
        return false;
    }
    if (!number) {
        return error_set(reader->error, ERROR_INVALID,
                         "is no amount, though PostgreSQL might make one of it");
    }
    char *own = arena_string(reader->arena, number);
    char *point = strchr(own, '.');
    if (point) {
        *point = reader->reading.money_mark;
    }
    *value = arena_format(reader->arena, "%.*s%s%s", (int)(start - text), text, own, end);
    return true;
}

/* A value of unknown type may be text, so it cannot be respelled. It passes only if it has one
 * meaning, which the server then reads or rejects. */
static bool check_unknown(const struct reader *reader, const char *text)
{
    const struct locale *locale = reader->locale;
    const char *way_out =
        reader->parameter->normalizes ? "cast it, as in $1::text::my_type" : "give --as-written";
    const char *date;
    const char *number;
    if (!read_dates(reader, text, &date) || (locale->date_order && strcmp(date, text) != 0) ||
        !read_number(reader, text, &number) ||
        (locale->decimal_mark && number && strcmp(number, text) != 0)) {
        return error_set(reader->error, ERROR_INVALID,
                         "may be a date or a number, and without its type neither --date-order "
                         "nor a decimal flag can say which. Write it like 2026-04-03 or 1234.50 "
                         "or, if it is text, %s",
                         way_out);
    }
    return reader->reading.money_mark == '.' || !number || !strchr(number, '.') ||
           error_set(reader->error, ERROR_INVALID,
                     "may be money, which the target's lc_monetary may read as another amount. If "
                     "it is not, %s",
                     way_out);
}

static bool read_as(const struct reader *reader, const char *text, const char **value)
{
    *value = text;
    switch (reader->reading.kind) {
    case VALUE_TEXT:
    case VALUE_OTHER:
    case VALUE_PLAIN:
        break;
    case VALUE_DATE:
        return read_date(reader, text, value);
    case VALUE_DATES:
        return read_dates(reader, text, value);
    case VALUE_WHOLE:
    case VALUE_EXACT:
    case VALUE_FLOAT:
        if (!read_number(reader, text, value)) {
            return false;
        }
        *value = *value ? *value : text;
        break;
    case VALUE_MONEY:
        return read_money(reader, text, value);
    case VALUE_AMOUNTS:
        return reader->reading.money_mark == '.' || !strchr(text, '.') ||
               error_set(reader->error, ERROR_INVALID,
                         "has points, which the target's lc_monetary does not take for decimal "
                         "marks. Cast the parameter, as in $1::numeric[]::money[]");
    case VALUE_UNKNOWN:
        return check_unknown(reader, text);
    }
    return true;
}

static bool takes_flag(enum value_kind kind, bool of_dates)
{
    return kind == VALUE_UNKNOWN ||
           (of_dates ? kind == VALUE_DATE || kind == VALUE_DATES : value_is_number(kind));
}

/* Text is never respelled, and the server casts it by its own settings. So text that is cast passes
 * only if it has one meaning, and no flag asks for another spelling. */
static bool check_cast(struct reader reader, const char *text)
{
    struct cast cast = reader.reading.cast;
    bool flagged = (reader.locale->date_order && takes_flag(cast.kind, true)) ||
                   (reader.locale->decimal_mark && takes_flag(cast.kind, false));
    if (!cast.type || (cast.is_deliberate && (!flagged || cast.kind == VALUE_UNKNOWN))) {
        return true;
    }
    struct parameter as_given = {.point_is_ambiguous = reader.parameter->point_is_ambiguous};
    const char *value;
    reader.parameter = &as_given;
    reader.reading.kind = cast.kind;
    if (read_as(&reader, text, &value) &&
        (strcmp(value, text) == 0 || (!flagged && cast.kind != VALUE_MONEY))) {
        return true;
    }
    if (cast.is_guess) {
        return error_set(
            reader.error, ERROR_INVALID,
            "is text in a subquery, and may be cast to %s later by the server's own "
            "settings. Cast the parameter itself: to its type, or to text if it is that",
            cast.type);
    }
    return error_set(reader.error, ERROR_INVALID,
                     "is text that the statement casts to %s, so the server would read it by its "
                     "own settings, whatever --date-order or a decimal flag says. Cast the "
                     "parameter itself, as in $1::%s; an empty cell is then NULL without nullif",
                     cast.type, cast.type);
}

static bool differs_as(struct reader reader, enum value_kind kind, char money_mark,
                       const char *text)
{
    struct error error;
    const char *value;
    reader.reading = (struct reading){.kind = kind, .money_mark = money_mark};
    reader.error = &error;
    return !read_as(&reader, text, &value) || strcmp(value, text) != 0;
}

bool value_read(const struct locale *locale, const struct parameter *parameter, const char *text,
                struct arena *arena, const char **value, struct error *error)
{
    *value = text;
    for (size_t i = 0; !locale->as_written && i < parameter->reading_count; i++) {
        const struct reading *reading = &parameter->readings[i];
        const char *own;
        struct reader reader = {locale, parameter, *reading, arena, error};
        if (!read_as(&reader, text, &own) || !check_cast(reader, text)) {
            return false;
        }
        if (i > 0 && strcmp(own, *value) != 0) {
            return error_set(error, ERROR_INVALID,
                             "must be \"%.60s\" where it is %s, and \"%.60s\" on another target or "
                             "in the undo, where it is %s. Cast the parameter to one type; for "
                             "money, write $1::numeric::money",
                             *value, parameter->readings[0].type, own, reading->type);
        }
        *value = own;
    }
    return true;
}

bool value_takes_flag(const struct parameter *parameter, bool of_dates)
{
    for (size_t i = 0; i < parameter->reading_count; i++) {
        const struct reading *reading = &parameter->readings[i];
        if (takes_flag(reading->kind, of_dates) ||
            (!reading->cast.is_guess && takes_flag(reading->cast.kind, of_dates))) {
            return true;
        }
    }
    return false;
}

bool value_depends_on_flag(const struct locale *locale, const char *text, bool of_dates)
{
    CLEANUP(arena_free) struct arena arena = {0};
    struct reader reader = {locale, &(struct parameter){0}, .arena = &arena};
    return (of_dates ? locale->date_order != NULL : locale->decimal_mark != 0) &&
           differs_as(reader, of_dates ? VALUE_DATES : VALUE_EXACT, '.', text);
}

bool value_refuse_flag(const struct locale *locale, bool of_dates, struct error *error)
{
    const char *mark = locale->decimal_mark == ',' ? "decimal-comma" : "decimal-point";
    return error_set(error, ERROR_INVALID,
                     "--%s can have no effect, as no parameter is a %s. Leave it out, or cast the "
                     "parameter itself, as in $1::%s",
                     of_dates ? "date-order" : mark, of_dates ? "date" : "number",
                     of_dates ? "date" : "numeric");
}

/* Six digits are far more often an id, so they count only if they could be a date. */
static bool may_be_short_date(const char *text)
{
    long number = strtol(text, NULL, 10);
    long first = number / 10000;
    long middle = number / 100 % 100;
    long last = number % 100;
    return strlen(text) == strlen("030426") && middle >= 1 && middle <= 31 &&
           (first <= 12 || (middle <= 12 && (first <= 31 || last <= 31)));
}

enum value_ambiguity value_ambiguity(const struct locale *locale, const char *text)
{
    static const enum value_kind kinds[] = {VALUE_DATES, VALUE_WHOLE, VALUE_EXACT, VALUE_MONEY};
    if (!strpbrk(text, DIGITS) || is_made_of(text, DIGITS)) {
        return may_be_short_date(text) ? AMBIGUITY_TYPE : AMBIGUITY_NONE;
    }
    CLEANUP(arena_free) struct arena arena = {0};
    struct reader reader = {locale, &(struct parameter){0}, .arena = &arena};
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        if (differs_as(reader, kinds[i], '.', text)) {
            return AMBIGUITY_TYPE;
        }
    }
    if (locale_has_short_year(text)) {
        return AMBIGUITY_TYPE;
    }
    bool may_be_amounts = *text == '{' && strchr(text, '.');
    return may_be_amounts || differs_as(reader, VALUE_MONEY, ',', text) ? AMBIGUITY_MONEY
                                                                        : AMBIGUITY_NONE;
}
