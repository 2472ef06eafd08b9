/* Dates and numbers as spreadsheets spell them, turned into what PostgreSQL reads one way only.
 *
 * Each function gives `value` the cell itself, or its respelling in `arena`. What looks like no
 * date or number is left for the server to reject, as one bad row. What could be read in two ways
 * is an error whose message, put after the cell, names the flag that settles it. */
#pragma once

#include "base/arena.h"
#include "cli/base/args.h"

#define DIGITS "0123456789"

struct locale {
    const char *date_order; /* "dmy", "mdy", "ymd" or NULL */
    char decimal_mark;      /* or 0 */
    bool allow_exponent;
    bool as_written; /* no value is checked or respelled */
};

enum number_kind {
    NUMBER_WHOLE,
    NUMBER_EXACT,
    NUMBER_FLOAT
};

extern const struct flag locale_flags[];

bool locale_init(struct locale *locale, const struct args *args, struct error *error);

bool locale_read_date(const struct locale *locale, const char *cell, struct arena *arena,
                      const char **value, struct error *error);
/* Such as 03-Apr-26, where either number could be the year. */
bool locale_has_short_year(const char *cell);
/* Such a date has its year last unless --date-order says ymd. It is refused if the server, which
 * has it `year_first` or not, would read it otherwise. */
bool locale_check_short_year(const struct locale *locale, bool year_first, const char *cell,
                             struct error *error);
/* `point_is_decimal` says that the rest of the file leaves no doubt about a cell such as 1.234. */
bool locale_read_number(const struct locale *locale, enum number_kind kind, bool point_is_decimal,
                        const char *cell, struct arena *arena, const char **value,
                        struct error *error);
/* Such as 19.90, where the point cannot be a thousands separator. */
bool locale_shows_decimal_point(const char *cell);
/* Such as 1.23457E+11, which is what a spreadsheet makes of a long number. */
bool locale_has_exponent(const char *cell);
