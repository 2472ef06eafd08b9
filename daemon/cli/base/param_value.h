/* A user's text as the value of a parameter: respelled so that its type reads it as it was meant,
 * or refused. Text that is no date or number is never changed. */
#pragma once

#include "cli/base/locale_values.h"

enum {
    VALUE_SHOWN_MAX = 60 /* columns of a value in a message */
};

enum value_kind {
    VALUE_TEXT,
    VALUE_OTHER, /* a type of which nothing is known but that it is no date or number */
    VALUE_PLAIN, /* has one spelling, and no empty value */
    VALUE_DATE,
    VALUE_DATES, /* an array or a range of them */
    VALUE_WHOLE,
    VALUE_EXACT,
    VALUE_FLOAT,
    VALUE_MONEY,
    VALUE_AMOUNTS, /* an array or a range of money */
    VALUE_UNKNOWN, /* a row, or of a statement that could not be prepared */
};

/* What a statement casts a text parameter to. */
struct cast {
    const char *type; /* NULL if it stays text */
    enum value_kind kind;
    bool is_deliberate; /* the statement edits the text, or leaves it to the server with ::text */
    bool is_guess;      /* the cast is of a column, which may be another */
};

/* How one statement on one target reads a parameter. */
struct reading {
    const char *type;
    enum value_kind kind;
    char money_mark; /* the decimal mark of its lc_monetary; 0 if the target did not answer */
    bool year_first; /* by its DateStyle */
    struct cast cast;
};

struct parameter {
    struct reading *readings; /* those that differ */
    size_t reading_count, capacity;
    bool point_is_ambiguous; /* 1.234 may be a thousand and more */
    bool normalizes;         /* even what the server would read rightly is respelled: 007 as 7 */
};

/* `type` is as declared, and `base` as in the answer to `check`. */
enum value_kind value_kind_of(const char *type, const char *base);
bool value_is_number(enum value_kind kind);

/* Gives `value` the text itself, or its respelling in `arena`. An error's message is the rest of a
 * sentence that the caller begins with the text. */
bool value_read(const struct locale *locale, const struct parameter *parameter, const char *text,
                struct arena *arena, const char **value, struct error *error);

/* Whether the statement may read the parameter as the flag says: as a date, or else as a number. */
bool value_takes_flag(const struct parameter *parameter, bool of_dates);
/* Whether that flag is given, and would respell or refuse the text if it were of such a type. */
bool value_depends_on_flag(const struct locale *locale, const char *text, bool of_dates);
/* The refusal of that flag where no parameter takes it. */
bool value_refuse_flag(const struct locale *locale, bool of_dates, struct error *error);

enum value_ambiguity {
    AMBIGUITY_NONE,  /* every type reads the text as it was meant */
    AMBIGUITY_MONEY, /* only money might not, and only where its decimal mark is no point */
    AMBIGUITY_TYPE,
};

enum value_ambiguity value_ambiguity(const struct locale *locale, const char *text);
