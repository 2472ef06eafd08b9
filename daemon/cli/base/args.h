/* The command line, read against tables of flags. The tables also make --help and, through `field`,
 * the JSON that goes to the daemon. Parsed arguments point into argv. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/buffer.h"
#include "base/error.h"

enum flag_type {
    FLAG_SWITCH, /* true if given */
    FLAG_TEXT,
    FLAG_CHOICE, /* one of the words in `argument`, as in a|b|c */
    FLAG_LIST,   /* may be repeated */
    FLAG_COUNT,  /* a whole number from 0 */
    FLAG_SIZE,   /* the same, or "auto" */
    FLAG_INTEGER,
    FLAG_NUMBER,
    FLAG_DURATION,
};

/* A table ends with a flag that has no name. */
struct flag {
    const char *name;
    char letter; /* or 0 */
    enum flag_type type;
    const char *argument; /* its name in --help; NULL for a switch */
    const char *field;    /* the member that args_put_fields writes, or NULL */
    const char *help;
};

struct flag_section {
    const char *title;
    const struct flag *flags;
    bool per_statement; /* each flag may come again after each statement */
};

/* A flag or, with `flag` NULL, an operand. */
struct given {
    const struct flag *flag;
    const char *value;
};

struct args {
    struct given *given; /* in the order typed */
    size_t given_count;
    const char **operands;
    size_t operand_count;
};

/* The flags of every command that uses a daemon, and those of every command. */
extern const struct flag connection_flags[];
extern const struct flag common_flags[];

/* `sections` ends with one that has no flags. argv[0] is skipped. Free `args` whatever the result.
 */
bool args_parse(struct args *args, const struct flag_section *sections, int argc, char **argv,
                struct error *error);
void args_free(struct args *args);

bool given_is(const struct given *given, const char *name);
/* The last value given, "" for a switch, or NULL. */
const char *args_text(const struct args *args, const char *name);
bool args_has(const struct args *args, const char *name);
/* Each value given for the flag in turn, then NULL. `at` begins as 0. */
const char *args_next(const struct args *args, const char *name, size_t *at);
size_t args_count(const struct args *args, const char *name);
/* The first operand, or NULL. */
const char *args_operand(const struct args *args);
/* A whole number, or a duration in milliseconds. */
int64_t args_number(const struct args *args, const char *name, int64_t otherwise);
/* The first flag of the table that was given, or NULL. */
const struct flag *args_any_of(const struct args *args, const struct flag *flags);
/* Adds a member to the object in `out` for each given flag of the table that has a `field`. */
void args_put_fields(const struct args *args, const struct flag *flags, struct buffer *out);

/* The whole text as a decimal number. */
bool integer_parse(const char *text, int64_t *number);
